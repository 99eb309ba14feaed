"""What `Frontend` does in NumPy, as a graph with the same constants. Tests compare the two."""

from typing import Any

import numpy as np
import onnx

from earmark.audio import spectra
from earmark.audio.filters import Polyphase, polyphase
from earmark.audio.windows import FLOOR_LOUDNESS
from earmark.encoders.bands import Bands
from earmark.encoders.base import Assets, Features, Windowed
from earmark.encoders.joined import Joined
from earmark.encoders.pretrained.base import ENCODER_FILE, Pretrained
from earmark.encoders.pretrained.graph import Value, side_by_side
from earmark.errors import EarmarkError

# The least correlation between the embeddings of an encoder and of its copy in another precision.
SAME_ENCODER = 0.995


def can_export(features: Features) -> bool:
    if isinstance(features, Joined):
        return all(
            isinstance(part, Pretrained | Bands)
            and part.window_s == features.window_s
            and not part.trim_db
            for part in features.parts.values()
        )
    return isinstance(features, Pretrained | Bands)


def cut(wave: Value, features: Windowed) -> tuple[Value, Value]:
    """A wave's (windows, samples) windows, and their (windows, 1) shares."""
    size, graph = features.window_samples, wave.graph
    if features.trim_db:
        loudness = wave.op("Abs")
        floor = loudness.op("ReduceMax") * 10 ** (-features.trim_db / 20)
        loud = loudness.op("GreaterOrEqual", floor).op("NonZero").op("Reshape", [-1])
        wave = wave.op("Slice", loud.op("ReduceMin"), loud.op("ReduceMax") + 1)
    if features.long_clips == "cut":
        wave = wave[0:size]
    if features.short_clips == "pad":
        wave = wave.op("Pad", [0, size]).op("Slice", [0], wave.op("Shape").op("Max", size))
    length = wave.op("Shape").op("Squeeze", [0])
    count, spare = (length + (size - 1)) / size, (length - size).op("Max", 0)
    numbers = graph.node("Range", 0, count, 1).op("Unsqueeze", [1])
    if features.long_clips == "tile":
        starts = (numbers * size).op("Min", spare)
    else:
        gaps = (count - 1).op("Max", 1)  # In two terms, which stay within LiteRT's 32 bits.
        starts = numbers * (spare / gaps) + numbers * spare.op("Mod", gaps) / gaps
    windows = wave.op("Gather", (starts + graph.node("Range", 0, size, 1)).op("Mod", length))
    centred = windows - windows.op("ReduceMean", [1])
    loudness = (centred * centred).op("ReduceMean", [1]).op("Sqrt") + FLOOR_LOUDNESS
    return windows, loudness / loudness.op("ReduceSum")


def row(window: Value, features: Features, assets: Assets) -> Value:
    """One window's row, with an axis of length 1 before it."""
    assert isinstance(features, Windowed)
    size = features.window_samples
    if features.low_pass:
        window = _filter(window, features.low_pass, size, size)
    if isinstance(features, Joined):
        rows = []
        for part, own in features.members(assets):
            assert isinstance(part, Windowed)
            heard = window
            if part.rate != features.rate:
                heard = _filter(
                    window, polyphase(features.rate, part.rate), size, part.window_samples
                )
            rows.append(row(heard, part, own).op("Reshape", [1, -1]))
        return side_by_side(rows)
    if isinstance(features, Bands):
        return (_decibels(window, features.spectrogram, size) @ features.basis).op("Unsqueeze", [0])
    assert isinstance(features, Pretrained)
    encoder = onnx.load(assets.get(ENCODER_FILE) or _rebuilt(features, assets)[ENCODER_FILE]).graph
    bands = encoder.input[0].type.tensor_type.shape.dim[-1].dim_value
    return _inline(
        encoder, spectra.unit_scale(_decibels(window, features.spectrogram(bands), size))
    )


def _stretches(wave: Value, count: int, hop: int, size: int) -> Value:
    starts = wave.graph.node("Range", 0, count * hop, hop).op("Unsqueeze", [1])
    return wave.op("Gather", starts + np.arange(size))


def _filter(window: Value, by: Polyphase, samples: int, wanted: int) -> Value:
    padded, (taps, block) = window.op("Pad", by.padding(samples, wanted)), by.matrix.shape
    blocks = _stretches(padded, -(-wanted // block), by.hop, taps) @ by.matrix
    return blocks.op("Reshape", [-1])[0:wanted]


def _decibels(window: Value, by: spectra.Spectrogram, samples: int) -> Value:
    """LiteRT's own FFT takes only powers of two, so this multiplies by the DFT's matrix."""
    padded = window.op("Pad", [by.fft // 2] * 2, mode=by.padding)
    frames = _stretches(padded, by.frames or samples // by.hop + 1, by.hop, by.fft)
    dft = np.fft.rfft(np.diag(spectra.hann(by.fft)))
    real, imaginary = frames @ dft.real, frames @ dft.imag
    power = (real * real + imaginary * imaginary) @ by.bank
    level = power.op("Max", spectra.FLOOR_POWER).op("Log") * (10 / np.log(10))
    return level.op("Max", level.op("ReduceMax") - spectra.RANGE_DB)


def _inline(encoder: Any, mel: Value) -> Value:
    """Copy the part of a stored encoder that leads to its embedding, and return that."""
    graph = mel.graph
    encoder = onnx.compose.add_prefix_graph(encoder, f"{mel.name}.")
    needed, nodes = {encoder.output[0].name}, []
    for node in reversed(encoder.node):
        if needed.intersection(node.output):
            needed.update(node.input)
            nodes.append(node)
    graph.nodes += [
        onnx.helper.make_node("Identity", [mel.name], [encoder.input[0].name]),
        *nodes[::-1],
    ]
    graph.constants += [constant for constant in encoder.initializer if constant.name in needed]
    return Value(graph, encoder.output[0].name)


def _rebuilt(features: Pretrained, stored: Assets) -> Assets:
    """Format 1 holds a LiteRT encoder, so its graph is built again from the original weights."""
    assets = features.model_copy(update={"precision": "float32"}).assets()
    time = np.linspace(0, 1, features.window_samples)
    sweep = np.sin(len(time) * time**2) * np.sin(20 * time) * 0.3
    sweep = (sweep + np.random.default_rng(0).normal(0, 0.01, len(time))).astype(np.float32)
    then, now = (features.transform(files)(sweep) for files in (stored, assets))
    if then.shape != now.shape or not np.corrcoef(then, now)[0, 1] > SAME_ENCODER:
        raise EarmarkError(
            f"{features.encoder}: these are not the weights that the model was trained with. "
            "Put those back, or train the model again."
        )
    return assets

"""One LiteRT file from waveform to probabilities.

The graph below repeats what `Frontend` does in NumPy, with the same constants: LiteRT cannot call
NumPy, and prediction cannot wait for TensorFlow. The tests hold the two together.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from earmark.audio import spectra
from earmark.core.runtimes import import_tensorflow, to_litert
from earmark.encoders.bands import Bands
from earmark.encoders.base import FLOOR_RMS, Windowed
from earmark.encoders.whisper.settings import FFT, HOP, Whisper
from earmark.errors import EarmarkError
from earmark.export.tensor_ops import TensorOps, unrounded
from earmark.inference.classifier import Classifier
from earmark.models.examples import ASSET_FILE
from earmark.models.networks.base import Network
from earmark.models.networks.loop import standardised
from earmark.models.ridge import Ridge

tf, _ = import_tensorflow()


def export(model: Classifier) -> bytes:
    """The file takes a mono `waveform` of any length; it gives `probabilities` and `labels`."""
    features = model.features
    if not (isinstance(features, Whisper | Bands) and isinstance(model.model, Ridge | Network)):
        raise EarmarkError(
            f"{model.folder}: export covers `probe` and `resnet`, "
            f"not {features.kind} features with a {model.model.kind} model"
        )
    int8 = isinstance(features, Whisper) and features.precision == "int8"
    ops = TensorOps(rounded=int8 and ASSET_FILE in model.assets)
    transform, head = _transform(features, ops), _head(model)

    def classify(waveform: Any) -> dict[str, Any]:
        windows = _windows(waveform, features)
        loudness = tf.math.reduce_std(windows, axis=1) + FLOOR_RMS

        def add_window(i: Any, total: Any) -> tuple[Any, Any]:
            window = tf.reshape(tf.gather(windows, i), [features.window_samples])
            return i + 1, total + tf.gather(loudness, i) * head(transform(window))[0]

        # A loop keeps the heavy part at one fixed shape, which LiteRT's fast kernels need.
        start = (0, tf.zeros(len(model.labels)))
        _, total = tf.while_loop(lambda i, _: i < tf.shape(windows)[0], add_window, start)
        return {
            "probabilities": tf.nn.softmax(
                total / tf.reduce_sum(loudness) / model.card.temperature
            ),
            "labels": tf.constant(model.labels),
            "sample_rate": tf.constant(features.sample_rate),
        }

    function = tf.function(classify, [tf.TensorSpec([None], name="waveform")], autograph=False)
    return to_litert(function, int8=int8)


def _windows(wave: Any, features: Windowed) -> Any:
    size = features.window_samples
    if features.trim_db:
        floor = tf.reduce_max(tf.abs(wave)) * 10 ** (-features.trim_db / 20)
        loud = tf.cast(tf.where(tf.abs(wave) >= floor)[:, 0], tf.int32)
        wave = wave[loud[0] : loud[-1] + 1]
    if features.long_clips == "cut":
        wave = wave[:size]
    if features.short_clips == "pad":
        wave = tf.pad(wave, [[0, tf.maximum(size - tf.size(wave), 0)]])
    length = tf.size(wave)
    count = (length + size - 1) // size
    spare, gaps = tf.maximum(length - size, 0), tf.maximum(count - 1, 1)
    steps = tf.range(count)
    starts = steps * (spare // gaps) + steps * (spare % gaps) // gaps  # Without overflow.
    return tf.gather(wave, (starts[:, None] + tf.range(size)) % length)


def _transform(features: Whisper | Bands, ops: TensorOps) -> Callable[[Any], Any]:
    if isinstance(features, Bands):
        padding = [[features.fft // 2] * 2]
        return lambda window: _times(
            _decibels(_power(tf.pad(window, padding), features.fft, features.hop, features.bank)),
            features.basis,
        )[None]
    encoder = features.network(slimmed=ops.rounded)
    bank = spectra.mel_bank(16_000, FFT, encoder.bands)

    def embed(window: Any) -> Any:
        padded = tf.pad(window, [[FFT // 2] * 2], "REFLECT")
        mel = _decibels(_power(padded, FFT, HOP, bank)[:-1]) / 40 + 1
        return encoder.embed(ops, mel, features.mel_frames)[0]

    return embed


def _head(model: Classifier) -> Callable[[Any], Any]:
    weights = model.weights
    if isinstance(model.model, Network):
        network = model.model.restore(weights)
        return lambda row: network(standardised(row, weights))
    return lambda row: (
        _times(tf.reshape(standardised(row, weights), [1, -1]), weights["coefficients"])
        + weights["intercept"]
    )


def _power(wave: Any, fft: int, hop: int, bank: np.ndarray) -> Any:
    """LiteRT's own FFT takes only powers of two, so this multiplies by the DFT's matrix."""
    dft = np.fft.rfft(np.diag(spectra.hann(fft)))
    frames = tf.signal.frame(wave, fft, hop)
    return _times(_times(frames, dft.real) ** 2 + _times(frames, dft.imag) ** 2, bank)


def _decibels(power: Any) -> Any:
    level = 10 / np.log(10) * tf.math.log(tf.maximum(power, spectra.FLOOR_POWER))
    return tf.maximum(level, tf.reduce_max(level) - spectra.RANGE_DB)


def _times(x: Any, matrix: np.ndarray) -> Any:
    return x @ unrounded(matrix, x)

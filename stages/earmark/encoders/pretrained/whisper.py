"""The first layers of Whisper's audio encoder, pooled into one embedding."""

from collections.abc import Collection
from typing import Self

from pydantic import NegativeInt, PositiveInt, model_validator

from earmark.audio.spectra import Spectrogram, mel_bank
from earmark.encoders.base import NORMAL_RATE
from earmark.encoders.pretrained.base import Pretrained
from earmark.encoders.pretrained.graph import Value, side_by_side
from earmark.encoders.pretrained.transformer import (
    Block,
    Dense,
    Norm,
    Weights,
    average,
    embedding_of,
    mean_square,
)
from earmark.errors import EarmarkError

FFT, HOP, EPSILON = 400, 160, 1e-5  # Fixed by how Whisper was trained.
WINDOW_SAMPLES = (4_000, 480_000)
SLOW_FRAMES = 8  # 160 ms, at the encoder's 50 frames a second.


class Whisper(Pretrained):
    """It takes samples at any rate as if they were at 16 kHz: 32 kHz is heard at half speed."""

    layers: PositiveInt | None  # None takes the first half.
    # The layer after which pairs of frames are averaged; -2 leaves the last two at half the rate.
    halve_after: PositiveInt | NegativeInt | None

    @model_validator(mode="after")
    def _check_length(self) -> Self:
        fewest, most = WINDOW_SAMPLES
        if self.window_s and self.sample_rate and not fewest <= self.window_samples <= most:
            raise ValueError(
                f"window_s should be {fewest / self.rate:.3g} to {most / self.rate:.3g} at a "
                f"sample_rate of {self.rate}, not {self.window_s}"
            )
        return self

    @property
    def has_frames(self) -> bool:
        return self.frames

    def spectrogram(self, bands: int) -> Spectrogram:
        bank = mel_bank(NORMAL_RATE, FFT, bands)
        return Spectrogram(FFT, HOP, bank, self.window_samples // HOP, "reflect")

    def build(
        self, mel: Value, weights: Weights, names: Collection[str]
    ) -> tuple[int, list[Value]]:
        """The embedding says how much each unit varies over time, slowly and quickly.

        It is taken from the second convolution and from each layer's feed-forward block. Those
        wide, sparse units tell sounds apart better than the layers' outputs do.
        """
        root = next(
            (n for n in names if n.endswith("encoder.conv1.weight")), "encoder.conv1.weight"
        )
        root = root.removesuffix(".conv1.weight")
        depth = sum(n.startswith(root) and n.endswith(".fc1.weight") for n in names)
        layers = self.layers or max(depth // 2, 1)
        if depth < layers:
            raise EarmarkError(
                f"layers: {self.encoder} holds no Whisper encoder of {layers} layers"
            )
        halve_after = self.halve_after
        if halve_after and halve_after < 0:
            halve_after = max(layers + halve_after, 1)

        gelu, frames = mel.graph.gelu, self.window_samples // HOP
        # In 8 bits, the log-mel would lose changes of under half a decibel.
        first = Dense.read(weights, f"{root}.conv1", exact=True)
        x = gelu(first(_with_neighbours(mel, frames, 1)))
        x = gelu(Dense.read(weights, f"{root}.conv2")(_with_neighbours(x, frames, 2)))
        frames, slow_frames = (frames + 1) // 2, SLOW_FRAMES
        squares, outputs = _variation(x, frames, slow_frames), [x]
        x += weights(f"{root}.embed_positions.weight")[:frames]
        for layer in range(1, layers + 1):
            block = _block(weights, f"{root}.layers.{layer - 1}")
            x, units = block(x)
            squares += _variation(units, frames, slow_frames)
            if layer == layers and not self.frames:
                break
            if layer == halve_after:  # Before the linear step, which then has half to do.
                x, units = average(x, frames, 2), average(units, frames, 2)
                frames, slow_frames = (frames + 1) // 2, slow_frames // 2
            x += block.narrow(units)
            outputs.append(x)
        return len(first.weight) // 3, [embedding_of(squares), *(outputs if self.frames else [])]


def _block(weights: Weights, name: str) -> Block:
    return Block(
        attention_norm=Norm.read(weights, f"{name}.self_attn_layer_norm", EPSILON),
        query=Dense.read(weights, f"{name}.self_attn.q_proj"),
        key=Dense.read(weights, f"{name}.self_attn.k_proj", bias=False),
        value=Dense.read(weights, f"{name}.self_attn.v_proj"),
        merge=Dense.read(weights, f"{name}.self_attn.out_proj"),
        feed_forward_norm=Norm.read(weights, f"{name}.final_layer_norm", EPSILON),
        widen=Dense.read(weights, f"{name}.fc1"),
        narrow=Dense.read(weights, f"{name}.fc2"),
    )


def _with_neighbours(x: Value, frames: int, stride: int) -> Value:
    """Each frame between the two around it, which makes a convolution a dense layer."""
    padded = x.op("Pad", [1, 0, 1, 0])
    return side_by_side([padded[i : frames + i : stride] for i in range(3)])


def _variation(x: Value, frames: int, slow_frames: int) -> list[Value]:
    smooth, runs = average(x, frames, slow_frames), -(-frames // slow_frames)
    slow, fast = smooth - average(smooth, runs, runs), x[1:frames] - x[0 : frames - 1]
    return [mean_square(slow, runs), mean_square(fast, frames - 1)]

"""Whisper's audio encoder, cut short and pooled into one embedding.

It is written against `Operations`, so that one description gives both the ONNX file that Earmark
runs and the LiteRT file that it exports.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
import safetensors

from earmark.core.storage import Arrays
from earmark.errors import EarmarkError

HEAD_WIDTH = 64  # In every size of Whisper.
EPSILON = 1e-5
SLOW_FRAMES = 8  # 160 ms, at the encoder's 50 frames a second.
# Processors without VNNI add two products of bytes in 16 bits, so weights get half the range.
MAX_WEIGHT = 127 / 2

Tensor = Any  # As (frames, units). It has +, -, * and slices of its frames.


class Operations(Protocol):
    def dense(self, x: Tensor, weight: np.ndarray, bias: np.ndarray, *, exact: bool) -> Tensor:
        """`x @ weight + bias`, which may be done in 8 bits unless it has to be exact."""

    def pool(self, x: Tensor, shares: np.ndarray) -> Tensor:
        """Add up each run of frames, by (runs, 1, frames in a run) shares."""

    def attend(self, query: Tensor, key: Tensor, value: Tensor, heads: int) -> Tensor:
        """Scaled for heads of `HEAD_WIDTH`, though those of the query and key may be narrower."""

    def take(self, x: Tensor, units: np.ndarray, frames: int) -> Tensor:
        """The same units of every frame."""

    def gelu(self, x: Tensor) -> Tensor:
        """Beside 8-bit weights, its faster tanh form is close enough."""

    def normalise(self, x: Tensor, gain: np.ndarray, bias: np.ndarray) -> Tensor: ...
    def root(self, x: Tensor) -> Tensor: ...
    def side_by_side(self, parts: list[Tensor]) -> Tensor: ...

    def pad(self, x: Tensor, before: int, after: int) -> Tensor:
        """Add frames of zeros."""


@dataclass(frozen=True)
class Encoder:
    weights: Arrays
    layers: int
    halve_after: int | None
    slimmed: bool = False

    @classmethod
    def load(cls, path: Path, layers: int | None, halve_after: int | None) -> Self:
        try:
            with safetensors.safe_open(path, "numpy") as file:
                names = {n.split("encoder.")[1]: n for n in list(file.keys()) if "encoder." in n}
                depth = sum(name.endswith(".fc1.weight") for name in names)
                layers = layers or max(depth // 2, 1)
                unused = tuple(f"layers.{layer}." for layer in range(layers, depth))
                weights = {
                    name: file.get_tensor(stored).astype(np.float32, copy=False)
                    for name, stored in names.items()
                    if not name.startswith(unused)
                }
        except (safetensors.SafetensorError, TypeError) as error:
            raise EarmarkError(f"{path}: cannot be read: {error}") from None
        if depth < layers:
            raise EarmarkError(f"layers: {path} holds no Whisper encoder of {layers} layers")
        if halve_after and halve_after < 0:
            halve_after = max(layers + halve_after, 1)
        return cls(weights, layers, halve_after)

    @property
    def bands(self) -> int:
        return self.weights["conv1.weight"].shape[1]

    def embed(
        self, ops: Operations, mel: Tensor, frames: int, *, with_frames: bool = False
    ) -> list[Tensor]:
        """From one window's (frames, bands) log-mel to its (1, width) embedding, then any frames.

        The embedding says how much each unit varies over time, slowly and quickly, in the second
        convolution and in each layer's feed-forward block. Those wide, sparse units tell sounds
        apart better than the layers' outputs do.
        """
        weights = self.weights

        def dense(x: Tensor, name: str, *, exact: bool = False) -> Tensor:
            weight = weights[f"{name}.weight"].T  # PyTorch's axes run the other way.
            bias = weights.get(f"{name}.bias", np.zeros(weight.shape[-1], np.float32))
            return ops.dense(x, weight.reshape(-1, len(bias)), bias, exact=exact)

        def neighbours(x: Tensor, stride: int) -> Tensor:
            """Each frame between the two around it, which makes a convolution a dense layer."""
            padded = ops.pad(x, 1, 1)
            return ops.side_by_side([padded[i : frames + i : stride] for i in range(3)])

        def normalise(x: Tensor, name: str) -> Tensor:
            normal = ops.normalise(x, weights[f"{name}.weight"], weights[f"{name}.bias"])
            kept = weights.get(f"{name}.kept")  # Of a slimmed encoder.
            return normal if kept is None else ops.take(normal, kept, frames)

        # Rounding the log-mel blurs changes of under half a decibel. Format 1 did not round it.
        x = ops.gelu(dense(neighbours(mel, 1), "conv1", exact=not self.slimmed))
        x = ops.gelu(dense(neighbours(x, 2), "conv2"))
        frames, slow_frames = (frames + 1) // 2, SLOW_FRAMES
        pooled = _variation(ops, x, frames, slow_frames)
        outputs = [x]
        x += weights["embed_positions.weight"][:frames]
        heads = len(weights["conv2.bias"]) // HEAD_WIDTH
        for layer in range(self.layers):
            name = f"layers.{layer}"
            normal = normalise(x, f"{name}.self_attn_layer_norm")
            query, key, value = (dense(normal, f"{name}.self_attn.{p}_proj") for p in "qkv")
            x += dense(ops.attend(query, key, value, heads), f"{name}.self_attn.out_proj")
            hidden = ops.gelu(dense(normalise(x, f"{name}.final_layer_norm"), f"{name}.fc1"))
            pooled += _variation(ops, hidden, frames, slow_frames)
            if layer + 1 == self.layers and not with_frames:
                break
            if layer + 1 == self.halve_after:  # Before the linear step, which then has half to do.
                x, hidden = _average(ops, x, frames, 2), _average(ops, hidden, frames, 2)
                frames, slow_frames = (frames + 1) // 2, slow_frames // 2
            x += dense(hidden, f"{name}.fc2")
            outputs.append(x)
        # The eighth root of a variance: it keeps a few very active units from drowning the rest.
        embedding = ops.root(ops.root(ops.root(ops.side_by_side(pooled))))
        return [embedding, *outputs] if with_frames else [embedding]


def round_weights(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whole numbers, and the step that each column's are counted in."""
    steps = np.maximum(np.abs(weight).max(axis=0), 1e-12) / MAX_WEIGHT
    return np.round(weight / steps).astype(np.int8), steps


def _average(ops: Operations, x: Tensor, frames: int, size: int) -> Tensor:
    """The mean of each run of `size` frames. The runs at both ends may be shorter."""
    spare = -frames % size
    margins = spare // 2, spare - spare // 2
    real = np.pad(np.ones(frames, np.float32), margins).reshape(-1, 1, size)
    return ops.pool(ops.pad(x, *margins), real / real.sum(axis=2, keepdims=True))


def _variation(ops: Operations, x: Tensor, frames: int, slow_frames: int) -> list[Tensor]:
    smooth, runs = _average(ops, x, frames, slow_frames), -(-frames // slow_frames)
    slow, fast = smooth - _average(ops, smooth, runs, runs), x[1:frames] - x[0 : frames - 1]
    return [_average(ops, y * y, n, n) for y, n in ((slow, runs), (fast, frames - 1))]

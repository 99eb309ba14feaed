"""The transformer block that Whisper and DINOv2 share, on (tokens, units) values."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from earmark.encoders.pretrained.graph import Value, side_by_side

HEAD_WIDTH = 64  # In every size of both encoders.

Weights = Callable[[str], np.ndarray]  # From a name in a checkpoint to its float32 array.


@dataclass(frozen=True)
class Dense:
    weight: np.ndarray  # As (inputs, outputs).
    bias: np.ndarray
    exact: bool = False  # Keeps it in float32 in an 8-bit graph.

    @classmethod
    def read(
        cls, weights: Weights, name: str, *, bias: bool = True, exact: bool = False
    ) -> "Dense":
        weight = weights(f"{name}.weight").T  # PyTorch's axes run the other way.
        width = weight.shape[-1]
        offset = weights(f"{name}.bias") if bias else np.zeros(width)
        return cls(weight.reshape(-1, width), offset, exact)

    def times(self, gain: np.ndarray) -> "Dense":
        return Dense(self.weight * gain, self.bias * gain, self.exact)

    def __call__(self, x: Value) -> Value:
        if self.exact or not x.graph.int8:
            return x @ self.weight + self.bias
        return x.graph.rounded_dense(x, self.weight, self.bias)


@dataclass(frozen=True)
class Norm:
    gain: np.ndarray
    bias: np.ndarray
    epsilon: float

    @classmethod
    def read(cls, weights: Weights, name: str, epsilon: float) -> "Norm":
        return cls(weights(f"{name}.weight"), weights(f"{name}.bias"), epsilon)

    def __call__(self, x: Value) -> Value:
        return x.op("LayerNormalization", self.gain, self.bias, epsilon=self.epsilon)


@dataclass(frozen=True)
class Block:
    attention_norm: Norm
    query: Dense
    key: Dense
    value: Dense
    merge: Dense
    feed_forward_norm: Norm
    widen: Dense
    narrow: Dense

    def __call__(self, x: Value) -> tuple[Value, Value]:
        """The tokens after attention, and the feed-forward units.

        The block's output is `tokens + narrow(units)`, which a last block can leave undone.
        """
        normal, heads = self.attention_norm(x), len(self.query.bias) // HEAD_WIDTH
        batches = [
            dense(normal).op("Unsqueeze", [0]) for dense in (self.query, self.key, self.value)
        ]
        mixed = x.graph.node(
            "Attention", *batches, q_num_heads=heads, kv_num_heads=heads, scale=HEAD_WIDTH**-0.5
        )
        x += self.merge(mixed.op("Squeeze", [0]))
        return x, x.graph.gelu(self.widen(self.feed_forward_norm(x)))


def average(x: Value, tokens: int, size: int) -> Value:
    """The mean of each run of `size` tokens. The runs at both ends may be shorter."""
    spare = -tokens % size
    before, after = spare // 2, spare - spare // 2
    real = np.pad(np.ones(tokens), (before, after)).reshape(-1, 1, size)
    padded = x.op("Pad", [before, 0, after, 0]) if spare else x
    runs = padded.op("Reshape", [len(real), size, -1])
    return x.graph.node("MatMul", real / real.sum(axis=2, keepdims=True), runs).op("Squeeze", [1])


def mean_square(x: Value, tokens: int, parts: int = 1) -> Value:
    """Over each of some equal parts of the tokens, side by side in one row."""
    return average(x * x, tokens, tokens // parts).op("Reshape", [1, -1])


def embedding_of(squares: list[Value]) -> Value:
    """The eighth root keeps a few very active units from drowning the rest."""
    return side_by_side(squares).op("Sqrt").op("Sqrt").op("Sqrt")

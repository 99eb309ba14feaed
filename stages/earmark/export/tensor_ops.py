"""The encoder's `Operations` in TensorFlow, as LiteRT's converter takes them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from earmark.core.runtimes import import_tensorflow
from earmark.encoders.whisper.network import EPSILON, HEAD_WIDTH, MAX_WEIGHT, round_weights

tf, _ = import_tensorflow()


def unrounded(matrix: np.ndarray, x: Any) -> Any:
    """A matrix that keeps its full precision when it is multiplied with `x`.

    The converter rounds every constant matrix to 8 bits, which would bury quiet frequencies. A
    bound that depends on the input, and is never reached, keeps this one from being a constant.
    """
    return tf.minimum(matrix.astype(np.float32), tf.abs(x[0, 0]) + 1e30)


@dataclass(frozen=True)
class TensorOps:
    rounded: bool = False  # Whether to compute as the 8-bit ONNX file does.

    def dense(self, x: Any, weight: np.ndarray, bias: np.ndarray, *, exact: bool) -> Any:
        if exact:
            return x @ unrounded(weight, x) + bias
        if self.rounded:  # The converter's steps are then half of these, and it changes nothing.
            whole, steps = round_weights(weight)
            weight = whole.astype(np.float32).clip(-MAX_WEIGHT, MAX_WEIGHT) * steps
        return x @ weight + bias

    def pool(self, x: Any, shares: np.ndarray) -> Any:
        runs = tf.reshape(x, (len(shares), shares.shape[2], -1))
        return tf.reduce_sum(runs * shares.transpose(0, 2, 1), axis=1)

    def attend(self, query: Any, key: Any, value: Any, heads: int) -> Any:
        query, key, value = (
            tf.transpose(tf.reshape(x, (x.shape[0], heads, -1)), (1, 0, 2))
            for x in (query, key, value)
        )
        attention = tf.nn.softmax(tf.matmul(query * HEAD_WIDTH**-0.5, key, transpose_b=True))
        return tf.reshape(tf.transpose(attention @ value, (1, 0, 2)), (-1, heads * HEAD_WIDTH))

    def take(self, x: Any, units: np.ndarray, frames: int) -> Any:
        return tf.gather(x, units.astype(np.int32), axis=1)

    def normalise(self, x: Any, gain: np.ndarray, bias: np.ndarray) -> Any:
        mean, variance = tf.nn.moments(x, [1], keepdims=True)
        return (x - mean) * tf.math.rsqrt(variance + EPSILON) * gain + bias

    def gelu(self, x: Any) -> Any:
        return tf.nn.gelu(x, approximate=self.rounded)

    def root(self, x: Any) -> Any:
        return tf.sqrt(x)

    def side_by_side(self, parts: list[Any]) -> Any:
        return tf.concat(parts, axis=1)

    def pad(self, x: Any, before: int, after: int) -> Any:
        return tf.pad(x, [[before, after], [0, 0]])

"""Whisper's audio encoder as a Keras model, cut short and pooled into one embedding."""

from pathlib import Path
from typing import Any

import numpy as np
import safetensors

from earmark.errors import EarmarkError
from earmark.runtimes import import_tensorflow, to_litert

tf, keras = import_tensorflow()
ops = keras.ops

HEAD_WIDTH = 64  # In every size of Whisper.
SLOW_FRAMES = 8  # 160 ms, at the encoder's 50 frames a second.


def build_encoder(
    weights_file: Path, layers: int | None, halve_after: int | None, frames: int | None = None
) -> Any:
    """A model from one window's (1, frames, bands) log-mel to its (1, width) embedding.

    The embedding says how much each unit varies over time, slowly and quickly, in the second
    convolution and in each layer's feed-forward block. Those wide, sparse units tell sounds apart
    better than the layers' outputs do, and the last layer's output need not even be computed.
    """
    weights = _read(weights_file)
    depth = sum(name.endswith(".fc1.weight") for name in weights)
    if depth < (layers := layers or max(depth // 2, 1)):
        raise EarmarkError(f"layers: {weights_file} holds no Whisper encoder of {layers} layers")
    mel = keras.Input((frames, weights["conv1.weight"].shape[1]), batch_size=1, name="mel")
    x = _convolve(_convolve(mel, weights, "conv1", stride=1), weights, "conv2", stride=2)
    # From here on frames stand where the batch would. The graph then needs no arithmetic on
    # shapes, and LiteRT can hand it to its fast kernels in one piece.
    x, slow_frames = ops.reshape(x, (-1, x.shape[-1])), SLOW_FRAMES
    pooled = _variation(x, slow_frames)
    positions = weights["embed_positions.weight"]
    x = keras.layers.Lambda(lambda x: x + tf.constant(positions)[: tf.shape(x)[0]], x.shape[1:])(x)
    for layer in range(layers):
        name = f"layers.{layer}"
        x += _attend(_normalise(x, weights, f"{name}.self_attn_layer_norm"), weights, name)
        normal = _normalise(x, weights, f"{name}.final_layer_norm")
        hidden = _dense(normal, weights, f"{name}.fc1", "gelu")
        pooled += _variation(hidden, slow_frames)
        x += _dense(hidden, weights, f"{name}.fc2")
        if layer + 1 == halve_after:
            x, slow_frames = _average(x, 2), slow_frames // 2
    # The eighth root of a variance: it keeps a few very active units from drowning the rest.
    return keras.Model(mel, ops.sqrt(ops.sqrt(ops.sqrt(ops.concatenate(pooled, axis=-1)))))


def convert(network: Any, *, int8: bool) -> bytes:
    signature = [tf.TensorSpec(network.input_shape, name="mel")]
    return to_litert(tf.function(lambda mel: {"embedding": network(mel)}, signature), int8=int8)


def _read(path: Path) -> dict[str, np.ndarray]:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            weights = {
                name.split("encoder.")[1]: file.get_tensor(name).astype(np.float32)
                for name in list(file.keys())
                if "encoder." in name
            }
    except (safetensors.SafetensorError, TypeError) as error:
        raise EarmarkError(f"{path}: cannot be read: {error}") from None
    return weights


def _filled(layer: Any, x: Any, weights: dict[str, np.ndarray], name: str) -> Any:
    """Apply a layer that takes its weights from PyTorch's, whose axes run the other way."""
    layer.name = name.replace(".", "_")
    y = layer(x)
    keys = [key for key in (f"{name}.weight", f"{name}.bias") if key in weights]
    layer.set_weights([weights[key].T for key in keys])
    return y


def _convolve(x: Any, weights: dict[str, np.ndarray], name: str, stride: int) -> Any:
    width = len(weights[f"{name}.weight"])
    layer = keras.layers.Conv1D(width, 3, stride, activation="gelu", kernel_initializer="zeros")
    return _filled(layer, keras.layers.ZeroPadding1D(1)(x), weights, name)


def _dense(x: Any, weights: dict[str, np.ndarray], name: str, activation: str | None = None) -> Any:
    width, biased = len(weights[f"{name}.weight"]), f"{name}.bias" in weights
    return _filled(keras.layers.Dense(width, activation, biased, "zeros"), x, weights, name)


def _normalise(x: Any, weights: dict[str, np.ndarray], name: str) -> Any:
    return _filled(keras.layers.LayerNormalization(epsilon=1e-5), x, weights, name)


def _attend(x: Any, weights: dict[str, np.ndarray], name: str) -> Any:
    width = x.shape[-1]

    def heads(part: str) -> Any:
        projected = _dense(x, weights, f"{name}.self_attn.{part}_proj")
        return ops.transpose(
            ops.reshape(projected, (-1, width // HEAD_WIDTH, HEAD_WIDTH)), (1, 0, 2)
        )

    query, key, value = heads("q"), heads("k"), heads("v")
    attention = ops.softmax(ops.matmul(query * HEAD_WIDTH**-0.5, ops.transpose(key, (0, 2, 1))))
    mixed = ops.reshape(ops.transpose(ops.matmul(attention, value), (1, 0, 2)), (-1, width))
    return _dense(mixed, weights, f"{name}.self_attn.out_proj")


def _average(x: Any, frames: int) -> Any:
    width = x.shape[-1]
    image = ops.reshape(x, (1, -1, 1, width))
    return ops.reshape(
        keras.layers.AveragePooling2D((frames, 1), padding="same")(image), (-1, width)
    )


def _variation(x: Any, slow_frames: int) -> list[Any]:
    smooth = _average(x, slow_frames)
    slow = smooth - ops.mean(smooth, axis=0, keepdims=True)
    fast = keras.layers.Lambda(lambda x: x[1:] - x[:-1], x.shape[1:])(x)
    return [ops.mean(change * change, axis=0, keepdims=True) for change in (slow, fast)]

"""Translate a classifier's ONNX graph into TensorFlow's operations, for LiteRT's converter.

Only the operators that Earmark writes are known, in the ways that it has ever written them.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import helper, numpy_helper

from earmark.core.runtimes import import_tensorflow, to_litert
from earmark.export.classifier import NETWORK
from earmark.inference.classifier import Classifier
from earmark.models.networks.base import Network

tf, _ = import_tensorflow()

Operators = dict[str, Callable[..., Any]]


def to_tflite(onnx_model: Any, model: Classifier) -> bytes:
    graph, operators = onnx_model.graph, dict(OPERATORS)
    if isinstance(model.model, Network):
        operators[NETWORK] = model.model.restore(model.weights)
    operators["Scan"] = functools.partial(_scan, operators)

    def classify(waveform: Any) -> dict[str, Any]:
        results = _run(graph, [waveform], operators)
        return {port.name: result for port, result in zip(graph.output, results, strict=True)}

    function = tf.function(classify, [tf.TensorSpec([None], name="waveform")], autograph=False)
    bodies = [attribute.g for node in graph.node for attribute in node.attribute]
    int8 = any(node.op_type == "MatMulInteger" for body in bodies for node in body.node)
    return to_litert(function, int8=int8)


def _run(graph: Any, inputs: list[Any], operators: Operators) -> list[Any]:
    """Constants stay NumPy arrays, so that shapes and bounds are known to the converter."""
    values = {constant.name: _array(constant) for constant in graph.initializer}
    values |= {port.name: x for port, x in zip(graph.input, inputs, strict=True)}
    for node in graph.node:
        attributes = {a.name: helper.get_attribute_value(a) for a in node.attribute}
        results = operators[node.op_type](*(values[name] for name in node.input), **attributes)
        values |= zip(node.output, results if len(node.output) > 1 else [results], strict=True)
    return [values[port.name] for port in graph.output]


def _array(constant: Any) -> np.ndarray:
    """LiteRT cannot divide 64-bit integers."""
    array = numpy_helper.to_array(constant)
    return array.astype(np.int32) if array.dtype == np.int64 else array


def _scan(operators: Operators, *inputs: Any, body: Any, num_scan_inputs: int) -> Any:
    starts, scanned = inputs[:-num_scan_inputs], inputs[-num_scan_inputs:]
    shapes = [port.type.tensor_type.shape.dim for port in body.input[len(starts) :]]

    def step(i: Any, *states: Any) -> tuple[Any, ...]:
        items = [
            tf.reshape(tf.gather(x, i), [size.dim_value for size in shape])
            for x, shape in zip(scanned, shapes, strict=True)
        ]
        return i + 1, *_run(body, [*states, *items], operators)

    _, *ends = tf.while_loop(lambda i, *_: i < tf.shape(scanned[0])[0], step, (0, *starts))
    return ends if len(ends) > 1 else ends[0]


def _multiply(a: Any, b: Any) -> Any:
    """A matrix product that keeps its full precision.

    The converter rounds every constant matrix to 8 bits, which would bury quiet frequencies. A
    bound that depends on the input, and is never reached, keeps a matrix from being a constant.
    """
    if isinstance(a, np.ndarray):  # The shares of runs of frames.
        return tf.reduce_sum(b * a.mT, axis=1, keepdims=True)
    return a @ tf.minimum(b, tf.abs(a[0, 0]) + 1e30)


def _round(x: Any) -> tuple[Any, Any, Any]:
    """Whole numbers from 0 to 255 as floats, their step, and the one that stands for zero."""
    low, high = tf.minimum(tf.reduce_min(x), 0), tf.maximum(tf.reduce_max(x), 0)
    step = tf.maximum((high - low) / 255, 1e-30)
    zero = tf.round(-low / step)
    return tf.clip_by_value(tf.round(x / step) + zero, 0, 255), step, zero


def _multiply_rounded(x: Any, whole: np.ndarray, zero: Any, weights_zero: np.ndarray) -> Any:
    """A product of whole numbers, with the result that ONNX Runtime gives.

    LiteRT rounds each row of `x` and each column of weights to 8 bits again, in steps that follow
    their extremes. Three more values, which add nothing to the product, make those steps exactly 1.
    """
    extremes = tf.stack([-zero, 255 - zero, 0.0]) + np.zeros((x.shape[0], 1), np.float32)
    weights = np.vstack([whole, np.tile([[0], [0], [127]], whole.shape[1])])
    return tf.concat([x - zero, extremes], axis=1) @ weights.astype(np.float32)


def _attend(query: Any, key: Any, value: Any, q_num_heads: int, scale: float, **_: Any) -> Any:
    tokens = query.shape[1]
    query, key, value = (
        tf.transpose(tf.reshape(x, (tokens, q_num_heads, -1)), (1, 0, 2))
        for x in (query, key, value)
    )
    attention = tf.nn.softmax(tf.matmul(query * scale, key, transpose_b=True))
    return tf.reshape(tf.transpose(attention @ value, (1, 0, 2)), (1, tokens, -1))


def _normalise(x: Any, gain: np.ndarray, bias: np.ndarray, epsilon: float) -> Any:
    mean, variance = tf.nn.moments(x, [1], keepdims=True)
    return (x - mean) * tf.math.rsqrt(variance + epsilon) * gain + bias


def _slice(x: Any, start: Any, stop: Any, axes: Any = None, step: Any = (1,)) -> Any:
    return x[start[0] : stop[0] : step[0]]


def _divide(a: Any, b: Any) -> Any:
    return a // b if a.dtype.is_integer else a / b


def _reducing(reduce: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x, axes=None: reduce(x, None if axes is None else axes.tolist(), keepdims=True)


OPERATORS: Operators = {
    "Abs": tf.abs,
    "Add": tf.add,
    "Attention": _attend,
    "Cast": lambda x, to: tf.cast(x, helper.tensor_dtype_to_np_dtype(to)),
    "Concat": lambda *parts, axis: tf.concat(parts, axis),
    "Div": _divide,
    "DynamicQuantizeLinear": _round,
    "Gather": tf.gather,
    "GatherElements": lambda x, units, axis: tf.gather(x, units[0], axis=axis),  # Format 2's.
    "Gelu": lambda x, approximate: tf.nn.gelu(x, approximate == b"tanh"),
    "GreaterOrEqual": tf.greater_equal,
    "Identity": tf.identity,
    "LayerNormalization": _normalise,
    "Log": tf.math.log,
    "MatMul": _multiply,
    "MatMulInteger": _multiply_rounded,
    "Max": tf.maximum,
    "Min": tf.minimum,
    "Mod": tf.math.floormod,
    "Mul": tf.multiply,
    "NonZero": lambda x: tf.transpose(tf.cast(tf.where(x), tf.int32)),
    "Pad": lambda x, pads, mode=b"constant": tf.pad(x, pads.reshape(2, -1).T, mode.decode()),
    "Range": tf.range,
    "ReduceMax": _reducing(tf.reduce_max),
    "ReduceMean": _reducing(tf.reduce_mean),
    "ReduceMin": _reducing(tf.reduce_min),
    "ReduceSum": _reducing(tf.reduce_sum),
    "Reshape": lambda x, shape: tf.reshape(x, shape.tolist()),
    "Shape": tf.shape,
    "Sigmoid": tf.sigmoid,
    "Slice": _slice,
    "Softmax": tf.nn.softmax,
    "Sqrt": tf.sqrt,
    "Squeeze": lambda x, axes: tf.squeeze(x, axes.tolist()),
    "Sub": tf.subtract,
    "Transpose": tf.transpose,
    "Unsqueeze": lambda x, axes: tf.expand_dims(x, int(axes[0])),
}

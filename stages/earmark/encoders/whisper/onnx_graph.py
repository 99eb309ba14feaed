"""Write the encoder as an ONNX file, with standard operators only."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from earmark.encoders.whisper.network import EPSILON, HEAD_WIDTH, Encoder, round_weights

OPSET, IR_VERSION = 23, 11


def to_onnx(encoder: Encoder, frames: int, *, int8: bool, with_frames: bool) -> bytes:
    graph = _Graph(int8)
    results = encoder.embed(graph, _Value(graph, "mel"), frames, with_frames=with_frames)
    inputs = [helper.make_tensor_value_info("mel", TensorProto.FLOAT, [frames, encoder.bands])]
    outputs = [
        helper.make_tensor_value_info(r.name, TensorProto.FLOAT, [None, None]) for r in results
    ]
    return helper.make_model(
        helper.make_graph(graph.nodes, "encoder", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
    ).SerializeToString()


@dataclass(frozen=True)
class _Value:
    graph: "_Graph"
    name: str

    def __add__(self, other: Self | np.ndarray) -> "_Value":
        return self.graph.node("Add", self, other)

    def __sub__(self, other: Self) -> "_Value":
        return self.graph.node("Sub", self, other)

    def __mul__(self, other: Self | np.ndarray) -> "_Value":
        return self.graph.node("Mul", self, other)

    def __getitem__(self, part: slice) -> "_Value":
        return self.graph.node("Slice", self, [part.start], [part.stop], [0], [part.step or 1])


class _Graph:
    """`Operations` that are recorded as nodes."""

    def __init__(self, int8: bool) -> None:
        self.int8 = int8
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def node(self, kind: str, *inputs: object, **attributes: Any) -> _Value:
        name = f"{kind}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, [*map(self._name, inputs)], [name], **attributes))
        return _Value(self, name)

    def dense(self, x: _Value, weight: np.ndarray, bias: np.ndarray, *, exact: bool) -> _Value:
        if exact or not self.int8:
            return self.node("MatMul", x, weight) + bias
        # ONNX Runtime knows this pattern, and runs it as one kernel.
        rounded = self.node("DynamicQuantizeLinear", x)
        step, zero = (_Value(self, f"{rounded.name}.{part}") for part in ("step", "zero"))
        self.nodes[-1].output.extend([step.name, zero.name])
        whole, steps = round_weights(weight)
        product = self.node("MatMulInteger", rounded, whole, zero, np.zeros(len(bias), np.int8))
        return self.node("Cast", product, to=TensorProto.FLOAT) * (step * steps) + bias

    def pool(self, x: _Value, shares: np.ndarray) -> _Value:
        runs = self.node("Reshape", x, [len(shares), shares.shape[2], -1])
        return self.node("Squeeze", self.node("MatMul", shares, runs), [1])

    def attend(self, query: _Value, key: _Value, value: _Value, heads: int) -> _Value:
        batches = [self.node("Unsqueeze", x, [0]) for x in (query, key, value)]
        mixed = self.node(
            "Attention", *batches, q_num_heads=heads, kv_num_heads=heads, scale=HEAD_WIDTH**-0.5
        )
        return self.node("Squeeze", mixed, [0])

    def take(self, x: _Value, units: np.ndarray, frames: int) -> _Value:
        # Across the last axis, this is ten times as fast as `Gather`.
        return self.node("GatherElements", x, np.tile(units, (frames, 1)).astype(np.int32), axis=1)

    def normalise(self, x: _Value, gain: np.ndarray, bias: np.ndarray) -> _Value:
        return self.node("LayerNormalization", x, gain, bias, epsilon=EPSILON)

    def gelu(self, x: _Value) -> _Value:
        return self.node("Gelu", x, approximate="tanh" if self.int8 else "none")

    def root(self, x: _Value) -> _Value:
        return self.node("Sqrt", x)

    def side_by_side(self, parts: list[_Value]) -> _Value:
        return self.node("Concat", *parts, axis=1)

    def pad(self, x: _Value, before: int, after: int) -> _Value:
        return self.node("Pad", x, [before, 0, after, 0]) if before or after else x

    def _name(self, value: object) -> str:
        if isinstance(value, _Value):
            return value.name
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

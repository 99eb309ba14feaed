"""Write a computation as an ONNX graph, with standard operators only.

`onnx` is imported on use, because prediction only runs the files and should start quickly.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

OPSET, IR_VERSION = 23, 11
# Processors without VNNI add two products of bytes in 16 bits, so weights get half the range.
MAX_WEIGHT = 127 / 2

Shape = Sequence[int | None]
Ports = Mapping[str, tuple[type, Shape]]  # A type and a shape for each name.


@dataclass(frozen=True)
class Value:
    """A tensor in a graph. Arithmetic on it adds nodes, and a slice is one of its first axis."""

    graph: "Graph"
    name: str

    def op(self, kind: str, *others: object, **attributes: Any) -> "Value":
        return self.graph.node(kind, self, *others, **attributes)

    def __add__(self, other: object) -> "Value":
        return self.op("Add", other)

    def __sub__(self, other: object) -> "Value":
        return self.op("Sub", other)

    def __mul__(self, other: object) -> "Value":
        return self.op("Mul", other)

    def __truediv__(self, other: object) -> "Value":
        return self.op("Div", other)

    def __matmul__(self, other: object) -> "Value":
        return self.op("MatMul", other)

    def __getitem__(self, part: slice) -> "Value":
        return self.op("Slice", [part.start], [part.stop], [0], [part.step or 1])


@dataclass
class Graph:
    int8: bool = False  # Whether dense layers round their weights and input to 8 bits.
    prefix: str = ""  # Keeps names apart from those of an enclosing graph.
    nodes: list[Any] = field(default_factory=list)
    constants: list[Any] = field(default_factory=list)

    def node(self, kind: str, *inputs: object, **attributes: Any) -> Value:
        """Inputs are values or constants. Constant floats become float32."""
        from onnx import helper

        name = f"{self.prefix}{kind}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, [*map(self._name, inputs)], [name], **attributes))
        return Value(self, name)

    def more_outputs(self, count: int) -> list[Value]:
        """The last node's outputs after its first."""
        outputs = self.nodes[-1].output
        values = [Value(self, f"{outputs[0]}.{number}") for number in range(1, count + 1)]
        outputs.extend(value.name for value in values)
        return values

    def rounded_dense(self, x: Value, weight: np.ndarray, bias: np.ndarray) -> Value:
        """`x @ weight + bias` in 8 bits. ONNX Runtime runs this pattern as one kernel."""
        rounded = x.op("DynamicQuantizeLinear")
        step, zero = self.more_outputs(2)
        steps = np.maximum(np.abs(weight).max(axis=0), 1e-12) / MAX_WEIGHT
        whole = np.round(weight / steps).astype(np.int8)
        product = rounded.op("MatMulInteger", whole, zero, np.zeros(len(bias), np.int8))
        return cast(product, np.float32) * (step * steps) + bias

    def gelu(self, x: Value) -> Value:
        """Beside 8-bit weights, its faster tanh form is close enough."""
        return x.op("Gelu", approximate="tanh" if self.int8 else "none")

    def finish(self, inputs: Ports, outputs: Ports) -> Any:
        """The graph as ONNX's own object."""
        from onnx import helper

        def described(ports: Ports) -> list[Any]:
            return [
                helper.make_tensor_value_info(name, _element(dtype), shape)
                for name, (dtype, shape) in ports.items()
            ]

        ends = described(inputs), described(outputs)
        return helper.make_graph(self.nodes, f"{self.prefix}graph", *ends, self.constants)

    def _name(self, value: object) -> str:
        from onnx import numpy_helper

        if isinstance(value, Value):
            return value.name
        array, name = np.asarray(value), f"{self.prefix}constant{len(self.constants)}"
        array = array.astype(np.float32, copy=False) if array.dtype.kind == "f" else array
        self.constants.append(numpy_helper.from_array(array, name))
        return name


def as_model(graph: Any) -> Any:
    """A finished graph, ready to be stored."""
    from onnx import helper

    opsets = [helper.make_opsetid("", OPSET)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)


def cast(x: Value, dtype: type) -> Value:
    return x.op("Cast", to=_element(dtype))


def side_by_side(parts: list[Value]) -> Value:
    return parts[0].op("Concat", *parts[1:], axis=1)


def _element(dtype: type) -> int:
    from onnx import helper

    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))

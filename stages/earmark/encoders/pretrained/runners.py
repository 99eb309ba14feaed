"""Run an ONNX or LiteRT file that has one input, on one thread for each caller."""

import functools
import queue
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from earmark.core.runtimes import hushed, import_onnxruntime


@dataclass(frozen=True)
class Port:
    """An input or an output."""

    name: str
    shape: tuple[int | None, ...]  # None where any size will do.
    dtype: str

    def __str__(self) -> str:
        sizes = ", ".join("any" if size is None else str(size) for size in self.shape)
        return f"{self.name} ({self.dtype}, [{sizes}])"


class OnnxRunner:
    def __init__(self, content: bytes, output: str | None) -> None:
        onnxruntime = import_onnxruntime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4  # Errors are raised anyway.
        self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        self._wanted = output and [output]
        self.inputs = [*map(self._port, self._session.get_inputs())]
        self.outputs = [*map(self._port, self._session.get_outputs())]

    def __call__(self, values: np.ndarray) -> list[np.ndarray]:
        return self._session.run(self._wanted, {self.inputs[0].name: values})

    @staticmethod
    def _port(port: Any) -> Port:
        shape = tuple(size if isinstance(size, int) else None for size in port.shape)
        dtype = port.type.removeprefix("tensor(").removesuffix(")")
        return Port(port.name, shape, "float32" if dtype == "float" else dtype)


class LitertRunner:
    """`output` may also name a tensor inside the file."""

    def __init__(self, content: bytes, output: str | None) -> None:
        from ai_edge_litert.interpreter import Interpreter

        with hushed():  # LiteRT announces itself on first use.
            interpreter = Interpreter(model_content=content, num_threads=1)
            interpreter.allocate_tensors()
        self.inputs = [*map(self._port, interpreter.get_input_details())]
        self.outputs = [*map(self._port, interpreter.get_output_details())]
        self.tensors = {t["name"]: t["index"] for t in interpreter.get_tensor_details()}
        if output:
            content = _ending_at(content, self.tensors[output])
        self._start = functools.partial(Interpreter, model_content=content, num_threads=1)
        self._idle: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def __call__(self, values: np.ndarray) -> list[np.ndarray]:
        """Borrow an interpreter: there come to be as many as there are threads at work."""
        try:
            interpreter = self._idle.get_nowait()
        except queue.Empty:
            interpreter = self._start()
        [port] = interpreter.get_input_details()
        if tuple(port["shape"]) != values.shape:
            interpreter.resize_tensor_input(port["index"], values.shape)
        interpreter.allocate_tensors()
        interpreter.set_tensor(port["index"], values)
        interpreter.invoke()
        result = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
        self._idle.put(interpreter)
        return [result]

    @staticmethod
    def _port(port: dict[str, Any]) -> Port:
        shape = tuple(None if size < 0 else int(size) for size in port["shape_signature"])
        return Port(port["name"], shape, np.dtype(port["dtype"]).name)


Runner = OnnxRunner | LitertRunner


def open_runner(path: Path, output: str | None = None) -> Runner:
    """Callers share a runner for as long as the file stays the same."""
    status = path.stat()
    return _open(path.absolute(), output, (status.st_ino, status.st_size, status.st_mtime_ns))


def is_litert(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(8)[4:] == b"TFL3"


@functools.lru_cache(maxsize=4)
def _open(path: Path, output: str | None, version: object) -> Runner:
    # From its bytes, so that a file that leans on others fails now, and not in a model folder.
    return (LitertRunner if is_litert(path) else OnnxRunner)(path.read_bytes(), output)


def _ending_at(content: bytes, tensor: int) -> bytes:
    """A LiteRT file with `tensor` as its first output: the fast kernels keep no inner tensors."""
    from ai_edge_litert.schema_py_generated import Model

    edited = bytearray(content)
    Model.GetRootAs(edited).Subgraphs(0).OutputsAsNumpy()[0] = tensor
    return bytes(edited)

"""Run a stored encoder on one thread for each caller."""

import queue
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from earmark.core.runtimes import hushed, import_onnxruntime

Runner = Callable[[np.ndarray], list[np.ndarray]]  # From a log-mel to its embedding and frames.


def open_encoder(path: Path) -> tuple[Runner, int]:
    """The encoder, and the number of bands that it takes."""
    return _litert(path) if path.suffix == ".tflite" else _onnx(path)


def _onnx(path: Path) -> tuple[Runner, int]:
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    return lambda mel: session.run(None, {"mel": mel}), session.get_inputs()[0].shape[-1]


def _litert(path: Path) -> tuple[Runner, int]:
    """Model folders of format 1 hold their encoder in this form."""
    from ai_edge_litert.interpreter import Interpreter

    content = path.read_bytes()
    idle: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def run(mel: np.ndarray) -> list[np.ndarray]:
        """Borrow an interpreter: there come to be as many as there are threads at work."""
        try:
            interpreter = idle.get_nowait()
        except queue.Empty:
            interpreter = Interpreter(model_content=content, num_threads=1)
        embedding = interpreter.get_signature_runner()(mel=mel[None])["embedding"]
        idle.put(interpreter)
        return [embedding]

    with hushed():  # LiteRT announces itself on first use.
        bands = Interpreter(model_content=content).get_input_details()[0]["shape"][-1]
        run(np.zeros((32, bands), np.float32))
    return run, bands

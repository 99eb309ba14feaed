"""Run an exported file as its users would."""

import onnx
from ai_edge_litert.interpreter import Interpreter

from earmark.core.runtimes import import_onnxruntime


def runner(path):
    if path.suffix == ".tflite":
        run = Interpreter(str(path)).get_signature_runner()
        return lambda wave: run(waveform=wave)
    onnx.checker.check_model(path)
    session = import_onnxruntime().InferenceSession(path)
    names = [port.name for port in session.get_outputs()]
    return lambda wave: dict(zip(names, session.run(None, {"waveform": wave}), strict=True))

"""The libraries that run networks, set up for repeatable results and without their noise."""

import functools
import os
import shlex
import sys
import tempfile
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from importlib.util import find_spec
from typing import Any

from earmark.errors import EarmarkError

NETWORKS_EXTRA = ("keras>=3.16,<4", "tensorflow>=2.22,<3")
_hushing = threading.RLock()


@contextmanager
def hushed() -> Iterator[None]:
    """Drop what libraries print, also from native code, where no setting reaches."""
    with (
        _hushing,
        tempfile.TemporaryFile("w") as sink,
        redirect_stdout(sink),
        warnings.catch_warnings(action="ignore"),
    ):
        stderr = os.dup(2)
        os.dup2(sink.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)


def require_tensorflow() -> None:
    """Refuse at once, and without the slow import, where the `networks` extra is not installed."""
    if find_spec("tensorflow") and find_spec("keras"):
        return
    if find_spec("pip"):
        install = [sys.executable, "-m", "pip", "install"]
    else:
        install = ["uv", "pip", "install", "--python", sys.executable]
    raise EarmarkError(
        "networks and LiteRT export need TensorFlow (Earmark's `networks` extra). To add it, run:\n"
        f"  {shlex.join([*install, *NETWORKS_EXTRA])}"
    )


@functools.cache
def import_tensorflow() -> tuple[Any, Any]:
    """TensorFlow and Keras, on one thread: folds run side by side instead, which is faster."""
    require_tensorflow()
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")  # Off by default on AMD; a third faster.
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
    os.environ.setdefault("TF_NUM_INTEROP_THREADS", "1")
    with hushed():
        import keras
        import tensorflow as tf

        tf.config.experimental.enable_op_determinism()
        tf.get_logger().setLevel("ERROR")
        tf.zeros(1)  # Starts the runtime, and its search for a GPU.
    return tf, keras


def import_onnxruntime() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Or it reports to its maker from the import on.
    import onnxruntime

    return onnxruntime


def to_litert(function: Any, *, int8: bool) -> bytes:
    """Convert a `tf.function` that has an input signature, with 8-bit weights if asked."""
    tf, _ = import_tensorflow()
    with hushed():
        module = tf.Module()
        graph = function.get_concrete_function()
        module.weights = list(graph.variables)
        converter = tf.lite.TFLiteConverter.from_concrete_functions([graph], module)
        converter.optimizations = [tf.lite.Optimize.DEFAULT] if int8 else []
        return converter.convert()

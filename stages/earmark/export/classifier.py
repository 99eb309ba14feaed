"""A whole classifier as one ONNX graph, which also is what the LiteRT file is translated from."""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx

from earmark.encoders.base import Windowed
from earmark.encoders.pretrained.graph import Graph, Value, as_model
from earmark.errors import EarmarkError
from earmark.export.features import can_export, cut, row
from earmark.inference.classifier import Classifier
from earmark.models.networks.base import Network
from earmark.models.ridge import Ridge

NETWORK = "Network"  # A node that stands for a Keras network. Only the translation knows it.


def classifier_graph(model: Classifier) -> Any:
    features = model.features
    if not (can_export(features) and isinstance(model.model, Ridge | Network)):
        raise EarmarkError(
            f"{model.folder}: export covers `probe`, `ensemble` and `resnet`, not these "
            f"{features.kind} features with a {model.model.kind} model"
        )
    assert isinstance(features, Windowed)
    graph = Graph()
    wave = Value(graph, "waveform")
    if features.pooled:
        width = model.weights["mean"].size
        scores = _head(
            _pool(wave, features, lambda w: row(w, features, model.assets), width), model
        )
    else:
        scores = _pool(
            wave,
            features,
            lambda w: _head(row(w, features, model.assets), model),
            len(model.labels),
        )
    results = {
        "probabilities": (scores / getattr(model.card.calibration, "temperature", 1))
        .op("Softmax")
        .op("Squeeze", [0]),
        "labels": graph.node("Identity", np.array(model.labels, object)),
        "sample_rate": graph.node("Identity", np.int32(features.rate)),
    }
    graph.nodes += [onnx.helper.make_node("Identity", [v.name], [n]) for n, v in results.items()]
    classes = [len(model.labels)]
    outputs = {
        "probabilities": (np.float32, classes),
        "labels": (object, classes),
        "sample_rate": (np.int32, []),
    }
    return as_model(graph.finish({"waveform": (np.float32, [None])}, outputs))


def _pool(wave: Value, features: Windowed, compute: Callable[[Value], Value], width: int) -> Value:
    """Pool a (1, width) result over the windows. A loop keeps the heavy part at one fixed shape."""
    body = Graph(prefix="window.")
    inputs = {"total": [1, width], "window": [features.window_samples], "share": [1]}
    total, window, share = (Value(body, name) for name in inputs)
    total += compute(window) * share
    step = body.finish(
        {name: (np.float32, shape) for name, shape in inputs.items()},
        {total.name: (np.float32, [1, width])},
    )
    start = np.zeros((1, width))
    return wave.graph.node("Scan", start, *cut(wave, features), body=step, num_scan_inputs=2)


def _head(values: Value, model: Classifier) -> Value:
    weights = model.weights
    standardised = (values - weights["mean"]) / weights["scale"]
    if isinstance(model.model, Network):
        return standardised.op(NETWORK)
    return standardised.op("Reshape", [1, -1]) @ weights["coefficients"] + weights["intercept"]

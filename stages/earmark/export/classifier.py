"""A whole classifier as one ONNX graph, which is also what the LiteRT file is translated from.

It follows `Classifier.scores` and `models.pooling`. A loop over the windows keeps the heavy part
at one fixed shape, which the fast kernels need.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from earmark.encoders.base import Windowed
from earmark.encoders.pretrained.graph import Graph, Value, as_model, cast
from earmark.errors import EarmarkError
from earmark.export.features import can_export, cut, row
from earmark.inference.classifier import Classifier
from earmark.models.calibration import Softmax
from earmark.models.networks.base import Network
from earmark.models.pooling import WINDOWS_POOLED
from earmark.models.ridge import Ridge

NETWORK = "Network"  # A node that stands for a Keras network. Only the translation knows it.
LOWEST = -1e30  # Stands for minus infinity, which would give NaN when multiplied by 0.


def classifier_graph(model: Classifier) -> Any:
    features, card = model.features, model.card
    if not (can_export(features) and isinstance(model.model, Ridge | Network)):
        kinds = [part.kind for part in getattr(features, "parts", {"": features}).values()]
        raise EarmarkError(
            f"{model.folder}: export covers `probe`, `ensemble` and `resnet`, not a "
            f"{model.model.kind} model on these features ({', '.join(kinds)})"
        )
    assert isinstance(features, Windowed)
    if card.steps:  # A model that knows when sounds happen neither trims nor repeats them.
        timed = {"short_clips": "pad", "long_clips": "tile", "trim_db": None}
        features = features.model_copy(update=timed)
    graph = Graph()
    windows, shares = cut(Value(graph, "waveform"), features)
    scores = (
        _mean_scores(windows, shares, model)
        if card.task == "clips"
        else _peak_scores(windows, model)
    )

    classes, calibration = [len(model.labels)], card.calibration
    outputs: dict[str, tuple[Any, type, list[int]]] = {
        "labels": (np.array(model.labels, object), object, classes),
        "sample_rate": (np.int32(features.rate), np.int32, []),
    }
    if isinstance(calibration, Softmax):
        chances = (scores / calibration.temperature).op("Softmax")
    else:
        lift = scores.op("ReduceMax") * calibration.top_slope
        chances = (scores * calibration.slope + lift + calibration.offsets).op("Sigmoid")
        outputs["thresholds"] = (calibration.thresholds, np.float32, classes)
    outputs = {"probabilities": (chances.op("Squeeze", [0]), np.float32, classes), **outputs}
    for name, (value, _, _) in outputs.items():
        graph.node("Identity", value)
        graph.nodes[-1].output[0] = name
    ports = {name: (dtype, shape) for name, (_, dtype, shape) in outputs.items()}
    return as_model(graph.finish({"waveform": (np.float32, [None])}, ports))


def _mean_scores(windows: Value, shares: Value, model: Classifier) -> Value:
    """Embeddings are averaged and then scored. Other rows are scored and then averaged."""
    pooled = model.features.pooled

    def add(values: Value, share: Value, total: Value) -> list[Value]:
        return [total + (values if pooled else _head(values, model)) * share]

    width = model.weights["mean"].size if pooled else len(model.labels)
    [mean] = _loop(windows, shares, model, add, np.zeros((1, width)))
    return _head(mean, model) if pooled else mean


def _peak_scores(windows: Value, model: Classifier) -> Value:
    """The highest score of any run of windows, where a run's row is the maximum of theirs."""
    count = windows.op("Shape")[0:1].op("Squeeze", [0])
    size = WINDOWS_POOLED if model.features.pooled and model.card.task == "tags" else 1
    runs, numbers = (count + (size - 1)) / size, windows.graph.node("Range", 0, count, 1)
    started, by_next = (((numbers + n) * runs + (count - 1)) / count for n in (1, 2))
    ends = cast(by_next - started, np.float32).op("Unsqueeze", [1])

    def raise_peaks(values: Value, ends_run: Value, peak: Value, best: Value) -> list[Value]:
        peak = peak.op("Max", values)
        scores = _head(peak, model) - (ends_run - 1.0) * LOWEST
        return [peak + ends_run * LOWEST, best.op("Max", scores)]

    starts = (
        np.full((1, *model.weights["mean"].shape), LOWEST),
        np.full((1, len(model.labels)), LOWEST),
    )
    return _loop(windows, ends, model, raise_peaks, *starts)[1]


def _loop(
    windows: Value,
    numbers: Value,
    model: Classifier,
    step: Callable[..., list[Value]],
    *starts: np.ndarray,
) -> list[Value]:
    """Carry states through `step(row, number, *states)`, which has a number for each window."""
    assert isinstance(model.features, Windowed)
    body = Graph(prefix="window.")
    shapes = {f"state{i}": start.shape for i, start in enumerate(starts)}
    shapes |= {"window": (model.features.window_samples,), "number": (1,)}
    *states, window, number = (Value(body, name) for name in shapes)
    states = step(row(window, model.features, model.assets), number, *states)
    finished = body.finish(
        {name: (np.float32, shape) for name, shape in shapes.items()},
        {end.name: (np.float32, start.shape) for end, start in zip(states, starts, strict=True)},
    )
    first = windows.graph.node("Scan", *starts, windows, numbers, body=finished, num_scan_inputs=2)
    return [first, *windows.graph.more_outputs(len(starts) - 1)]


def _head(values: Value, model: Classifier) -> Value:
    weights = model.weights
    standardised = (values - weights["mean"]) / weights["scale"]
    if isinstance(model.model, Network):
        return standardised.op(NETWORK)
    flat = standardised.op("Reshape", [1, -1])
    scores = flat @ weights["coefficients"] + weights["intercept"]
    if "shortest" in weights:
        scores /= (flat * flat).op("ReduceSum").op("Sqrt").op("Max", weights["shortest"])
    return scores + weights.get("offset", 0.0)

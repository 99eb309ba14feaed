"""A model as one file, from waveform to probabilities."""

import os
from pathlib import Path

from earmark.core.storage import write_bytes
from earmark.errors import EarmarkError
from earmark.export.classifier import classifier_graph
from earmark.inference.classifier import Classifier
from earmark.models.folder import CARD_FILE
from earmark.models.networks.base import Network


def export(model: Classifier | str | os.PathLike[str], path: str | os.PathLike[str]) -> None:
    """Write a model, or a model folder or project, as ONNX or LiteRT by the suffix of `path`.

    The file takes a mono `waveform` of any length, and gives `probabilities`, `labels` and the
    `sample_rate` that it expects. With several labels a clip, it gives their `thresholds` too.
    """
    path = Path(path)
    if (suffix := path.suffix.lower()) not in (".onnx", ".tflite"):
        raise EarmarkError(f"{path}: should end in .onnx or .tflite")
    if path.resolve().with_name(CARD_FILE).exists():  # It could replace the model's encoder.
        raise EarmarkError(f"{path}: should lie outside any model folder")
    model = model if isinstance(model, Classifier) else Classifier.load(model)
    if suffix == ".tflite":
        from earmark.export.litert import to_tflite

        write_bytes(path, to_tflite(classifier_graph(model), model))
    elif isinstance(model.model, Network):
        raise EarmarkError(f"{model.folder}: a {model.model.kind} model exports to .tflite only")
    else:
        write_bytes(path, classifier_graph(model).SerializeToString())

"""The model folder: all that prediction needs, as JSON and plain arrays."""

import json
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from earmark.core.labels import BACKGROUND
from earmark.core.records import parse
from earmark.core.storage import Arrays, atomic, digest, file_digest, load_arrays, save_arrays
from earmark.errors import EarmarkError
from earmark.models.card import Card

FORMAT = 4
CARD_FILE = "model.json"
WEIGHTS_FILE = "weights.safetensors"
FRAME_HEAD = "frames."  # Before the names of its arrays, among the weights.
TRAINED_ON = "trained_on"  # Among the weights: the `fingerprints` of its recordings.


def save_model(folder: Path, card: Card, weights: Arrays, assets: Mapping[str, Path]) -> None:
    with atomic(folder) as draft:
        draft.mkdir()
        save_arrays(draft / WEIGHTS_FILE, weights)
        for name, path in assets.items():
            shutil.copyfile(path, draft / name)
        values = card.model_dump(mode="json")
        checks = {path.name: file_digest(path) for path in sorted(draft.iterdir())}
        stored = {"format": FORMAT, **values, "checksums": checks | {CARD_FILE: digest(values)}}
        (draft / CARD_FILE).write_text(json.dumps(stored, indent=2) + "\n")


def load_card(folder: Path) -> tuple[Card, dict[str, str]]:
    """A model's description, and the checksums of its other files."""
    path = folder / CARD_FILE
    try:
        values = json.loads(path.read_bytes())
        if (version := values.pop("format")) > FORMAT:
            raise EarmarkError(f"{path}: format {version} needs a newer Earmark than this one")
        checks = dict(values.pop("checksums"))
        intact = checks.pop(CARD_FILE) == digest(values) and WEIGHTS_FILE in checks
        intact &= all(name == Path(name).name for name in checks)
        values = _as_format_3(values) if version < 3 else values
        values = _as_format_4(values) if version < 4 else values
    except (ValueError, LookupError, TypeError, AttributeError):
        intact = False
    if not intact:
        raise EarmarkError(f"{path}: is damaged or has been edited; copy or train the model again")
    return parse(Card, values, str(path)), checks


def load_model(folder: Path) -> tuple[Card, Arrays, dict[str, Path]]:
    """The description, the weights, and the encoders' files by their names."""
    card, checks = load_card(folder)
    for name, checksum in checks.items():
        if not (folder / name).is_file() or file_digest(folder / name) != checksum:
            raise EarmarkError(f"{folder / name}: is missing or damaged; copy the model again")
    assets = {name: folder / name for name in checks if name != WEIGHTS_FILE}
    return card, load_arrays(folder / WEIGHTS_FILE), assets


def fingerprints(digests: Iterable[str]) -> np.ndarray:
    """Enough of each recording's hash to know it again."""
    return np.array([int(content[:16], 16) for content in digests], np.uint64)


def _as_format_3(values: dict[str, Any]) -> dict[str, Any]:
    """A card of format 1 or 2, in format 3's terms. It gives the answers that it always gave."""
    return {
        **{key: values[key] for key in ("labels", "window_s", "features", "data", "params")},
        "task": "clips",
        "background": [label for label in values["labels"] if label == BACKGROUND],
        "model": values["model"] | ({"votes": True} if values["model"]["kind"] == "svm" else {}),
        "calibration": {"kind": "softmax", "temperature": values["temperature"]},
        "detection": {"kind": "windows", **values["detection"]},
        "validation_score": values["validation_accuracy"],
    }


def _as_format_4(values: dict[str, Any]) -> dict[str, Any]:
    """Give no weight to the cues that format 4 added: five for a step, and three for an event."""
    if (detection := values["detection"])["kind"] != "frames":
        return values
    weights = {  # A step's cues are followed by their roots. The intercept is last.
        "step_weights": np.insert(detection["step_weights"], [11] * 5 + [22] * 5, 0).tolist(),
        "event_weights": np.insert(detection["event_weights"], [13] * 3, 0).tolist(),
    }
    return values | {"detection": detection | weights | {"preceded_by": "itself"}}

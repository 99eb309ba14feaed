"""The model folder: all that prediction needs, as JSON and plain arrays."""

import json
import shutil
from pathlib import Path
from typing import Any

from pydantic import Field, NonNegativeFloat, PositiveFloat

from earmark.core.records import Record, parse
from earmark.core.storage import Arrays, atomic, digest, file_digest, load_arrays, save_arrays
from earmark.errors import EarmarkError
from earmark.models.examples import ASSET_FILE

FORMAT = 2
CARD_FILE = "model.json"
WEIGHTS_FILE = "weights.safetensors"
_ASSET_FILES = (ASSET_FILE, "encoder.tflite")  # The second is format 1's.


class Detection(Record):
    threshold: float = Field(ge=0, le=1)
    gap_s: NonNegativeFloat  # Sounds of one class that are closer than this make one event.
    background_weight: PositiveFloat = 1  # Multiplies the odds of background. Format 1 has none.


class Card(Record):
    labels: tuple[str, ...] = Field(min_length=2)
    window_s: PositiveFloat
    features: dict[str, Any]
    model: dict[str, Any]
    temperature: PositiveFloat
    detection: Detection
    validation_accuracy: float
    data: str
    params: str


def save_model(folder: Path, card: Card, weights: Arrays, asset: Path | None) -> None:
    with atomic(folder) as draft:
        draft.mkdir()
        save_arrays(draft / WEIGHTS_FILE, weights)
        if asset:
            shutil.copyfile(asset, draft / ASSET_FILE)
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
    except (ValueError, KeyError, TypeError, AttributeError):
        intact = False
    if not intact:
        raise EarmarkError(f"{path}: is damaged or has been edited; copy or train the model again")
    return parse(Card, values, str(path)), checks


def load_model(folder: Path) -> tuple[Card, Arrays, Path | None]:
    card, checks = load_card(folder)
    for name in {WEIGHTS_FILE, *_ASSET_FILES} & set(checks):
        if not (folder / name).is_file() or file_digest(folder / name) != checks[name]:
            raise EarmarkError(f"{folder / name}: is missing or damaged; copy the model again")
    asset = next((folder / name for name in _ASSET_FILES if name in checks), None)
    return card, load_arrays(folder / WEIGHTS_FILE), asset

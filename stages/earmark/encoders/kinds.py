"""The table of feature kinds."""

from typing import Any

from earmark.core.records import parse_kind
from earmark.encoders.bands import Bands
from earmark.encoders.base import Features
from earmark.encoders.joined import Joined
from earmark.encoders.magnitude import Magnitude
from earmark.encoders.mfcc import MfccCentred, MfccFrames, MfccSummary
from earmark.encoders.pretrained.dinov2 import Dinov2
from earmark.encoders.pretrained.file import File
from earmark.encoders.pretrained.whisper import Whisper
from earmark.errors import EarmarkError

PARTS: dict[str, type[Features]] = {
    "whisper": Whisper,
    "dinov2": Dinov2,
    "file": File,
    "bands": Bands,
    "magnitude": Magnitude,
    "mfcc_frames": MfccFrames,
    "mfcc_summary": MfccSummary,
    "mfcc_centred": MfccCentred,
}
FEATURES = PARTS | {"joined": Joined}


def parse_features(values: Any, name: str) -> Features:
    if isinstance(values, dict) and isinstance(parts := values.get("parts"), dict):
        parsed = {key: _parse_part(part, f"{name}.parts.{key}") for key, part in parts.items()}
        values = values | {"parts": parsed}
    return parse_kind(FEATURES, values, name)


def _parse_part(values: Any, name: str) -> Features:
    part = parse_kind(PARTS, values, name)
    if part.augment:
        raise EarmarkError(f"{name}.augment: belongs beside `parts`, where it applies to them all")
    return part

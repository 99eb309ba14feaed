"""The table of feature kinds."""

from typing import Any

from earmark.core.records import parse_kind
from earmark.encoders.bands import Bands
from earmark.encoders.base import Features
from earmark.encoders.magnitude import Magnitude
from earmark.encoders.mfcc import MfccCentred, MfccFrames, MfccSummary
from earmark.encoders.whisper.settings import Whisper

FEATURES: dict[str, type[Features]] = {
    "whisper": Whisper,
    "bands": Bands,
    "magnitude": Magnitude,
    "mfcc_frames": MfccFrames,
    "mfcc_summary": MfccSummary,
    "mfcc_centred": MfccCentred,
}


def parse_features(values: Any, name: str) -> Features:
    return parse_kind(FEATURES, values, name)

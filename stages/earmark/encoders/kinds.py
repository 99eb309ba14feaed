"""The table of feature kinds."""

from typing import Any

from earmark.core.records import parse_kind
from earmark.encoders.bands import Bands
from earmark.encoders.base import Features, Windowed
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


def parse_features(values: Any, name: str, window_s: float) -> Features:
    """`window_s` is the study's, for features that set none of their own."""
    features = parse_kind(FEATURES, values, name)
    if isinstance(features, Windowed) and features.window_s is None:
        return features.model_copy(update={"window_s": window_s})
    return features

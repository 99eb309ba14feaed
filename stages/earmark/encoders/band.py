"""Choose from a study's audio which band the features hear, how fast, and in which windows."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from earmark.core.labels import Task
from earmark.encoders.base import (
    CLEAR_SHARE,
    MAX_RATE,
    MIN_RATE,
    NORMAL_RATE,
    Embedding,
    Features,
    Windowed,
    khz,
)
from earmark.encoders.joined import Joined
from earmark.encoders.kinds import parse_features
from earmark.encoders.pretrained.dinov2 import PATCH, Dinov2
from earmark.encoders.pretrained.file import File
from earmark.encoders.pretrained.whisper import Whisper
from earmark.encoders.survey import Survey, survey

CLIP_WINDOW_S = (0.5, 5.0)  # As the encoder hears it.
WINDOW_S = 2.0  # For tags and events. Real seconds, from normal down to half speed.
# For ultrasound. The steps are coarse, so that adding a recording rarely changes the features.
SLOWDOWNS = (4, 6, 8, 12, 16, 24, 32)
LOW_HZ, HIGH_HZ, ULTRASOUND_HZ = 250, 2_000, 24_000
STRAYS = 0.02  # A smaller share of recordings with a low rate does not narrow the band for all.
PATCH_S, PATCHES = 0.25, (8, 16)  # The heard time in a patch of DINOv2's picture; patches across.


@dataclass
class _Study:
    recordings: pd.DataFrame
    events: pd.DataFrame

    @functools.cached_property
    def rate(self) -> int:
        """The rate that the recordings have in common."""
        rates = np.sort(self.recordings["sample_rate"])
        return int(np.clip(rates[int(np.ceil(STRAYS * len(rates))) - 1], MIN_RATE, MAX_RATE))

    @functools.cached_property
    def sounds(self) -> Survey | None:
        return survey(self.recordings, self.events, self.rate)

    @functools.cached_property
    def speech_rate(self) -> int:
        """The rate that, heard as 16 kHz, brings the sounds into the range of speech."""
        if not (sounds := self.sounds):
            return NORMAL_RATE
        if sounds.top_hz > ULTRASOUND_HZ:
            needed = 2 * sounds.top_hz / NORMAL_RATE
            slowdown = next((step for step in SLOWDOWNS if step >= needed), SLOWDOWNS[-1])
            return min(NORMAL_RATE * slowdown, self.rate)
        if sounds.centre_hz > HIGH_HZ:  # Half speed validates better than slower, up to 22 kHz.
            return max(min(2 * NORMAL_RATE, self.rate), NORMAL_RATE)
        if sounds.centre_hz < LOW_HZ and sounds.top_hz < HIGH_HZ:
            return NORMAL_RATE // 4
        return NORMAL_RATE

    def max_hz(self, rate: int) -> float | None:
        """Above this, audio at `rate` would be empty, or would tell the recordings' rates apart."""
        if self.recordings["sample_rate"].max() > self.rate:
            return CLEAR_SHARE * self.rate / 2 if self.rate <= rate else None
        return self.rate / 2 if self.rate < rate else None


def fit_to_study(
    features: Features,
    recordings: pd.DataFrame,
    events: pd.DataFrame,
    task: Task,
    window_s: float | None = None,
) -> tuple[Features, str]:
    """Fill in every setting that is left to the study, and say what was chosen and why.

    `window_s` is the user's choice for the study, for features that set none of their own.
    """
    study = _Study(recordings, events)
    parts = features.parts if isinstance(features, Joined) else {"": features}
    rated = {name: _with_rate(part, study) for name, part in parts.items()}
    slowdown = max((s for name in parts if (s := _slowdown(parts[name], rated[name]))), default=1)
    own_s = features.window_s if isinstance(features, Joined) else None
    window_s = own_s or window_s or window_for(recordings, task, slowdown)
    filled = {name: _with_window(part, window_s, task) for name, part in rated.items()}
    values: dict[str, Any]
    if isinstance(features, Joined):
        rate = features.sample_rate or max(part.rate for part in rated.values())
        values = _with_window(features, window_s, task) | {"sample_rate": rate, "parts": filled}
    else:
        values = filled[""]
    values["max_hz"] = features.max_hz or study.max_hz(values["sample_rate"])
    fitted = parse_features(values, "features")
    return fitted, _explain(features, fitted, study, slowdown)


def window_for(recordings: pd.DataFrame, task: Task, slowdown: float = 1) -> float:
    """A window in real seconds. For clips, one that holds 95% of them."""
    if task != "clips":
        return WINDOW_S / (slowdown if slowdown < 1 else max(slowdown / 2, 1))
    heard_s = recordings["duration_s"].quantile(0.95) * slowdown
    return float(np.clip(np.ceil(round(heard_s * 10, 3)) / 10, *CLIP_WINDOW_S)) / slowdown


def _with_rate(part: Features, study: _Study) -> Features:
    chosen: dict[str, Any]
    if isinstance(part, File):
        chosen = part.from_file()
    elif isinstance(part, Dinov2):
        # An octave above the speech encoder. Higher up there is little but the marks of codecs.
        chosen = {
            "sample_rate": part.sample_rate or max(min(2 * study.speech_rate, study.rate), 2_000),
            "slowdown": part.slowdown or study.speech_rate / NORMAL_RATE,
        }
    else:
        chosen = {"sample_rate": part.sample_rate or study.speech_rate}
    return part.model_copy(update=chosen)


def _slowdown(given: Features, rated: Features) -> float | None:
    if isinstance(rated, Dinov2):
        return rated.slowdown
    chosen = given.sample_rate is None and not isinstance(given, File)
    return rated.rate / NORMAL_RATE if chosen or isinstance(given, Whisper) else None


def _with_window(part: Features, window_s: float, task: Task) -> dict[str, Any]:
    values = part.model_dump()
    if isinstance(part, Windowed):
        values["window_s"] = part.window_s or window_s
    if isinstance(part, Embedding) and task == "events":
        values["frames"] = True
    if isinstance(part, Dinov2) and not part.columns:
        patches = round(values["window_s"] * values["slowdown"] / PATCH_S)
        values["columns"] = PATCH * int(np.clip(patches, *PATCHES))
    return values


def _explain(given: Features, fitted: Features, study: _Study, slowdown: float) -> str:
    speed = {1.0: "at normal speed", 2.0: "at half speed"}.get(slowdown) or (
        f"{slowdown:.3g} times slower" if slowdown > 1 else f"{1 / slowdown:.3g} times faster"
    )
    said = f"Listens up to {khz(fitted.top_hz)}, {speed}"
    if isinstance(fitted, Windowed):
        said += f", in windows of {fitted.window_s:.3g} s"
    pairs = [(given, fitted)]
    if isinstance(given, Joined) and isinstance(fitted, Joined):
        pairs = [(part, fitted.parts[name]) for name, part in given.parts.items()]
    if any(not (part.sample_rate or isinstance(part, File)) for part, _ in pairs) and study.sounds:
        said += (
            f": the sounds centre on {khz(study.sounds.centre_hz, 2)}, and nine in ten lie below "
            f"{khz(study.sounds.top_hz, 2)}"
        )
    sentences, rates = [said], study.recordings["sample_rate"]
    if rates.max() > study.rate and study.rate <= fitted.rate:
        sentences.append(f"The sample rates differ, so it keeps to what {study.rate:,} Hz holds")
    if strays := int((rates / 2 < CLEAR_SHARE * fitted.top_hz).sum()):
        sentences.append(f"Part of that band is missing in {strays:,} of the recordings")
    sentences += [
        f"{part.path.name} is given {filled.rate:,} Hz; set its sample_rate if it expects another"
        for part, filled in pairs
        if isinstance(part, File) and not part.sample_rate
    ]
    return ". ".join(sentences) + "."

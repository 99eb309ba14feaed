"""Choose from a study's audio how fast an encoder hears, and for how long at a time."""

from typing import Literal

import numpy as np
import pandas as pd

from earmark.core.records import parse
from earmark.encoders.base import NORMAL_RATE, Embedding, Features, Windowed
from earmark.encoders.whisper.settings import Whisper

Task = Literal["clips", "tags", "events"]

CLIP_WINDOW_S = (0.5, 5.0)  # As the encoder hears it.
WINDOW_S = {"tags": 2.0, "events": 1.0}  # Real seconds, down to half speed.


def fit_to_study(
    features: Features,
    recordings: pd.DataFrame,
    events: pd.DataFrame,
    task: Task,
    window_s: float | None = None,
) -> tuple[Features, str]:
    """Fill in every null `sample_rate` and `window_s`, and say what was chosen."""
    values = features.model_dump()
    rate = values["sample_rate"] = features.sample_rate or NORMAL_RATE
    said = f"Listens up to {rate / 2000:g} kHz"
    if isinstance(features, Windowed):
        slowdown = rate / NORMAL_RATE if isinstance(features, Whisper) else 1
        values["window_s"] = features.window_s or window_s or _window_s(recordings, task, slowdown)
        said += f", in windows of {values['window_s']:g} s"
    if isinstance(features, Embedding) and task == "events":
        values["frames"] = True
    return parse(type(features), values, "features"), f"{said}."


def _window_s(recordings: pd.DataFrame, task: Task, slowdown: float) -> float:
    if task != "clips":
        return WINDOW_S[task] / max(slowdown / 2, 1)
    heard_s = recordings["duration_s"].quantile(0.95) * slowdown
    return float(np.clip(np.ceil(round(heard_s * 10, 3)) / 10, *CLIP_WINDOW_S)) / slowdown

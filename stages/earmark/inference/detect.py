"""Find when each sound happens in a recording of any length."""

import os
from pathlib import Path

import numpy as np

from earmark.audio.decode import Recording
from earmark.audio.levels import band_levels
from earmark.audio.windows import tile
from earmark.core.parallel import each, progress
from earmark.detection.events import Event, Track, find_events
from earmark.errors import EarmarkError
from earmark.inference.classifier import Classifier


def detect(
    model: Classifier,
    path: str | os.PathLike[str],
    *,
    threshold: float | None = None,
    gap_s: float | None = None,
) -> list[Event]:
    """The events in a file, in order. The settings default to those chosen in training."""
    threshold = model.card.detection.threshold if threshold is None else threshold
    gap_s = model.card.detection.gap_s if gap_s is None else gap_s
    if not (0 <= threshold <= 1 and gap_s >= 0):
        raise EarmarkError(
            "the threshold should be from 0 to 1, and the gap should not be negative"
        )
    recording = Recording(Path(path))
    weight = model.card.detection.background_weight
    events = find_events(listen(model, recording), gap_s, threshold, weight)
    # A recording shorter than a window is repeated to fill it.
    inside = (event for event in events if event.start_s < recording.seconds)
    return [
        Event(round(start, 3), round(min(end, recording.seconds), 3), label, probability)
        for start, end, label, probability in inside
    ]


def listen(model: Classifier, recording: Recording) -> Track:
    """Score back-to-back windows on every core, with only a few in memory at a time."""
    rate, window_s = model.features.rate, model.card.window_s

    def hear(placed: tuple[int, np.ndarray]) -> tuple[float, np.ndarray, np.ndarray]:
        start, window = placed
        return start / rate, model.score(window), band_levels(window, rate, window_s)

    windows = tile(recording.stream(rate), round(window_s * rate))
    heard = progress(each(hear, windows), f"{recording.path.name}, windows of {window_s:g} s")
    return Track(model.labels, window_s, *map(np.array, zip(*heard, strict=True)))

"""Detect with a model of format 1 or 2, as it always did: one label for each window."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earmark.audio.levels import ABOVE_FLOOR_DB, SILENT_DB
from earmark.core.labels import BACKGROUND
from earmark.detection.events import Event

LIKELY = 0.5
FLOOR_SPAN_S = 60  # The noise floor is measured this far to each side.
FLOOR_QUANTILE = 0.25
BELOW_PEAK_DB = 25
PAUSE_S = 0.3
CHANGE_COST, CHANGE_COST_AFTER_PAUSE = 8.0, 4.0  # In log-probability.


@dataclass(frozen=True)
class Track:
    """What is known of each window of one recording."""

    labels: Sequence[str]
    window_s: float
    start_s: np.ndarray
    probabilities: np.ndarray  # (windows, classes)
    levels: np.ndarray  # (windows, frames, bands), from `band_levels`.
    damaged: np.ndarray | None = None  # Which windows touch a hole, whose silence is no floor.

    def loud(self, window: int) -> np.ndarray:
        """Which of a window's frames stand above the noise floor."""
        reach = round(FLOOR_SPAN_S / self.window_s)
        near = slice(max(window - reach, 0), window + reach + 1)
        around = self.levels[near]
        if self.damaged is not None and not self.damaged[near].all():
            around = around[~self.damaged[near]]
        if BACKGROUND in self.labels:
            floor = np.quantile(around, FLOOR_QUANTILE, axis=(0, 1))
        else:  # Nothing else would find a sound that fills most of the span.
            floor = np.median(around, axis=1).min(axis=0)
        above = (self.levels[window] - np.maximum(floor, SILENT_DB)).max(axis=1)
        return above >= max(ABOVE_FLOOR_DB, above.max() - BELOW_PEAK_DB)


def weigh_background(probabilities: np.ndarray, labels: Sequence[str], weight: float) -> np.ndarray:
    """The probabilities for a place with `weight` times as much background as in training."""
    weighed = probabilities * np.where(np.array(labels) == BACKGROUND, weight, 1)
    return weighed / weighed.sum(axis=-1, keepdims=True)


def find_events(
    track: Track, gap_s: float, threshold: float, background_weight: float = 1
) -> list[Event]:
    """Events whose class reaches `threshold` in some window.

    A window is active if background is unlikely there. A model that knows no background names
    whatever it hears, so for it only sound that stands above the noise floor is active.
    `background_weight` bears on an event's probability, and not on its bounds.
    """
    foreground = np.array([label != BACKGROUND for label in track.labels])
    least = min(threshold * background_weight, LIKELY)
    likely = track.probabilities[:, foreground].sum(axis=1) >= least
    audible = track.levels.max(axis=(1, 2)) > SILENT_DB
    runs: list[list[tuple[int, float, float]]] = []
    for window in np.flatnonzero(likely & audible).tolist():
        loud = track.loud(window)
        if foreground.all() and not loud.any():
            continue
        # From the first loud frame to the last, or the whole window if none stands out.
        frames = np.array([loud.argmax(), len(loud) - loud[::-1].argmax()])
        start, end = track.start_s[window] + frames * track.window_s / len(loud)
        if not runs or start - runs[-1][-1][2] > gap_s + 1e-6:
            runs.append([])
        runs[-1].append((window, start, end))

    events = []
    for run in runs:
        windows, starts, ends = map(np.array, zip(*run, strict=True))
        chances = weigh_background(track.probabilities[windows], track.labels, background_weight)
        chances *= foreground
        paused = starts[1:] - ends[:-1] >= PAUSE_S
        path = _steady_labels(chances, np.where(paused, CHANGE_COST_AFTER_PAUSE, CHANGE_COST))
        for part in np.split(np.arange(len(run)), np.flatnonzero(np.diff(path)) + 1):
            label = path[part[0]]
            if (probability := float(chances[part, label].max())) >= threshold:
                start, end = float(starts[part].min()), float(ends[part].max())
                events.append(Event(start, end, track.labels[label], probability))
    return events


def _steady_labels(chances: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """The likeliest label for each window, given that each change has its cost (Viterbi)."""
    totals = np.log(np.maximum(chances, 1e-9))
    for i in range(1, len(totals)):
        totals[i] += np.maximum(totals[i - 1], totals[i - 1].max() - costs[i - 1])
    path = totals.argmax(axis=1)
    for i in reversed(range(len(totals) - 1)):
        if totals[i, path[i + 1]] >= totals[i].max() - costs[i]:
            path[i] = path[i + 1]
    return path

"""From timed annotations to a matrix of spans by classes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:  # Prediction imports this file, and cannot wait for pandas.
    import pandas as pd

SLIVER = 0.25  # A window holds an event if they share this much of the shorter one's length.
PAUSE_STEPS = 2


class Events(NamedTuple):
    """One recording's events, in order of their starts."""

    start_s: np.ndarray
    end_s: np.ndarray
    column: np.ndarray  # Each one's class, as a position in the labels.
    instant: np.ndarray | None = None  # Which were marked by a moment alone, at their middle.

    def labelled(self, labels: Sequence[str]) -> list[tuple[float, float, str]]:
        """As they were annotated, to score detections against: an instant has no length."""
        times = np.array([self.start_s, self.end_s])
        if self.instant is not None:
            times = np.where(self.instant, times.mean(axis=0), times)
        return [(a, b, labels[column]) for a, b, column in zip(*times, self.column, strict=True)]


def events_by_clip(events: "pd.DataFrame", labels: list[str], clips: int) -> list[Events]:
    events = events.sort_values(["clip", "start_s"], kind="stable")
    columns = events["label"].map({label: i for i, label in enumerate(labels)}).to_numpy(int)
    cuts = np.searchsorted(events["clip"], np.arange(1, clips))
    parts = (
        events["start_s"].to_numpy(),
        events["end_s"].to_numpy(),
        columns,
        events["instant"].to_numpy(),
    )
    return list(map(Events, *(np.split(part, cuts) for part in parts)))


def window_targets(starts: np.ndarray, window_s: float, events: Events, classes: int) -> np.ndarray:
    """Whether each window holds more than a sliver of each class."""
    shorter = np.minimum(events.end_s - events.start_s, window_s)
    return _overlaps(starts, window_s, events, classes, shorter) >= SLIVER


def step_targets(starts: np.ndarray, step_s: float, events: Events, classes: int) -> np.ndarray:
    """The share of each step that each class fills.

    An event ends early where the next of its class follows at once. Without a pause to learn,
    a trill of syllables would be found as one.
    """
    ends = events.end_s.copy()
    for column in np.unique(events.column):
        own = np.flatnonzero(events.column == column)
        latest = events.start_s[own[1:]] - PAUSE_STEPS * step_s
        halfway = (events.start_s + events.end_s)[own[:-1]] / 2
        shortened = np.minimum(ends[own[:-1]], np.maximum(latest, halfway))
        follows = events.start_s[own[1:]] >= ends[own[:-1]] - step_s  # And does not overlap it.
        ends[own[:-1]] = np.where(follows, shortened, ends[own[:-1]])
    # An event that is shorter than a step still marks that step.
    units = np.minimum(ends - events.start_s, step_s)
    return _overlaps(starts, step_s, events._replace(end_s=ends), classes, units).clip(max=1)


def _overlaps(
    starts: np.ndarray, length_s: float, events: Events, classes: int, units: np.ndarray
) -> np.ndarray:
    """How long each class lasts in each span, with every event counted in its own unit."""
    total = np.zeros((len(starts), classes), np.float32)
    near = np.flatnonzero(
        (events.end_s > starts.min()) & (events.start_s < starts.max() + length_s)
    )
    order = np.argsort(starts, kind="stable")
    bounds = np.searchsorted(starts[order], [events.start_s[near] - length_s, events.end_s[near]])
    for event, first, last in zip(near, *bounds, strict=True):
        spans = order[first:last]
        start = np.maximum(starts[spans], events.start_s[event])
        end = np.minimum(starts[spans] + length_s, events.end_s[event])
        total[spans, events.column[event]] += (end - start) / max(units[event], 1e-6)
    return total

"""An event, and how found events are matched with annotated ones."""

import bisect
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

MIN_OVERLAP = 0.3  # Of the two events' union.

Annotated = tuple[float, float, str]  # Start, end and label.


class _Fields(NamedTuple):
    start_s: float
    end_s: float
    label: str
    probability: float


class Event(_Fields):
    """It unpacks as its four fields. Its frequency band is two more attributes."""

    low_hz: float = math.nan
    high_hz: float = math.nan

    def within(self, low_hz: float, high_hz: float) -> "Event":
        """The same event, with its times in whole milliseconds and with a band."""
        event = Event(round(self.start_s, 3), round(self.end_s, 3), self.label, self.probability)
        event.low_hz, event.high_hz = round(low_hz), round(high_hz)
        return event


def match(found: Sequence[Event], true: Iterable[Annotated]) -> list[bool]:
    """Whether each found event counts. The likelier ones go first, and a true one counts once."""
    by_label = defaultdict(list)
    for start, end, label in sorted(true):
        by_label[label].append((start, end))
    hits = [False] * len(found)
    for i, (start, end, label, _) in sorted(enumerate(found), key=lambda e: -e[1].probability):
        waiting = by_label[label]
        first = bisect.bisect_left(waiting, (end - (end - start) / MIN_OVERLAP,))
        near = waiting[first : bisect.bisect_left(waiting, (end,))]
        overlaps = [(min(end, b) - max(start, a)) / (max(end, b) - min(start, a)) for a, b in near]
        if overlaps and max(overlaps) >= MIN_OVERLAP:
            del waiting[first + int(np.argmax(overlaps))]
            hits[i] = True
    return hits


def event_f1(hits: np.ndarray, found: np.ndarray, true: np.ndarray | int) -> np.ndarray:
    """From counts of events: those that match, those that were found, and those annotated."""
    return 2 * hits / np.maximum(found + true, 1)

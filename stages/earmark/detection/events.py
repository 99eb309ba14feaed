"""An event, and how found events are matched with annotated ones."""

import bisect
import math
from collections import defaultdict
from collections.abc import Sequence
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


def match(found: Sequence[Event], true: Sequence[Annotated]) -> list[bool]:
    """Whether each found event counts."""
    return [partner is not None for partner in pair(found, true)]


def pair(found: Sequence[Event], true: Sequence[Annotated]) -> list[int | None]:
    """The position of the annotated event that each found one counts for, if any.

    The likelier ones go first, and an annotated one counts once. An instant need only be covered.
    """
    by_label = defaultdict(list)
    for position, (start, end, label) in sorted(enumerate(true), key=lambda item: item[1]):
        by_label[label].append((start, end, position))
    partners: list[int | None] = [None] * len(found)
    for i, (start, end, label, _) in sorted(enumerate(found), key=lambda e: -e[1].probability):
        waiting = by_label[label]
        first = bisect.bisect_left(waiting, (end - (end - start) / MIN_OVERLAP,))
        overlaps = [
            (min(end, b) - max(start, a)) / (max(end, b) - min(start, a)) if a < b else start <= a
            for a, b, _ in waiting[first : bisect.bisect_left(waiting, (end,))]
        ]
        if overlaps and max(overlaps) >= MIN_OVERLAP:
            partners[i] = waiting.pop(first + int(np.argmax(overlaps)))[2]
    return partners


def event_f1(hits: np.ndarray, found: np.ndarray, true: np.ndarray | int) -> np.ndarray:
    """From counts of events: those that match, those that were found, and those annotated."""
    return 2 * hits / np.maximum(found + true, 1)

"""A labelled stretch of a recording, as the annotation formats read and write it."""

from math import nan
from typing import NamedTuple


class Span(NamedTuple):
    start_s: float
    end_s: float
    label: str
    probability: float | None = None
    low_hz: float = nan  # NaN: not given.
    high_hz: float = nan

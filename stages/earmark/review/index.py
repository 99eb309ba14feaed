"""A short vector for each window of some recordings, and the way between windows and times."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from zlib import crc32

import numpy as np

from earmark.annotations.verdicts import TIME_DIGITS, FileSpan
from earmark.audio.levels import SILENT_RMS
from earmark.core.storage import Arrays
from earmark.review.projection import Projection, unit

_ROUNDING_S = 2 * 10**-TIME_DIGITS


class Index:
    def __init__(self, counts: Mapping[str, int], arrays: Arrays, window_s: float) -> None:
        """`counts` gives each recording's number of windows, in the order of the arrays' rows."""
        self.window_s = window_s
        self.vectors, self.start_s = arrays["vectors"], arrays["start_s"]
        self.loudness = arrays["loudness"]
        self.audible = self.loudness > SILENT_RMS
        self.projection = Projection(arrays["mean"], arrays["matrix"])
        self.names = list(counts)
        ends = np.cumsum(list(counts.values())).tolist()
        self.rows = {n: range(end - counts[n], end) for n, end in zip(counts, ends, strict=True)}
        self._recording = np.repeat(np.arange(len(counts)), list(counts.values()))
        self._held: dict[FileSpan, range] = {}

    def __len__(self) -> int:
        return len(self.vectors)

    @cached_property
    def lots(self) -> np.ndarray:
        """A random number for each window, which stays the same as other recordings are added."""
        seeds = (crc32(name.encode(errors="replace")) for name in self.rows)
        draws = map(np.random.default_rng, seeds)
        pairs = zip(draws, self.rows.values(), strict=True)
        return np.concatenate([rng.random(len(rows)) for rng, rows in pairs])

    def span(self, window: int) -> FileSpan:
        """Where a window is. A recording's only window is the whole of it."""
        name, start_s = self.names[self._recording[window]], float(self.start_s[window])
        if len(self.rows[name]) == 1:
            return name, None, None
        return name, round(start_s, TIME_DIGITS), round(start_s + self.window_s, TIME_DIGITS)

    def touching(self, span: FileSpan) -> range:
        """The windows that overlap a span at all."""
        name, start_s, end_s = span
        rows = self.rows[name]
        if start_s is None or end_s is None:
            return rows
        starts = self.start_s[rows.start : rows.stop]
        start_s += _ROUNDING_S
        first, last = starts.searchsorted(
            [start_s - self.window_s, max(end_s - _ROUNDING_S, start_s)]
        )
        return rows[first:last]

    def holding(self, span: FileSpan) -> range:
        """The windows that stand for a span: those that it fills, or the one with most of it."""
        if span not in self._held:
            self._held[span] = self._find(span)
        return self._held[span]

    def pooled(self, runs: Sequence[range]) -> np.ndarray:
        """A vector for each run of windows, in which the louder count for more."""
        vectors = self.vectors[[run.start for run in runs]]
        for number, run in enumerate(runs):
            if len(run) > 1:
                rows = slice(run.start, run.stop)
                vectors[number] = unit(self.loudness[rows] @ self.vectors[rows])
        return vectors

    def _find(self, span: FileSpan) -> range:
        rows, (_, start_s, end_s) = self.touching(span), span
        if start_s is None or end_s is None or not rows:
            return rows
        starts = self.start_s[rows.start : rows.stop]
        overlap_s = np.minimum(starts + self.window_s, end_s) - np.maximum(starts, start_s)
        held = np.flatnonzero(overlap_s >= 0.75 * self.window_s)
        if len(held) and end_s - start_s > 1.25 * self.window_s:
            return rows[held[0] : held[-1] + 1]
        return rows[overlap_s.argmax() :][:1]

"""The one decoder: from each class's activity over time to runs, with bounded look-ahead."""

from dataclasses import dataclass

import numpy as np

_ROUNDING_S = 1e-6


@dataclass
class Run:
    """Steps in which one class is active, with no pause longer than its gap."""

    column: int
    start_s: float
    end_s: float
    peak: float  # The highest probability in it.
    _before: np.ndarray  # The decoder's running totals at its start,
    _after: np.ndarray  # and at its end.

    @property
    def means(self) -> np.ndarray:
        """The mean over the run of each of the measures that the decoder was given."""
        totals = self._after - self._before
        return totals[1:] / totals[0]


class Decoder:
    """Takes steps as they come, and gives each run once it can grow no more.

    It keeps one run for each class, so its memory is flat however long the sound goes on.
    """

    def __init__(self, gaps_s: np.ndarray) -> None:
        self._gaps_s = gaps_s + _ROUNDING_S
        self._open: dict[int, Run] = {}
        self._totals = np.zeros(1)

    def push(self, times: np.ndarray, active: np.ndarray, measures: np.ndarray) -> list[Run]:
        """Take steps in order: their (start, end) `times`, and a row of `measures` for each.

        `active` is (steps, classes): the class's probability where it is active, and otherwise 0.
        """
        if not len(times):
            return []
        starts, ends = times.T
        weighted = np.column_stack([np.ones(len(times)), measures]) * (ends - starts)[:, None]
        totals = self._totals + np.vstack([0 * weighted[:1], weighted.cumsum(axis=0)])
        self._totals, ended = totals[-1], []
        for column in np.flatnonzero(active.any(axis=0)).tolist():
            on, gap_s = np.flatnonzero(active[:, column]), self._gaps_s[column]
            for steps in np.split(on, np.flatnonzero(starts[on[1:]] - ends[on[:-1]] > gap_s) + 1):
                first, last = steps[0], steps[-1]
                peak = float(active[steps, column].max())
                run = Run(column, starts[first], ends[last], peak, *totals[[first, last + 1]])
                if (earlier := self._open.get(column)) and run.start_s - earlier.end_s <= gap_s:
                    run.start_s, run._before = earlier.start_s, earlier._before
                    run.peak = max(peak, earlier.peak)
                elif earlier:
                    ended.append(earlier)
                self._open[column] = run
        return self._finish(ended, ends[-1])

    def close(self) -> list[Run]:
        """The runs that the end of the sound cuts off."""
        return self._finish([], np.inf)

    def _finish(self, ended: list[Run], now_s: float) -> list[Run]:
        over = [c for c, run in self._open.items() if now_s - run.end_s > self._gaps_s[c]]
        return sorted([*ended, *map(self._open.pop, over)], key=lambda run: (run.end_s, run.column))

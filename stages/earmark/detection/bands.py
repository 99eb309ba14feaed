"""Measure the frequency band of each event, from the spectra of the latest windows."""

from collections import deque

import numpy as np

from earmark.audio import spectra
from earmark.detection.events import Event

FRAME = 512
WINDOWS_KEPT = 30
ENERGY_LEFT_OUT = 0.025  # At each end of the band.


class BandMeter:
    def __init__(self, rate: int) -> None:
        self._rate = rate
        self._recent: deque[tuple[int, np.ndarray]] = deque(maxlen=WINDOWS_KEPT)

    def hear(self, window: np.ndarray, start_s: float) -> None:
        """Take the samples that begin at `start_s`. Windows come in order, and may overlap."""
        if len(window) >= FRAME:
            power = spectra.power(window, frame=FRAME, hop=FRAME)
            self._recent.append((round(start_s * self._rate), power))

    def measure(self, event: Event, limits: tuple[float, float] | None) -> Event:
        """Where the event has more energy than its surroundings, within its class's `limits`."""
        hertz = np.fft.rfftfreq(FRAME, 1 / self._rate)
        low, high = limits or (0, self._rate / 2)
        first, last = event.start_s * self._rate, event.end_s * self._rate
        near = [(a, p) for a, p in self._recent if a + 2 * FRAME * len(p) > first]
        if not near:
            return event.within(low, high)
        starts = np.concatenate([start + FRAME * np.arange(len(power)) for start, power in near])
        power = np.concatenate([power for _, power in near])
        inside = (starts + FRAME > first) & (starts < last)
        floor = np.median(power[~inside], axis=0) if (~inside).any() else 0
        # The median of noise's power is 0.7 of its mean. Twice that allows for its scatter.
        excess = (power[inside].sum(axis=0) - 3 * floor * inside.sum()).clip(0)
        total = np.cumsum(excess * ((hertz >= low) & (hertz <= high)))
        if not total[-1]:
            return event.within(low, high)
        ends = np.searchsorted(total / total[-1], [ENERGY_LEFT_OUT, 1 - ENERGY_LEFT_OUT])
        return event.within(*(hertz[ends] + [-hertz[1], hertz[1]]).clip(low, high))

"""Resampling and low-pass filtering of one window, as a matrix that an exported file can hold."""

import functools
import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

TRANSITION = 0.1  # The share of the band, at its top, over which the filter fades out.
REACH = 32  # Periods of the top frequency to each side. With BETA, it stops 100 dB.
BETA = 10.0
BLOCK = 96  # The fewest samples that a product gives, which keeps the products efficient.


@dataclass(frozen=True)
class Polyphase:
    """Each run of `hop` samples, with `margin` more on both sides, is multiplied by `matrix`."""

    matrix: np.ndarray
    hop: int
    margin: int

    def padding(self, samples: int, wanted: int) -> tuple[int, int]:
        """The zeros around a wave that give at least `wanted` samples."""
        blocks = -(-wanted // self.matrix.shape[1])
        return self.margin, max(blocks * self.hop - samples, 0) + self.margin

    def __call__(self, wave: np.ndarray, wanted: int) -> np.ndarray:
        padded = np.pad(wave, self.padding(len(wave), wanted))
        stretches = sliding_window_view(padded, len(self.matrix))[:: self.hop]
        return (np.ascontiguousarray(stretches) @ self.matrix).ravel()[:wanted]


@functools.cache
def polyphase(source: int, target: int, max_hz: float = math.inf) -> Polyphase:
    """A Kaiser-windowed sinc that changes the rate, and leaves nothing above `max_hz`."""
    ratio = Fraction(source, target).limit_denominator(2000)  # Exact for the usual rates.
    repeats = -(-BLOCK // ratio.denominator)
    hop, block = ratio.numerator * repeats, ratio.denominator * repeats
    top = min(source / 2, target / 2, max_hz) / source  # In cycles a sample.
    margin, cutoff = math.ceil(REACH / top), top * (1 - TRANSITION / 2)
    lag = np.arange(-margin, hop + margin)[:, None] - np.arange(block) * hop / block
    inside = (1 - (lag / margin) ** 2).clip(0)
    taper = np.i0(BETA * np.sqrt(inside)) / np.i0(BETA) * (inside > 0)
    return Polyphase(
        (2 * cutoff * np.sinc(2 * cutoff * lag) * taper).astype(np.float32), hop, margin
    )

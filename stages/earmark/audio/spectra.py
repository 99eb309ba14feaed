"""Spectrograms and MFCCs with librosa's values, as (frames, bands).

librosa takes longer to import than a prediction may last, so these few lines stand in for it.
The tests hold them to its results.
"""

import functools
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

FLOOR_POWER = 1e-10
RANGE_DB = 80.0
_FRAMES_AT_ONCE = 128  # Keeps each step in the processor's cache, and a long clip out of memory.


@functools.cache
def hann(size: int) -> np.ndarray:
    """Periodic; but symmetric for an odd size, as in TensorFlow, which Study D uses."""
    return np.hanning(size + 1 - size % 2)[:size].astype(np.float32)


def power(
    wave: np.ndarray,
    *,
    frame: int,
    hop: int,
    fft: int | None = None,
    bank: np.ndarray | None = None,
) -> np.ndarray:
    """Power in each whole frame, in every bin or summed through a (bins, bands) filter bank."""
    frames = sliding_window_view(wave, frame)[::hop]
    parts = []
    for start in range(0, len(frames), _FRAMES_AT_ONCE):
        part = np.abs(scipy.fft.rfft(frames[start : start + _FRAMES_AT_ONCE] * hann(frame), fft))
        part *= part
        parts.append(part if bank is None else part @ bank)
    return np.concatenate(parts)


@dataclass(frozen=True)
class Spectrogram:
    """Band levels of centred frames in decibels, floored 80 dB below the wave's own peak."""

    fft: int
    hop: int
    bank: np.ndarray
    frames: int | None = None  # None takes all that there are.
    padding: Literal["constant", "reflect"] = "constant"

    def __call__(self, wave: np.ndarray) -> np.ndarray:
        padded = np.pad(wave, self.fft // 2, self.padding)
        bands = power(padded, frame=self.fft, hop=self.hop, bank=self.bank)
        level = decibels(np.maximum(bands[: self.frames], FLOOR_POWER))
        return np.maximum(level, level.max() - RANGE_DB)


def decibels(power: np.ndarray) -> np.ndarray:
    return 10 * np.log10(power)


def full_scale_db(power: np.ndarray, frame: int, floor: float) -> np.ndarray:
    """Decibels in which a full-scale tone is 0. `floor` is the power that silence is given."""
    return decibels(power * (4 / frame) ** 2 + floor)


def unit_scale(level: Any) -> Any:
    """Decibels on the scale of about -1 to 1 that Whisper was trained on, in NumPy or a graph."""
    return level / 40.0 + 1.0


@functools.cache
def mel_bank(sample_rate: int, fft: int, bands: int, lowest_hz: float = 0) -> np.ndarray:
    """Slaney's triangular filters of equal area: linear below 1 kHz and logarithmic above."""
    step, top = np.log(6.4) / 27, sample_rate / 2
    ends = [15 + np.log(hz / 1000) / step if hz > 1000 else hz * 0.015 for hz in (lowest_hz, top)]
    mels = np.linspace(ends[0], ends[1], bands + 2)
    edges = np.where(mels < 15, mels / 0.015, 1000 * np.exp(step * (mels - 15)))
    return _triangles(edges, sample_rate, fft)


@functools.cache
def linear_bank(sample_rate: int, fft: int, bands: int) -> np.ndarray:
    return _triangles(np.linspace(0, sample_rate / 2, bands + 2), sample_rate, fft)


@functools.cache
def cosine_basis(bands: int, coefficients: int) -> np.ndarray:
    """The (bands, coefficients) matrix that turns log-mel levels into MFCCs."""
    return scipy.fft.dct(np.eye(bands), norm="ortho")[:, :coefficients].astype(np.float32)


def _triangles(edges: np.ndarray, sample_rate: int, fft: int) -> np.ndarray:
    hertz = np.fft.rfftfreq(fft, 1 / sample_rate)[:, None]
    low, middle, high = edges[:-2], edges[1:-1], edges[2:]
    height = np.minimum((hertz - low) / (middle - low), (high - hertz) / (high - middle))
    return (np.maximum(height, 0) * 2 / (high - low)).astype(np.float32)

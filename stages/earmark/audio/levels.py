"""A coarse picture of loudness, which places an event's edges inside a window."""

import numpy as np

from earmark.audio import spectra

FRAME_S = 0.05
BANDS = 8
SILENT_DB = -90
SILENT_RMS = 1e-5  # A third of the smallest step of 16-bit sound.
ABOVE_FLOOR_DB = 9  # A sound this far above the noise floor stands out.


def step_levels(window: np.ndarray, steps: int) -> np.ndarray:
    """The level of each of some equal parts of a window, in decibels."""
    starts = np.arange(steps) * len(window) // steps
    energy = np.add.reduceat(np.square(window - window.mean()), starts)
    return spectra.decibels(energy * steps / len(window) + SILENT_RMS**2).astype(np.float16)


def band_levels(window: np.ndarray, sample_rate: int, window_s: float) -> np.ndarray:
    """Whole decibels below full scale, as (frames, bands) bytes: 9 MB for 15 hours."""
    frames = round(window_s / FRAME_S)
    size = round(window_s * sample_rate) // frames
    wave = np.resize(window, frames * size)
    bank = spectra.mel_bank(sample_rate, size, BANDS)
    power = spectra.power(wave - wave.mean(), frame=size, hop=size, bank=bank / bank.max(axis=0))
    level = spectra.full_scale_db(power, size, 1e-12)
    return np.minimum(level, 127).round().astype(np.int8)

"""A stretch of a recording as a grid of levels, which the page colours and lays side by side."""

from pathlib import Path

import numpy as np

from earmark.audio import mixing, spectra
from earmark.review import excerpts

COLUMNS, ROWS = 256, 256
FLOOR_DB = -127.5  # A level is a byte of half decibels above this.
MAX_SAMPLES = 2**21  # A longer stretch is sampled: a glimpse for each column.
GLIMPSE_SAMPLES = 2**12
FFT = 2 * ROWS


def tile(path: Path, start_s: float, end_s: float, band: int = 1) -> np.ndarray:
    """(ROWS, COLUMNS) bytes, highest frequency first, for the lowest 1/`band` of the spectrum.

    A column holds the loudest of its frames, so that a short call stays visible from afar.
    """
    own_rate = excerpts.extent(path).sample_rate
    rate = own_rate / band
    step_s = (end_s - start_s) / COLUMNS
    middles_s = start_s + (np.arange(COLUMNS) + 0.5) * step_s
    # Close up, a shorter frame shows more of the timing and less of the pitch.
    frame = FFT if step_s * rate > FFT / 16 else FFT // 2

    def at_rate(wave: np.ndarray) -> np.ndarray:
        return np.concatenate(list(mixing.resample([wave], band, 1)))

    if (end_s - start_s) * own_rate > MAX_SAMPLES:
        reach_s = GLIMPSE_SAMPLES / rate / 2
        glimpses = excerpts.read(path, [(t - reach_s, t + reach_s) for t in middles_s])
        frames = (spectra.power(at_rate(wave), frame=frame, hop=frame // 2) for wave in glimpses)
        power = np.stack([part.max(axis=0) for part in frames])
    else:
        margin_s = FFT / rate
        (wave,) = excerpts.read(path, [(start_s - margin_s, end_s + margin_s)])
        hop = int(np.clip(step_s * rate / 2, 1, frame // 2))
        every = spectra.power(at_rate(wave), frame=frame, hop=hop, fft=FFT)
        firsts = ((middles_s - step_s / 2 - start_s + margin_s) * rate - frame / 2) / hop
        edges = np.append(firsts, firsts[-1] + step_s * rate / hop).round().astype(int)
        power = np.maximum.reduceat(every, edges)[:-1]
    decibels = spectra.full_scale_db(power[:, 1:], frame, 1e-20)
    return (2 * (decibels - FLOOR_DB)).clip(0, 255).astype(np.uint8).T[::-1]

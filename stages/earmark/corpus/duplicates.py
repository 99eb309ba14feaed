"""Find the same sound stored twice, also re-encoded or louder, without comparing every pair.

A signature of each clip's spectrum proposes a few likely twins; their waveforms then decide.
"""

import itertools
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import scipy.fft

from earmark.audio import spectra
from earmark.audio.decode import Recording
from earmark.core.parallel import each, progress
from earmark.core.storage import cache_folder, cached, code_digest, digest
from earmark.corpus.links import Links, sharing
from earmark.corpus.neighbours import similar_pairs

SAMPLE_RATE = 8_000  # The band that every codec keeps.
MIN_SIMILARITY = 0.93
MIN_CORRELATION = 0.5
MAX_SHIFT_S = 0.3  # Encoders add this much at most at the ends.
_FFT = 512
_BINS = slice(6, 222)  # 90 Hz to 3.5 kHz.
_PROPOSALS = 3


def signature(wave: np.ndarray) -> np.ndarray:
    """The fine shape of the average spectrum, as a unit vector that ignores gain and delay."""
    wave = np.pad(wave / max(np.abs(wave).max(), 1e-9), _FFT)
    power = spectra.power(wave, frame=_FFT, hop=_FFT // 4).mean(axis=0)[_BINS]
    level = np.log(power + 1e-3 * power.mean() + 1e-20)
    detail = level[3:-3] - np.convolve(level, np.ones(7) / 7, "valid")
    return (detail / max(float(np.linalg.norm(detail)), 1e-3)).astype(np.float32)


def find_copies(
    paths: Sequence[str], digests: Sequence[str], signatures: np.ndarray, seconds: np.ndarray
) -> Links:
    """Pairs of positions that hold the same sound."""
    distinct = np.sort(np.unique(digests, return_index=True)[1])
    proposed = similar_pairs(
        signatures[distinct],
        above=MIN_SIMILARITY,
        most=_PROPOSALS,
        allowed=lambda a, b: np.abs(seconds[distinct[a]] - seconds[distinct[b]]) < MAX_SHIFT_S,
    )
    pairs = distinct[proposed].tolist()
    cache = cache_folder("features") / code_digest("audio/*.py", "corpus/duplicates.py")

    def verdict(pair: list[int]) -> bool:
        a, b = pair
        stored = cache / digest(digests[a], digests[b])
        found = cached(stored, lambda: {"same": np.array(_same_sound(paths[a], paths[b]))})
        return bool(found["same"])

    confirmed = itertools.compress(pairs, progress(each(verdict, pairs), "comparing", len(pairs)))
    return sharing(digests) + [(a, b) for a, b in confirmed]


def _same_sound(first: str, second: str) -> bool:
    """Correlate with all frequencies given an equal say, so that sharing a hum is not enough."""
    a, b = (Recording(Path(path)).opening(SAMPLE_RATE) for path in (first, second))
    size = scipy.fft.next_fast_len(max(len(a), len(b)) + _FFT, real=True)
    cross = scipy.fft.rfft(a, size).astype(complex) * scipy.fft.rfft(b, size).conj()
    cross[len(cross) * _BINS.stop * 2 // _FFT :] = 0
    strength = np.abs(cross)
    # What lies far below the typical strong frequency is the codec's own noise.
    weighted = cross / (strength + 0.1 * np.quantile(strength, 0.9) + 1e-30)
    correlation = np.abs(scipy.fft.ifft(weighted, 2 * size, norm="forward"))
    return bool(correlation.max() > MIN_CORRELATION * np.abs(weighted).sum())

"""Group clips by ear: those from one source share the fine detail of their spectrum.

A microphone, a room and a background each leave narrow peaks and dips. The envelope, which says
more about the kind of sound, is taken away.
"""

import numpy as np
import pandas as pd
from scipy.ndimage import median_filter

from earmark.audio import spectra
from earmark.corpus.links import Links, join
from earmark.corpus.neighbours import similar_pairs

SAMPLE_RATE = 16_000
# Near where, on UrbanSound8K, as many clips are wrongly joined as are wrongly left apart.
MIN_SIMILARITY = 0.4
NEIGHBOURS = 10
FEWEST_GROUPS = 3  # One to learn from, one to validate on and one to test on.
ALIKE = 4 / 5  # A class is uniform if one group holds this share of it, and it has too few groups.
LARGEST_CHAIN = 1 / 5  # The share of a class that a single-linkage chain may hold.
RARE_CLASS = 1 / 20  # Chains are not cut in a class with under this share of the clips.
_FFT = 512
_BINS = np.arange(2, 242)  # 60 Hz to 7.5 kHz.
_ENVELOPE_BINS = 51


def fingerprint(wave: np.ndarray, recorded_rate: int) -> np.ndarray:
    """The detail of the mean spectrum and of the background's, as one unit vector."""
    wave = np.pad(wave / max(np.abs(wave).max(), 1e-9), (0, max(0, _FFT - len(wave))))
    power = spectra.power(wave, frame=_FFT, hop=_FFT // 2)[:, _BINS]
    energy = power.sum(axis=1)
    power = power[energy >= 1e-7 * energy.max()]  # Digital silence says nothing of the source.
    background = np.sort(power, axis=0)[int(0.3 * len(power))]
    # All files of a low rate share the edge at their highest frequency.
    heard = max(1, np.count_nonzero(0.45 * recorded_rate > _BINS * SAMPLE_RATE / _FFT))
    details = np.zeros((2, len(_BINS)), np.float32)
    details[:, :heard] = [_detail(each[:heard]) for each in (power.mean(axis=0), background)]
    return details.ravel() / np.sqrt(np.float32(2))


def sound_alike(
    fingerprints: np.ndarray, labels: pd.Series, known: np.ndarray, placed: np.ndarray
) -> tuple[Links, list[str]]:
    """Link clips that share a label and sound alike, and name the classes where links were cut.

    `known` has each clip's group so far. Two clips that are both `placed` are never linked.
    """
    sets = [frozenset(label.split(";")) for label in labels]
    pools = labels if all(len(own) == 1 for own in sets) else pd.Series("", labels.index)
    links: Links = []
    uniform = []
    for label, pool in pools.groupby(pools).indices.items():
        if placed[pool].all():
            continue
        vectors = fingerprints[pool]
        pairs = similar_pairs(vectors, above=MIN_SIMILARITY, most=NEIGHBOURS)
        pairs = pairs[[bool(sets[a] & sets[b]) for a, b in pool[pairs].tolist()]]
        pairs = pairs[~placed[pool[pairs]].all(axis=1)]
        if len(pool) >= RARE_CLASS * len(labels):
            pairs, too_alike = _unchain(vectors, pairs, pd.factorize(known[pool])[0])
            uniform += [str(label)] * too_alike
        links += map(tuple, pool[pairs].tolist())
    return links, uniform


def _detail(power: np.ndarray) -> np.ndarray:
    level = spectra.decibels((power + 1e-9 * power.mean() + 1e-20).astype(float))
    envelope = median_filter(level, _ENVELOPE_BINS, mode="nearest")
    # Squashed to about a decibel, or one shared tone would outweigh all the rest.
    detail = np.tanh(level - envelope)
    return detail / max(float(np.linalg.norm(detail)), 1e-3)


def _unchain(vectors: np.ndarray, pairs: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, bool]:
    """Keep a class's links, but for the weakest of a chain; and say if the class is too alike.

    In a chain each clip is like the next, but the clips are not alike on average, as those of one
    source are. A class that sounds alike throughout is treated as a chain too: it may be a single
    source or a sound that never varies, and the ear cannot tell which.
    """
    count = known.max() + 1
    joined = pd.factorize(join(count, known[pairs])[known])[0]
    sizes = np.bincount(joined)
    sums = pd.DataFrame(vectors).groupby(joined).sum().to_numpy()
    loose = (sums**2).sum(axis=1) - sizes < MIN_SIMILARITY * sizes * (sizes - 1)
    too_alike = bool(len(sizes) < min(FEWEST_GROUPS, count) and sizes.max() > ALIKE * len(known))
    limits = np.where(loose | too_alike, LARGEST_CHAIN * len(known), np.inf)[joined]

    # Single linkage, strongest link first, with a limit on a chain's size.
    parent, size = list(range(count)), np.bincount(known).tolist()

    def root(group: int) -> int:
        while parent[group] != group:
            parent[group] = parent[parent[group]]
            group = parent[group]
        return group

    kept = np.zeros(len(pairs), bool)
    for number, (first, second) in enumerate(known[pairs].tolist()):
        a, b = root(first), root(second)
        if a != b and size[a] + size[b] <= limits[pairs[number, 0]]:
            parent[b], size[a], kept[number] = a, size[a] + size[b], True
    return pairs[kept], too_alike

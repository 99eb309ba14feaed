"""Intervals and tests that treat a group, not a clip, as the unit of evidence."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import betaincinv

DRAWS = 2000
FEW_GROUPS = 5
_DRAWS_AT_ONCE = 100


def rates(
    groups: np.ndarray, part: np.ndarray, whole: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each column's sum of `part` over its sum of `whole`, and the ends of its 95% interval.

    The interval is a bootstrap over groups. With very few groups, no misses or no hits, that is
    far too narrow, so there the exact binomial interval for that many groups stands in.
    """
    part, whole = _by_group(groups, part), _by_group(groups, whole)
    with np.errstate(invalid="ignore", divide="ignore"):
        value = part.sum(axis=0) / whole.sum(axis=0)
        draws = np.vstack([(times @ part) / (times @ whole) for times in resamples(len(part))])
    low, high = pd.DataFrame(draws).quantile([0.025, 0.975]).to_numpy()
    count = (whole > 0).sum(axis=0)
    hits, misses = value * count, (1 - value) * count
    exact = (count < FEW_GROUPS) | (hits == 0) | (misses == 0)
    exact_low = np.where(hits == 0, 0, betaincinv(hits, misses + 1, 0.025))
    exact_high = np.where(misses == 0, 1, betaincinv(hits + 1, misses, 0.975))
    return value, np.where(exact, exact_low, low), np.where(exact, exact_high, high)


def paired_p_value(groups: np.ndarray, hits: np.ndarray, other_hits: np.ndarray) -> float:
    """How often a gap this large appears when each group's two results are swapped at random."""
    gaps = _by_group(groups, (hits.astype(int) - other_hits)[:, None])[:, 0]
    gaps = gaps[gaps != 0]
    rng = np.random.default_rng(0)
    signs = (rng.choice([-1, 1], (_DRAWS_AT_ONCE, len(gaps))) for _ in range(100))
    by_chance = np.concatenate([np.abs(sign @ gaps) for sign in signs])
    return float((1 + np.sum(by_chance >= abs(gaps.sum()))) / (1 + len(by_chance)))


def _by_group(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    return pd.DataFrame(values, dtype=float).groupby(groups).sum().to_numpy()


def resamples(count: int, draws: int = DRAWS) -> Iterator[np.ndarray]:
    """Batches of bootstrap draws, each as the number of times that it took each group."""
    rng = np.random.default_rng(0)
    for _ in range(draws // _DRAWS_AT_ONCE):
        taken = rng.integers(count, size=(_DRAWS_AT_ONCE, count))
        yield np.array([np.bincount(draw, minlength=count) for draw in taken], float)

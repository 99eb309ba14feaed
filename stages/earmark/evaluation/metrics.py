"""How good a run is, with intervals that treat a group, not a clip, as the unit of evidence."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from earmark.annotations.study import Study
from earmark.evaluation.heldout import HeldOut

DRAWS = 2000
BINS = 10
FEW_GROUPS = 5
_DRAWS_AT_ONCE = 100


def summary(study: Study, held: HeldOut) -> dict[str, float | str]:
    """The contents of a metrics file."""
    true = study.targets[held.clips]
    hits = held.predicted == true
    [accuracy], [low], [high] = rates(
        study.groups[held.clips], hits[:, None], np.ones((len(hits), 1))
    )
    right = held.probabilities[np.arange(len(true)), true]
    bins = reliability(held.probabilities.max(axis=1), hits)
    hit, has, named = (counts.sum(axis=0) for counts in _outcomes(study, held))
    fractions = {
        "accuracy": accuracy,
        "accuracy_low": low,
        "accuracy_high": high,
        "validation_accuracy": held.validation_accuracy,
        "macro_f1": np.mean(2 * hit[has + named > 0] / (has + named)[has + named > 0]),
        "log_loss": -np.log(np.maximum(right, 1e-15)).mean(),
        "calibration_error": np.average(
            np.abs(bins["confidence"] - bins["accuracy"]), weights=bins["clips"]
        ),
    }
    if held.events is not None:
        fractions |= event_figures(*tested_events(study, held))
    rounded = {name: round(float(value), 4) for name, value in fractions.items()}
    return {**rounded, "clips": len(true), "folds": len(held.folds), "data": study.data_digest}


def per_class(study: Study, held: HeldOut) -> pd.DataFrame:
    hit, has, named = _outcomes(study, held)
    ratios = {
        "detection_rate": (hit, has),
        "precision": (hit, named),
        "f1": (2 * hit, has + named),
        "false_alarm_rate": (named - hit, 1 - has),
    }
    table = pd.DataFrame({"label": study.labels, "clips": has.sum(axis=0)})
    for name, (part, whole) in ratios.items():
        figures = rates(study.groups[held.clips], part, whole)
        table[name], table[f"{name}_low"], table[f"{name}_high"] = figures
    return table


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
        draws = np.vstack([(times @ part) / (times @ whole) for times in _resamples(len(part))])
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


def reliability(confidence: np.ndarray, hits: np.ndarray) -> pd.DataFrame:
    """Mean confidence and accuracy in each tenth of the range of confidence."""
    table = pd.DataFrame({"confidence": confidence, "accuracy": hits.astype(float)})
    bins = table.groupby(np.minimum(confidence * BINS, BINS - 1).astype(int))
    return bins.mean().assign(clips=bins.size())


def tested_events(study: Study, held: HeldOut) -> tuple[pd.DataFrame, pd.DataFrame, float]:
    """The found and the true events of the recordings that were tested, and their hours."""
    assert held.events is not None
    clips = study.clips.iloc[held.clips]
    hours = (clips["start_s"] + clips["duration_s"]).groupby(clips["name"]).max().sum() / 3600
    return held.events, study.events[study.events["name"].isin(clips["name"])], hours


def event_figures(found: pd.DataFrame, true: pd.DataFrame, hours: float) -> dict[str, float]:
    hits = found["hit"].sum()
    return {
        "event_precision": hits / max(len(found), 1),
        "event_recall": hits / max(len(true), 1),
        "event_f1": 2 * hits / max(len(found) + len(true), 1),
        "false_alarms_per_hour": (len(found) - hits) / hours,
    }


def _outcomes(study: Study, held: HeldOut) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """As (clips, classes) matrices: rightly named so, truly so, and named so."""
    classes = np.eye(len(study.labels), dtype=np.int8)
    has, named = classes[study.targets[held.clips]], classes[held.predicted]
    return has * named, has, named


def _by_group(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    return pd.DataFrame(values, dtype=float).groupby(groups).sum().to_numpy()


def _resamples(count: int) -> Iterator[np.ndarray]:
    """Batches of bootstrap draws, each as the number of times that it took each group."""
    rng = np.random.default_rng(0)
    for _ in range(DRAWS // _DRAWS_AT_ONCE):
        taken = rng.integers(count, size=(_DRAWS_AT_ONCE, count))
        yield np.array([np.bincount(draw, minlength=count) for draw in taken], float)

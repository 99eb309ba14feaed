"""How well scores rank the spans of each class, whatever the threshold."""

from collections.abc import Callable

import numpy as np

from earmark.models.examples import Spans

Measure = Callable[[np.ndarray, np.ndarray], float]


def average_precision(scores: np.ndarray, present: np.ndarray) -> float:
    """For one class: the mean precision at each of its spans. NaN if it has none."""
    hits, misses = _counts(scores, present)
    if not hits.sum():
        return np.nan
    return float(hits @ (hits.cumsum() / (hits + misses).cumsum()) / hits.sum())


def area_under_roc(scores: np.ndarray, present: np.ndarray) -> float:
    """For one class: the chance that a span with it scores above a span without it."""
    hits, misses = _counts(scores, present)
    if not (hits.sum() and misses.sum()):
        return np.nan
    return float(misses @ (hits.cumsum() - hits / 2) / hits.sum() / misses.sum())


def by_class(measure: Measure, scores: np.ndarray, spans: Spans) -> np.ndarray:
    """A measure for each class, over the spans where its presence is known."""
    columns = zip(scores.T, spans.present.T, spans.known.T, strict=True)
    return np.array([measure(own[known], present[known]) for own, present, known in columns])


def mean_over_classes(values: np.ndarray) -> float:
    """Of the classes that have a value."""
    return float(np.nansum(values) / max(np.isfinite(values).sum(), 1))


def validation_score(scores: np.ndarray, spans: Spans, *, single: bool) -> float:
    """Accuracy with one label a span, and mean average precision with several."""
    if single:
        return float(np.mean(scores.argmax(axis=1) == spans.present.argmax(axis=1)))
    return mean_over_classes(by_class(average_precision, scores, spans))


def _counts(scores: np.ndarray, present: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The spans with and without the class at each score, from the highest down."""
    level = np.unique(-scores, return_inverse=True)[1]
    return np.bincount(level, present), np.bincount(level, ~present)

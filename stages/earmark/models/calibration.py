"""Turn a model's raw scores into probabilities that can be believed, and those into answers."""

from typing import Literal, Self

import numpy as np
from pydantic import PositiveFloat

from earmark.core.records import Record
from earmark.models.logistic import fit_logistic, sigmoid

# The share of held-out right answers that `unknown` may cost. On new clips it then stays under 3%.
RIGHT_ANSWERS_LOST = 0.025
# A class that scores high needs a higher score to be named, by this share of its lead.
CLASS_SHIFT = 0.3
PRIOR_CLIPS = 10  # Shrinkage: the pooled estimate weighs as much as this many clips of a class.
_MAX_CELLS = 2_000_000


class Softmax(Record):
    """For one label a clip: one temperature, and how high a familiar sound scores."""

    kind: Literal["softmax"] = "softmax"
    temperature: PositiveFloat
    unknown_below: tuple[float, ...] | None = None  # For each class. Formats 1 and 2 have none.
    typical: float | None = None  # A top score that three in four right answers reach.

    @classmethod
    def fit(cls, scores: np.ndarray, present: np.ndarray, groups: np.ndarray) -> Self:
        targets = present.argmax(axis=1)
        right = scores.argmax(axis=1) == targets
        right = right if right.any() else ~right
        peaks, best = scores.max(axis=1)[right], scores.argmax(axis=1)[right]
        leads = np.bincount(best, peaks - peaks.mean(), scores.shape[1])
        shifts = CLASS_SHIFT * leads / (np.bincount(best, minlength=len(leads)) + PRIOR_CLIPS)
        tops, sources = np.sort(peaks - shifts[best]), len(np.unique(groups[right]))
        # Clips of one source are correlated, so the sources are the effective sample size. With too
        # few for this quantile, extrapolate an exponential tail, widened for small samples.
        if (rank := RIGHT_ANSWERS_LOST * (sources + 1)) >= 1:
            lowest = tops[int(RIGHT_ANSWERS_LOST * (len(tops) + 1)) - 1]
        else:
            lowest = tops[0] + np.log(rank) * (_tail(tops) + 8 * scores.std() / sources**2)
        return cls(
            temperature=fit_temperature(scores, targets),
            unknown_below=tuple(lowest + shifts),
            typical=float(np.quantile(peaks, 0.25)),
        )

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return softmax(scores, self.temperature)

    def answers(self, scores: np.ndarray) -> np.ndarray:
        """Which classes to name: the best, unless the sound is unlike any."""
        best = np.arange(scores.shape[-1]) == scores.argmax(axis=-1, keepdims=True)
        return best if self.unknown_below is None else best & (scores >= self.unknown_below)


class Sigmoids(Record):
    """For several labels a clip: Platt scaling, with an offset and a threshold for each class."""

    kind: Literal["sigmoids"] = "sigmoids"
    slope: float
    top_slope: float  # For the clip's top score: a clear sound lifts the classes that are like it.
    offsets: tuple[float, ...]
    thresholds: tuple[float, ...]

    @classmethod
    def fit(cls, scores: np.ndarray, present: np.ndarray, known: np.ndarray) -> Self:
        every = -(-scores.size // _MAX_CELLS)
        scores, present, known = scores[::every], present[::every], known[::every]
        centre, scale = scores.mean(), scores.std() or 1
        z = (scores - centre) / scale
        top = np.broadcast_to(z.max(axis=1, keepdims=True), z.shape)
        x = np.stack([z, top, np.ones_like(z)], axis=-1)
        prior, column = np.array([1.0, 0, 0]), np.nonzero(known)[1]
        fitted = fit_logistic(x[known], present[known], prior, column=column, classes=z.shape[1])
        weights, offsets = np.split(fitted, [len(prior)])
        slope, top_slope = weights[:2] / scale
        shared = weights[2] - centre * (slope + top_slope)
        thresholds = _thresholds(sigmoid(x @ weights + offsets), present, known)
        return cls(
            slope=slope,
            top_slope=top_slope,
            offsets=tuple(shared + offsets),
            thresholds=tuple(thresholds.round(4)),
        )

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        top = scores.max(axis=-1, keepdims=True)
        return sigmoid(self.slope * scores + self.top_slope * top + np.array(self.offsets))

    def answers(self, scores: np.ndarray) -> np.ndarray:
        return self.probabilities(scores) >= np.array(self.thresholds)


Calibration = Softmax | Sigmoids


def softmax(scores: np.ndarray, temperature: float = 1) -> np.ndarray:
    odds = np.exp((scores - scores.max(axis=-1, keepdims=True)) / temperature)
    return odds / odds.sum(axis=-1, keepdims=True)


def fit_temperature(scores: np.ndarray, targets: np.ndarray) -> float:
    """The temperature with the least log loss on held-out scores.

    Platt's label smoothing keeps a handful of clips that all came out right from giving certainty.
    """
    smoothing = 1 / (len(scores) + 2)
    wanted = (1 - smoothing) * scores[np.arange(len(scores)), targets] + smoothing * scores.mean(
        axis=1
    )
    low, high = np.log((scores.std() or 1) * np.array([1e-3, 1e3]))
    for _ in range(30):  # The loss is convex in 1 / temperature: bisect on its slope.
        middle = (low + high) / 2
        too_sure = (softmax(scores, np.exp(middle)) * scores).sum() > wanted.sum()
        low, high = (middle, high) if too_sure else (low, middle)
    return float(np.exp(high))


def level_classes(scores: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Offsets that have each class named as often as its share of the weights says it occurs."""
    wanted = np.bincount(targets, weights, scores.shape[1])
    temperature = fit_temperature(scores, targets)
    offsets = np.zeros(len(wanted))
    for _ in range(50):
        named = weights @ softmax(scores + offsets, temperature)
        excess = np.divide(named, wanted, out=np.ones_like(wanted), where=wanted > 0)
        offsets -= temperature * np.log(np.maximum(excess, 1e-3))
    return offsets.astype(np.float32)


def _tail(tops: np.ndarray) -> float:
    """The mean distance of the lower half from the median."""
    return 2 * (np.median(tops) - tops).clip(0).mean()


def _thresholds(chances: np.ndarray, present: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Half of each class's best F1, which is where calibrated probabilities reach it."""

    def best_f1(chances: np.ndarray, present: np.ndarray) -> float:
        hits = present[np.argsort(-chances, kind="stable")].cumsum()
        return (2 * hits / (np.arange(1, len(hits) + 1) + present.sum())).max(initial=0)

    own = [best_f1(p[k], y[k]) for p, y, k in zip(chances.T, present.T, known.T, strict=True)]
    clips, pooled = present.sum(axis=0), best_f1(chances[known], present[known])
    return ((clips * np.array(own) + PRIOR_CLIPS * pooled) / (clips + PRIOR_CLIPS) / 2).clip(0.05)

"""Ridge regression on 0/1 targets: the linear head on embeddings and on frames."""

import numpy as np
from pydantic import Field

from earmark.core.storage import Arrays
from earmark.models.base import Fitted, Model, Training, fit_scaler, scaled
from earmark.models.calibration import level_classes
from earmark.models.examples import Examples, Scorer
from earmark.models.least_squares import Rows, leave_one_out, solve

UNEVEN = 1.5  # The largest class over the smallest.
OFFSET_ROWS = 2000  # The sample whose leave-one-out scores give the class offsets.
# Past this many rows the penalty grows in proportion, so that it stays the same for each row.
PENALTY_ROWS = 2000
REFITTED_ROWS = 10_000  # With more training rows, a fold is not refitted with its validation rows.
SHORTEST = 0.5  # A standardised embedding's length is about 1, and counts as at least this.


class Ridge(Model):
    penalty: float = Field(ge=1e-3)

    def fit(
        self, train: Examples, validation: Examples | None, training: Training, seed: int
    ) -> Fitted:
        return self._fit(train, [len(train)], training, seed)[0]

    def fit_fold(
        self, train: Examples, validation: Examples, training: Training, seed: int
    ) -> tuple[Fitted, Fitted]:
        """Both fits share one scaler and one Gram matrix."""
        if len(train) > REFITTED_ROWS:
            [fitted] = self._fit(train, [len(train)], training, seed)
            return fitted, fitted
        both = train.followed_by(validation)
        without, again = self._fit(both, [len(train), len(both)], training, seed)
        return without, again

    def _fit(
        self, rows: Examples, counts: list[int], training: Training, seed: int
    ) -> list[Fitted]:
        scaler = fit_scaler(rows.chunks(), "each")
        scaler["scale"] /= scaler["scale"].size ** -0.5 if rows.emphasis is None else rows.emphasis
        # Where it is unknown whether a class is present, the target is its chance of being so.
        y = np.where(rows.known, rows.present, rows.present.mean(axis=0, dtype=np.float32))
        weight = rows.weights(balance=training.balance)
        if rows.emphasis is not None:
            scaler["shortest"] = np.array(SHORTEST, np.float32)
        problem = Problem(rows.values, scaler, y, weight)
        solutions = problem.solve(self.penalty * max(len(rows) / PENALTY_ROWS, 1), counts)
        if rows.single and training.balance and weight.max() > UNEVEN * weight.min():
            offsets = problem.offsets(self.penalty, counts[0], seed)
            for weights in solutions:
                weights["offset"] = weights["offset"] + offsets
        return list(map(Fitted, solutions))

    def scorer(self, weights: Arrays) -> Scorer:
        return linear_scorer(weights)


def linear_scorer(weights: Arrays) -> Scorer:
    def score(rows: np.ndarray) -> np.ndarray:
        x = scaled(rows, weights)
        scores = x @ weights["coefficients"] + weights["intercept"]
        return scores / _lengths(x, weights) + weights.get("offset", 0)

    return score


def _lengths(x: np.ndarray, weights: Arrays) -> np.ndarray | int:
    """What each row is divided by: its length, if `shortest` is among the weights.

    An outlier then gets neither a high score nor high leverage from its large norm.
    """
    if "shortest" not in weights:
        return 1
    return np.maximum(np.sqrt(np.einsum("ij,ij->i", x, x)), weights["shortest"])[:, None]


class Problem:
    """A weighted regression with an intercept, as a plain least-squares problem."""

    def __init__(self, values: Rows, scaler: Arrays, y: np.ndarray, weight: np.ndarray) -> None:
        self.values, self.scaler, self.y, self.weight = values, scaler, y, weight
        self.root = np.sqrt(weight)[:, None]
        self.prior = weight @ y / weight.sum()
        self.centred = (y - self.prior) * self.root

    def rows(self, block: np.ndarray) -> np.ndarray:
        x = np.empty((len(block), self.scaler["mean"].size + 1), np.float32)
        x[:, -1] = 1  # The intercept's column.
        standardised = scaled(self.values(block), self.scaler, out=x[:, :-1])
        x *= self.root[block] / _lengths(standardised, self.scaler)
        return x

    def solve(self, penalty: float, counts: list[int]) -> list[Arrays]:
        """The weights that each count of the first rows gives."""
        return [
            self.scaler
            | {"coefficients": solution[:-1], "intercept": solution[-1], "offset": self.prior}
            for solution in solve(self.rows, self.centred, penalty, counts)
        ]

    def offsets(self, penalty: float, count: int, seed: int) -> np.ndarray:
        """Logit adjustment for uneven classes, from leave-one-out scores of the first rows.

        With more values than rows, every row is fitted whatever its weight, so a rare class still
        loses on new clips. A sample with each class's share, and at least two of each, shows by
        how much.
        """
        target = self.y[:count].argmax(axis=1)
        order = np.lexsort([np.random.default_rng(seed).random(len(target)), target])
        rank = np.arange(len(order)) - np.searchsorted(target[order], target[order])
        wanted = np.maximum(np.bincount(target) * OFFSET_ROWS / len(target), 2)
        sample = np.sort(order[rank < wanted[target[order]]])
        scores = leave_one_out(self.rows(sample), self.centred[sample], penalty)
        scores = scores / self.root[sample] + self.prior
        # A class of one row is never named once that row is left out, so it shows nothing.
        weight = self.weight[sample] * (np.bincount(target)[target[sample]] > 1)
        return level_classes(scores, target[sample], weight)

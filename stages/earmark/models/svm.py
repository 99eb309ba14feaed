"""scikit-learn's RBF support vector machine, stored as arrays and not as a pickle."""

import itertools

import numpy as np
from pydantic import PositiveFloat

from earmark.core.storage import Arrays
from earmark.errors import EarmarkError
from earmark.models.base import Fitted, Model, Training, fit_scaler, scaled
from earmark.models.examples import Examples, Scorer

MAX_ROWS = 30_000  # Its time grows with their square.


class Svm(Model):
    standardise: bool
    cost: PositiveFloat

    def fit(
        self, train: Examples, validation: Examples | None, training: Training, seed: int
    ) -> Fitted:
        from sklearn.svm import SVC

        if len(train) > MAX_ROWS:
            raise EarmarkError(f"an SVM takes at most {MAX_ROWS:,} rows, not {len(train):,}")
        scaler = fit_scaler(train, "each" if self.standardise else "none")
        x = scaled(train.values(), scaler).astype(float)
        gamma = 1 / (x.shape[1] * (x.var() or 1))  # scikit-learn's default.
        svm = SVC(C=self.cost, gamma=gamma)
        svm.fit(x, train.target, train.weights(balance=training.balance))
        sign = -1 if train.classes == 2 else 1  # scikit-learn turns the two-class case around.
        machine = {
            "vectors": svm.support_vectors_.astype(np.float32),
            "counts": svm.n_support_,
            "duals": sign * svm.dual_coef_,
            "intercepts": sign * svm.intercept_,
            "gamma": np.array(gamma),
        }
        return Fitted(scaler | machine)

    def scorer(self, weights: Arrays) -> Scorer:
        vectors, ends = weights["vectors"].astype(float), weights["counts"].cumsum()
        owned = [
            slice(end - count, end) for end, count in zip(ends, weights["counts"], strict=True)
        ]
        first, second = np.array(list(itertools.combinations(range(len(ends)), 2))).T
        classes = np.eye(len(ends))

        def score(rows: np.ndarray) -> np.ndarray:
            """Each class's wins against the others, with their margins as a fraction of a win."""
            x = scaled(rows, weights).astype(float)
            distance = (x * x).sum(1)[:, None] + (vectors * vectors).sum(1) - 2 * x @ vectors.T
            kernel = np.exp(-weights["gamma"] * distance)
            pull = np.stack([kernel[:, own] @ weights["duals"][:, own].T for own in owned], axis=1)
            margin = pull[:, first, second - 1] + pull[:, second, first] + weights["intercepts"]
            wins = (margin > 0) @ classes[first] + (margin <= 0) @ classes[second]
            total = margin @ (classes[first] - classes[second])
            scores = wins + total / (3 * (np.abs(total) + 1))
            # A tie goes to the first class, as it does in `SVC.predict`.
            scores[np.arange(len(x)), wins.argmax(axis=1)] = scores.max(axis=1) + 1e-3
            return scores

        return lambda rows: np.vstack([score(rows[i : i + 256]) for i in range(0, len(rows), 256)])

"""scikit-learn's RBF support vector machine, stored as arrays and not as a pickle."""

import itertools

import numpy as np
from pydantic import PositiveFloat

from earmark.core.storage import Arrays
from earmark.errors import EarmarkError
from earmark.models.base import Fitted, Model, Training, fit_scaler, scaled
from earmark.models.examples import Examples, Scorer

MAX_ROWS = 30_000  # Its time grows with their square.
SHARPNESS = 1.5  # Turns a margin into log-odds, as Platt scaling typically does.


class Svm(Model):
    """With one label a clip, each class against each other. With several, each against the rest."""

    standardise: bool
    cost: PositiveFloat
    votes: bool = False  # Score by wins, as formats 1 and 2 do. Wins calibrate badly.

    def fit(
        self, train: Examples, validation: Examples | None, training: Training, seed: int
    ) -> Fitted:
        from sklearn.svm import SVC

        if len(train) > MAX_ROWS:
            raise EarmarkError(f"an SVM takes at most {MAX_ROWS:,} rows, not {len(train):,}")
        scaler = fit_scaler(train.chunks(), "each" if self.standardise else "none")
        x = scaled(train.values(), scaler).astype(float)
        gamma = 1 / (x.shape[1] * (x.var() or 1))  # scikit-learn's default.
        svm, weight = SVC(C=self.cost, gamma=gamma), train.weights(balance=training.balance)
        if train.single:
            svm.fit(x, train.present.argmax(axis=1), weight)
            sign = -1 if len(svm.classes_) == 2 else 1  # scikit-learn turns that case around.
            support = svm.support_
            machine = {
                "counts": svm.n_support_,
                "duals": sign * svm.dual_coef_,
                "intercepts": sign * svm.intercept_,
                "learnt": np.isin(range(train.classes), svm.classes_),
            }
        else:
            duals, intercepts = np.zeros((len(x), train.classes)), -np.ones(train.classes)
            for column, (y, known) in enumerate(zip(train.present.T, train.known.T, strict=True)):
                if 0 < y.sum() < known.sum():
                    svm.fit(x[known], y[known], weight[known])
                    duals[np.flatnonzero(known)[svm.support_], column] = svm.dual_coef_[0]
                    intercepts[column] = svm.intercept_[0]
            support = duals.any(axis=1)
            machine = {"duals": duals[support], "intercepts": intercepts}
        kernel = {"vectors": x[support].astype(np.float32), "gamma": np.array(gamma)}
        return Fitted(scaler | machine | kernel)

    def scorer(self, weights: Arrays) -> Scorer:
        vectors = weights["vectors"].astype(float)

        def score(rows: np.ndarray) -> np.ndarray:
            x = scaled(rows, weights).astype(float)
            distance = (x * x).sum(1)[:, None] + (vectors * vectors).sum(1) - 2 * x @ vectors.T
            kernel = np.exp(-weights["gamma"] * distance)
            if "counts" in weights:
                return self._one_against_one(kernel, weights)
            return kernel @ weights["duals"] + weights["intercepts"]

        return lambda rows: np.vstack([score(rows[i : i + 256]) for i in range(0, len(rows), 256)])

    def _one_against_one(self, kernel: np.ndarray, weights: Arrays) -> np.ndarray:
        counts = weights["counts"]
        owned = np.split(np.arange(counts.sum()), counts.cumsum()[:-1])
        first, second = np.array(list(itertools.combinations(range(len(counts)), 2))).T
        pull = np.stack([kernel[:, own] @ weights["duals"][:, own].T for own in owned], axis=1)
        margin = pull[:, first, second - 1] + pull[:, second, first] + weights["intercepts"]
        firsts, seconds = np.eye(len(counts))[[first, second]]
        wins = (margin > 0) @ firsts + (margin <= 0) @ seconds
        if self.votes:
            total = margin @ (firsts - seconds)
            scores = wins + total / (3 * (np.abs(total) + 1))
        else:  # Pairwise coupling, as Price and others do it: the odds against a class add up.
            odds = np.exp((SHARPNESS * margin).clip(-50, 50))
            scores = -np.log((1 / odds) @ firsts + odds @ seconds)
        # The class with the most wins comes first, as it does in `SVC.predict`.
        scores[np.arange(len(scores)), wins.argmax(axis=1)] = scores.max(axis=1) + 1e-3
        learnt = weights.get("learnt", np.ones(len(counts), bool))
        every = np.repeat(scores.min(axis=1, keepdims=True) - 1, len(learnt), axis=1)
        every[:, learnt] = scores
        return every

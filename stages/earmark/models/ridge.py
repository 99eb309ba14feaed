"""Ridge regression on one-hot labels: the linear head of `probe`."""

import numpy as np
from pydantic import Field
from scipy.linalg import blas, cho_factor, cho_solve, lapack

from earmark.examples import Examples, Scorer
from earmark.models.base import Fitted, Model, Training, fit_scaler, scaled
from earmark.models.calibration import level_classes
from earmark.storage import Arrays


class Ridge(Model):
    penalty: float = Field(ge=1e-3)  # For rows scaled to a length of about one.

    def fit(
        self, train: Examples, validation: Examples | None, training: Training, seed: int
    ) -> Fitted:
        weight = train.weights(balance=training.balance)
        root = np.sqrt(weight)[:, None]
        scaler = fit_scaler(train, "each")
        width = scaler["mean"].size
        scaler["scale"] *= np.sqrt(width)
        # Centring both sides on their weighted means leaves the intercept unpenalised.
        total = sum(np.tensordot(weight[part], values, 1) for part, values in train.chunks())
        scaler["mean"] = np.asarray(total, np.float32) / len(train)
        y = np.eye(train.classes, dtype=np.float32)[train.target]
        prior = weight @ y / len(train)
        y = (y - prior) * root
        parts = ((part, scaled(values, scaler) * root[part]) for part, values in train.chunks())

        def factorise(gram: np.ndarray) -> tuple[np.ndarray, bool]:
            gram[np.diag_indices_from(gram)] += self.penalty
            return cho_factor(gram, overwrite_a=True, check_finite=False)

        # Solve in the smaller of the two dimensions, so that time is linear in the larger.
        if len(train) < width:
            x = np.empty((len(train), width), np.float32)
            for part, rows in parts:
                x[part] = rows
            factor = factorise((x @ x.T).T)
            duals = cho_solve(factor, y, check_finite=False)
            coefficients = x.T @ duals
            if training.balance and np.ptp(weight) > 1e-3:
                # With more values than rows every row is fitted whatever its weight, and a rare
                # class still loses on new clips. Leave-one-out scores show by how much.
                inverse, _ = lapack.spotri(factor[0], overwrite_c=True)
                leverage = np.diag(inverse) - weight / len(train) / self.penalty
                left_out = (y - duals / leverage[:, None]) / root + prior
                prior = prior + level_classes(left_out, train.target, weight)
        else:
            gram = np.zeros((width, width), np.float32, order="F")
            right = np.zeros((width, train.classes), np.float32)
            for part, rows in parts:
                blas.ssyrk(1, rows.T, 1, gram, overwrite_c=True)
                right += rows.T @ y[part]
            coefficients = cho_solve(factorise(gram), right, check_finite=False)
        return Fitted(scaler | {"coefficients": coefficients, "intercept": prior})

    def scorer(self, weights: Arrays) -> Scorer:
        return lambda rows: scaled(rows, weights) @ weights["coefficients"] + weights["intercept"]

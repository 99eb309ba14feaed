"""Logistic regression on a few features, for calibration from little held-out data."""

import numpy as np


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -logits))


def fit_logistic(
    x: np.ndarray, y: np.ndarray, prior: np.ndarray, weight: np.ndarray | float = 1
) -> np.ndarray:
    """The likeliest coefficients under a unit Gaussian around `prior`, by Newton's method.

    scikit-learn shrinks towards zero, which would leave a study with few examples no detector.
    The last column of `x` is the intercept's, and is shrunk less.
    """
    precision = np.append(np.ones(len(prior) - 1), 0.1)

    def loss(coefficients: np.ndarray) -> float:
        logits = x @ coefficients
        fit = np.sum(weight * (np.logaddexp(0, logits) - y * logits))
        return fit + precision @ (coefficients - prior) ** 2 / 2

    coefficients = prior.astype(float)
    for _ in range(50):
        p = sigmoid(x @ coefficients)
        gradient = x.T @ (weight * (p - y)) + precision * (coefficients - prior)
        step = np.linalg.solve((x.T * (weight * p * (1 - p))) @ x + np.diag(precision), gradient)
        if step @ gradient < 1e-4:
            break
        before = loss(coefficients)
        while loss(coefficients - step) > before:
            step /= 2
        coefficients = coefficients - step
    return coefficients

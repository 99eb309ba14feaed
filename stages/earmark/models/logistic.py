"""Logistic regression on a few features, for calibration from little held-out data."""

import numpy as np

OFFSET_PRECISION = 4  # Keeps a class of few examples near the others.


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -logits))


def fit_logistic(
    x: np.ndarray,
    y: np.ndarray,
    prior: np.ndarray,
    weight: np.ndarray | float = 1,
    column: np.ndarray | None = None,
    classes: int = 0,
) -> np.ndarray:
    """The likeliest coefficients under a unit Gaussian around `prior`, by Newton's method.

    scikit-learn shrinks towards zero, which would leave a study with few examples no detector.
    The last column of `x` is the intercept's, and is shrunk less. With each row's class in
    `column`, the coefficients are followed by an offset for each of the `classes`.
    """
    from scipy import sparse

    design = x
    if column is not None:
        member = sparse.eye_array(classes, format="csr")[column]
        design = sparse.hstack([sparse.csr_array(x), member], format="csr")
    precision = np.array([*[1] * (len(prior) - 1), 0.1, *[OFFSET_PRECISION] * classes])
    coefficients = prior = np.append(prior, np.zeros(classes))

    def loss(coefficients: np.ndarray) -> float:
        logits = design @ coefficients
        fit = np.sum(weight * (np.logaddexp(0, logits) - y * logits))
        return fit + precision @ (coefficients - prior) ** 2 / 2

    for _ in range(50):
        p = sigmoid(design @ coefficients)
        gradient = design.T @ (weight * (p - y)) + precision * (coefficients - prior)
        hessian = np.diag(precision) + (design.T * (weight * p * (1 - p))) @ design
        step = np.linalg.solve(hessian, gradient)
        if step @ gradient < 1e-4:
            break
        before = loss(coefficients)
        while loss(coefficients - step) > before:
            step /= 2
        coefficients = coefficients - step
    return coefficients

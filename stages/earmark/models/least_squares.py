"""Solve (XᵀX + penalty I) W = XᵀY, for a matrix X that may be too large to hold in memory."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.linalg import blas, cho_factor, cho_solve, lapack

from earmark.errors import EarmarkError

MAX_DIRECT = 5000  # The side of the largest Gram matrix that is factorised.
PRECONDITIONER_ROWS = 2000
TOLERANCE = 5e-4  # Of each column's residual, against its first.
MAX_ITERATIONS = 500
_BLOCK_VALUES = 2**22

Rows = Callable[[np.ndarray], np.ndarray]  # From positions to those rows of X, as float32.
Factor = tuple[np.ndarray, bool]


def solve(rows: Rows, y: np.ndarray, penalty: float) -> np.ndarray:
    """Cholesky on the smaller Gram matrix, or conjugate gradients when both are too large."""
    width = rows(np.arange(1)).size
    if len(y) <= min(width, MAX_DIRECT):
        x = rows(np.arange(len(y)))
        return x.T @ _solved(_factorise((x @ x.T).T, penalty), y)
    if width > MAX_DIRECT:
        return _conjugate_gradients(rows, y, penalty, width)
    # Blocks are summed in double precision, which a narrow matrix with very many rows needs.
    gram, moments = np.zeros((width, width), order="F"), np.zeros((width, y.shape[1]))
    for block, x in _blocks(rows, len(y), width // 4):
        gram += blas.ssyrk(1, x.T)
        moments += x.T @ y[block]
    return _solved(_factorise(gram, penalty), moments).astype(np.float32)


def leave_one_out(x: np.ndarray, y: np.ndarray, penalty: float) -> np.ndarray:
    """What each row would be given by the solution for all the others."""
    factor = _factorise((x @ x.T).T, penalty)
    duals = _solved(factor, y)
    inverse, _ = lapack.spotri(factor[0], overwrite_c=True)
    return y - duals / np.diag(inverse)[:, None]


def _conjugate_gradients(rows: Rows, y: np.ndarray, penalty: float, width: int) -> np.ndarray:
    """Every column at once, with one pass over the rows for each iteration."""
    precondition = _preconditioner(rows, len(y), penalty)
    residual = sum(x.T @ y[block] for block, x in _blocks(rows, len(y), width))
    assert isinstance(residual, np.ndarray)
    solution, direction = np.zeros_like(residual), precondition(residual)
    error = first_error = _dots(residual, direction)
    for _ in range(MAX_ITERATIONS):
        if (error <= TOLERANCE**2 * first_error).all():
            return solution
        image = penalty * direction
        for _, x in _blocks(rows, len(y), width):
            image += x.T @ (x @ direction)
        step = error / _dots(direction, image).clip(min=1e-30)
        solution += step * direction
        residual -= step * image
        downhill = precondition(residual)
        error, previous = _dots(residual, downhill), error
        direction = downhill + error / previous.clip(min=1e-30) * direction
    raise EarmarkError("ridge regression did not converge: raise model.penalty")


def _preconditioner(rows: Rows, count: int, penalty: float) -> Callable[[np.ndarray], np.ndarray]:
    """The inverse for a sample of the rows, by Woodbury's identity, up to a factor."""
    sample = np.random.default_rng(0).permutation(count)[:PRECONDITIONER_ROWS]
    x = rows(np.sort(sample))
    gram = (x @ x.T).T
    # The rows left out fill the directions that the sample lacks, as a larger penalty would.
    shift = penalty * len(x) / count + 0.1 * np.diag(gram).mean() * (1 - len(x) / count)
    factor = _factorise(gram, shift)
    return lambda residual: residual - x.T @ _solved(factor, x @ residual)


def _blocks(rows: Rows, count: int, width: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for block in np.array_split(np.arange(count), -(-count * width // _BLOCK_VALUES) or 1):
        yield block, rows(block)


def _factorise(gram: np.ndarray, penalty: float) -> Factor:
    gram[np.diag_indices_from(gram)] += penalty
    return cho_factor(gram, overwrite_a=True, check_finite=False)


def _solved(factor: Factor, right: np.ndarray) -> np.ndarray:
    return cho_solve(factor, right, check_finite=False)


def _dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", a, b)

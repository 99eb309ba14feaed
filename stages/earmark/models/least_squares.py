"""Solve (XᵀX + penalty I) W = XᵀY, for a matrix X that may be too large to hold in memory."""

import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import scipy  # It imports `linalg` on first use, which prediction then never waits for.

from earmark.errors import EarmarkError

MAX_DIRECT = 5000  # The side of the largest Gram matrix that is factorised.
PRECONDITIONER_ROWS = 2000
# Of each column's residual, against that of no solution at all. Scores, which run from 0 to 1, are
# then within about 0.01 of the exact ones.
TOLERANCE = 0.02
MAX_ITERATIONS = 500
KEPT_BYTES = 8 * 10**8  # Of rows that stay in memory between iterations. The rest are read again.
_BLOCK_VALUES = 2**22

Rows = Callable[[np.ndarray], np.ndarray]  # From positions to those rows of X, as float32.
Factor = tuple[np.ndarray, bool]


def solve(rows: Rows, y: np.ndarray, penalty: float, counts: Sequence[int]) -> list[np.ndarray]:
    """The solution for each of a rising number of the first rows, which share most of their work.

    It is by Cholesky on the smaller Gram matrix, or by conjugate gradients if both are too large.
    """
    width = rows(np.arange(1)).size
    if len(y) <= min(width, MAX_DIRECT):
        method = _by_rows
    else:
        method = _by_columns if width <= MAX_DIRECT else _conjugate_gradients
    return list(method(rows, y, penalty, counts, width))


def leave_one_out(x: np.ndarray, y: np.ndarray, penalty: float) -> np.ndarray:
    """What each row would be given by the solution for all the others."""
    factor = _factorise((x @ x.T).T, penalty)
    duals = _solved(factor, y)
    inverse, _ = scipy.linalg.lapack.spotri(factor[0], overwrite_c=True)
    return y - duals / np.diag(inverse)[:, None]


def _by_rows(
    rows: Rows, y: np.ndarray, penalty: float, counts: Sequence[int], width: int
) -> Iterator[np.ndarray]:
    x = rows(np.arange(len(y)))
    triangle, lower = _factorise((x @ x.T).T, penalty)
    for count in counts:  # The factor's leading block is the leading block's factor.
        yield x[:count].T @ _solved((triangle[:count, :count], lower), y[:count])


def _by_columns(
    rows: Rows, y: np.ndarray, penalty: float, counts: Sequence[int], width: int
) -> Iterator[np.ndarray]:
    # Blocks are summed in double precision, which a narrow matrix with very many rows needs.
    gram, moments = np.zeros((width, width), order="F"), np.zeros((width, y.shape[1]))
    for done, count in zip([0, *counts], counts, strict=False):
        for block, x in _blocks(rows, range(done, count), width // 4):
            gram += scipy.linalg.blas.ssyrk(1, x.T)
            moments += x.T @ y[block]
        yield _solved(_factorise(gram.copy("F"), penalty), moments).astype(np.float32)


def _conjugate_gradients(
    rows: Rows, y: np.ndarray, penalty: float, counts: Sequence[int], width: int
) -> Iterator[np.ndarray]:
    """Every column at once, with one pass over the rows for each iteration."""
    precondition = _preconditioner(rows, counts[0], penalty)
    solution = np.zeros((width, y.shape[1]), np.float32)
    held = min(KEPT_BYTES // (4 * width), counts[0])
    kept = list(_blocks(rows, range(held), width))

    def blocks(count: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        return itertools.chain(kept, _blocks(rows, range(held, count), width))

    for count in counts:
        moments, residual = np.zeros_like(solution), -penalty * solution
        for block, x in blocks(count):
            moments += x.T @ y[block]
            residual += x.T @ (y[block] - x @ solution)
        small = TOLERANCE**2 * _dots(moments, precondition(moments))
        direction = precondition(residual)
        error, iterations = _dots(residual, direction), 0
        while (error > small).any():
            if (iterations := iterations + 1) > MAX_ITERATIONS:
                raise EarmarkError("ridge regression did not converge: raise model.penalty")
            image = penalty * direction
            for _, x in blocks(count):
                image += x.T @ (x @ direction)
            step = error / _dots(direction, image).clip(min=1e-30)
            solution = solution + step * direction
            residual -= step * image
            downhill = precondition(residual)
            error, previous = _dots(residual, downhill), error
            direction = downhill + error / previous.clip(min=1e-30) * direction
        yield solution


def _preconditioner(rows: Rows, count: int, penalty: float) -> Callable[[np.ndarray], np.ndarray]:
    """The inverse for a sample of the rows, by Woodbury's identity, up to a factor."""
    sample = np.random.default_rng(0).permutation(count)[:PRECONDITIONER_ROWS]
    x = rows(np.sort(sample))
    gram = (x @ x.T).T
    # The rows left out fill the directions that the sample lacks, as a larger penalty would.
    shift = penalty * len(x) / count + 0.2 * np.diag(gram).mean() * (1 - len(x) / count)
    factor = _factorise(gram, shift)
    return lambda residual: residual - x.T @ _solved(factor, x @ residual)


def _blocks(rows: Rows, wanted: range, width: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    size = _BLOCK_VALUES // max(width, 1)
    for start in wanted[::size]:
        block = np.arange(start, min(start + size, wanted.stop))
        yield block, rows(block)


def _factorise(gram: np.ndarray, penalty: float) -> Factor:
    gram[np.diag_indices_from(gram)] += penalty
    return scipy.linalg.cho_factor(gram, overwrite_a=True, check_finite=False)


def _solved(factor: Factor, right: np.ndarray) -> np.ndarray:
    return scipy.linalg.cho_solve(factor, right, check_finite=False)


def _dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", a, b)

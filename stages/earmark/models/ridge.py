"""Ridge regression on one-hot labels: the linear head of `probe`."""

from collections.abc import Callable

import numpy as np
from pydantic import Field
from scipy.linalg import cho_factor, cho_solve, lapack

from earmark.examples import Examples, Scorer
from earmark.models.base import Fitted, Model, Training, fit_scaler, scaled
from earmark.models.calibration import level_classes
from earmark.storage import Arrays

# Rows up to this wide are scaled to a length of about one. Wider ones come from larger encoders,
# and validate better when they are not shrunk further.
UNIT_WIDTH = 2**14
EXACT_ROWS = 3000  # Solving for all rows at once takes time with their square.
BLOCK_ROWS = 1000
STRIDES = (0.7, 0.35)  # The share of each step that is taken, in each sweep over the blocks.
QUARTERS = 4
UNEVEN = 1.5  # The largest class over the smallest.

Rows = Callable[[np.ndarray], np.ndarray]  # From positions to their rows, which stay on disk.


class Ridge(Model):
    penalty: float = Field(ge=1e-3)

    def fit(
        self, train: Examples, validation: Examples | None, training: Training, seed: int
    ) -> Fitted:
        weight = train.weights(balance=training.balance)
        root = np.sqrt(weight)[:, None]
        scaler = fit_scaler(train, "each")
        width = scaler["scale"].size
        scaler["scale"] *= np.sqrt(min(width, UNIT_WIDTH))
        y = np.eye(train.classes, dtype=np.float32)[train.target]
        prior = weight @ y / len(train)
        y = (y - prior) * root

        def rows(block: np.ndarray) -> np.ndarray:
            x = np.ones((len(block), width + 1), np.float32)  # The last column is the intercept's.
            scaled(train.values(block), scaler, out=x[:, :-1])
            x *= root[block]
            return x

        # With more values than rows every row is fitted whatever its weight, and a rare class
        # still loses on new clips. Each row's score when it is left out shows by how much.
        uneven = bool(training.balance and weight.max() > UNEVEN * weight.min())
        if len(train) <= EXACT_ROWS:
            solution, left_out = _solve_exactly(rows, y, self.penalty, leave_out=uneven)
        else:
            blocks = _deal(train.target, seed)
            solution, left_out = _solve_in_blocks(rows, y, self.penalty, blocks, leave_out=uneven)
        intercept = prior + solution[-1]
        if left_out is not None:
            intercept += level_classes(left_out / root + prior, train.target, weight)
        return Fitted(scaler | {"coefficients": solution[:-1], "intercept": intercept})

    def scorer(self, weights: Arrays) -> Scorer:
        return lambda rows: scaled(rows, weights) @ weights["coefficients"] + weights["intercept"]


def _factorise(x: np.ndarray, penalty: float) -> tuple[np.ndarray, bool]:
    gram = (x @ x.T).T
    gram[np.diag_indices_from(gram)] += penalty
    return cho_factor(gram, overwrite_a=True, check_finite=False)


def _solve_exactly(
    rows: Rows, y: np.ndarray, penalty: float, *, leave_out: bool
) -> tuple[np.ndarray, np.ndarray | None]:
    x = rows(np.arange(len(y)))
    factor = _factorise(x, penalty)
    duals = cho_solve(factor, y, check_finite=False)
    if not leave_out:
        return x.T @ duals, None
    inverse, _ = lapack.spotri(factor[0], overwrite_c=True)
    return x.T @ duals, y - duals / np.diag(inverse)[:, None]


def _deal(targets: np.ndarray, seed: int) -> list[np.ndarray]:
    """Random blocks of rows, each with its share of every class."""
    order = np.lexsort([np.random.default_rng(seed).random(len(targets)), targets])
    count = -(-len(order) // BLOCK_ROWS)
    return [np.sort(order[number::count]) for number in range(count)]


def _solve_in_blocks(
    rows: Rows, y: np.ndarray, penalty: float, blocks: list[np.ndarray], *, leave_out: bool
) -> tuple[np.ndarray, np.ndarray | None]:
    """Solve each block in turn for what the others leave unexplained (block Kaczmarz).

    Time is linear in the rows. Every step favours its own block, so steps are shortened, and the
    solution is the mean over the last sweep. To leave rows out, four more solutions run beside
    it, each of which skips a quarter of the blocks.
    """
    quarter = np.arange(len(blocks)) % QUARTERS
    skips = [-1, *range(QUARTERS)] if leave_out else [-1]
    learns = (quarter[:, None] != skips).repeat(y.shape[1], axis=1).astype(np.float32)
    duals, factors = np.zeros((len(y), learns.shape[1]), np.float32), []
    current = np.zeros((rows(blocks[0][:1]).size, learns.shape[1]), np.float32)
    for sweep, stride in enumerate(STRIDES):
        total = np.zeros_like(current)
        for number, block in enumerate(blocks):
            x = rows(block)
            if not sweep:
                factors.append(_factorise(x, penalty))
            missing = np.tile(y[block], len(skips)) - x @ current - penalty * duals[block]
            step = cho_solve(factors[number], missing, check_finite=False)
            step *= stride * learns[number]
            duals[block] += step
            current += x.T @ step
            total += current * learns[number]
    solution, *others = np.hsplit(total / learns.sum(axis=0), len(skips))
    if not leave_out:
        return solution, None
    left_out = np.empty_like(y)
    for block, skipped in zip(blocks, quarter, strict=True):
        left_out[block] = rows(block) @ others[skipped]
    return solution, left_out

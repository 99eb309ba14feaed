"""Ridge regression on one-hot labels: the linear head of `probe`."""

from collections.abc import Callable

import numpy as np
from pydantic import Field
from scipy.linalg import cho_factor, cho_solve, lapack

from earmark.core.storage import Arrays
from earmark.models.base import Fitted, Model, Training, fit_scaler, scaled
from earmark.models.calibration import level_classes
from earmark.models.examples import Examples, Scorer

# Rows up to this wide are scaled to a length of about one. Wider ones come from larger encoders,
# and validate better when they are not shrunk further.
UNIT_WIDTH = 2**14
EXACT_ROWS = 3000  # Solving for all rows at once takes time with their square.
BLOCK_ROWS = 500
STRIDES = (0.7, 0.35)  # The share of each step that is taken, in each sweep over the blocks.
UNEVEN = 1.5  # The largest class over the smallest.

Rows = Callable[[np.ndarray], np.ndarray]  # From positions to their rows, which stay on disk.
# The solution; then some rows, and the scores that they get when they are left out.
Solved = tuple[np.ndarray, np.ndarray, np.ndarray]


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
        # still loses on new clips. The scores of rows that are left out show by how much.
        uneven = bool(training.balance and weight.max() > UNEVEN * weight.min())
        if len(train) <= EXACT_ROWS:
            solution, left, scores = _solve_exactly(rows, y, self.penalty, leave_out=uneven)
        else:
            blocks = _deal(train.target, seed)
            solution, left, scores = _solve_in_blocks(rows, y, self.penalty, blocks)
        intercept = prior + solution[-1]
        if uneven:
            scores = scores / root[left] + prior
            intercept += level_classes(scores, train.target[left], weight[left])
        return Fitted(scaler | {"coefficients": solution[:-1], "intercept": intercept})

    def scorer(self, weights: Arrays) -> Scorer:
        return lambda rows: scaled(rows, weights) @ weights["coefficients"] + weights["intercept"]


def _factorise(x: np.ndarray, penalty: float) -> tuple[np.ndarray, bool]:
    gram = (x @ x.T).T
    gram[np.diag_indices_from(gram)] += penalty
    return cho_factor(gram, overwrite_a=True, check_finite=False)


def _solve_exactly(rows: Rows, y: np.ndarray, penalty: float, *, leave_out: bool) -> Solved:
    everything = np.arange(len(y))
    x = rows(everything)
    factor = _factorise(x, penalty)
    duals = cho_solve(factor, y, check_finite=False)
    if not leave_out:
        return x.T @ duals, everything[:0], y[:0]
    inverse, _ = lapack.spotri(factor[0], overwrite_c=True)
    return x.T @ duals, everything, y - duals / np.diag(inverse)[:, None]


def _deal(targets: np.ndarray, seed: int) -> list[np.ndarray]:
    """Random blocks with their share of every class, and any class of two rows in both halves."""
    order = np.lexsort([np.random.default_rng(seed).random(len(targets)), targets])
    count = -(-len(order) // (2 * BLOCK_ROWS))
    return [np.sort(order[half::2][number::count]) for half in (0, 1) for number in range(count)]


def _solve_in_blocks(rows: Rows, y: np.ndarray, penalty: float, blocks: list[np.ndarray]) -> Solved:
    """Solve each block in turn for what the others leave unexplained (block Kaczmarz).

    Time is linear in the rows. Every step favours its own block, so steps are shortened, and the
    solution is the mean over the last sweep. The first sweep scores each block before it learns
    from it, and by its second half those scores can stand for rows that were left out.
    """
    duals, unlearnt, factors = np.zeros_like(y), np.empty_like(y), []
    current = np.zeros((rows(blocks[0][:1]).size, y.shape[1]), np.float32)
    for sweep, stride in enumerate(STRIDES):
        total = np.zeros_like(current)
        for number, block in enumerate(blocks):
            x = rows(block)
            scores = x @ current
            if not sweep:
                unlearnt[block] = scores
                factors.append(_factorise(x, penalty))
            missing = y[block] - scores - penalty * duals[block]
            step = stride * cho_solve(factors[number], missing, check_finite=False)
            duals[block] += step
            current += x.T @ step
            total += current
    late = np.concatenate(blocks[len(blocks) // 2 :])
    return total / len(blocks), late, unlearnt[late]

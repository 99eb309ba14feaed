"""The quick model behind the page's suggestions: a ridge regression, refitted at each verdict."""

from functools import cached_property

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from earmark.review.examples import Examples

PENALTY = 0.3
THRESHOLD = 0.2  # Targets are 1 and 0, and the penalty pulls a new example's score towards 0.
FOLDS = 5
GUESSES = 9  # As many as there are number keys.


class Head:
    """A score for each class. It has no intercept: the average window scores 0."""

    def __init__(self, examples: Examples) -> None:
        self.examples = examples
        self._gram = _gram(examples.vectors[examples.complete])
        self.weights = self._solve(self._gram, np.ones(len(examples.spans), bool))

    @cached_property
    def held_out(self) -> np.ndarray:
        """Each example's scores from a head that saw nothing of its group."""
        x, complete = self.examples.vectors, self.examples.complete
        _, firsts, group = np.unique(self.examples.groups, return_index=True, return_inverse=True)
        # Dealing the groups in order of their class spreads each class over the folds.
        order = np.lexsort(self.examples.present[firsts].T) if self.examples.labels else firsts
        fold = (np.argsort(order) % FOLDS)[group]
        scores = np.zeros(self.examples.present.shape, np.float32)
        for held in (fold == number for number in np.unique(fold)):
            scores[held] = x[held] @ self._solve(self._gram - _gram(x[held & complete]), ~held)
        return scores

    def guesses(self, scores: np.ndarray) -> list[str]:
        """The likeliest classes for one row of scores."""
        return [self.examples.labels[column] for column in np.argsort(-scores)[:GUESSES]]

    def _solve(self, gram: np.ndarray, used: np.ndarray) -> np.ndarray:
        x, present = self.examples.vectors, self.examples.present
        factor = cho_factor(gram + PENALTY * np.eye(len(gram), dtype=np.float32))
        weights = cho_solve(factor, x.T @ (present & used[:, None]).astype(np.float32))
        # "Not this" is a counter-example for one class alone (Woodbury's identity adds those).
        rows = np.flatnonzero(used & ~self.examples.complete)
        solved = cho_solve(factor, x[rows].T)
        for column, denied in enumerate(self.examples.known[rows].T):
            if denied.any():
                counter, part = x[rows[denied]], solved[:, denied]
                system = counter @ part + np.eye(len(counter), dtype=np.float32)
                weights[:, column] -= part @ np.linalg.solve(system, counter @ weights[:, column])
        return weights


def _gram(x: np.ndarray) -> np.ndarray:
    return x.T @ x

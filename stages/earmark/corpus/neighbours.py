"""Find similar unit vectors in linear time, with a forest of random projection trees."""

from collections.abc import Callable, Iterator

import numpy as np

LEAF_SIZE = 1024  # Up to this many vectors, every pair is compared.
TREES = 8

# From a column and a row of positions, to whether each pair of them may be neighbours.
Allowed = Callable[[np.ndarray, np.ndarray], np.ndarray]


def similar_pairs(
    vectors: np.ndarray, *, above: float, most: int, allowed: Allowed | None = None
) -> np.ndarray:
    """Pair each vector with its `most` nearest earlier ones whose cosine is `above` a bound.

    Returns (pairs, 2) positions, the earlier first, with the most similar pairs at the top.
    """
    rng = np.random.default_rng(0)
    found = [np.zeros((0, 3))]
    for _ in range(TREES if len(vectors) > LEAF_SIZE else 1):
        for leaf in _leaves(vectors, np.arange(len(vectors)), rng):
            alike = np.tril(vectors[leaf] @ vectors[leaf].T, -1)
            rows = np.flatnonzero(alike.max(axis=1, initial=0) > above)
            alike = alike[rows] * (allowed(leaf[rows, None], leaf) if allowed else 1)
            for _ in range(most if rows.size else 0):
                best = np.arange(len(rows)), alike.argmax(axis=1)
                pairs = np.column_stack([leaf[best[1]], leaf[rows], alike[best]])
                found.append(pairs[alike[best] > above])
                alike[best] = 0
    table = np.concatenate(found)
    table = table[np.unique(table[:, 0] * len(vectors) + table[:, 1], return_index=True)[1]]
    table = table[np.lexsort([-table[:, 2], table[:, 1]])]
    table = table[np.arange(len(table)) - np.searchsorted(table[:, 1], table[:, 1]) < most]
    return table[np.argsort(-table[:, 2], kind="stable"), :2].astype(int)


def _leaves(
    vectors: np.ndarray, members: np.ndarray, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Halve the members along the line between two of them, until the parts are small."""
    if len(members) <= LEAF_SIZE:
        yield np.sort(members)
        return
    a, b = vectors[rng.choice(members, 2, replace=False)]
    for half in np.array_split(members[np.argsort(vectors[members] @ (a - b), kind="stable")], 2):
        yield from _leaves(vectors, half, rng)

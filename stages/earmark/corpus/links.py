"""From links between files to the sets that they form."""

from collections.abc import Hashable, Iterable

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

Links = list[tuple[int, int]]  # Pairs of positions.


def join(count: int, links: Links | np.ndarray) -> np.ndarray:
    """For each of `count` items, the first item that a chain of links leads to."""
    a, b = np.array(links, int).reshape(-1, 2).T
    _, component = connected_components(coo_array((np.ones(len(a)), (a, b)), (count, count)))
    return np.unique(component, return_index=True)[1][component]


def sharing(keys: Iterable[Hashable]) -> Links:
    """Link each item to the first with the same key. An empty key links nothing."""
    first: dict[Hashable, int] = {}
    links = [(first.setdefault(key, i), i) for i, key in enumerate(keys) if key]
    return [(a, b) for a, b in links if a != b]

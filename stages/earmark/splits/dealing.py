"""Share out whole groups so that every class is spread evenly.

`present` is a (clips, classes) matrix with any number of classes in a row, and `groups` has each
clip's group.
"""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, hstack

# With overlapping classes, the validation part stays within these multiples of its share.
_LEAST, _MOST = 0.75, 1.25


def class_counts(present: np.ndarray, groups: np.ndarray) -> tuple[csr_array, np.ndarray]:
    """A (groups, classes + 1) table of clip counts, and each clip's row in it.

    The last column counts the clips with no class, which are to be spread like any other.
    """
    member = pd.factorize(groups)[0]
    belongs = csr_array((np.ones(len(member), int), (member, np.arange(len(member)))))
    columns = hstack([csr_array(present), csr_array(~present.any(axis=1, keepdims=True))])
    return csr_array(belongs @ columns), member


def deal(present: np.ndarray, groups: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Each clip's fold, with every class spread as evenly as whole groups allow."""
    counts, member = class_counts(present, groups)
    shares = counts.data / counts.sum(axis=0)[counts.indices]
    largest = np.maximum.reduceat(shares, counts.indptr[:-1])
    groups_left = np.bincount(counts.indices, minlength=counts.shape[1])
    shuffled = np.random.default_rng(seed).permutation(len(largest))
    held = np.zeros((folds, counts.shape[1]))
    placed = np.zeros(len(largest), int)
    # The groups that hold the most of a class are the hardest to place, so they go first.
    for group in shuffled[np.argsort(-largest[shuffled], kind="stable")]:
        row = slice(*counts.indptr[group : group + 2])
        classes, share = counts.indices[row], shares[row]
        costs = [held.sum(axis=1), (held[:, classes] @ share).round(12)]
        groups_left[classes] -= 1
        if (last := classes[groups_left[classes] == 0]).size:
            # A class that lies in one fold alone cannot be tested.
            has = held[:, last] > 0
            costs.append((has & (has.sum(axis=0) == 1)).sum(axis=1))
        placed[group] = fold = np.lexsort(costs)[0]
        held[fold, classes] += share
    return placed[member]


def hold_out(present: np.ndarray, groups: np.ndarray, share: float, seed: int) -> np.ndarray:
    """Mark whole groups that hold about `share` of each class, and never all of one."""
    counts, member = class_counts(present, groups)
    cells = list(zip(counts.indices.tolist(), counts.data.tolist(), strict=True))
    starts, sizes = counts.indptr.tolist(), np.bincount(member)
    all_but_one = counts.sum(axis=0) - 1
    quota = np.ceil(share * (all_but_one + 1)).clip(max=all_but_one)
    overlapping = counts.sum() > len(member)
    room = _MOST * share * len(member) if overlapping else len(member)
    taken, clips = [0] * counts.shape[1], 0
    chosen = np.zeros(len(sizes), bool)

    def take(group: int, limits: list[float]) -> None:
        nonlocal clips
        row = cells[starts[group] : starts[group + 1]]
        fits = all(taken[column] + count <= limits[column] for column, count in row)
        if fits and not chosen[group] and (not clips or clips + sizes[group] <= room):
            chosen[group] = True
            clips += sizes[group]
            for column, count in row:
                taken[column] += count

    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    tight, loose = quota.tolist(), all_but_one.tolist()
    for group in shuffled.tolist():
        take(group, tight)
    # A class with no group that fits its quota gives its smallest.
    for group in shuffled[np.argsort(sizes[shuffled], kind="stable")].tolist():
        if not all(taken[column] for column, _ in cells[starts[group] : starts[group + 1]]):
            take(group, loose)
    # Where classes overlap, one full quota bars a group, and too few may have got in.
    for group in shuffled.tolist():
        if overlapping and clips < _LEAST * share * len(member):
            take(group, loose)
    return chosen[member]


def fallback_group(present: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Mark the group whose removal costs training the fewest classes, of those that share one.

    It is for when every group has a class of its own, so that `hold_out` selects none.
    """
    counts, member = class_counts(present, groups)
    has = (counts[:, :-1] > 0).astype(int)
    shared = has.sum(axis=0) > 1
    able = np.flatnonzero(has @ shared)
    own = (has @ ~shared)[able]
    return np.isin(member, able[np.argsort(own, kind="stable")[:1]])

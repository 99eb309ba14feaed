"""The split that came with the data, mended where it parts a group."""

import numpy as np

from earmark.annotations.study import Study
from earmark.core.split_names import NEVER_TESTED


def has_split(study: Study) -> bool:
    """Whether the clips' folds name some to test on, and leave others to train on."""
    names = set(study.clips["fold"])
    return len(names) > 1 and bool(names - {"", NEVER_TESTED})


def given_folds(study: Study) -> np.ndarray | None:
    """Each clip's fold; None if there is no split, or it parts too many groups to be mended."""
    if not has_split(study):
        return None
    given, groups = study.clips["fold"], study.clips["group"]
    if study.facts.official_folds:
        return given.to_numpy(str)
    # A group is tested in the first of its folds. A clip with no fold follows its group.
    tested = ~given.isin(["", NEVER_TESTED])
    first = given.where(tested).groupby(groups).transform("first").fillna(NEVER_TESTED)
    names = first.where(given != NEVER_TESTED, NEVER_TESTED)
    before = given.where(tested, NEVER_TESTED)
    # A random split by file parts most groups, and mending it would leave little to learn from.
    parted = (first != before).groupby(before).mean()
    could, can = (_testable(study.present, folds.to_numpy(str)) for folds in (before, first))
    if parted.max() > 0.5 or (could & ~can).sum() > could.sum() / 4:
        return None
    return names.to_numpy(str)


def _testable(present: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Whether each class lies in two folds or more."""
    return np.sum([present[folds == name].any(axis=0) for name in set(folds)], axis=0) > 1

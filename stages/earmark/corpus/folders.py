"""The source that a file's folders name, such as a site or a speaker."""

import re

import pandas as pd

from earmark.core.split_names import fold_of
from earmark.corpus.vocabulary import (
    CHANGE,
    SOURCE,
    says_nothing,
    shared_start,
    without_labels,
    words,
)

# Recorders start a new folder at midnight, so dates are left to the rule for outings.
_DATES = re.compile(r"(?<![^/])(?:19|20)\d\d(?:[-_./]?[01]\d[-_./]?[0-3]\d)?/")


def source_folders(names: list[str], labels: list[str]) -> list[str]:
    """Each file's outermost folder that tells it from other files; empty if it has none."""
    sides = [_around_class(name, label) for name, label in zip(names, labels, strict=True)]
    above = _without_common([above for above, _ in sides])
    below = _without_common([below for _, below in sides])
    while _sorts_classes([own[0] if own else "" for own in above], labels):
        above = _without_common([own[1:] for own in above])
    return [next(iter(outer + inner), "") for outer, inner in zip(above, below, strict=True)]


def _around_class(name: str, label: str) -> tuple[list[str], list[str]]:
    """The folders that may name a source, above and below the class folder if there is one."""
    sides: tuple[list[str], list[str]] = [], []
    side = 0
    for folder in _DATES.sub("", name).split("/")[:-1]:
        rest = without_labels(folder.lower(), label)
        if folder == label or (rest != folder.lower() and not words(rest)):
            side = 1
        elif not fold_of(folder) and not says_nothing(words(CHANGE.sub(" ", rest))):
            sides[side].append(folder)
    return sides


def _without_common(paths: list[list[str]]) -> list[list[str]]:
    common = shared_start(paths)
    return [path[common:] for path in paths]


def _sorts_classes(folders: list[str], labels: list[str]) -> bool:
    """Whether the folders are classes under other names than a table's, or families of classes."""
    if not all(folders) or any(SOURCE.search(folder.lower()) for folder in set(folders)):
        return False
    by_label = pd.Series(folders).groupby(pd.Series(labels))
    return bool((by_label.nunique() == 1).all() and by_label.size().median() > 1)

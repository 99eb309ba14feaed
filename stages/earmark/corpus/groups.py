"""Decide which files belong together, so that no split parts them."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from earmark.corpus.split_names import fold_of

ENOUGH_GROUPS = 3
LARGEST_SHARE = 0.8
_NUMBERED = re.compile(
    r"(.+?)[\s_.(-]*(?:part|piece|chunk|seg|segment|slice)?[\s_.(-]*\d+\)?", re.I
)
_TIMED = re.compile(r"(.+?)(?:[\s_-]+\d+(?:\.\d+)?m?s?){2}")  # A start and an end.


def join(count: int, pairs: Iterable[tuple[int, int]]) -> np.ndarray:
    """For each of `count` items, the first item that a chain of pairs links it to."""
    a, b = np.array(list(pairs), int).reshape(-1, 2).T
    _, component = connected_components(coo_array((np.ones(len(a)), (a, b)), (count, count)))
    return np.unique(component, return_index=True)[1][component]


def sharing(keys: Iterable[str]) -> list[tuple[int, int]]:
    """Pairs that link the items with the same key. An empty key links nothing."""
    first: dict[str, int] = {}
    return [(first.setdefault(key, i), i) for i, key in enumerate(keys) if key]


def infer(files: pd.DataFrame) -> tuple[list[tuple[int, int]], str]:
    """Link files by subfolder and by name, in each class where that leaves enough groups."""
    paths = [PurePosixPath(name) for name in files["name"]]
    labels = files["label"]
    folders = [_around(path, label) for path, label in zip(paths, labels, strict=True)]
    rules = [
        ("subfolder", ["".join(below[:1]) for _, below in folders]),
        ("subfolder", ["/".join(above + below) for above, below in folders]),
        ("numbered pieces of one name", [_stem(_NUMBERED, path) for path in paths]),
        ("numbered pieces of one name", [_stem(_TIMED, path) for path in paths]),
    ]
    pairs: list[tuple[int, int]] = []
    used: dict[str, set[str]] = defaultdict(set)
    for rule, keys in rules:
        if not any(keys):
            continue
        links = sharing(np.where(_has_enough(labels, pairs + sharing(keys)), keys, ""))
        pairs += links
        used[rule] |= set(labels.iloc[[b for a, b in links if a != b]])
    told = [f"{rule} (in {len(c)} of {labels.nunique()} classes)" for rule, c in used.items() if c]
    return pairs, " and ".join(told) or "file, as nothing shows which clips share a source"


def _around(path: PurePosixPath, label: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """A file's folders above and below its class folder, if it has one, but for a split's."""
    folders = path.parent.parts
    lowered = [folder.lower() for folder in folders]
    place = lowered.index(label.lower()) if label.lower() in lowered else len(folders)
    return tuple(f for f in folders[:place] if not fold_of(f)), folders[place + 1 :]


def _stem(pattern: re.Pattern[str], path: PurePosixPath) -> str:
    match = pattern.fullmatch(path.stem)
    return match[1] if match and not path.stem.isdigit() else ""


def _has_enough(labels: pd.Series, pairs: list[tuple[int, int]]) -> np.ndarray:
    groups = pd.Series(join(len(labels), pairs)).groupby(labels.to_numpy())
    largest = groups.transform(lambda members: members.value_counts(normalize=True).max())
    return ((groups.transform("nunique") >= ENOUGH_GROUPS) & (largest <= LARGEST_SHARE)).to_numpy()

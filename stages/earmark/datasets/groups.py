"""Decide which files belong together, so that no split parts them."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

ENOUGH_GROUPS = 3
LARGEST_SHARE = 0.8
_NUMBERED = re.compile(
    r"(.+?)[\s_.(-]*(?:part|piece|chunk|seg|segment|slice)?[\s_.(-]*\d+\)?", re.I
)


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
    rules = {
        "subfolder": [_subfolder(path, label) for path, label in zip(paths, labels, strict=True)],
        "numbered pieces of one name": [_piece_of(path) for path in paths],
    }
    pairs: list[tuple[int, int]] = []
    used = []
    for rule, keys in rules.items():
        usable = _has_enough(labels, pairs + sharing(keys))
        links = sharing(np.where(usable, keys, ""))
        if linked := [b for a, b in links if a != b]:
            pairs += links
            used.append(
                f"{rule} (in {labels.iloc[linked].nunique()} of {labels.nunique()} classes)"
            )
    return pairs, " and ".join(used) or "file, as nothing shows which clips share a source"


def _subfolder(path: PurePosixPath, label: str) -> str:
    """The first folder below the class folder; in a table, which has none, the file's folder."""
    folders = path.parent.parts
    lowered = [folder.lower() for folder in folders]
    if label.lower() in lowered:
        return "".join(folders[lowered.index(label.lower()) + 1 :][:1])
    return "/".join(folders)


def _piece_of(path: PurePosixPath) -> str:
    numbered = _NUMBERED.fullmatch(path.stem)
    return numbered[1] if numbered and not path.stem.isdigit() else ""


def _has_enough(labels: pd.Series, pairs: list[tuple[int, int]]) -> np.ndarray:
    groups = pd.Series(join(len(labels), pairs)).groupby(labels.to_numpy())
    largest = groups.transform(lambda members: members.value_counts(normalize=True).max())
    return ((groups.transform("nunique") >= ENOUGH_GROUPS) & (largest <= LARGEST_SHARE)).to_numpy()

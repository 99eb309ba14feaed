"""Decide which files share a source, so that no split parts them.

A file's source comes from the first rule that applies: the user's group, its folders, a source
stated in its name, a timestamp, or the rest of its name. Copies join their original, and the clips
that are left are grouped by acoustic similarity.
"""

from collections import Counter
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from earmark.core.split_names import NEVER_TESTED
from earmark.corpus.augmented import changed_copies
from earmark.corpus.ear import sound_alike
from earmark.corpus.folders import source_folders
from earmark.corpus.links import Links, join, sharing
from earmark.corpus.names import is_catalogued, recordings, stated_sources
from earmark.corpus.outings import outings


@dataclass(frozen=True)
class Grouping:
    groups: np.ndarray  # The name of each file's group.
    # What placed each file: "given", "folder", "time", "name", "ear", or "" for nothing.
    reasons: np.ndarray
    listened: bool  # Whether any clips were grouped by ear.
    uniform: list[str]  # The classes that sound too alike for the ear to find their sources.


def find_groups(files: pd.DataFrame, copies: Links, fingerprints: np.ndarray | None) -> Grouping:
    """Group `files` (name, label, group, fold), also by ear if they have `fingerprints`."""
    sources, reasons, links = _read_names(files)
    links += sharing(sources) + copies
    placed = reasons != ""
    uniform: list[str] = []
    # Folds that the user made are not rearranged on a guess.
    has_folds = len(set(files["fold"]) - {"", NEVER_TESTED}) > 1
    listened = fingerprints is not None and not has_folds and not placed.all()
    if fingerprints is not None and listened:
        heard, uniform = sound_alike(fingerprints, files["label"], join(len(files), links), placed)
        linked = np.isin(np.arange(len(files)), heard)
        reasons[linked & ~placed] = "ear"
        links += heard
    first = join(len(files), links)
    source = pd.Series(sources).where(placed).groupby(first).transform("first")
    groups = source.fillna(pd.Series(files["name"].to_numpy()[first])).to_numpy()
    return Grouping(groups, reasons, listened, uniform)


def _read_names(files: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, Links]:
    """Each file's source and what shows it, both maybe empty, and further links between files."""
    sources = files["group"].to_numpy(object, copy=True)
    reasons = np.where(sources != "", "given", "").astype(object)
    rest = np.flatnonzero(sources == "")
    if not rest.size:
        return sources, reasons, []
    paths, labels = files["name"].iloc[rest].tolist(), files["label"].iloc[rest].tolist()
    plain = [str(PurePosixPath(path.lower()).with_suffix("")) for path in paths]
    stems = [path.rpartition("/")[2] for path in plain]
    pools = labels if all(label and ";" not in label for label in labels) else [""] * len(labels)

    pieces, times = recordings(stems, labels, pools), outings(plain, labels)
    weakest_first = [
        ("name", _repeated(pieces)),
        ("time", times),
        ("name", _repeated(stated_sources(stems, labels))),
        ("folder", _repeated(source_folders(paths, labels))),
    ]
    for reason, found in weakest_first:
        shown = np.array(found, object)
        sources[rest[shown != ""]], reasons[rest[shown != ""]] = shown[shown != ""], reason
    # A copy's name may seem to show another source than its original's does.
    places = np.where(reasons == "name", "", sources)[rest].tolist()
    copies = changed_copies(plain, labels, places)
    # `take1` may be another recording in each folder, but `XC123456` is one wherever it lies.
    catalogued = sharing(
        piece if is_catalogued(piece) and not time else None
        for piece, time in zip(pieces, times, strict=True)
    )
    return sources, reasons, [(rest[a], rest[b]) for a, b in copies + catalogued]


def _repeated(sources: list[str]) -> list[str]:
    """Blank the sources that only one file has, unless most files share a source."""
    files = Counter(filter(None, sources))
    if sum(count for count in files.values() if count > 1) > files.total() / 2:
        return sources
    return [source if files[source] > 1 else "" for source in sources]

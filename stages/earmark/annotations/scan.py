"""List a user's audio with its labels and content hashes. Nothing is written in the folder."""

import itertools
import os
import re
import unicodedata
from pathlib import Path

import pandas as pd

from earmark.annotations.class_folders import class_entries, split_folders
from earmark.annotations.label_table import is_label_table, table_entries
from earmark.annotations.labels import BACKGROUND
from earmark.annotations.listing import MAX_CLIPS, Entry, as_table, check_size
from earmark.annotations.sidecars import annotated_entries
from earmark.core.params import Folder
from earmark.corpus.files import is_audio, walk
from earmark.corpus.hashing import hash_files
from earmark.errors import EarmarkError, refuse_all


def scan(folder: Folder) -> pd.DataFrame:
    listing = as_table(_entries(folder))
    listing["label"] = _tidy(listing["label"])
    if (listing["fold"] == "").all() and (folds := split_folders(listing["name"].tolist())):
        listing["fold"] = [folds.get(name.split("/")[0], "") for name in listing["name"]]
    if folder.group:
        listing["group"] = _match_groups(folder.group, listing["name"].tolist())
    # Ingest lists a file that cannot be opened together with the other unreadable ones.
    hashes, _ = hash_files(listing["path"].unique().tolist())
    return listing.assign(digest=[hashes.get(path, "") for path in listing["path"]])


def _entries(folder: Folder) -> list[Entry]:
    root = folder.path
    if not root.is_dir():
        raise EarmarkError(f"{root}: there is no such folder")
    # Each recording may have a few files beside it, and a whole disk is refused without a search.
    files = list(itertools.islice(walk(root), 5 * MAX_CLIPS))
    audio = list(filter(is_audio, files))
    check_size(max(len(audio), len(files) // 4))
    refuse_all(
        "these names are not valid Unicode; rename them:",
        [ascii(str(path)) for path in audio if re.search("[\ud800-\udfff]", str(path))],
    )
    if table := folder.labels or _find_table(root, files):
        return table_entries(table, root, audio)
    if not audio:
        raise EarmarkError(f"{root}: holds no audio files")
    return annotated_entries(root, files) or class_entries(root, audio)


def _find_table(root: Path, files: list[Path]) -> Path | None:
    """The label table at the top of the folder, if there is one."""
    top = [path for path in files if path.parent == root]
    tables = [p for p in top if p.suffix.lower() in (".csv", ".tsv") and is_label_table(p)]
    if len(tables) > 1:
        names = ", ".join(table.name for table in tables)
        raise EarmarkError(f"{root}: holds several label tables ({names}); choose with --labels")
    return tables[0] if tables else None


def _tidy(labels: pd.Series) -> pd.Series:
    labels = labels.map(lambda label: unicodedata.normalize("NFC", label))
    refuse_all(
        "these labels hold control characters:",
        [repr(label) for label in labels.unique() if re.search(r"[\x00-\x1f]", label)],
    )
    labels = labels.where(labels.str.casefold() != BACKGROUND, BACKGROUND)
    spellings = labels.groupby(labels.str.casefold()).unique()
    refuse_all(
        "these labels differ only in letter case; spell them alike, or make them differ more:",
        [" and ".join(map(repr, found)) for found in spellings if len(found) > 1],
    )
    return labels


def _match_groups(pattern: re.Pattern[str], names: list[str]) -> list[str]:
    matches = [pattern.search(os.path.basename(name)) or pattern.search(name) for name in names]
    groups = [(match[1] or "") if match else "" for match in matches]
    refuse_all(
        f"the group pattern {pattern.pattern} does not match these names:",
        [name for name, group in zip(names, groups, strict=True) if not group],
    )
    return groups

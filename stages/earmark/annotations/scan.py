"""List a user's audio with its labels and content hashes. Nothing is written in the folder."""

import os
import re
from collections.abc import Collection
from math import isnan
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from earmark.annotations.class_folders import class_entries, split_folders
from earmark.annotations.inventory import Inventory
from earmark.annotations.label_files import read_label_files
from earmark.annotations.listing import Entry, as_table
from earmark.annotations.notes import counted
from earmark.annotations.spelling import tidy_labels
from earmark.annotations.verdicts import audio_roots, read_verdicts, with_verdicts
from earmark.core.folder import Folder
from earmark.core.split_names import NEVER_TESTED
from earmark.core.workspace import VERDICTS
from earmark.corpus.hashing import hash_files
from earmark.errors import EarmarkError, refuse_all, tell


class Scan(NamedTuple):
    listing: pd.DataFrame  # The columns of `Entry`, and each recording's `digest`.
    notes: list[str]  # What was left out or assumed, a sentence each, with no absolute path.


def scan(folder: Folder, project: Path | None = None) -> Scan:
    """With the root of a project, its verdicts are laid over the folder's own labels."""
    notes: list[str] = []
    try:
        verdicts = read_verdicts(project / VERDICTS) if project else []
        entries = folder_entries(folder, notes, reviewed={verdict.file for verdict in verdicts})
    except EarmarkError:  # A file that went unused may be the cause, and no summary will say so.
        for note in notes:
            tell(note)
        raise
    if project and verdicts:
        entries = tidy_labels(with_verdicts(entries, verdicts, audio_roots(folder, project)))
    if project and not entries:
        raise EarmarkError(
            f"{folder.path}: none of the recordings has a label yet; mark some in `earmark review`"
        )
    listing = as_table(entries)
    if folder.group:
        # The pattern was written for the labelled folder, and need not fit audio added since.
        names = [n for n in listing["name"] if not n.startswith("../") or folder.group.search(n)]
        groups = _match_groups(folder.group, pd.Series(names))
        listing["group"] = [groups.get(name, name) for name in listing["name"]]
    # Ingest lists a file that cannot be opened together with the other unreadable ones.
    hashes, _ = hash_files(listing["path"].unique().tolist())
    return Scan(listing.assign(digest=[hashes.get(path, "") for path in listing["path"]]), notes)


def folder_entries(
    folder: Folder, notes: list[str] | None = None, reviewed: Collection[str] = ()
) -> list[Entry]:
    """The labels that a folder holds. What was left out or assumed is added to `notes`."""
    notes = [] if notes is None else notes
    if not (folder.labelled or folder.labels):
        return []
    inventory = Inventory(folder.path)
    if not (inventory.recordings or folder.labels):
        raise EarmarkError(f"{folder.path}: holds no audio files")
    entries, sources = read_label_files(folder, inventory, notes)
    entries = tidy_labels(class_entries(inventory, notes) if entries is None else entries)
    names = {entry.name for entry in entries}
    _check_names(names)
    unlabelled = inventory.recordings.keys() - names - set(reviewed)
    notes += counted("Recordings with no labels, which are left out", unlabelled)
    if not entries:
        raise EarmarkError(f"{folder.path}: none of the recordings has a label")
    return _each_once(_with_groups_and_folds(entries, sources, notes), notes)


def _check_names(names: set[str]) -> None:
    refuse_all(
        "these names hold a carriage return, or are not valid Unicode; rename them:",
        sorted(ascii(name) for name in names if re.search("[\r\ud800-\udfff]", name)),
    )


def _with_groups_and_folds(
    entries: list[Entry], sources: dict[str, str], notes: list[str]
) -> list[Entry]:
    """Give all of a recording's entries the group and the fold of the table, or of its folder."""
    names = list(dict.fromkeys(entry.name for entry in entries))
    groups = sources | {entry.name: entry.group for entry in entries if entry.group}
    if not (folds := {entry.name: entry.fold for entry in entries if entry.fold}):
        tops = split_folders(names)
        folds = {name: fold for name in names if (fold := tops.get(name.split("/")[0]))}
    if folds:
        foldless = [name for name in names if name not in folds]
        notes += counted("Recordings with no fold, which are only trained on", foldless)
        folds |= dict.fromkeys(foldless, NEVER_TESTED)
    given = {name: (groups.get(name, ""), folds.get(name, "")) for name in names}
    return [
        entry
        if (entry.group, entry.fold) == given[entry.name]
        else entry._replace(group=given[entry.name][0], fold=given[entry.name][1])
        for entry in entries
    ]


def _each_once(entries: list[Entry], notes: list[str]) -> list[Entry]:
    """Each annotation once, and one entry with no label for a recording that has no other.

    Raven writes a row for each view of a selection, and may label just one. Two tables may also
    list the same selection.
    """
    labelled: dict[object, Entry] = {}
    for entry in entries:
        if entry.label:
            labelled.setdefault((_place(entry), entry.label), entry)
    empty = {_place(entry): entry for entry in entries if not entry.label}
    if empty:
        places = set(map(_place, labelled.values()))
        unnamed = [e.origin for at, e in empty.items() if not (at in places or isnan(e.start_s))]
        notes += counted("Spans with an empty label, read as none of the classes", unnamed)
    names = {entry.name for entry in labelled.values()}
    quiet = {entry.name: entry for entry in empty.values() if entry.name not in names}
    notes += counted("Recordings that hold none of the classes", quiet)
    wholes = (Entry(e.name, e.path, "", e.group, e.fold, origin=e.origin) for e in quiet.values())
    return [*labelled.values(), *wholes]


def _place(entry: Entry) -> tuple[object, ...]:
    return (entry.name,) if isnan(entry.start_s) else (entry.name, entry.start_s, entry.end_s)


def _match_groups(pattern: re.Pattern[str], names: pd.Series) -> dict[str, str]:
    matches = {n: pattern.search(os.path.basename(n)) or pattern.search(n) for n in names.unique()}
    groups = {name: (match[1] or "") if match else "" for name, match in matches.items()}
    refuse_all(
        f"the group pattern {pattern.pattern} does not match these names:",
        [name for name, group in groups.items() if not group],
    )
    return groups

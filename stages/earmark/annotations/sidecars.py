"""Annotation files, from Raven, Audacity and the like, and the recordings that they belong to."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from earmark.annotations import audacity, raven
from earmark.annotations.columns import BAND, TIMES, read_labels
from earmark.annotations.inventory import Inventory, folded
from earmark.annotations.listing import Entry
from earmark.annotations.sheets import Row, Sheet, read_text
from earmark.annotations.spelling import is_no_call
from earmark.errors import EarmarkError, refuse_all

# What follows the recording's name. A bare number does not: `night_2.txt` is for `night_2.wav`.
_ENDING = re.compile(
    r"\.[^\W\d]|[ _-]+(labels?|annotations?|selections?|table|raven|audacity|birdnet)(?![a-z])"
)
_PLAIN_ENDING = re.compile(r"([ _-]+(labels?|annotations?))?(\.table\.\d+)?(\.selections)?\.txt$")


def find_annotations(name: str, text: str) -> Sheet | None:
    """A file's selections or labels, whatever its name. None for other text, such as notes."""
    return raven.find_table(name, text) or audacity.find_labels(name, text)


def blank_entries(path: Path, inventory: Inventory) -> list[Entry]:
    """An empty file beside a recording says that it holds none of the classes."""
    name = inventory.short_name(path)
    stems = folded(name).removesuffix(".txt"), _PLAIN_ENDING.sub("", folded(name))
    found = inventory.ending_in(stems[0]) or inventory.ending_in(stems[1])
    names = [n for n in found if os.path.dirname(n) == os.path.dirname(name)]
    return [Entry(n, inventory.path_of(n), "", origin=name) for n in names]


def annotation_entries(path: Path, inventory: Inventory, columns: tuple[str, ...]) -> list[Entry]:
    """A file's annotations. There are none if it belongs to no recording in the folder."""
    name = inventory.short_name(path)
    text = read_text(path)
    table = raven.find_table(name, text)
    if not (sheet := table or audacity.find_labels(name, text)):
        return []
    namesakes = namesakes_of(name, inventory)
    if not (namesakes or raven.names_files(sheet)):
        return []
    if not sheet.lines:
        return [Entry(n, inventory.path_of(n), "", origin=name) for n in namesakes]
    places = sheet.places(TIMES | BAND | raven.FILES)
    rows = list(sheet.rows(places))
    if not (recordings := _recordings(rows, path.parent, namesakes, inventory)):
        return []
    labels, _ = read_labels(sheet, raven.LABELS, columns if table else ())
    entries = [
        entry
        for row, found in zip(rows, labels, strict=True)
        for recording in recordings[row.cells.get("file", "")]
        for entry in _entries(row, found, recording, inventory.path_of(recording))
    ]
    if len(recordings) > 1 and "offset" not in places:
        return raven.without_offsets(name, entries, inventory)
    return entries


def _entries(row: Row, labels: list[str], name: str, path: Path) -> Iterator[Entry]:
    for label in labels or [""]:
        if is_no_call(label):
            yield Entry(name, path, "", origin=row.origin)
        else:
            times, band = raven.times_in_file(row), row.band()
            yield Entry(name, path, label, "", "", *times, *band, origin=row.origin)


def namesakes_of(name: str, inventory: Inventory) -> list[str]:
    """The recordings that a file is named after: beside it, or else the only one so named."""
    folder, base = os.path.split(name)
    base = folded(base)
    stems = [base[: match.start()] for match in _ENDING.finditer(base)][::-1]
    for stem in stems:
        found = inventory.ending_in(os.path.join(folder, stem))
        if beside := [n for n in found if os.path.dirname(n) == folder]:
            return beside
    if folder in inventory.folders:
        return []  # Its own recording is gone, and one of that name elsewhere is another.
    for stem in stems:
        # A folder of annotations may repeat the subfolders of the audio.
        parts = [*Path(folder).parts, stem]
        for start in range(len(parts)):
            if len(found := inventory.ending_in("/".join(parts[start:]))) == 1:
                return found
    return []


def _recordings(
    rows: list[Row], folder: Path, namesakes: list[str], inventory: Inventory
) -> dict[str, list[str]]:
    """The recordings for each value of Begin File; nothing if the folder has none of them."""
    first_rows = {row.cells.get("file", ""): row for row in reversed(rows)}
    found, problems = {}, []
    for written, row in first_rows.items():
        if name := _begin_file(written, folder, inventory):
            found[written] = [name]
        else:
            problems.append(f"{row.origin}: {written!r} names no one recording in the folder")
    if not found:
        # The recording may have been renamed or converted since it was annotated.
        return dict.fromkeys(first_rows, namesakes) if len(first_rows) == 1 and namesakes else {}
    refuse_all("these selections have no recording:", problems[::-1])
    return found


def _begin_file(written: str, folder: Path, inventory: Inventory) -> str | None:
    """The recording at a path, or else the one of that name beside the table."""
    with suppress(EarmarkError):
        if (name := inventory.find(written, [folder, inventory.root])) in inventory.recordings:
            return name
    beside = inventory.name_of(folder / PureWindowsPath(written).name)
    return beside if beside in inventory.recordings else None

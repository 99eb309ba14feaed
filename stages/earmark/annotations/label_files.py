"""Tell a folder's label files by their content, and read them."""

import os
import re
from dataclasses import dataclass, field
from math import isnan
from pathlib import Path

from earmark.annotations import raven
from earmark.annotations.class_folders import loose_files
from earmark.annotations.inventory import Inventory
from earmark.annotations.label_table import (
    find_table,
    holds_labels,
    holds_predictions,
    table_entries,
    table_sources,
)
from earmark.annotations.listing import Entry, check_size
from earmark.annotations.notes import counted, named
from earmark.annotations.sheets import Sheet, read_text
from earmark.annotations.sidecars import (
    annotation_entries,
    blank_entries,
    find_annotations,
    namesakes_of,
)
from earmark.core.folder import Folder
from earmark.corpus.files import AUDIO_SUFFIXES
from earmark.errors import EarmarkError

_HEAD_BYTES = 2**16
_NAMED_FOR_LABELS = re.compile(r"(labels?|annotations?|tags)\.([ct]sv|txt)", re.I)
_TWO_NUMBERS = re.compile(r"\s*[\d.,:]+\s+[\d.,:]+\s")


@dataclass
class _Files:
    tables: list[Path] = field(default_factory=list)  # Those that list recordings.
    annotations: list[Path] = field(default_factory=list)
    apart: list[Path] = field(default_factory=list)  # Annotations in a folder with no audio.
    unread: list[Path] = field(default_factory=list)  # Predictions, and other formats.
    blanks: list[Path] = field(default_factory=list)


def read_label_files(
    folder: Folder, inventory: Inventory, notes: list[str]
) -> tuple[list[Entry] | None, dict[str, str]]:
    """The entries of label tables and annotation files, or None if there are neither.

    With them come the recordings' sources, from any other table that lists those.
    """
    files, columns = _sort_files(folder, inventory), folder.label_columns
    if folder.labels:
        tables = [] if folder.labels in files.annotations else [folder.labels]
    else:
        tables = _choose_tables(files.tables, inventory, columns)
    entries = [entry for path in tables for entry in table_entries(path, inventory, columns, notes)]
    # Beside a folder's own annotations, those kept apart may be what `detect --out` wrote.
    unused = files.unread + (files.apart if files.annotations else [])
    annotated = False
    for path in files.annotations or files.apart:
        if found := annotation_entries(path, inventory, () if tables else columns):
            annotated = True
            entries += found
            check_size(annotations=len(entries) // 2)  # Raven writes a row for each view.
        elif path == folder.labels:
            raise EarmarkError(f"{path}: belongs to no recording in {inventory.root}")
        else:
            unused.append(path)
    if not (tables or annotated) and files.tables and loose_files(inventory):
        # Nothing else gives labels, so a table was meant to: say what it lacks.
        tables = [_only_label_table(files.tables, inventory, columns) or files.tables[0]]
        entries = table_entries(tables[0], inventory, columns, notes)
    if annotated or any(not isnan(entry.start_s) for entry in entries):
        entries += [entry for path in files.blanks for entry in blank_entries(path, inventory)]
    sources: dict[str, str] = {}
    for path in sorted(set(files.tables) - set(tables)):
        listed = table_sources(path, inventory, notes)
        sources |= listed
        unused += [] if listed else [path]
    notes += counted("Label files that are not used", list(map(inventory.short_name, unused)), 20)
    if not (tables or annotated) and columns:
        raise EarmarkError(f"{inventory.root}: --label-column needs a table; give it with --labels")
    return entries if tables or annotated else None, sources


def _sort_files(folder: Folder, inventory: Inventory) -> _Files:
    files = _Files(unread=list(inventory.foreign))
    given = [folder.labels] if folder.labels else []
    for path in dict.fromkeys([*inventory.texts.values(), *given]):
        name, head = inventory.short_name(path), read_text(path, _HEAD_BYTES)
        table, annotations = find_table(name, head), find_annotations(name, head)
        if annotations and (not table or _is_selection_table(annotations, inventory)):
            beside = os.path.dirname(name) in inventory.folders
            # Detections in Raven's format are opened beside their recordings to be corrected.
            may_be_checked = "Selection" in annotations.header and beside
            if path in given or raven.names_files(annotations):
                files.annotations.append(path)
            elif holds_predictions(annotations) and not may_be_checked:
                files.unread.append(path)
            else:
                (files.annotations if beside else files.apart).append(path)
        elif table and holds_predictions(table) and path not in given:
            files.unread.append(path)
        elif path.suffix.lower() == ".txt" and not head.strip():
            files.blanks.append(path)
        elif table or (path.suffix.lower() != ".txt" and _names_audio(head)):
            files.tables.append(path)
        elif _TWO_NUMBERS.match(head) and namesakes_of(name, inventory):
            files.unread.append(path)
    return files


def _is_selection_table(sheet: Sheet, inventory: Inventory) -> bool:
    """Whether a table is as Raven saved it, and not several joined under a file column."""
    return "Selection" in sheet.header and bool(
        raven.names_files(sheet) or namesakes_of(sheet.name, inventory)
    )


def _names_audio(text: str) -> bool:
    return not AUDIO_SUFFIXES.isdisjoint(re.findall(r"\.\w+", text.lower()))


def _choose_tables(
    tables: list[Path], inventory: Inventory, columns: tuple[str, ...]
) -> list[Path]:
    """The label table at the top of the folder, or else all that are named for labels."""
    top = [p for p in tables if p.parent == inventory.root and p.suffix.lower() != ".txt"]
    if table := _only_label_table(top, inventory, columns):
        return [table]
    # One that is named for labels and has none is refused, lest the folders pass for classes.
    return [path for path in tables if _NAMED_FOR_LABELS.fullmatch(path.name)]


def _only_label_table(
    tables: list[Path], inventory: Inventory, columns: tuple[str, ...]
) -> Path | None:
    sheets = ((path, find_table(path.name, read_text(path), columns)) for path in tables)
    found = [path for path, sheet in sheets if sheet and holds_labels(sheet, columns)]
    if len(found) > 1:
        names = named(list(map(inventory.short_name, found)))
        raise EarmarkError(
            f"{inventory.root}: holds several label tables ({names}); choose with --labels"
        )
    return found[0] if found else None

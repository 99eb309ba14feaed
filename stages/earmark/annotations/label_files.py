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
_NAMED_FOR_LABELS = re.compile(r"(labels?|annotations?|tags)\.[ct]sv", re.I)


@dataclass
class _Files:
    tables: list[Path] = field(default_factory=list)  # Those that list recordings.
    annotations: list[Path] = field(default_factory=list)
    apart: list[Path] = field(default_factory=list)  # Annotations in a folder with no audio.
    predictions: list[Path] = field(default_factory=list)
    blanks: list[Path] = field(default_factory=list)


def label_file_entries(
    folder: Folder, inventory: Inventory, notes: list[str]
) -> list[Entry] | None:
    """The entries of the label table and of the annotation files; None if there are neither."""
    files = _sort_files(folder, inventory)
    if folder.labels:
        table = None if folder.labels in files.annotations else folder.labels
    else:
        table = _choose_table(files.tables, inventory, folder.label_columns)
    entries = table_entries(table, inventory, folder.label_columns, notes) if table else []
    unused = [path for path in files.tables if path != table] + files.predictions
    # Beside a folder's own annotations, those kept apart may be what `detect --out` wrote.
    unused += files.apart if files.annotations else []
    annotated = False
    for path in files.annotations or files.apart:
        if found := annotation_entries(path, inventory, () if table else folder.label_columns):
            annotated = True
            entries += found
            check_size(annotations=len(entries) // 2)  # Raven writes a row for each view.
        elif path == folder.labels:
            raise EarmarkError(f"{path}: belongs to no recording in {inventory.root}")
        else:
            unused.append(path)
    if not (table or annotated) and files.tables and loose_files(inventory):
        # Nothing else gives labels, so a table was meant to: say what it lacks.
        table = _only_label_table(files.tables, inventory, folder.label_columns) or files.tables[0]
        unused.remove(table)
        entries = table_entries(table, inventory, folder.label_columns, notes)
    if annotated or any(not isnan(entry.start_s) for entry in entries):
        entries += [entry for path in files.blanks for entry in blank_entries(path, inventory)]
    notes += counted("Label files that are not used", list(map(inventory.short_name, unused)), 20)
    if not (table or annotated) and folder.label_columns:
        raise EarmarkError(f"{inventory.root}: --label-column needs a table; give it with --labels")
    return entries if table or annotated else None


def _sort_files(folder: Folder, inventory: Inventory) -> _Files:
    files = _Files()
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
                files.predictions.append(path)
            else:
                (files.annotations if beside else files.apart).append(path)
        elif table and holds_predictions(table) and path not in given:
            files.predictions.append(path)
        elif path.suffix.lower() == ".txt" and not head.strip():
            files.blanks.append(path)
        elif table or (path.suffix.lower() != ".txt" and _names_audio(head)):
            files.tables.append(path)
    return files


def _is_selection_table(sheet: Sheet, inventory: Inventory) -> bool:
    """Whether a table is as Raven saved it, and not several joined under a file column."""
    return "Selection" in sheet.header and bool(
        raven.names_files(sheet) or namesakes_of(sheet.name, inventory)
    )


def _names_audio(text: str) -> bool:
    return not AUDIO_SUFFIXES.isdisjoint(re.findall(r"\.\w+", text.lower()))


def _choose_table(
    tables: list[Path], inventory: Inventory, columns: tuple[str, ...]
) -> Path | None:
    """The label table at the top of the folder, if there is one."""
    top = [p for p in tables if p.parent == inventory.root and p.suffix.lower() != ".txt"]
    # One that is named for labels and has none is refused, lest the folders pass for classes.
    misfits = (path for path in top if _NAMED_FOR_LABELS.fullmatch(path.name))
    return _only_label_table(top, inventory, columns) or next(misfits, None)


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

"""Tell a folder's label files by their content, and read them."""

import re
from dataclasses import dataclass, field
from math import isnan
from pathlib import Path

from earmark.annotations.class_folders import loose_files
from earmark.annotations.inventory import Inventory
from earmark.annotations.label_table import (
    find_table,
    holds_labels,
    holds_predictions,
    table_entries,
)
from earmark.annotations.listing import Entry, check_size
from earmark.annotations.notes import counted
from earmark.annotations.sheets import read_text
from earmark.annotations.sidecars import annotation_entries, blank_entries, find_annotations
from earmark.core.folder import Folder
from earmark.errors import EarmarkError

_HEAD_BYTES = 2**16
_NAMED_FOR_LABELS = re.compile(r"(labels?|annotations?|tags)\.[ct]sv", re.I)


@dataclass
class _Files:
    tables: list[Path] = field(default_factory=list)  # With a file column.
    annotations: list[Path] = field(default_factory=list)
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
    annotated = False
    for path in files.annotations:
        found = annotation_entries(path, inventory, () if table else folder.label_columns)
        if not found and path == folder.labels:
            raise EarmarkError(f"{path}: belongs to no recording in {inventory.root}")
        entries += found
        check_size(annotations=len(entries))
        annotated |= bool(found)
        unused += [] if found else [path]
    if not (table or annotated) and files.tables and loose_files(inventory):
        # Nothing else gives labels, so a table was meant to: say what it lacks.
        unused.remove(table := _likeliest(files.tables, inventory, folder.label_columns))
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
        if table and annotations and "Selection" in table.header:
            table = None  # Raven's, with a column of its user's named `file` or `recording`.
        if not head.strip():
            files.blanks.append(path)
        elif (sheet := table or annotations) and holds_predictions(sheet) and path not in given:
            files.predictions.append(path)
        elif table or _NAMED_FOR_LABELS.fullmatch(name):
            (files.annotations if annotations and not table else files.tables).append(path)
        elif annotations:
            files.annotations.append(path)
    return files


def _choose_table(
    tables: list[Path], inventory: Inventory, columns: tuple[str, ...]
) -> Path | None:
    """The label table at the top of the folder, if there is one."""
    top = [p for p in tables if p.parent == inventory.root and p.suffix.lower() != ".txt"]
    found = [path for path in top if _is_label_table(path, columns)]
    if len(found) > 1:
        raise _several(found, inventory)
    # One that is named for labels and has none is refused, lest the folders pass for classes.
    return next(iter(found or [p for p in top if _NAMED_FOR_LABELS.fullmatch(p.name)]), None)


def _likeliest(tables: list[Path], inventory: Inventory, columns: tuple[str, ...]) -> Path:
    found = [path for path in tables if _is_label_table(path, columns)]
    if len(found) > 1:
        raise _several(found, inventory)
    return (found or tables)[0]


def _is_label_table(path: Path, columns: tuple[str, ...]) -> bool:
    sheet = find_table(path.name, read_text(path), columns)
    return bool(sheet and holds_labels(sheet, columns))


def _several(tables: list[Path], inventory: Inventory) -> EarmarkError:
    names = ", ".join(map(inventory.short_name, tables))
    return EarmarkError(
        f"{inventory.root}: holds several label tables ({names}); choose with --labels"
    )

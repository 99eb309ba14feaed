"""A table that gives each file's label, and perhaps its group, its fold, or times within it."""

import os
import unicodedata
from collections import defaultdict
from math import isnan, nan
from pathlib import Path, PurePosixPath

from earmark.annotations.listing import Entry, fold_of
from earmark.annotations.sheets import NotTextError, Row, parse_sheet, read_text
from earmark.errors import EarmarkError, refuse_all, tell

COLUMNS = {
    "file": ("path", "file", "file path", "file name", "audio file", "audio", "recording", "clip"),
    "label": ("label", "class", "category", "class name", "species", "annotation"),
    "group": ("group", "group id"),
    "fold": ("fold", "split"),
    "start": ("start", "start (s)", "start time", "start time (s)", "begin time (s)", "onset"),
    "end": ("end", "end (s)", "end time", "end time (s)", "stop", "offset"),
    "probability": ("probability",),
}
_REQUIRED = ("file", "label")


def is_label_table(path: Path) -> bool:
    """Whether a file holds labels, and not predictions that were saved among the clips."""
    try:
        rows = parse_sheet(path, read_text(path), COLUMNS, _REQUIRED)
    except NotTextError as error:
        tell(f"ignored {error}")
        return False
    return bool(rows and "probability" not in rows[0].cells)


def table_entries(table: Path, root: Path, audio: list[Path]) -> list[Entry]:
    rows = parse_sheet(table, read_text(table), COLUMNS, _REQUIRED)
    if not rows:
        raise EarmarkError(
            f"{table}: needs a header with a file column ({', '.join(COLUMNS['file'][:4])}) and "
            f"a label column ({', '.join(COLUMNS['label'][:3])}), and rows below it"
        )
    _check_lone_times(table, rows)
    index = _index(root, audio)
    entries: dict[object, Entry] = {}
    problems = []
    for row in rows:
        try:
            entry = _entry(row, _find(row, index, [root, table.parent]), root)
            stretch = (entry.start_s, entry.end_s, entry.label) if not isnan(entry.start_s) else ()
            first = entries.setdefault((entry.path, stretch), entry)
            if first.label != entry.label:
                raise row.error(f"{entry.name} is {entry.label!r}, but {first.label!r} further up")
        except EarmarkError as error:
            problems.append(str(error))
    refuse_all(f"{len(problems)} of the rows cannot be used:", problems)
    if unlisted := set(audio) - {entry.path for entry in entries.values()}:
        tell(f"left out {len(unlisted)} files that {table} does not list, such as {min(unlisted)}")
    return list(entries.values())


def _check_lone_times(table: Path, rows: list[Row]) -> None:
    """One time for a file may say when it was recorded. Several are events that lack a bound."""
    for has, lacks in ("start", "end"), ("end", "start"):
        if has in rows[0].cells and lacks not in rows[0].cells:
            times = {(row.cells.get("file"), row.cells[has]) for row in rows}
            if len(times) > len({file for file, _ in times}):
                raise EarmarkError(
                    f"{table}: gives a file several {has} times, but has no column named {lacks!r}"
                )


def _entry(row: Row, path: Path, root: Path) -> Entry:
    name = Path(os.path.relpath(path, root)).as_posix()
    for column in ("group", "fold"):
        if row.cells.get(column) == "":
            raise row.error(f"the {column} is empty")
    fold = row.cells.get("fold", "")
    start, end = row.times() if {"start", "end"} <= set(row.cells) else (nan, nan)
    group = row.cells.get("group", "")
    return Entry(
        name, path, row.label(), group, fold_of(fold) or fold, start, end, origin=row.origin
    )


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _index(root: Path, audio: list[Path]) -> dict[str, list[Path]]:
    """Files by each tail of their path, with and without the suffix."""
    index = defaultdict(list)
    for path in audio:
        for parts in (path.relative_to(root).parts, path.relative_to(root).with_suffix("").parts):
            for start in range(len(parts)):
                index[_key("/".join(parts[start:]))].append(path)
    return index


def _find(row: Row, index: dict[str, list[Path]], folders: list[Path]) -> Path:
    name = PurePosixPath(row.cells.get("file", "").replace("\\", "/"))
    for folder in folders:
        if os.path.isfile(folder / name):
            return Path(os.path.normpath(folder / name))
    matches = index.get(_key(str(name)), [])
    if len(matches) > 1:
        raise row.error(f"{name} could be {matches[0]} or {matches[1]}")
    if not matches:
        raise row.error(f"there is no file {str(name)!r} in {folders[0]}")
    return matches[0]

"""A table that gives each file's labels, and perhaps its group, its fold, or times within it."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from math import nan
from pathlib import Path

from earmark.annotations.columns import (
    BAND,
    TIMES,
    are_present,
    class_columns,
    label_places,
    labels_in,
    read_labels,
)
from earmark.annotations.inventory import Inventory
from earmark.annotations.listing import Entry
from earmark.annotations.notes import named
from earmark.annotations.sheets import (
    MISSING,
    NUMBER,
    TIME,
    Row,
    Sheet,
    check_text,
    find_sheet,
    plain,
    positions,
    read_text,
)
from earmark.annotations.source_column import source_column
from earmark.annotations.spelling import is_no_call
from earmark.core.split_names import fold_of
from earmark.errors import EarmarkError, refuse_all

FILE = (
    *("path", "file", "file path", "file name", "audio file", "audio", "clip", "recording"),
    *("audio path", "audio file name", "sound file", "sound files", "wav file", "fname"),
    *("slice file name", "in file", "recording id"),
)
LABELS = (
    *("label", "class", "category", "class name", "species", "annotation", "common name", "tag"),
    *("event label", "scene label"),
)
_PRESENCE = ("present", "presence", "detected", "correct")
_COLUMNS = {"file": FILE, "group": ("group", "group id"), "fold": ("fold", "split")} | TIMES | BAND
_KNOWN = tuple(name for names in _COLUMNS.values() for name in names)
_CLOCK = re.compile(r"([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d)?")
_NOT_SECONDS = r"(time)?(ms|msec|millis\w*|samples?|frames?|min|minutes)"
_OTHER_UNIT = re.compile(rf"(start|begin|onset|end|stop|offset){_NOT_SECONDS}")
_OTHER_LENGTH = re.compile(rf"(length|duration){_NOT_SECONDS}")
_MOMENT = ("time", "time (s)", "time sec", "timestamp", "seconds")


def find_table(name: str, text: str, columns: tuple[str, ...] = ()) -> Sheet | None:
    """The table under a header that names a file column, and if any does, a label column."""
    # A title may hold a word such as "Recording" too.
    return find_sheet(
        name, text, lambda cells: positions(cells, FILE) and _names_labels(cells, columns)
    ) or find_sheet(name, text, lambda cells: positions(cells, FILE) and sum(map(bool, cells)) > 1)


def holds_labels(sheet: Sheet, columns: tuple[str, ...]) -> bool:
    if _names_labels(sheet.header, columns):
        return True
    try:
        return bool(class_columns(sheet, positions(sheet.header, _KNOWN)))
    except EarmarkError:  # Some other table, which need not be well formed.
        return False


def holds_predictions(sheet: Sheet) -> bool:
    """Whether Earmark or BirdNET wrote this table, and it was saved among the recordings."""
    names = set(map(plain, sheet.header))
    return "probability" in names or {"confidence", "scientificname"} <= names


def _names_labels(header: list[str], columns: tuple[str, ...]) -> bool:
    return bool(positions(header, columns) if columns else label_places(header, LABELS))


def table_entries(
    table: Path, inventory: Inventory, columns: tuple[str, ...], notes: list[str]
) -> list[Entry]:
    """`columns` names those that hold the labels, if the user did."""
    sheet = _open(inventory.short_name(table), read_text(table), columns)
    places = _drop_false_times(sheet, _with_start(sheet, sheet.places(_COLUMNS)), notes)
    labels, several = _labels(sheet, columns, notes)
    places |= _source(sheet, places, set(columns).union(*labels), notes)
    folders = [inventory.root, table.parent]
    recordings: dict[str, Entry] = {}  # The first entry of each, for its group and fold.
    names: dict[str, str] = {}
    entries, problems = [], []
    for row, found in zip(sheet.rows(places), labels, strict=True):
        try:
            if (written := row.cells.get("file", "")) not in names:
                names[written] = _find(row, inventory, folders)
            new = _entries(row, found, names[written], inventory.path_of(names[written]))
            _check_agreement(row, new[0], recordings.setdefault(new[0].name, new[0]))
            entries += new
        except EarmarkError as error:
            problems.append(str(error))
    refuse_all(f"{len(problems)} of the rows cannot be used:", problems)
    labelled = {(entry.name, entry.label) for entry in entries if entry.label}
    if not ("start" in places or several or len(labelled) > len(dict(labelled))):
        # With one label a file, an empty cell is one that nobody has filled in yet.
        entries = [entry for entry in entries if entry.label]
    empty = dict.fromkeys(
        f"{entry.origin}: the {column} is empty"
        for entry in entries
        for column in ("group", "fold")
        if column in places and not getattr(entry, column)
    )
    refuse_all("these labelled rows lack what the others have:", list(empty))
    return entries


def table_sources(table: Path, inventory: Inventory, notes: list[str]) -> dict[str, str]:
    """The source of each recording in a table that gives no labels, such as a list of sites."""
    sources = {}
    with suppress(EarmarkError):  # Some other table, which need not be well formed.
        sheet = _open(inventory.short_name(table), read_text(table), ())
        places = sheet.places({column: _COLUMNS[column] for column in ("file", "group")})
        own_notes: list[str] = []
        places |= _source(sheet, places, (), own_notes)
        for row in sheet.rows(places):
            with suppress(EarmarkError):  # It may list recordings that were left behind.
                if group := _group(row):
                    sources[_find(row, inventory, [inventory.root, table.parent])] = group
        notes += own_notes if sources else []
    return sources


def _source(
    sheet: Sheet, places: dict[str, int], labels: Iterable[str], notes: list[str]
) -> dict[str, int]:
    """The place of a column such as `site`, which stands in for a missing `group`."""
    if "group" in places or "file" not in places:
        return {}
    if (place := source_column(sheet, places["file"], labels)) is None:
        return {}
    notes.append(
        f"{sheet.name}: files are grouped by {sheet.header[place]!r}; "
        "a column named 'group' would be used instead."
    )
    return {"source": place}


def _group(row: Row) -> str:
    return " ".join(row.cells.get("group", row.cells.get("source", "")).split())


def _open(name: str, text: str, columns: tuple[str, ...]) -> Sheet:
    sheet = find_table(name, text, columns)
    if not (sheet and sheet.lines):
        check_text(name, "".join(text[:200].splitlines()[:1]))
        raise EarmarkError(
            f"{name}: needs a header with a file column ({', '.join(FILE[:4])}) and "
            f"a label column ({', '.join(LABELS[:3])}), and rows below it"
        )
    return sheet


def _labels(
    sheet: Sheet, columns: tuple[str, ...], notes: list[str]
) -> tuple[list[list[str]], bool]:
    """Each line's labels, and whether the columns are laid out for several."""
    families = label_places(sheet.header, LABELS)
    known = positions(sheet.header, _KNOWN)
    if not (columns or families) and (flags := class_columns(sheet, known)):
        _note_columns(sheet, flags, set(range(len(sheet.header))) - set(known), notes)
        return labels_in(sheet, flags, flags), True
    labels, places = read_labels(sheet, LABELS, columns)
    if not columns:
        _note_columns(sheet, places, {place for family in families for place in family}, notes)
    for place in positions(sheet.header, _PRESENCE):
        if place not in places and (present := are_present(sheet, place)):
            notes.append(
                f"{sheet.name}: a label counts only where {sheet.header[place]!r} says so."
            )
            return [own if yes else [] for own, yes in zip(labels, present, strict=True)], True
    return labels, len(places) > 1


def _note_columns(sheet: Sheet, used: list[int], candidates: set[int], notes: list[str]) -> None:
    if unused := list(filter(sheet.is_filled, candidates - set(used))):
        read, left = (named([sheet.header[i] for i in places]) for places in (used, unused))
        notes.append(
            f"{sheet.name}: the labels are read from {read}, and not from {left}; "
            "--label-column chooses."
        )


def _with_start(sheet: Sheet, places: dict[str, int]) -> dict[str, int]:
    """The columns, with `offset` or `time` as the start where they can be nothing else."""
    if "start" in places or "file" not in places:
        return places
    if "end" in places and "length" in places and "offset" in plain(sheet.header[places["end"]]):
        return {"start" if column == "end" else column: place for column, place in places.items()}
    files = sheet.column(places["file"])
    for place in positions(sheet.header, _MOMENT):
        # A file has one time of recording. Several times lie within it.
        if len(set(zip(files, sheet.column(place), strict=True))) > len(set(files)):
            return places | {"start": place}
    return places


def _drop_false_times(sheet: Sheet, places: dict[str, int], notes: list[str]) -> dict[str, int]:
    """The columns, without any that say when a file was recorded or how long it is."""
    untimed = {column: place for column, place in places.items() if column not in TIMES | BAND}
    if "start" in places and "end" in places:
        return places
    for name in sheet.header:
        if _OTHER_UNIT.fullmatch(plain(name)):
            raise EarmarkError(f"{sheet.name}: give {name!r} in seconds, as 'start' or 'end'")
    if (column := "start" if "start" in places else "end") not in places:
        return untimed
    name = sheet.header[places[column]]
    by_file = defaultdict(set)
    for row in sheet.rows(places):
        by_file[row.cells.get("file")].add(row.cells[column])
    one_each = all(len(times) == 1 for times in by_file.values())
    times = set().union(*by_file.values()) - {""}
    if column == "end" and ("length" in places or not one_each):
        raise EarmarkError(f"{sheet.name}: has {name!r}, but no column named 'start'")
    if column == "end" or (one_each and _are_times_of_day(sheet, name, times, "length" in places)):
        notes.append(f"{sheet.name}: {name!r} is not read as times within the recordings.")
        return untimed
    if "length" not in places:
        for other in sheet.header:
            if _OTHER_LENGTH.fullmatch(plain(other)):
                raise EarmarkError(f"{sheet.name}: give {other!r} in seconds, as 'length'")
        notes.append(
            f"{sheet.name}: has no column named 'end' or 'length', so each row is an instant."
        )
    return places


def _are_times_of_day(sheet: Sheet, name: str, times: set[str], has_length: bool) -> bool:
    if not any(map(TIME.fullmatch, times)):  # Dates, or times with AM and PM.
        return True
    if any(map(NUMBER.fullmatch, times)) or not all(map(_CLOCK.fullmatch, times)):
        return False
    hours = {time.partition(":")[0] for time in times}
    if not any(map(int, hours)):
        return False
    if has_length or any(len(hour) == 1 for hour in hours):
        raise EarmarkError(
            f"{sheet.name}: {max(times)!r} in {name!r} may be a time of day or a time within the "
            "recording. Rename the column if it is the first; give it in seconds if the second"
        )
    return True


def _find(row: Row, inventory: Inventory, folders: list[Path]) -> str:
    try:
        return inventory.find(row.cells.get("file", ""), folders)
    except EarmarkError as error:
        raise row.error(str(error)) from None


def _entries(row: Row, labels: list[str], name: str, path: Path) -> list[Entry]:
    group, fold = _group(row), " ".join(row.cells.get("fold", "").split())
    fold = "" if fold == MISSING else fold
    times = band = nan, nan
    if "start" in row.cells:
        labels = [label for label in labels if not is_no_call(label)]
        if labels == [MISSING] and row.cells["start"] == MISSING:
            labels = []
        if labels or row.has("start"):
            times, band = row.times(), row.band()
    return [
        Entry(name, path, label, group, fold_of(fold) or fold, *times, *band, origin=row.origin)
        for label in labels or [""]
    ]


def _check_agreement(row: Row, entry: Entry, first: Entry) -> None:
    for column in ("group", "fold"):
        if (own := getattr(entry, column)) and (other := getattr(first, column)) and own != other:
            raise row.error(f"the {column} of {entry.name} is {own!r}, but {other!r} further up")

"""Raven selection tables and Audacity label files, kept beside their recordings."""

import re
from collections import defaultdict
from math import isnan
from pathlib import Path

from earmark.annotations.labels import BACKGROUND
from earmark.annotations.listing import Entry
from earmark.annotations.sheets import (
    SEPARATORS,
    TIME,
    Row,
    as_rows,
    parse_sheet,
    read_text,
    split_lines,
)
from earmark.corpus.files import is_audio
from earmark.errors import EarmarkError

RAVEN_COLUMNS = {
    "selection": ("selection",),
    "start": ("begin time (s)", "begin time"),
    "end": ("end time (s)", "end time"),
    "offset": ("file offset (s)",),
    "label": (
        "annotation",
        "species",
        "common name",
        "label",
        "class",
        "call type",
        "species code",
    ),
}
_SIDECAR = re.compile(r"(.+?)(\.table\.\d+)?(\.selections)?\.txt", re.I)


def annotated_entries(root: Path, files: list[Path]) -> list[Entry]:
    """The annotations of every recording that has a file of them. Empty if none has any."""
    sidecars = defaultdict(list)
    for path in files:
        if match := _SIDECAR.fullmatch(path.name):
            sidecars[path.parent, match[1].lower()].append(path)
    entries, unannotated = [], []
    for path in filter(is_audio, files):
        name = path.relative_to(root).as_posix()
        beside = sidecars[path.parent, path.stem.lower()] + sidecars[path.parent, path.name.lower()]
        tables = [rows for rows in map(read_annotations, beside) if rows is not None]
        if not tables:
            unannotated.append(name)
            continue
        rows = [row for table in tables for row in table]
        entries += [Entry(name, path, r.label(), "", "", *r.times(), origin=r.origin) for r in rows]
        if not rows:
            entries.append(Entry(name, path, BACKGROUND))
    if all(isnan(entry.start_s) for entry in entries):
        return []
    if unannotated:
        raise EarmarkError(
            f"{root}: some recordings have a Raven or Audacity file and these have none: "
            f"{', '.join(unannotated)}. Annotate them or move them out; an empty .txt file beside "
            "one marks it as all background."
        )
    return entries


def read_annotations(path: Path) -> list[Row] | None:
    """The selections or labels in a file; None if it is some other text, such as notes."""
    text = read_text(path)
    rows = parse_sheet(path, text, RAVEN_COLUMNS, ("start", "end"))
    return _audacity(path, text) if rows is None else _raven(rows)


def _raven(rows: list[Row]) -> list[Row]:
    """Each selection once: Raven writes a row for each view of it, and may label just one."""
    selections: dict[object, Row] = {}
    for row in rows:
        key = row.cells.get("selection"), row.times()
        if "offset" in row.cells and row.cells["offset"] != row.cells["start"]:
            offset = Row(row.origin, row.cells | {"start": row.cells["offset"]}, row.separator)
            if abs(offset.times()[0] - row.times()[0]) > 0.01:
                raise row.error("the table spans several sound files; save one for each file")
        if not row.cells.get("selection"):
            key = row.cells.get("label"), row.times()
        if key not in selections or not selections[key].cells.get("label"):
            selections[key] = row
    return list(selections.values())


def _audacity(path: Path, text: str) -> list[Row] | None:
    for separator in SEPARATORS:
        # A line that starts with a backslash gives the frequencies of the label above it.
        lines = [line for line in split_lines(path, text, separator) if line[1][0] != "\\"]
        numbers = [sum(bool(TIME.fullmatch(cell)) for cell in cells[:2]) for _, cells in lines]
        # Notes may hold a pair of numbers too, such as a position; labels come in threes.
        if any(
            n == 2 and (len(c) > 2 or separator == "\t")
            for n, (_, c) in zip(numbers, lines, strict=True)
        ):
            title = next(i for i, count in enumerate(numbers) if count)
            header = ["start", "end", "label"]
            places = {name: [i] for i, name in enumerate(header)}
            return as_rows(path, header, places, lines[title:], separator)
    return None if text.strip() else []

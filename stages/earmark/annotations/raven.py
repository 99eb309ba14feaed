"""Raven's selection tables, which BirdNET writes too."""

import itertools
import os
from collections import defaultdict
from collections.abc import Iterable
from math import isnan
from typing import TextIO

from earmark.annotations.columns import TIMES
from earmark.annotations.inventory import Inventory
from earmark.annotations.listing import Entry
from earmark.annotations.sheets import Row, Sheet, find_sheet, positions, write_rows
from earmark.annotations.spans import Span
from earmark.audio.decode import Recording
from earmark.errors import EarmarkError

SUFFIX = ".Table.1.selections.txt"
LABELS = ("annotation", "species", "common name", "label", "class", "call type", "species code")
FILES = {"file": ("begin path", "begin file"), "offset": ("file offset (s)", "file offset")}
_HEADER = (
    *("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)"),
    *("Low Freq (Hz)", "High Freq (Hz)", "Annotation", "Probability"),
)
_ROUNDING_S = 0.01


def find_table(name: str, text: str) -> Sheet | None:
    """The selections, under any header that names a start, and an end or a length."""
    return find_sheet(name, text, _is_header)


def _is_header(cells: list[str]) -> bool:
    return bool(
        positions(cells, TIMES["start"]) and positions(cells, TIMES["end"] + TIMES["length"])
    )


def names_files(sheet: Sheet) -> bool:
    """Whether the table says which recording each selection is in."""
    return bool(positions(sheet.header, FILES["file"]))


def times_in_file(row: Row) -> tuple[float, float]:
    """A selection's times. Over several files Raven's clock runs on, but the offset starts anew."""
    start, end = row.times()
    offset = row.seconds("offset") if "offset" in row.cells else start
    if abs(offset - start) <= _ROUNDING_S:
        return start, end
    if "file" not in row.cells:
        raise row.error("the table spans several sound files; add Raven's measurement Begin File")
    return offset, round(offset + end - start, 9)


def without_offsets(table: str, entries: list[Entry], inventory: Inventory) -> list[Entry]:
    """Times in each file, for a table over several files that gives no offsets.

    Raven counts from the start of the first file, and other programs from that of each. The
    lengths of the recordings show which it was.
    """
    starts = defaultdict(list)
    for entry in entries:
        if not isnan(entry.start_s):
            starts[entry.name].append(entry.start_s)
    order = sorted(starts, key=lambda name: min(starts[name]))
    if len(order) < 2 or any(
        max(starts[a]) >= min(starts[b]) for a, b in itertools.pairwise(order)
    ):
        return entries  # One running clock cannot be in two files at once.
    sequence = _sequence(order, inventory)
    lengths = {name: _length_s(name, inventory) for name in sequence}
    began = dict(zip(sequence, itertools.accumulate(lengths.values(), initial=0.0), strict=False))
    own = all(max(starts[name]) < lengths[name] for name in order)
    running = all(
        -_ROUNDING_S <= start - began[name] < lengths[name]
        for name in order
        for start in starts[name]
    )
    if own == running:
        raise EarmarkError(
            f"{table}: spans several sound files, and does not show where each selection lies in "
            "its own; add Raven's measurement File Offset (s), and save the table again"
        )
    if own:
        return entries
    return [_earlier(entry, began.get(entry.name, 0)) for entry in entries]


def _sequence(named: list[str], inventory: Inventory) -> list[str]:
    """The files that Raven had open: a table does not name those between with no selection."""
    if named != sorted(named):
        return named
    folders = set(map(os.path.dirname, named))
    between = (name for name in inventory.recordings if named[0] < name < named[-1])
    return sorted({*named, *(name for name in between if os.path.dirname(name) in folders)})


def _length_s(name: str, inventory: Inventory) -> float:
    recording = Recording(inventory.path_of(name))
    for _ in recording.stream(8_000):  # A header's length cannot be trusted.
        pass
    return recording.seconds


def _earlier(entry: Entry, seconds: float) -> Entry:
    start, end = (max(round(time - seconds, 6), 0.0) for time in (entry.start_s, entry.end_s))
    return entry._replace(start_s=start, end_s=end)


def write(file: TextIO, spans: Iterable[Span], top_hz: float) -> None:
    """A span with no band of its own reaches from 0 Hz to `top_hz`."""
    selections = (
        (
            *(number, "Spectrogram 1", 1, f"{span.start_s:.3f}", f"{span.end_s:.3f}"),
            f"{0 if isnan(span.low_hz) else span.low_hz:.1f}",
            f"{top_hz if isnan(span.high_hz) else span.high_hz:.1f}",
            span.label,
            "" if span.probability is None else f"{span.probability:.4f}",
        )
        for number, span in enumerate(spans, 1)
    )
    write_rows(file, itertools.chain([_HEADER], selections), "\t")

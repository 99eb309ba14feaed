"""Text tables as people and spreadsheets save them."""

import csv
import io
import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer

from earmark.core.cells import restore
from earmark.errors import EarmarkError

MAX_BYTES = 200 * 2**20
SEPARATORS = "\t;,|"
TIME = re.compile(r"\+?(\d+:){0,2}(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,2})?")
_HEADER_WITHIN = 50

Columns = Mapping[str, tuple[str, ...]]  # Each column's accepted names, the preferred one first.


class NotTextError(EarmarkError):
    pass


@dataclass(frozen=True)
class Row:
    origin: str
    cells: dict[str, str]
    separator: str

    def error(self, cause: str) -> EarmarkError:
        return EarmarkError(f"{self.origin}: {cause}")

    def label(self) -> str:
        if not self.cells.get("label"):
            raise self.error("the label is empty")
        return self.cells["label"]

    def times(self) -> tuple[float, float]:
        start, end = self._seconds("start"), self._seconds("end")
        if end < start:
            raise self.error(f"ends at {end:g} s, before it starts at {start:g} s")
        return start, end

    def _seconds(self, column: str) -> float:
        """Seconds, or hours:minutes:seconds, with a decimal point or comma."""
        text = self.cells.get(column, "")
        if self.separator == "," and re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
            raise self.error(f"the comma in {text!r} may mark decimals or thousands: use a point")
        if not TIME.fullmatch(text):
            raise self.error(f"the {column} time should be in seconds, not {text!r}")
        parts = reversed(text.replace(",", ".").split(":"))
        return sum(float(part) * 60**place for place, part in enumerate(parts))


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise EarmarkError(f"{path}: a table may take at most {MAX_BYTES // 2**20} MB")
    text = charset_normalizer.from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if text is None:
        raise NotTextError(f"{path}: is not text in a known encoding; save it as UTF-8")
    return str(text)


def parse_sheet(
    path: Path, text: str, columns: Columns, required: tuple[str, ...]
) -> list[Row] | None:
    """The rows below the first line that names every required column; None if no line does."""
    for separator in SEPARATORS:
        lines = split_lines(path, text, separator)
        for _, header in itertools.islice(lines, _HEADER_WITHIN):
            places = _places(header, columns)
            if all(places.get(name) for name in required):
                return as_rows(path, header, places, list(lines), separator)
    return None


def split_lines(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each line that is not blank, as its number and its cells."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield reader.line_num, [restore(cell.strip()) for cell in cells]
    except csv.Error as error:
        raise EarmarkError(f"{path}, row {reader.line_num}: {error}") from None


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _places(header: list[str], columns: Columns) -> dict[str, list[int]]:
    names = [_plain(cell) for cell in header]
    return {
        column: [i for alias in aliases for i, name in enumerate(names) if name == _plain(alias)]
        for column, aliases in columns.items()
    }


def as_rows(
    path: Path,
    header: list[str],
    places: dict[str, list[int]],
    lines: list[tuple[int, list[str]]],
    separator: str,
) -> list[Row]:
    """`places` gives the positions that may hold each column, the preferred one first."""
    lines = [
        (n, cells + [""] * (len(header) - len(cells))) for n, cells in lines if cells != header
    ]
    chosen = {}
    for column, found in places.items():
        # Raven adds an Annotation column, empty or with a few remarks, beside the filled one.
        filled = [i for i in found if any(cells[i] for _, cells in lines)]
        if len(filled) > 1 and _plain(header[filled[0]]) == _plain(header[filled[1]]):
            raise EarmarkError(f"{path}: two columns are named {header[filled[0]]!r}")
        if filled:
            chosen[column] = next((i for i in filled if all(c[i] for _, c in lines)), filled[0])
    rows = []
    for number, cells in lines:
        row = Row(f"{path}, row {number}", {c: cells[i] for c, i in chosen.items()}, separator)
        if any(cells[len(header) :]):
            raise row.error(f"has more cells than the header; quote any that hold {separator!r}")
        swallowed = max(cell.partition("\n")[2].count(separator) for cell in cells)
        if swallowed >= len(header) - 1 or any("\n" in cell for cell in row.cells.values()):
            raise row.error("a cell runs over several lines; is a quotation mark left open?")
        rows.append(row)
    return rows

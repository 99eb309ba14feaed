"""Text tables as people and spreadsheets save them."""

import csv
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import nan
from pathlib import Path
from typing import Literal, NamedTuple, TextIO

import webencodings

from earmark.annotations.listing import check_size
from earmark.core.cells import protect, restore
from earmark.errors import EarmarkError

MAX_BYTES = 500 * 2**20
MISSING = "NA"  # What R writes for an empty cell.
SEPARATORS = "\t;,|"
NUMBER = re.compile(r"\+?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,2})?")
TIME = re.compile(rf"(\d+:){{0,2}}{NUMBER.pattern}")
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
# Marks between thousands, where the decimal mark or a space leaves no doubt.
_GROUPED = re.compile(r"\d{1,3}((,\d{3})+\.\d+|(\.\d{3})+,\d+|(\s\d{3})+([.,]\d+)?)")
_UNITS = {TIME: re.compile(r"\s*(s|secs?)$"), NUMBER: re.compile(r"\s*Hz$", re.I)}
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_UNDECODED = re.compile("[\ufffd\0]")
_HEADER_WITHIN = 50

Columns = Mapping[str, tuple[str, ...]]  # Each column's accepted names, the preferred one first.
Line = tuple[int, list[str]]  # Its number and its cells.


class Row(NamedTuple):
    """A row's cells, by what they hold: `start`, `file` and so on."""

    origin: str
    cells: dict[str, str]
    separator: str

    def error(self, cause: str) -> EarmarkError:
        return EarmarkError(f"{self.origin}: {cause}")

    def has(self, column: str) -> bool:
        return self.cells.get(column, "") not in ("", MISSING)

    def times(self) -> tuple[float, float]:
        """The start and the end, from an end or a length. With neither, an instant."""
        start = self.seconds("start")
        if "end" not in self.cells:
            length = self.seconds("length") if "length" in self.cells else 0
            return start, round(start + length, 9)
        if (end := self.seconds("end")) < start:
            raise self.error(f"ends at {end:g} s, before it starts at {start:g} s")
        return start, end

    def band(self) -> tuple[float, float]:
        """The lowest and the highest frequency; NaN for one that is not given."""
        low, high = (
            self._number(column, NUMBER, "frequency should be in hertz")
            if self.has(column)
            else nan
            for column in ("low", "high")
        )
        if high < low:
            raise self.error(f"the high frequency, {high:g} Hz, is below the low one, {low:g} Hz")
        return low, high

    def seconds(self, column: str) -> float:
        """Seconds, or hours:minutes:seconds, with a decimal point or comma."""
        return self._number(column, TIME, "time should be in seconds")

    def _number(self, column: str, form: re.Pattern[str], rule: str) -> float:
        text = self.cells.get(column, "")
        if self.separator == "," and _THOUSANDS.fullmatch(text):
            raise self.error(f"the comma in {text!r} may mark decimals or thousands: use a point")
        if not (form.fullmatch(text) or form.fullmatch(text := _bare(text, _UNITS[form]))):
            raise self.error(f"the {column} {rule}, not {self.cells.get(column, '')!r}")
        total = 0.0
        for part in text.replace(",", ".").split(":"):
            total = 60 * total + float(part)
        return total


def _bare(number: str, unit: re.Pattern[str]) -> str:
    """A number without its unit, and without marks between its thousands."""
    number = unit.sub("", number)
    return re.sub(r"\s|[.,](?=.*[.,])", "", number) if _GROUPED.fullmatch(number) else number


@dataclass
class Sheet:
    """A header, and the lines below it, which are split only when they are needed."""

    name: str
    header: list[str]
    separator: str
    below: Iterable[Line]

    @cached_property
    def lines(self) -> list[Line]:
        """Each line, as wide as the header."""
        lines, width = [], len(self.header)
        for number, cells in self.below:
            if any(cells[width:]):
                raise EarmarkError(
                    f"{self.name}, row {number}: has more cells than the header; "
                    f"quote any that hold {self.separator!r}"
                )
            if cells != self.header:  # Tables that were joined repeat it.
                lines.append((number, cells + [""] * (width - len(cells))))
            if number % 100_000 == 0:
                check_size(annotations=len(lines) // 2)  # Raven writes a row for each view.
        return lines

    def column(self, place: int) -> list[str]:
        return [cells[place] for _, cells in self.lines]

    def is_filled(self, place: int) -> bool:
        return any(cells[place] for _, cells in self.lines)

    def places(self, columns: Columns) -> dict[str, int]:
        """Where each of the columns is, for those that hold anything."""
        places = {}
        for column, aliases in columns.items():
            filled = list(filter(self.is_filled, positions(self.header, aliases)))
            if len(filled) > 1 and plain(self.header[filled[0]]) == plain(self.header[filled[1]]):
                raise EarmarkError(f"{self.name}: two columns are named {self.header[filled[0]]!r}")
            if filled:
                places[column] = next((i for i in filled if all(self.column(i))), filled[0])
        return places

    def rows(self, places: Mapping[str, int]) -> Iterator[Row]:
        for number, cells in self.lines:
            chosen = {column: restore(cells[place]) for column, place in places.items()}
            row = Row(f"{self.name}, row {number}", chosen, self.separator)
            check_text(row.origin, "".join(chosen.values()))
            yield row


def read_text(path: Path, limit: int = -1) -> str:
    """A file's text, or that of its first `limit` bytes: UTF-8, or UTF-16 with its mark.

    Nothing in a file tells one legacy code page from another. Their letters become U+FFFD, which
    `check_text` refuses in the cells that are used.
    """
    if limit < 0 and path.stat().st_size > MAX_BYTES:
        raise EarmarkError(f"{path}: a label file may take at most {MAX_BYTES // 2**20} MB")
    with path.open("rb") as file:
        return webencodings.decode(file.read(limit), "utf-8")[0]


def check_text(origin: str, text: str) -> None:
    if _UNDECODED.search(text):
        raise EarmarkError(
            f"{origin}: the file is not saved as UTF-8, so some letters cannot be read; "
            'save it as UTF-8 (in Excel, as "CSV UTF-8")'
        )
    if "\n" in text or "\r" in text:
        raise _open_quote(origin)


def _open_quote(origin: str) -> EarmarkError:
    return EarmarkError(f"{origin}: a cell runs over several lines; is a quotation mark left open?")


def find_sheet(name: str, text: str, is_header: Callable[[list[str]], object]) -> Sheet | None:
    """The table under the first line that passes for its header, with any usual separator."""
    for separator in SEPARATORS:
        lines = split_lines(name, text, separator)
        try:
            header = next(c for _, c in itertools.islice(lines, _HEADER_WITHIN) if is_header(c))
        except (StopIteration, EarmarkError):
            continue
        return Sheet(name, header, separator, lines)
    return None


def split_lines(name: str, text: str, separator: str, *, quoted: bool = True) -> Iterator[Line]:
    """Each line that is not blank."""
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    lines = (match[0] for match in _LINE.finditer(text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, quoting=quoting)
    last = width = 0
    try:
        for cells in reader:
            width = max(width, len(cells))
            # A note may take several lines, but not ones that look like further rows.
            if reader.line_num > last + 1 and any(
                line.count(separator) >= max(width - 1, 1)
                for cell in cells
                for line in cell.splitlines()[1:]
            ):
                raise _open_quote(f"{name}, row {last + 1}")
            number, last = last + 1, reader.line_num
            if any(stripped := [cell.strip() for cell in cells]):
                yield number, stripped
    except csv.Error:  # The only one that can arise is a cell beyond the module's size limit.
        raise _open_quote(f"{name}, row {last + 1}") from None


@lru_cache(4096)
def plain(name: str) -> str:
    """A column's name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def positions(header: list[str], aliases: tuple[str, ...]) -> list[int]:
    """Where the header has any of the names, in the order of the names."""
    ranks = _ranks(aliases)
    found = [i for i, name in enumerate(header) if plain(name) in ranks]
    return sorted(found, key=lambda i: ranks[plain(header[i])])


@lru_cache
def _ranks(aliases: tuple[str, ...]) -> dict[str, int]:
    return {plain(alias): rank for rank, alias in enumerate(aliases) if plain(alias)}


def write_rows(file: TextIO, rows: Iterable[Iterable[object]], separator: str = ",") -> None:
    plain = csv.writer(file, delimiter=separator, lineterminator="\n")
    quoted = csv.writer(file, delimiter=separator, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for row in rows:
        cells = [protect(str(cell)) for cell in row]
        # Before Python 3.13, a carriage return alone does not get its cell quoted.
        (quoted if "\r" in "".join(cells) else plain).writerow(cells)
    file.flush()

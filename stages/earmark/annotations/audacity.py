"""Audacity's label files: a start, an end and a label on each line, with tabs and no quoting."""

import itertools
from collections.abc import Iterable, Iterator
from math import isnan
from typing import TextIO

from earmark.annotations.sheets import SEPARATORS, TIME, Line, Sheet, split_lines
from earmark.annotations.spans import Span
from earmark.core.cells import protect
from earmark.errors import EarmarkError

SUFFIX = ".txt"
_HEADER = ["start", "end", "label", "low freq (hz)", "high freq (hz)"]
_BAND_MARK = "\\"  # Begins a line with the frequencies of the label above it.
_UNSET = ("-1", "-1.000000", "-1,000000")
_FIRST_LABEL_WITHIN = 50


def find_labels(name: str, text: str) -> Sheet | None:
    """The labels as a table with a header; None for other text, such as notes."""
    # Only a spreadsheet that saved the file again adds quoting, or changes the separator.
    for separator, quoted in [("\t", False), *((separator, True) for separator in SEPARATORS)]:
        lines = split_lines(name, text, separator, quoted=quoted)
        try:
            first = list(itertools.islice(lines, _FIRST_LABEL_WITHIN))
        except EarmarkError:
            continue
        # Notes may hold a pair of numbers too, such as a position; labels come in threes.
        if any(_times(cells) == 2 and (len(cells) > 2 or separator == "\t") for _, cells in first):
            below_title = itertools.dropwhile(lambda line: not _times(line[1]), first)
            body = _with_bands(name, itertools.chain(below_title, lines), separator)
            return Sheet(name, _HEADER, separator, body)
    return None


def _times(cells: list[str]) -> int:
    return sum(bool(TIME.fullmatch(cell)) for cell in cells[:2])


def _with_bands(name: str, lines: Iterable[Line], separator: str) -> Iterator[Line]:
    labels: list[Line] = []
    for number, cells in lines:
        if cells[0] == _BAND_MARK:
            if labels:
                labels[-1][1][3:] = ["" if cell in _UNSET else cell for cell in cells[1:3]]
        elif separator == "," and any(cells[3:]) and TIME.fullmatch(cells[2]):
            raise EarmarkError(f"{name}, row {number}: commas mark both decimals and cells")
        else:  # A fourth column is a score, as BirdNET writes one.
            labels.append((number, [*cells, "", ""][:3]))
    yield from labels


def write(file: TextIO, spans: Iterable[Span]) -> None:
    for span in spans:
        label = protect(" ".join(span.label.split()))
        file.write(f"{span.start_s:.3f}\t{span.end_s:.3f}\t{label}\n")
        if not isnan(span.low_hz + span.high_hz):
            file.write(f"{_BAND_MARK}\t{span.low_hz:.1f}\t{span.high_hz:.1f}\n")

"""The names that people give to a table's columns, and which of its columns hold the labels."""

import re
from collections import Counter
from collections.abc import Collection
from functools import lru_cache

from earmark.annotations.sheets import MISSING, Sheet, check_text, plain, positions
from earmark.core.cells import restore
from earmark.errors import EarmarkError


def _in_seconds(*names: str) -> tuple[str, ...]:
    units = ("", "s", "sec", "secs", "seconds")
    forms = ("{}", "{} time", "time {}", "t {}")
    return tuple(f"{form.format(n)} {unit}" for n in names for form in forms for unit in units)


TIMES = {
    "start": _in_seconds("start", "begin", "onset", "from", "tmin", "xmin"),
    "end": _in_seconds("end", "stop", "offset", "to", "tmax", "xmax"),
    "length": _in_seconds("length", "duration", "delta"),
}
BAND = {
    end: (
        f"{end} freq (hz)",
        f"{end} freq",
        f"{end} hz",
        f"{end} frequency (hz)",
        f"{end} frequency",
    )
    for end in ("low", "high")
}
_YES = re.compile(r"1([.,]0*)?(e\+?0+)?|true|yes|y|x", re.I)
_FLAG = re.compile(rf"{_YES.pattern}|0([.,]0*)?(e\+?0+)?|false|no|n|", re.I)
_RANK = "(primary|secondary|main|first|second|third|other|extra|additional)?"


def label_places(header: list[str], aliases: tuple[str, ...]) -> list[list[int]]:
    """For each alias in the header, its columns: `label` with `label 2` or `secondary labels`."""
    families = (
        [i for i, name in enumerate(header) if _family(alias).fullmatch(plain(name))]
        for alias in aliases
    )
    return list(filter(None, families))


@lru_cache
def _family(alias: str) -> re.Pattern[str]:
    return re.compile(rf"{_RANK}{plain(alias)}(e?s)?\d*")


def read_labels(
    sheet: Sheet, aliases: tuple[str, ...], named: tuple[str, ...] = ()
) -> tuple[list[list[str]], list[int]]:
    """Each line's labels, and the columns they came from: the `named` ones, or else an alias's."""
    places = [i for name in named for i in _named(sheet, name)] or _by_alias(sheet, aliases)
    if not places:
        raise EarmarkError(
            f"{sheet.name}: has no label column ({', '.join(aliases[:3])}) among "
            f"{_listed(sheet)}. Rename the one with the labels, or name it with --label-column"
        )
    # A lone 0/1 column holds two classes. Among several, each is a class of its own.
    flags = [i for i in places if len(places) > 1 and _flag_share(sheet, i) > 0.5]
    return labels_in(sheet, places, flags), places


def class_columns(sheet: Sheet, known: Collection[int]) -> list[int]:
    """The 0/1 columns, if the table has a column for each class and little else."""
    others = [i for i, name in enumerate(sheet.header) if name and i not in known]
    # One stray value must be refused by its row, and not drop its whole class.
    flags = [i for i in others if _flag_share(sheet, i) >= 0.75]
    return flags if len(flags) >= max(2, len(others) / 2) else []


def labels_in(sheet: Sheet, places: list[int], flags: list[int]) -> list[list[str]]:
    """Each line's labels: the text in `places`, or for those among `flags`, the column's name."""
    labels: list[list[str]] = [[] for _ in sheet.lines]
    for place in places:
        meanings: dict[str, list[str]] = {}
        # R fills the unused label columns with NA, but that may also be the name of a class.
        if place not in flags and MISSING not in sheet.column(places[0]):
            meanings[MISSING] = []
        for found, (number, cells) in zip(labels, sheet.lines, strict=True):
            if (cell := cells[place]) not in meanings:
                origin, name = f"{sheet.name}, row {number}", sheet.header[place]
                text = _flagged(origin, name, cell) if place in flags else cell
                check_text(origin, text)
                meanings[cell] = _split(restore(text))
            found += meanings[cell]
    return labels


def are_present(sheet: Sheet, place: int) -> list[bool]:
    """Whether each line says yes in a column such as `present`; empty if that holds other text."""
    if _flag_share(sheet, place) < 0.75:
        return []
    name = sheet.header[place]
    for number, cells in sheet.lines:
        if not (cells[place] and _FLAG.fullmatch(cells[place])):
            raise EarmarkError(
                f"{sheet.name}, row {number}: {name!r} should hold 0 or 1, not {cells[place]!r}"
            )
    return [bool(_YES.fullmatch(cell)) for cell in sheet.column(place)]


def _named(sheet: Sheet, name: str) -> list[int]:
    places = [i for i, cell in enumerate(sheet.header) if cell == name]
    if places := places or positions(sheet.header, (name,)):
        return places
    check_text(sheet.name, "".join(sheet.header))
    raise EarmarkError(f"{sheet.name}: --label-column {name!r} is not among {_listed(sheet)}")


def _by_alias(sheet: Sheet, aliases: tuple[str, ...]) -> list[int]:
    # Raven adds an Annotation column, empty or with a few remarks, beside the filled one.
    families = label_places(sheet.header, aliases)
    filled = [list(filter(sheet.is_filled, places)) for places in families]
    full = [places for places in filled if places and all(sheet.column(places[0]))]
    return next(filter(None, [*full, *filled, *families]), [])


def _listed(sheet: Sheet) -> str:
    return "its columns " + ", ".join(repr(name) for name in sheet.header if name)


def _flag_share(sheet: Sheet, place: int) -> float:
    counts = Counter(filter(None, sheet.column(place)))
    return sum(n for cell, n in counts.items() if _FLAG.fullmatch(cell)) / max(counts.total(), 1)


def _flagged(origin: str, name: str, cell: str) -> str:
    if not _FLAG.fullmatch(cell):
        raise EarmarkError(f"{origin}: the class column {name!r} should hold 0 or 1, not {cell!r}")
    return name if _YES.fullmatch(cell) else ""


def _split(cell: str) -> list[str]:
    """The labels in a cell: joined by ; or |, or a list as pandas saves one."""
    if re.fullmatch(r"""\[\s*(['"].*['"])?\s*\]""", cell):
        return [label for _, label in re.findall(r"""(['"])(.+?)\1""", cell)]
    return [label for part in re.split("[;|]", cell) if (label := part.strip())]

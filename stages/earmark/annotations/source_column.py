"""The column that names each file's source, in a label table with no `group` column."""

from collections.abc import Iterable

from earmark.annotations.sheets import Sheet, positions

# The widest kind of source comes first: two recordings from one site are not independent.
_KINDS = (
    *("site", "station", "location", "plot", "recorder", "device"),
    *("speaker", "subject", "participant", "patient", "individual"),
    *("session", "deployment", "night", "source"),
)
_NAMES = (
    *(f"{kind} {suffix}" for kind in _KINDS for suffix in ("", "id", "name")),
    *("source file", "source recording", "src file", "fsid"),
)


def source_column(sheet: Sheet, file: int, taken: Iterable[str]) -> int | None:
    """The place of the first such column that tells files apart, and has one value for each.

    `file` is the place of the file column, and `taken` names columns that hold labels.
    """
    files, labelling = sheet.column(file), positions(sheet.header, tuple(taken))
    for place in positions(sheet.header, _NAMES):
        values = sheet.column(place)
        one_each = len(set(zip(files, values, strict=True))) == len(set(files))
        if place not in labelling and one_each and len(set(values) - {""}) > 1:
            return place
    return None

"""The column that names each file's source, in a label table with no `group` column."""

from collections.abc import Iterable

from earmark.annotations.sheets import Sheet, positions

# The widest kind of source comes first: two recordings from one site are not independent.
_KINDS = (
    *("site", "station", "location", "plot", "recorder", "device"),
    *("speaker", "subject", "participant", "patient", "individual", "animal"),
    *("session", "deployment", "night", "source"),
)
_NAMES = (
    *(f"{kind} {suffix}" for kind in _KINDS for suffix in ("", "id", "name", "code", "no")),
    *("bird id", "source file", "source recording", "original file", "src file", "fsid"),
)
# These may only number the rows, so they count if files share a value.
_RECORDING = ("recording", "recording id")


def source_column(sheet: Sheet, file: int, taken: Iterable[str]) -> int | None:
    """The place of the first such column that tells files apart, and has one value for each.

    `file` is the place of the file column, and `taken` names columns that hold labels.
    """
    files, labelling = sheet.column(file), positions(sheet.header, tuple(taken))
    for place in positions(sheet.header, _NAMES + _RECORDING):
        values = sheet.column(place)
        one_each = len(set(zip(files, values, strict=True))) == len(set(files))
        if place in positions(sheet.header, _RECORDING) and len(set(values)) == len(set(files)):
            continue
        if place not in labelling and one_each and len(set(values) - {""}) > 1:
            return place
    return None

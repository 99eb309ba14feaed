"""What every reader returns: which files a dataset has, and what is known of each."""

from math import nan
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from earmark.errors import EarmarkError

if TYPE_CHECKING:  # Prediction writes its tables through this package, and cannot wait for pandas.
    import pandas as pd

MAX_RECORDINGS = 200_000
MAX_ANNOTATIONS = 2_000_000
MAX_CLASSES = 1_000
LISTING_FILE = "files.csv"
NOTES_FILE = "notes.txt"  # Beside the listing: what the scan left out or assumed, a line each.


class Entry(NamedTuple):
    """One annotation: a label for a recording, or for a span of it.

    Several labels are several entries, and an unlabelled recording has none. A recording with any
    entry that is not `partial` is completely labelled: whatever is not listed is absent from it.
    A partial entry that is present names all that its span holds; one that is not speaks only of
    its own label.
    """

    name: str  # The recording's path from the dataset's root.
    path: Path
    label: str  # Empty: examined, and holds none of the classes.
    group: str = ""
    fold: str = ""
    start_s: float = nan  # NaN: the whole recording. An instant ends where it starts.
    end_s: float = nan
    low_hz: float = nan  # NaN: not given.
    high_hz: float = nan
    present: bool = True
    partial: bool = False  # Whether it speaks only of its own span, as a verdict does.
    origin: str = ""  # The table and row that it came from, for messages. Never an absolute path.


_TYPES = {name: kind for name, kind in Entry.__annotations__.items() if kind in (float, bool)}


def as_table(entries: list[Entry]) -> "pd.DataFrame":
    """The listing: a row for each entry, by recording and then by time."""
    import pandas as pd

    table = pd.DataFrame(entries, columns=list(Entry._fields))
    table = table.astype(dict.fromkeys(Entry._fields, str) | _TYPES)
    check_size(table["name"].nunique(), len(table))
    return table.sort_values(["name", "start_s", "end_s", "label"], ignore_index=True)


def read_listing(path: Path) -> "pd.DataFrame":
    """Read a saved listing back, with the types of `Entry`."""
    from earmark.core.tables import read_table

    return read_table(path, **_TYPES)


def check_size(recordings: int = 0, annotations: int = 0) -> None:
    for count, limit, what in (
        (recordings, MAX_RECORDINGS, "recordings"),
        (annotations, MAX_ANNOTATIONS, "annotations"),
    ):
        if count > limit:
            raise EarmarkError(
                f"a study holds at most {limit:,} {what}, and this one has more: "
                "train on a part of it"
            )

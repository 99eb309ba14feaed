"""The tables that stages hand to each other. Text stays text, even `NA`, `001` and `=1+1`."""

import csv
import functools
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from earmark.core.cells import protect, restore
from earmark.core.storage import write_text


def write_table(path: Path, table: pd.DataFrame) -> None:
    as_csv = functools.partial(_map_text(table, protect).to_csv, index=False, lineterminator="\n")
    text = as_csv()
    # Before Python 3.13 a carriage return is not quoted, and would be read as the end of a row.
    write_text(path, as_csv(quoting=csv.QUOTE_ALL) if "\r" in text else text)


def read_table(path: Path, default: type = str, /, **types: type) -> pd.DataFrame:
    """Read each column as its given type, or else as `default`. An empty number is NaN."""
    names = pd.read_csv(path, nrows=0).columns
    dtypes = {name: types.get(name, default) for name in names}
    empty = {name: [""] for name in names if dtypes[name] is float}
    table = pd.read_csv(path, dtype=dtypes, keep_default_na=False, na_values=empty)
    return _map_text(table, restore)


def _map_text(table: pd.DataFrame, change: Callable[[str], str]) -> pd.DataFrame:
    text = table.select_dtypes("str")
    return table.assign(
        **{str(name): column.map(change).astype(str) for name, column in text.items()}
    )

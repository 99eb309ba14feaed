import csv
import io
import os

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.annotations.sheets import write_rows
from earmark.core.storage import cached, cached_file, save_arrays, write_text
from earmark.core.tables import read_table, write_table

ARRAYS = {"values": np.arange(1, 1000, dtype="f4")}
DAMAGE = {
    "zeroed": lambda content: content[:500] + bytes(40) + content[540:],
    "all zeroed": lambda content: bytes(len(content)),
    "cut": lambda content: content[:-100],
    "emptied": lambda content: b"",
}


@pytest.mark.parametrize(
    ("write", "content"),
    [(write_text, "new"), (save_arrays, ARRAYS), (write_table, pd.DataFrame({"a": [1]}))],
)
def test_a_write_leaves_the_other_end_of_a_hard_link_alone(tmp_path, write, content):
    (tmp_path / "cache").write_text("old")
    os.link(tmp_path / "cache", tmp_path / "output")
    write(tmp_path / "output", content)
    assert (tmp_path / "cache").read_text() == "old"
    assert (tmp_path / "output").read_bytes() != b"old"
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_damaged_arrays_are_computed_again_and_whole_ones_are_not(tmp_path, damage):
    path = tmp_path / "arrays"
    cached(path, lambda: ARRAYS)
    path.write_bytes(damage(path.read_bytes()))
    np.testing.assert_equal(cached(path, lambda: ARRAYS), ARRAYS)
    np.testing.assert_equal(cached(path, pytest.fail), ARRAYS)


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_file_is_built_again_and_a_whole_one_is_not(tmp_path, damage):
    content = ARRAYS["values"].tobytes()
    path = cached_file(tmp_path / "encoder.onnx", lambda: content)
    path.write_bytes(damage(content))
    assert cached_file(path, lambda: content).read_bytes() == content
    assert cached_file(path, pytest.fail).read_bytes() == content


@pytest.mark.parametrize(("keep", "content"), [(cached, ARRAYS), (cached_file, b"encoder")])
def test_a_cache_that_cannot_be_written_names_the_variable_that_moves_it(tmp_path, keep, content):
    (tmp_path / "cache").touch()  # A file in the folder's place stops even the superuser.
    with pytest.raises(OSError, match="EARMARK_CACHE"):
        keep(tmp_path / "cache/features/item", lambda: content)


@given(st.lists(st.text("a\r\n\t,\"'=- ", min_size=1), min_size=1))
def test_any_name_comes_back_from_a_table(tmp_path_factory, names):
    path = tmp_path_factory.getbasetemp() / "names.csv"
    table = pd.DataFrame({"name": names, "start_s": np.nan, "count": 3, "present": False})
    write_table(path, table)
    pd.testing.assert_frame_equal(read_table(path, start_s=float, count=int, present=bool), table)


def test_a_carriage_return_in_a_name_does_not_split_a_printed_row():
    write_rows(file := io.StringIO(newline=""), rows := [["a\rb.wav", "owl"], ["c.wav", "frog"]])
    file.seek(0)
    assert list(csv.reader(file)) == rows

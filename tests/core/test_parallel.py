import hashlib
import operator
import time

from hypothesis import given
from hypothesis import strategies as st

from earmark.core.parallel import each, slow_apart
from earmark.corpus.hashing import hash_files


@given(st.lists(st.integers()))
def test_only_slow_items_are_sent_away_and_the_order_is_kept(items):
    sent = []

    def in_parallel(slow):
        sent.extend(slow)
        return map(str, slow)

    assert list(slow_apart(str, items, lambda item: item > 0, in_parallel)) == list(map(str, items))
    assert sent == [item for item in items if item > 0]


def test_small_and_large_files_are_hashed_and_a_missing_one_is_named(tmp_path):
    contents = {str(tmp_path / str(size)): b"x" * size for size in (2**20, 1, 2**21, 0)}
    for size in map(len, contents.values()):
        (tmp_path / str(size)).write_bytes(b"x" * size)
    hashes, [problem] = hash_files([str(tmp_path / "gone"), *contents])
    assert hashes == {path: hashlib.sha256(data).hexdigest() for path, data in contents.items()}
    assert problem.startswith(f"{tmp_path / 'gone'}: ")
    assert "No such file" in problem


def test_items_are_taken_only_as_fast_as_results_are():
    items = iter(range(10_000))
    results = each(str, items)
    assert next(results) == "0"
    time.sleep(0.1)
    assert operator.length_hint(items) > 9000
    assert list(results) == list(map(str, range(1, 10_000)))

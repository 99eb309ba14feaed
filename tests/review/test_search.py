import os
import shutil

import numpy as np
import pytest

from earmark.cli import main
from earmark.core.storage import cache_folder
from earmark.encoders.store import Store
from earmark.errors import EarmarkError
from earmark.review import hearing, indexing
from earmark.review.search import search
from sounds import call, noise, scene, write


@pytest.fixture(autouse=True)
def _tiny_encoder(monkeypatch, blank_project):
    recipe = hearing._recipe(blank_project)
    monkeypatch.setattr(hearing, "_recipe", lambda project: recipe)


@pytest.fixture
def audio(tmp_path, nights):
    return shutil.copytree(nights, tmp_path / "audio")


@pytest.fixture
def like(tmp_path):
    waves = (scene(2, [(0.2, 1.8, "high")], seed) for seed in (20, 21, 22))
    return [write(tmp_path / f"like/{n}.wav", wave) for n, wave in enumerate(waves)]


def test_the_command_prints_the_moments_that_sound_alike(audio, like, heard, capsys):
    main(["search", str(audio), "--like", *map(str, like), "--top", "8"])
    header, *rows = (line.split(",") for line in capsys.readouterr().out.splitlines())
    assert header == ["path", "start_s", "end_s", "score"]
    assert [heard(float(row[1])) for row in rows] == ["high"] * 8
    assert all(os.path.isfile(path) and float(b) - float(a) == 2 for path, a, b, _ in rows)
    assert [row[3] for row in rows] == sorted((row[3] for row in rows), reverse=True)


def test_a_tilde_stands_for_the_home_folder(audio, like, monkeypatch):
    monkeypatch.setenv("HOME", str(audio.parent))
    assert search("~/audio", "~/like") == search(audio, like)


def test_a_second_search_reads_no_recording(audio, like, monkeypatch):
    first = search(audio, like)
    monkeypatch.setattr(Store, "parts", None)
    monkeypatch.setattr(
        indexing, "hash_files", lambda paths: pytest.fail("hashed") if paths else ({}, [])
    )
    assert search(audio, like[0].parent) == first


def test_files_that_change_are_followed(audio, like):
    search(audio, like)
    shutil.copy(like[0], audio / "new.wav")
    (audio / "night a.wav").unlink()
    write(audio / "night b.wav", np.zeros(320_000))
    found = search(audio, like[:1], top=100)
    assert found[0][:3] == (audio / "new.wav", 0, 2)
    assert found[0].score == pytest.approx(1, abs=0.01)
    assert len(found) == 41  # Four nights and the new clip: silence is no match.


def test_a_damaged_index_is_built_again(audio, like):
    first = search(audio, like)
    for path in cache_folder("search").glob("*/vectors.npy"):
        with path.open("r+b") as file:
            file.seek(200)
            file.write(bytes(9000))
    assert search(audio, like) == first


def test_an_unreadable_file_is_named_and_an_example_is_not_its_own_match(audio, like, capsys):
    (audio / "broken.wav").write_bytes(b"")
    example = shutil.copy(like[0], audio / "example.wav")
    assert len(search(audio, example, top=100)) == 60
    assert "broken.wav: the file is empty" in capsys.readouterr().err


def test_one_clip_can_be_searched(tmp_path, like):
    path = write(tmp_path / "one/a.wav", call(300))
    assert [match[:3] for match in search(path, like)] == [(path, 0, 0.5)]


def test_bad_input_is_refused_by_name(audio, tmp_path):
    with pytest.raises(EarmarkError, match=r"nowhere\.wav: there is no such"):
        search(audio, tmp_path / "nowhere.wav")
    with pytest.raises(EarmarkError, match=r"quiet\.wav: is silent"):
        search(audio, write(tmp_path / "quiet.wav", 0 * noise(1)))
    for window_s in (0, float("nan"), 999):
        with pytest.raises(EarmarkError, match="--window"):
            search(audio, audio, window_s=window_s)

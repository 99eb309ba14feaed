import shutil

import numpy as np
import pandas as pd
import pytest
import scipy.signal
import soxr

from earmark.audio import decode
from earmark.corpus import ear, neighbours
from earmark.corpus.files import audio_files
from earmark.corpus.recordings import read_recordings
from earmark.errors import EarmarkError
from sounds import RATE, SHARED, call, encode, noise, write, write_classes

shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs the sample data")


@pytest.fixture
def audio(tmp_path, clips):
    return shutil.copytree(clips, tmp_path / "audio")


def read(folder, *, whole=True, skip_unreadable=False, **columns):
    paths = audio_files(folder)
    names = [path.relative_to(folder).as_posix() for path in paths]
    labels = [name.split("/")[0] for name in names]
    files = pd.DataFrame(
        {"name": names, "path": list(map(str, paths)), "label": labels, "group": "", "fold": ""}
    ).assign(**columns)
    return read_recordings(
        files.assign(is_clip=whole), grouping="", skip_unreadable=skip_unreadable
    )


def in_room(room, take):
    """Fresh noise with the echoes of a room, which leave their own peaks and dips."""
    return scipy.signal.fftconvolve(noise(1, [room, take], 0.1), noise(0.02, room, 0.05))


def write_rooms(folder, rooms, takes):
    """Two classes with nameless clips. Returns each clip's room, in the order of the names."""
    for room in range(2 * rooms):
        for take in range(takes):
            write(
                folder / "ab"[room // rooms] / f"{room * takes + take:03}.wav", in_room(room, take)
            )
    return np.arange(2 * rooms).repeat(takes)


def test_copies_share_a_group_and_mere_look_alikes_do_not(audio):
    sound = call(300, 999)
    write(audio / "low/a.wav", sound)
    shutil.copy(audio / "low/a.wav", audio / "high/exact.wav")
    write(audio / "low/louder.wav", (3.5 * sound).clip(-1, 1))
    write(audio / "low/resampled.flac", soxr.resample(sound, RATE, 44_100), 44_100)
    for name, codec in ("b.mp3", "mp3"), ("c.aac", "aac"), ("d.opus", "libopus"):
        encode(audio / "low" / name, sound, codec)
    hum = 0.3 * np.sin(2 * np.pi * 440 * np.arange(RATE) / RATE)
    for i in range(4):
        write(audio / f"middle/{100 + i}.wav", hum + noise(1, i))
    table = read(audio, group=lambda files: files["name"]).table
    together = table[table.duplicated("group", keep=False)]
    names = "a.wav b.mp3 c.aac d.opus exact.wav louder.wav resampled.flac"
    assert sorted(name.split("/")[1] for name in together["name"]) == names.split()
    assert together["group"].nunique() == 1
    assert (table["copy_of"] == "high/exact.wav").sum() == 6


def test_unreadable_files_are_listed_together_or_skipped(audio):
    (audio / "low/empty.wav").touch()
    (audio / "high/gone.wav").symlink_to("nowhere")
    with pytest.raises(EarmarkError, match=r"(?s)gone.wav.*No such file.*empty.wav: .*is empty"):
        read(audio)
    found = read(audio, skip_unreadable=True)
    assert (len(found.table), len(found.skipped)) == (36, 2)


def test_silent_clipped_and_tiny_files_are_noticed_and_join_nothing(audio):
    write(audio / "low/silent.wav", np.zeros(RATE))
    write(audio / "low/void.wav", np.zeros(RATE))
    write(audio / "low/clipped.wav", (30 * call(300, 77)).clip(-1, 1))
    write(audio / "low/tiny.wav", np.array([0.5]))
    table = read(audio).table.set_index("name")
    assert list(table.index[table["silent"]]) == ["low/silent.wav", "low/void.wav"]
    assert list(table.index[table["clipped"]]) == ["low/clipped.wav"]
    assert table["group"][table["label"] == "low"].is_unique


def test_damage_is_told_also_when_the_findings_are_cached(tmp_path, capsys):
    path = write(tmp_path / "a/cut.flac", noise(4, 5))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    for _ in range(2):
        read(tmp_path)
        assert f"warning: {path}: " in capsys.readouterr().err


def test_only_clips_have_a_limit_on_their_length(tmp_path, monkeypatch):
    monkeypatch.setattr(decode, "MAX_CLIP_S", 60)
    write(tmp_path / "a/long.wav", noise(70))
    assert read(tmp_path, whole=False).table["duration_s"].item() == pytest.approx(70)
    with pytest.raises(EarmarkError, match="the limit for a clip"):
        read(tmp_path)


def test_a_given_digest_is_trusted(tmp_path):
    write(tmp_path / "a/one.wav", noise(1))
    assert read(tmp_path, digest="f" * 64).table["digest"].item() == "f" * 64


@pytest.mark.parametrize("rooms", [2, 3, 8])
def test_nameless_clips_are_grouped_by_ear(tmp_path, rooms):
    truth = write_rooms(tmp_path, rooms, takes=4)
    found = read(tmp_path)
    assert list(pd.factorize(found.table["group"])[0]) == list(truth)
    assert not found.sure
    for part in f"{2 * rooms} groups", "by ear", "a/000.wav and a/003.wav", "flatter", "--group":
        assert part in found.grouping
    assert str(tmp_path) not in found.grouping


def test_tagged_clips_are_joined_by_ear_only_if_they_share_a_label(tmp_path):
    write_rooms(tmp_path, 4, takes=4)
    groups = read(tmp_path, name=list(map(str, range(32))), label=["a;b", "b", "c", ""] * 8).table[
        "group"
    ]
    assert list(pd.factorize(groups)[0][:8]) == [0, 0, 1, 2, 3, 3, 4, 5]


def test_the_ear_leaves_given_groups_and_folds_alone(tmp_path):
    write_rooms(tmp_path, 3, takes=4)
    found = read(tmp_path, group=lambda files: files["name"])
    assert found.table["group"].is_unique
    assert found.sure
    found = read(tmp_path, fold=list("12") * 12)
    assert found.table["group"].is_unique
    assert not found.sure


def test_a_class_that_always_sounds_the_same_is_divided_and_named(tmp_path):
    write_rooms(tmp_path, 1, takes=20)
    found = read(tmp_path)
    assert found.table["group"].value_counts().max() == 4
    assert "'a', 'b' sound so alike" in found.grouping


@pytest.mark.parametrize(("count", "seconds", "fewest"), [(12, 0.5, 5), (60, 0.5, 5), (12, 3, 3)])
def test_tones_of_every_pitch_keep_enough_groups_to_train(tmp_path, count, seconds, fewest):
    table = read(write_classes(tmp_path, count=count, seconds=seconds)).table
    assert table.groupby("label")["group"].nunique().min() >= fewest


def test_a_low_sample_rate_is_no_likeness():
    waves = [soxr.resample(noise(5, seed, rate=8000), 8000, RATE) for seed in range(2)]
    assert abs(np.dot(*[ear.fingerprint(wave, 8000) for wave in waves])) < 0.25


def test_neighbours_are_found_among_more_than_can_all_be_compared():
    rng = np.random.default_rng(0)
    sources = np.arange(6 * neighbours.LEAF_SIZE) // 6
    vectors = (
        rng.normal(size=(len(sources), 480)) + 1.2 * rng.normal(size=(len(sources), 480))[sources]
    )
    vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype("f4")
    pairs = neighbours.similar_pairs(vectors, above=ear.MIN_SIMILARITY, most=ear.NEIGHBOURS)
    assert (sources[pairs[:, 0]] == sources[pairs[:, 1]]).all()
    assert len(pairs) > 0.95 * 15 * neighbours.LEAF_SIZE


@shared
@pytest.mark.parametrize(
    ("case", "count"), [("two_sites", 4), ("two_recordings", 4), ("segment_names", 16)]
)
def test_the_sample_layouts_are_grouped_by_source(case, count):
    found = read(SHARED / "cases" / case)
    assert list(found.table["group"].value_counts()) == [6] * count
    assert found.sure

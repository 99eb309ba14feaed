import shutil

import numpy as np
import pandas as pd
import pytest
import soxr

from earmark.corpus import groups
from earmark.errors import EarmarkError
from sounds import RATE, call, encode, noise, write, write_classes
from workbench import Workbench


@pytest.fixture
def audio(tmp_path, clips):
    return shutil.copytree(clips, tmp_path / "audio")


def ingest(audio, changes=None):
    return Workbench(audio.with_name("bench"), audio, changes=changes).run("ingest").study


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
    clips = ingest(audio).clips
    together = clips[clips.duplicated("group", keep=False)]
    names = "a.wav b.mp3 c.aac d.opus exact.wav louder.wav resampled.flac"
    assert sorted(name.split("/")[1] for name in together["name"]) == names.split()
    assert together["group"].nunique() == 1


@pytest.mark.parametrize(
    ("pattern", "count"),
    [
        ("{label}/{label}{source}_{piece:03}.wav", 8),
        ("{label}/{label} {source} ({piece}).wav", 8),
        ("{label}/{label}{source}-part{piece}.wav", 8),
        ("{label}/speaker{source}/take{piece}.wav", 4),
        ("{label}/site/{label}{source}_{piece}.wav", 8),
        ("{label}/{label}{source}_{piece}.0_{piece}.5.wav", 8),
        ("night{source}/{label}/{source}{piece}.wav", 4),
        ("{label}/2024/night{source}/{source}{piece}.wav", 4),
        ("fold{source}/{label}/{source}{piece}.wav", 24),
        ("{label}/{label}_{source}{piece}.wav", 24),
        ("{label}/{source}{piece}.wav", 24),
    ],
)
def test_groups_are_inferred_where_enough_are_left(pattern, count):
    rows = [
        (pattern.format(label=label, source=source, piece=piece), label)
        for label in ("cat", "dog")
        for source in range(4)
        for piece in range(3)
    ]
    pairs, _ = groups.infer(pd.DataFrame(rows, columns=["name", "label"]))
    assert len(set(groups.join(len(rows), pairs))) == count


def test_unreadable_files_are_listed_together_or_skipped(audio):
    (audio / "low/empty.wav").touch()
    (audio / "high/gone.wav").symlink_to("nowhere")
    with pytest.raises(
        EarmarkError, match=r"(?s)gone.wav.*No such file.*empty.wav: the file is empty"
    ):
        ingest(audio)
    study = ingest(audio, {"studies.mine.skip_unreadable": True})
    assert (len(study.clips), len(study.facts.skipped)) == (36, 2)


def test_silent_and_clipped_files_are_noticed(audio):
    write(audio / "low/silent.wav", np.zeros(RATE))
    write(audio / "high/silent.wav", np.zeros(RATE))
    write(audio / "low/clipped.wav", (30 * call(300, 77)).clip(-1, 1))
    clips = ingest(audio).clips.set_index("name")
    assert list(clips.index[clips["silent"]]) == ["high/silent.wav", "low/silent.wav"]
    assert clips["group"].is_unique
    assert list(clips.index[clips["clipped"]]) == ["low/clipped.wav"]


@pytest.mark.parametrize(("seconds", "window_s"), [(0.3, 0.5), (1.23, 1.3), (60, 5)])
def test_the_window_follows_from_the_clips(tmp_path, seconds, window_s):
    audio = write_classes(tmp_path / "audio", count=1, seconds=seconds)
    assert ingest(audio).facts.window_s == window_s


def test_one_class_is_refused(tmp_path):
    with pytest.raises(EarmarkError, match="two classes"):
        ingest(write_classes(tmp_path / "audio", {"only": 300}))


def test_annotated_stretches_become_examples_and_the_rest_background(tmp_path):
    write(tmp_path / "audio/a.wav", noise(6.5))
    (tmp_path / "audio/a.txt").write_text("0.9\t3\towl\n4.5\t4.5\tclick\n6.3\t9\towl")
    study = ingest(tmp_path / "audio", {"studies.mine.window_s": 1})
    assert list(study.clips["start_s"]) == [0, 1, 2, 3, 4, 5, 5.5]
    labels = "background owl owl background click background owl"
    assert list(study.clips["label"]) == labels.split()
    (tmp_path / "audio/a.txt").write_text("1\t2\towl\n70\t71\towl")
    with pytest.raises(EarmarkError, match=r"a.txt, row 2: it lasts 6.5 s"):
        ingest(tmp_path / "audio")

import shutil

import crowsetta
import matplotlib.image
import numpy as np
import pytest

from earmark.cli import main
from earmark.detection.events import Event, Track, find_events, weigh_background
from earmark.detection.tuning import match
from earmark.inference.classifier import Classifier
from earmark.inference.detect import detect
from sounds import RATE, noise, scene, write
from workbench import Workbench

# A brief event across a window's edge, one across a block's edge, a long one, and the last second.
EVENTS = [(2.85, 3.15, "high"), (16, 17, "low"), (25, 55, "low"), (69.5, 70.1, "high")]


@pytest.fixture(scope="module")
def bench(tmp_path_factory, tiny_probe):
    root, rng = tmp_path_factory.mktemp("nights"), np.random.default_rng(0)
    for night in range(6):
        starts = np.arange(1, 56, 5) + rng.random(11)
        events = [
            (s, s + rng.uniform(0.3, 1.5), ("low", "high")[i % 2]) for i, s in enumerate(starts)
        ]
        path = write(root / f"audio/night{night}.wav", scene(60, events, night + 1))
        path.with_suffix(".txt").write_text("".join(f"{a}\t{b}\t{c}\n" for a, b, c in events))
    return Workbench(root / "bench", root / "audio", "probe", tiny_probe).run("report")


@pytest.fixture
def night(tmp_path):
    return write(tmp_path / "in/night.wav", scene(70.1, EVENTS))


def assert_near(found, expected):
    assert [label for _, _, label in found] == [label for _, _, label in expected]
    for event, (start, end, _) in zip(found, expected, strict=True):
        assert event[:2] == pytest.approx((start, end), abs=min(0.25, (end - start) / 3))


def test_an_annotated_study_is_scored_by_event(bench):
    assert bench.study.clips["group"].nunique() == 6
    assert bench.metrics["event_f1"] > 0.95
    assert {"event_precision", "event_recall", "false_alarms_per_hour"} <= set(bench.metrics)
    assert "Events in held-out recordings" in bench.page


def test_events_get_their_bounds_whatever_the_block_size(bench, night, monkeypatch):
    model = Classifier.load(bench.model)
    events = detect(model, night)
    assert_near([event[:3] for event in events], EVENTS)
    monkeypatch.setattr("earmark.audio.decode.BLOCK_SAMPLES", 1234)
    assert detect(model, night) == events
    assert detect(model, night, threshold=1) == []


@pytest.mark.parametrize("wave", [noise(30, 99), np.zeros(30 * RATE), np.zeros(1)])
def test_background_and_silence_give_no_events(bench, svm_bench, tmp_path, wave):
    path = write(tmp_path / "a.wav", wave)
    assert detect(Classifier.load(bench.model), path) == []
    assert detect(Classifier.load(svm_bench.model), path) == []


def test_a_model_with_no_background_class_finds_only_what_stands_out(svm_bench, tmp_path):
    events = [(3, 4.5, "middle"), (20, 21, "low")]
    found = detect(Classifier.load(svm_bench.model), write(tmp_path / "a.wav", scene(30, events)))
    assert_near([event[:3] for event in found], events)


def test_a_sound_may_fill_most_of_a_recording(svm_bench, tmp_path):
    events = [(2, 32, "middle")]
    found = detect(Classifier.load(svm_bench.model), write(tmp_path / "a.wav", scene(34, events)))
    assert_near([event[:3] for event in found], events)


def test_a_background_folder_plays_the_part_for_clips(tmp_path, clips, tiny_probe):
    audio = shutil.copytree(clips, tmp_path / "audio")
    for i in range(12):
        write(audio / f"Background/{i}.wav", noise(0.5, i))
    model = Classifier.load(Workbench(tmp_path / "bench", audio, "probe", tiny_probe).run().model)
    assert detect(model, write(tmp_path / "a.wav", noise(30, 99))) == []
    events = [(2, 3.5, "high"), (9, 10, "low")]
    found = detect(model, write(tmp_path / "a.wav", scene(12, events)))
    assert_near([event[:3] for event in found], events)


def test_background_is_expected_twenty_times_as_often_as_events(bench, svm_bench):
    share = np.mean(bench.study.clips["label"] == "background")
    weight = Classifier.load(bench.model).card.detection.background_weight
    assert weight * share / (1 - share) == pytest.approx(20, abs=0.2)
    assert Classifier.load(svm_bench.model).card.detection.background_weight == 1
    weighed = weigh_background(np.array([0.2, 0.8]), ["background", "owl"], 12)
    assert weighed == pytest.approx([0.75, 0.25])


def test_two_sounds_with_a_pause_between_are_two_events():
    levels = np.full((8, 20, 8), -60)
    levels[5:7, :10] = -20
    probabilities = np.eye(3)[[2, 2, 2, 2, 2, 0, 1, 2]] * 0.985 + 0.005
    track = Track(["cat", "dog", "background"], 1, np.arange(8.0), probabilities, levels)
    assert [e[:3] for e in find_events(track, 1, 0.5)] == [(5, 5.5, "cat"), (6, 6.5, "dog")]


def test_a_flicker_keeps_its_label_and_a_real_change_does_not():
    chances = np.array([0.99, 0.3, 0.99, 0.99, 0.01, 0.01, 0.01])
    probabilities = np.column_stack([chances, 1 - chances, 0 * chances])
    track = Track(["a", "b", "background"], 1, np.arange(7.0), probabilities, np.zeros((7, 20, 8)))
    assert [event[:3] for event in find_events(track, 0.5, 0.5)] == [(0, 4, "a"), (4, 7, "b")]


def test_an_event_counts_once_and_by_its_overlap():
    found = [
        (0, 10, "a", 0.6),
        (0, 9, "a", 0.9),
        (20, 22.9, "a", 1),
        (37, 40, "a", 1),
        (50, 60, "b", 1),
    ]
    true = [(start, start + 10, "a") for start in (0, 20, 30, 50)]
    assert match([Event(*event) for event in found], true) == [False, True, False, True, False]


def test_crowsetta_reads_both_formats(bench, night, tmp_path):
    for style in ("raven", "audacity"):
        main(["detect", str(bench.model), str(night), "--format", style, "--out", str(tmp_path)])
    raven = crowsetta.formats.bbox.Raven.from_file(tmp_path / "night.Table.1.selections.txt")
    assert_near([(box.onset, box.offset, box.label) for box in raven.to_bbox()], EVENTS)
    labels = crowsetta.formats.seq.AudSeq.from_file(tmp_path / "night.txt").to_seq()
    assert_near([(s.onset_s, s.offset_s, s.label) for s in labels.segments], EVENTS)


def test_annotations_are_never_overwritten(bench, night):
    night.with_suffix(".txt").write_text("a day's work")
    with pytest.raises(SystemExit, match="exist already"):
        main(["detect", str(bench.model), str(night), "--format=audacity", f"--out={night.parent}"])
    assert night.with_suffix(".txt").read_text() == "a day's work"


def test_a_folder_with_a_bad_file_keeps_the_other_results(bench, night, tmp_path, capsys):
    night.with_name("broken.wav").write_text("no")
    write(night.with_name("blip.wav"), np.zeros(1))
    with pytest.raises(SystemExit, match=r"broken\.wav"):
        main(["detect", str(bench.model), str(night.parent), "--plot", str(tmp_path / "plots")])
    header, *rows = capsys.readouterr().out.splitlines()
    assert header == "path,start_s,end_s,label,probability"
    assert [row.split(",")[3] for row in rows] == [label for _, _, label in EVENTS]
    assert matplotlib.image.imread(tmp_path / "plots/night.png").std() > 0.1

import operator
import shutil

import crowsetta
import matplotlib.image
import numpy as np
import pytest

from earmark.annotations.targets import Events
from earmark.audio.decode import Recording
from earmark.cli import main
from earmark.detection.from_frames import WindowScores, find_events, weigh_steps
from earmark.detection.tuning import Scored, tune
from earmark.encoders.base import Frontend
from earmark.evaluation.metrics import event_figures
from earmark.inference.classifier import Classifier
from earmark.inference.detect import detect, listen
from earmark.models.examples import Examples
from earmark.models.frames import score_all_frames
from sounds import PITCHES, RATE, annotate, call, noise, scene, write
from workbench import Workbench

# A brief event across a window's edge, one across a block's edge, a long one, and the last second.
EVENTS = [(2.85, 3.15, "high"), (16, 17, "low"), (25, 55, "low"), (69.5, 70.1, "high")]


BY_FILE = {"folders.mine.group": r"(.+)"}


@pytest.fixture(scope="module")
def bench(tmp_path_factory, tiny_probe):
    root, rng = tmp_path_factory.mktemp("nights"), np.random.default_rng(0)
    for night in range(6):
        starts = np.arange(1, 56, 5) + rng.random(11)
        events = [
            (s, s + rng.uniform(0.3, 1.5), ("low", "high")[i % 2]) for i, s in enumerate(starts)
        ]
        wave = scene(60, events, night + 1)
        for start in starts[:2] + rng.uniform(0, 0.5):  # Some sounds overlap.
            label = "high" if start < starts[1] else "low"
            wave[round(start * RATE) :][:RATE] += call(PITCHES[label], night, 1)
            events.append((start, start + 1, label))
        annotate(root / f"audio/night{night}.wav", wave, events)
    return Workbench(root / "bench", root / "audio", "probe", tiny_probe | BY_FILE).run()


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


def test_a_model_of_clips_parts_brief_sounds_at_their_pauses(svm_bench):
    events = [(2, 2.5, "low"), (2.8, 3.3, "high"), (3.6, 4.1, "low")]
    found = detect(Classifier.load(svm_bench.model), scene(7, events), RATE)
    assert_near([event[:3] for event in found], events)


@pytest.mark.parametrize("quiet", [0, 1])
def test_a_model_of_clips_finds_sounds_that_open_and_close_a_recording(svm_bench, quiet):
    model, note = Classifier.load(svm_bench.model), call(PITCHES["middle"], 103, 5)
    found = detect(model, np.concatenate([note, quiet * noise(3), note]), RATE)
    assert_near([event[:3] for event in found], [(0, 5, "middle"), (8, 13, "middle")])


def test_contrast_is_the_same_at_any_gain_and_follows_the_noise_floor(bench):
    def contrast(levels):
        count = len(levels)
        times = 2.0 * np.arange(count), np.full(count, 2.0), np.ones(count)
        heard = WindowScores(*times, levels, np.zeros((count, 2)), np.zeros((count, 20, 2)))
        [steps] = weigh_steps([heard], 2, Classifier.load(bench.model).card.detection)
        return steps.contrast.reshape(count, 20)

    levels = np.full((40, 20), -60.0)
    levels[2, 5], levels[10:] = -57, -51
    assert contrast(levels)[[2, 2, 10, 39], [4, 5, 0, 0]] == pytest.approx([0, 0.5, 0.75, 0])
    assert contrast(levels + 30) == pytest.approx(contrast(levels))
    levels[25:30] = -100  # A dropout.
    assert not contrast(levels)[25:].any()


def test_levels_hear_neither_padding_nor_sound_above_the_band(bench):
    model = Classifier.load(bench.model)
    assert np.ptp(model.frontend.levels(noise(1.2), 20)) < 2
    narrow = Frontend(model.features.model_copy(update={"max_hz": 3600}), model.assets)
    wave = noise(2)
    wave[RATE:] += 0.1 * np.hanning(RATE) * np.sin(2 * np.pi * 7000 / RATE * np.arange(RATE))
    assert np.ptp(narrow.levels(wave, 20)) < 2 < 10 < np.ptp(model.frontend.levels(wave, 20))


def test_a_recording_may_open_on_an_event(bench):
    found = detect(Classifier.load(bench.model), scene(2, [(0, 1.4, "low")]), RATE)
    assert_near([event[:3] for event in found], [(0, 1.4, "low")])


def test_background_classes_have_no_say_in_the_threshold(bench):
    """Ten of `low` are scored perfectly. Ten of `noise` last 10 ms, and cannot be found."""
    starts = np.arange(0, 40, 2.0)
    columns = np.arange(20) % 2
    frames = np.zeros((20, 20, 2))
    frames[::2, 5:15, 0] = 1
    heard = WindowScores(
        starts, np.full(20, 2.0), np.ones(20), frames[..., 0], frames.max(axis=1), frames
    )
    recordings = [Scored(0, heard, Events(starts + 0.5, starts + 1.5 - 0.99 * columns, columns))]
    timings = Classifier.load(bench.model).card.detection.classes
    assert tune(recordings, ["low", "noise"], ["noise"], 2, timings)[1] == 1
    assert tune(recordings, ["low", "noise"], [], 2, timings)[1] == pytest.approx(2 / 3)


def test_two_sounds_at_once_are_two_events(bench):
    wave = scene(12, [(4, 5.2, "low")])
    wave[round(4.5 * RATE) :][:RATE] += call(PITCHES["high"], 5, 1)
    found = detect(Classifier.load(bench.model), wave, RATE)
    assert_near([event[:3] for event in found], [(4, 5.2, "low"), (4.5, 5.5, "high")])


def test_an_event_has_its_frequency_band(bench, svm_bench):
    for model in Classifier.load(bench.model), Classifier.load(svm_bench.model):
        low, high = detect(model, scene(12, [(3, 4, "low"), (8, 9, "high")]), RATE)
        assert 100 < low.low_hz < 330 < low.high_hz < 900
        assert 1800 < high.low_hz < 2640 < high.high_hz < 5800


def test_evaluation_scores_the_detector_that_ships(bench):
    """The shipped weights' scores, put through evaluation's path, give `detect`'s events."""
    model, study = Classifier.load(bench.model), bench.study
    examples = Examples.load(bench.model.with_name("features")).of([0])
    spans, frames = examples.spans, score_all_frames(model.frame_head, examples)
    heard = WindowScores(
        spans.start_s,
        spans.length_s,
        spans.loudness,
        examples.levels(),
        examples.score(model.scorer),
        frames,
    )
    scored = sorted(find_events([heard], model.labels, model.card.window_s, model.card.detection))
    found = detect(model, study.clips["path"][0])
    assert len(found) > 10
    assert [e.label for e in found] == [e.label for e in scored]
    assert np.allclose([(*e[:2], e[3]) for e in found], [(*e[:2], e[3]) for e in scored], atol=2e-3)


def test_live_sound_gives_a_files_events_within_three_seconds(bench, svm_bench, night):
    wave = Recording(night).read(RATE)
    for model in Classifier.load(bench.model), Classifier.load(svm_bench.model):
        blocks = iter(np.split(wave, range(1600, len(wave), 1600)))
        events = []
        for event in listen(model, blocks, RATE):
            events.append(event)
            assert (len(wave) - 1600 * operator.length_hint(blocks)) / RATE < event.end_s + 3
        assert sorted(events) == detect(model, night) != []


def test_syllables_of_20_to_85_ms_are_found_one_by_one(tmp_path, tiny_probe):
    rng, lengths = np.random.default_rng(0), {"low": 0.085, "middle": 0.06, "high": 0.02}
    for song in range(9):
        labels, starts = rng.choice(list(lengths), 20), np.cumsum(rng.uniform(0.13, 0.2, 20))
        events = [(s, s + lengths[label], label) for s, label in zip(starts, labels, strict=True)]
        annotate(tmp_path / f"audio/{song}.wav", scene(4.2, events, song), events)
    bench = Workbench(tmp_path / "bench", tmp_path / "audio", "probe", tiny_probe | BY_FILE).run()
    assert event_figures(bench.study, bench.held)["event_f1"].min() > 0.9


def test_any_recipe_learns_events(bench, tmp_path):
    audio = bench.root.with_name("audio")
    assert Workbench(tmp_path, audio, "svm", BY_FILE).run().metrics["event_f1"] > 0.9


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

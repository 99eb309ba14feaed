import json
import shutil

import numpy as np
import pytest

from earmark.errors import EarmarkError
from earmark.evaluation.mistakes import false_alarms, misses
from earmark.inference.classifier import Classifier
from earmark.inference.evaluate import evaluate
from earmark.models.folder import TRAINED_ON
from sounds import PITCHES, call, noise, scene, write
from workbench import Workbench

EVENTS = [(1, 1.6, "low"), (4, 4.5, "high"), (7, 7.6, "low"), (10, 10.5, "high")]


def write_new(folder, pitches=PITCHES, count=3):
    for label, hertz in pitches.items():
        for i in range(count):
            write(folder / label / f"{i}.wav", call(hertz, 5000 + hertz + i))
    return folder


def write_night(folder, seed, events=EVENTS, annotated=None):
    path = write(folder / f"{'abcdefghij'[seed]}.wav", scene(12, events, seed))
    rows = (f"{a}\t{b}\t{label}\n" for a, b, label in annotated or events)
    path.with_suffix(".txt").write_text("".join(rows))
    return folder


@pytest.fixture(scope="module")
def detector(tmp_path_factory, tiny_probe):
    root = tmp_path_factory.mktemp("detector")
    for seed in range(1, 7):
        write_night(root / "audio", seed, [(a + seed / 7, b + seed / 7, c) for a, b, c in EVENTS])
    return Workbench(root / "bench", root / "audio", "probe", tiny_probe).run()


def test_clips_are_scored_as_predict_names_them(svm_bench, clips, tmp_path):
    audio = write_new(tmp_path / "new")
    shutil.copy(clips / "low/0.wav", audio / "low/seen.wav")
    (audio / "low/0.wav").rename(audio / "high/wrong.wav")
    before = set(audio.rglob("*"))
    result, model = evaluate(svm_bench.root, audio), Classifier.load(svm_bench.model)
    right = [model.predict(p, always_name=True)[0][0] == p.parent.name for p in audio.glob("*/*")]
    assert result.metrics["accuracy"] == np.mean(right) == 0.9
    assert set(result.metrics) == set(svm_bench.metrics) - {"validation_accuracy"}
    assert json.loads(json.dumps(result.metrics, allow_nan=False))["clips"] == 10
    assert result.trained_on == 1
    assert "trained on 1 of the 10 files" in str(result)
    assert "figures flatter" in result.report.read_text()
    assert str(result).endswith(f"Report: {result.report}")
    assert set(audio.rglob("*")) == before


def test_classes_that_either_side_lacks(svm_bench, tmp_path):
    result = evaluate(svm_bench.model, write_new(tmp_path, {"low": 300, "owl": 6000}))
    assert (result.metrics["accuracy"], result.metrics["clips"]) == (1, 3)
    assert "Classes that the model lacks: 1 (owl)" in str(result)
    assert "does not test: 2 (high, middle)" in str(result)
    assert "leave out the 3 clips" in str(result)
    shutil.rmtree(tmp_path / "low")
    with pytest.raises(EarmarkError, match=r"none of the model's classes.*It has: owl"):
        evaluate(svm_bench.model, tmp_path)


def test_a_model_without_fingerprints_needs_its_project(svm_bench, clips, tmp_path):
    moved = shutil.copytree(svm_bench.model, tmp_path / "model")
    for folder, count in {svm_bench.model: 36, moved: None}.items():
        model = Classifier.load(folder)
        del model.weights[TRAINED_ON]
        result = evaluate(model, clips)
        assert result.trained_on == count
        assert ("cannot tell" in str(result)) == (count is None)


def test_tags(svm_bench, tmp_path):
    write_new(tmp_path, count=1)
    write(tmp_path / "quiet.wav", np.zeros(8000))
    (tmp_path / "tags.csv").write_text(
        "file,heard\nlow/0.wav,low;middle\nmiddle/0.wav,middle\nhigh/0.wav,high\nquiet.wav,\n"
    )
    result = evaluate(
        svm_bench.model, tmp_path, labels=tmp_path / "tags.csv", label_columns="heard"
    )
    assert str(result).startswith("svm: mean average precision")
    assert "finds 75% of the labels, and 100% of those that it gives" in str(result)
    assert "Labelled <b>middle</b>, not found" in result.report.read_text()


def test_events_with_a_miss_and_a_false_alarm(detector, tmp_path):
    annotated = [*EVENTS[:3], (8.5, 9, "high"), (2.5, 3, "owl")]
    result = evaluate(detector.model, write_night(tmp_path, 8, EVENTS, annotated))
    assert result.metrics["event_precision"] == result.metrics["event_recall"] == 0.75
    assert result.metrics["false_alarms_per_hour"] == 300
    assert set(result.metrics) == {k for k in detector.metrics if not k.startswith("validation")}
    assert str(result).startswith("probe: event F1 0.75")
    assert "accuracy" not in str(result)
    missed, alarms = result.report.read_text().split("<h3>Misses")[1].split("<h3>False alarms")
    assert missed.count("<audio") == alarms.split("<h2")[0].count("<audio") == 1
    assert "i.wav at 8.50 s" in missed


def test_misses_and_false_alarms_agree_with_the_metrics(detector):
    study, held = detector.study, detector.held
    held.events.loc[:2, "hit"] = False
    assert len(false_alarms(study, held)) == (~held.events["hit"]).sum() >= 3
    assert len(misses(study, held)) == len(study.events) - held.events["hit"].sum()


def test_a_clip_model_on_events(svm_bench, tmp_path):
    result = evaluate(svm_bench.model, write_night(tmp_path, 8))
    assert result.metrics["event_recall"] > 0
    assert "learnt from clips, and this is a test of events" in str(result)


def test_a_detector_on_clips_and_on_background(detector, tmp_path):
    clips = write_new(tmp_path / "clips", {"low": 300, "high": 2400})
    assert evaluate(detector.model, clips).metrics["mean_average_precision"] == 1
    write(tmp_path / "still/Noise/a.wav", noise(6))
    write(tmp_path / "still/Noise/b.wav", scene(6, EVENTS[:1]))
    assert "gives 300.0 false alarms an hour" in str(evaluate(detector.model, tmp_path / "still"))


def test_a_report_replaces_only_an_earlier_one(svm_bench, tmp_path):
    audio, out = write_new(tmp_path / "new", count=1), tmp_path / "out"
    for _ in range(2):
        assert evaluate(svm_bench.model, audio, report=out).report == out / "index.html"
    (out / "suspects.csv").write_text("my notes")
    for place, cause in {
        out: "holds suspects.csv",
        out / "index.html": "is a file",
        audio / "report": "lies in the audio folder",
    }.items():
        with pytest.raises(EarmarkError, match=cause):
            evaluate(svm_bench.model, audio, report=place)
    assert (out / "suspects.csv").read_text() == "my notes"
    assert not (audio / "report").exists()

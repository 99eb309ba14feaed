"""Several labels a clip, from a table to answers."""

import numpy as np
import pytest
import sklearn.metrics

from earmark.inference.classifier import Classifier
from earmark.inference.detect import detect
from earmark.models.examples import Examples
from sounds import PITCHES, RATE, call, noise, write
from workbench import Workbench


def mixture(labels, seed, seconds=3):
    wave, rng = noise(seconds, seed), np.random.default_rng(seed)
    for label in labels:
        wave[rng.integers((seconds - 1) * RATE) :][:RATE] += call(PITCHES[label], seed, 1)
    return wave


@pytest.fixture(scope="module")
def bench(tmp_path_factory, tiny_probe):
    root, rng, rows = tmp_path_factory.mktemp("tags"), np.random.default_rng(0), []
    for number in range(90):
        labels = [label for label in PITCHES if rng.random() < 0.4]
        write(root / f"audio/{number}.wav", mixture(labels, number))
        rows.append(f"{number}.wav,{';'.join(labels + ['rare'] * (number == 7))},{number}\n")
    (root / "audio/labels.csv").write_text("".join(["file,label,group\n", *rows]))
    return Workbench(root / "bench", root / "audio", "probe", tiny_probe).run()


def test_the_metrics_are_scikit_learns(bench):
    held, metrics = bench.held, bench.metrics
    tested = held.spans.present.any(axis=0)
    present, chances = held.spans.present[:, tested], held.probabilities[:, tested]
    expected = {
        "mean_average_precision": sklearn.metrics.average_precision_score(present, chances),
        "macro_auc": sklearn.metrics.roc_auc_score(present, chances),
        "accuracy": sklearn.metrics.accuracy_score(held.spans.present, held.answers),
    }
    assert {name: metrics[name] for name in expected} == pytest.approx(expected, abs=1e-4)
    low, high = (metrics[f"mean_average_precision_{end}"] for end in ("low", "high"))
    assert 0.6 < low <= metrics["mean_average_precision"] <= high


@pytest.mark.parametrize("labels", [["low"], ["high", "low"], ["high", "low", "middle"], []])
def test_predict_gives_each_label_that_is_heard(bench, labels):
    answers = Classifier.load(bench.model).predict(mixture(labels, 500), RATE)
    assert sorted(label for label, _ in answers) == (labels or ["unknown"])


def test_predict_pools_windows_as_training_did(bench):
    model = Classifier.load(bench.model)
    scores = Examples.load(bench.model.with_name("features")).of([3]).score(model.scorer)
    expected = model.card.calibration.probabilities(scores[0])
    assert model.probabilities(bench.study.clips["path"][3]) == pytest.approx(expected, abs=1e-4)


def test_a_class_of_one_clip_is_in_the_model(bench):
    assert "rare" in Classifier.load(bench.model).labels


def test_a_model_of_tags_detects_two_sounds_at_once(bench):
    wave = noise(12, 9)
    wave[5 * RATE :][:RATE] += call(PITCHES["low"], 9, 1) + call(PITCHES["high"], 9, 1)
    events = detect(Classifier.load(bench.model), wave, RATE)
    assert sorted(event.label for event in events) == ["high", "low"]
    assert np.allclose([event[:2] for event in events], [5, 6], atol=0.15)

import csv
import shutil

import numpy as np
import pytest
import scipy.stats
import sklearn.metrics

from earmark.evaluation.intervals import paired_p_value, rates
from earmark.evaluation.metrics import per_class
from earmark.inference.classifier import Classifier
from earmark.models.examples import Examples
from sounds import call, noise, write, write_classes
from workbench import Workbench


@pytest.fixture(scope="module")
def random_labels(tmp_path_factory):
    """Many pieces a recording, and each recording's label drawn at random."""
    root, rng = tmp_path_factory.mktemp("random"), np.random.default_rng(0)
    for source in range(40):
        wave, label = call(int(rng.integers(200, 3000)), source, seconds=3), rng.choice(["a", "b"])
        for piece, part in enumerate(np.split(wave, 6)):
            write(root / f"audio/{label}/rec{source}_{piece}.wav", part)
    return Workbench(root / "bench", root / "audio").run()


def test_labels_drawn_by_recording_score_at_chance(random_labels):
    assert random_labels.metrics["accuracy_low"] < 0.5
    assert random_labels.metrics["accuracy"] < 0.65


def test_metrics_are_scikit_learns(random_labels):
    study, held, metrics = random_labels.study, random_labels.held, random_labels.metrics
    true, predicted = held.true, held.predicted
    expected = {
        "accuracy": sklearn.metrics.accuracy_score(true, predicted),
        "macro_f1": sklearn.metrics.f1_score(true, predicted, average="macro"),
        "log_loss": sklearn.metrics.log_loss(true, held.probabilities),
    }
    assert {name: metrics[name] for name in expected} == pytest.approx(expected, abs=1e-4)
    classes = per_class(study, held)
    figures = sklearn.metrics.precision_recall_fscore_support(true, predicted)
    assert np.allclose(classes[["precision", "detection_rate", "f1", "clips"]].T, figures)
    assert np.allclose(classes["false_alarm_rate"], 1 - figures[1][::-1])


def test_intervals_count_groups_and_not_clips():
    hits = np.repeat(np.arange(100) < 70, 20)[:, None]
    _, [low], [high] = rates(np.arange(2000) // 20, hits, np.ones_like(hits))
    assert (low, high) == pytest.approx(
        scipy.stats.binom.interval(0.95, 100, 0.7) / np.array(100), abs=0.015
    )


def test_a_perfect_score_on_few_groups_is_still_uncertain():
    _, [low], _ = rates(np.arange(10), np.ones((10, 1)), np.ones((10, 1)))
    assert low == pytest.approx(scipy.stats.binomtest(10, 10).proportion_ci().low)


def test_one_group_says_next_to_nothing():
    _, [low], [high] = rates(np.zeros(100), np.arange(100)[:, None] < 83, np.ones((100, 1)))
    assert low < 0.1
    assert high > 0.99


def test_the_paired_test_is_the_sign_test_when_groups_are_alike():
    hits = np.repeat(np.arange(20) < 14, 5)
    p = paired_p_value(np.arange(100) // 5, hits, ~hits)
    assert p == pytest.approx(scipy.stats.binomtest(14, 20).pvalue, abs=0.01)


def test_augmented_copies_are_for_training_alone(tmp_path, clips):
    changes = {"recipes.cnn_lstm.features.augment.copies": 4}
    bench = Workbench(tmp_path, clips, "cnn_lstm", changes).run("features")
    examples = Examples.load(bench.model.with_name("features"))
    assert len(examples.of([0])) == 1
    assert len({row.tobytes() for row in examples.of([0], augmented=True).values()}) == 5


def test_all_of_a_long_clip_counts(tmp_path, tiny_probe):
    for label, hertz in ("low", 300), ("high", 2400):
        for i in range(6):
            wave = np.append(noise(11, [i, hertz], 0.002), call(hertz, i, seconds=1))
            write(tmp_path / f"audio/{label}/{i}.wav", wave)
    bench = Workbench(tmp_path / "bench", tmp_path / "audio", "probe", tiny_probe).run()
    assert bench.metrics["accuracy"] == 1


def test_odd_class_names_stay_text(tmp_path):
    names = ["yes", "no", "NA", "None", "001", "=1+1", "<b>", "$x$", "$\\bad{$", "日本"]
    audio = write_classes(tmp_path / "audio", {n: 300 + 300 * i for i, n in enumerate(names)}, 4)
    bench = Workbench(tmp_path / "bench", audio).run("report")
    shutil.rmtree(audio)
    assert Classifier.load(bench.model).labels == sorted(names)
    with (bench.root / "plots/mine/svm/classes.csv").open() as file:
        written = {row["label"] for row in csv.DictReader(file)}
    assert written == set(names) - {"=1+1"} | {"'=1+1"}
    assert "<td>&lt;b&gt;</td>" in bench.page
    assert "<td><b></td>" not in bench.page


def test_the_report_stands_alone_and_finds_a_wrong_label(tmp_path, clips):
    audio = shutil.copytree(clips, tmp_path / "audio")
    (audio / "low/5.wav").rename(audio / "high/planted.wav")
    shutil.copy(audio / "low/1.wav", audio / "low/twin.wav")
    bench = Workbench(tmp_path / "bench", audio).run("report")
    suspects = (bench.root / "data/reports/mine/suspects.csv").read_text().splitlines()
    assert suspects[1].startswith("high/planted.wav")
    assert "low/twin.wav repeats low/1.wav" in bench.page
    assert 'src="data:audio/mpeg' in bench.page
    assert bench.page.count('src="') == bench.page.count('src="data:')

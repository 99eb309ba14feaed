import numpy as np
import pytest
import sklearn.metrics
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from earmark.models.calibration import Sigmoids, Softmax, fit_temperature, softmax
from earmark.models.logistic import fit_logistic, sigmoid
from earmark.models.ranking import area_under_roc, average_precision


def test_the_temperature_is_recovered():
    rng = np.random.default_rng(0)
    scores = rng.normal(0, 5, (5000, 4))
    targets = (scores / 2.5 + rng.gumbel(size=scores.shape)).argmax(axis=1)
    assert fit_temperature(scores, targets) == pytest.approx(2.5, rel=0.05)


def test_a_few_right_answers_do_not_give_certainty():
    scores = np.eye(2)[[0, 1, 0, 1]]
    assert softmax(scores, fit_temperature(scores, scores.argmax(axis=1))).max() < 0.95


@pytest.mark.parametrize("clips", [3, 8, 30, 60, 1000])
def test_unknown_costs_under_three_percent_of_new_right_answers(clips):
    rng = np.random.default_rng(0)

    def draw(count):
        present = np.eye(4, dtype=bool)[np.arange(count) % 4]
        return present * rng.normal(0.8, 0.12, (count, 1)), present, np.arange(count)

    fitted = [Softmax.fit(*draw(clips)) for _ in range(100)]
    assert 1 - np.mean([each.answers(draw(400)[0]).any(axis=1) for each in fitted]) < 0.03
    if clips >= 30:
        assert (
            np.mean([each.answers(np.array([0.3, 0.25, 0.25, 0.2])).any() for each in fitted]) < 0.1
        )


def test_each_class_gets_its_own_probability_and_threshold():
    rng = np.random.default_rng(0)
    scores = rng.normal(0, [1, 0.2], (20_000, 2))
    true = sigmoid(3 * scores + [-1, -3])
    present = rng.random(true.shape) < true
    known = rng.random(true.shape) < 0.8
    fitted = Sigmoids.fit(scores, present & known, known)
    assert np.abs(fitted.probabilities(scores) - true).mean() < 0.01
    for column, answers in enumerate(fitted.answers(scores).T):
        precision, recall, _ = sklearn.metrics.precision_recall_curve(
            present[:, column], true[:, column]
        )
        best = np.max(2 * precision * recall / (precision + recall + 1e-9))
        assert sklearn.metrics.f1_score(present[:, column], answers) > best - 0.01
    assert fitted.thresholds[0] > 3 * fitted.thresholds[1]


def test_logistic_regression_is_scikit_learns_and_keeps_its_prior_without_data():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.normal(size=(500, 3)), np.ones(500)])
    y = rng.random(500) < sigmoid(x @ [2, -1, 0, 0.5])
    reference = LogisticRegression().fit(x[:, :3], y)
    expected = [*reference.coef_[0], *reference.intercept_]
    assert fit_logistic(x, y, np.zeros(4)) == pytest.approx(expected, abs=5e-3)
    assert list(fit_logistic(x[:0], y[:0], np.arange(4))) == [0, 1, 2, 3]


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans())))
def test_ranking_measures_are_scikit_learns_also_with_ties(cells):
    scores, present = map(np.array, zip(*cells, (2, True), (3, False), strict=True))
    expected = sklearn.metrics.average_precision_score(present, scores)
    assert average_precision(scores, present) == pytest.approx(expected)
    expected = sklearn.metrics.roc_auc_score(present, scores)
    assert area_under_roc(scores, present) == pytest.approx(expected)

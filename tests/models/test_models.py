import numpy as np
import pytest
from earmark.evaluation.crossval import cross_validate, run_fold
from earmark.evaluation.search import search
from sklearn.linear_model import Ridge as ReferenceRidge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from earmark.core.params import load_params
from earmark.errors import EarmarkError
from earmark.models.calibration import fit_temperature, probabilities
from earmark.models.examples import Examples, write_rows
from earmark.models.learner import Learner
from earmark.splits.folds import Fold
from workbench import ROOT

RECIPES = load_params(ROOT / "params.yaml").recipes
FOLD = Fold("1", np.arange(60), np.arange(60, 90), np.arange(90, 120))


def learner(recipe, search=None, **train):
    blocks = RECIPES[recipe]
    changes = {"train": blocks.train | train, "search": search or {}}
    return Learner.parse(recipe, blocks.model_copy(update=changes))


def blobs(folder, shape, targets=None, spread=1.0, seed=0):
    """Examples around a centre for each class, with their values and targets."""
    rng = np.random.default_rng(seed)
    y = np.arange(120) % 3 if targets is None else targets
    x = rng.normal(size=(y.max() + 1, shape[-1]))[y].reshape(len(y), *[1] * (len(shape) - 1), -1)
    x = (5 + x + rng.normal(0, spread, (len(y), *shape))).astype("f4")
    rows = {"clip": np.arange(len(y)), "share": np.ones(len(y), "f4"), "copy": np.zeros(len(y))}
    write_rows(folder, [{"values": x, **rows}])
    return Examples.load(folder, y), x, y


def fit(learner, examples):
    return learner.model.scorer(learner.model.fit(examples, None, learner.train, 0).weights)


@pytest.mark.parametrize("width", [20, 300])
def test_ridge_is_scikit_learns_whether_wide_or_narrow(tmp_path, width):
    examples, x, y = blobs(tmp_path, (width,), np.arange(120) % 5 % 3)
    z = StandardScaler().fit_transform(x) / np.sqrt(width)
    weights = len(y) / 3 / np.bincount(y)[y]
    expected = ReferenceRidge(0.1).fit(z, np.eye(3)[y], weights).predict(z)
    offsets = fit(learner("probe"), examples)(x) - expected
    assert np.ptp(offsets, axis=0).max() < 1e-3
    plain = ReferenceRidge(0.1).fit(z, np.eye(3)[y]).predict(z)
    assert fit(learner("probe", balance=False), examples)(x) == pytest.approx(plain, abs=1e-3)


@pytest.mark.parametrize("width", [20, 300, 2000])
def test_ridge_in_blocks_comes_near_the_exact_solution(tmp_path, monkeypatch, width):
    examples, x, y = blobs(tmp_path, (width,), np.arange(1500) % 3, spread=width**0.3)
    train = examples.of(np.arange(999))
    exact = fit(learner("probe"), train)(x[999:])
    monkeypatch.setattr("earmark.models.ridge.EXACT_ROWS", 300)
    monkeypatch.setattr("earmark.models.ridge.BLOCK_ROWS", 100)
    blocked = fit(learner("probe"), train)(x[999:])
    assert 0.9 < np.corrcoef(exact.flat, blocked.flat)[0, 1] < 1
    accuracies = [np.mean(scores.argmax(axis=1) == y[999:]) for scores in (exact, blocked)]
    assert accuracies[1] > accuracies[0] - 0.04  # Pure noise is the hardest case for blocks.


@pytest.mark.parametrize("classes", [2, 6])
def test_the_stored_svm_predicts_as_scikit_learns_does(tmp_path, classes):
    examples, x, y = blobs(tmp_path, (4,), np.arange(120) % classes, spread=2)
    new = np.random.default_rng(1).normal(5, 2, (600, 4)).astype("f4")
    expected = make_pipeline(StandardScaler(), SVC()).fit(x, y).predict(new)
    assert list(fit(learner("svm"), examples)(new).argmax(axis=1)) == list(expected)


@pytest.mark.parametrize("exact_rows", [100, 1000])
@pytest.mark.parametrize("width", [10, 1000])
def test_a_rare_class_is_predicted(tmp_path, monkeypatch, width, exact_rows):
    monkeypatch.setattr("earmark.models.ridge.EXACT_ROWS", exact_rows)
    monkeypatch.setattr("earmark.models.ridge.BLOCK_ROWS", 100)
    targets = np.array([0] * 380 + [1] * 108)
    examples, x, _ = blobs(tmp_path, (width,), targets, spread=width**0.25)
    scorer = fit(learner("probe"), examples.of(np.arange(388)))
    assert (scorer(x[388:]).argmax(axis=1) == 1).mean() > 0.5


def test_ridge_in_blocks_takes_classes_of_one_and_two_clips(tmp_path, monkeypatch):
    monkeypatch.setattr("earmark.models.ridge.EXACT_ROWS", 100)
    monkeypatch.setattr("earmark.models.ridge.BLOCK_ROWS", 50)
    targets = np.repeat(range(5), [300, 100, 2, 1, 1])
    examples, x, y = blobs(tmp_path, (200,), targets)
    scores = fit(learner("probe"), examples)(x)
    assert np.isfinite(scores).all()
    assert list(scores.argmax(axis=1)[:402]) == list(y[:402])


def test_the_temperature_is_recovered():
    rng = np.random.default_rng(0)
    scores = rng.normal(0, 5, (5000, 4))
    targets = (scores / 2.5 + rng.gumbel(size=scores.shape)).argmax(axis=1)
    assert fit_temperature(scores, targets) == pytest.approx(2.5, rel=0.05)


def test_a_few_right_answers_do_not_give_certainty():
    scores = np.eye(2)[[0, 1, 0, 1]]
    assert probabilities(scores, fit_temperature(scores, scores.argmax(axis=1))).max() < 0.95


def test_study_as_network_has_its_published_size():
    assert learner("cnn").model.build((431, 13), 50).count_params() == 5_358_514


@pytest.mark.parametrize("recipe", ["mlp_frames", "cnn", "small_cnn", "multiscale", "resnet"])
def test_each_network_learns(tmp_path, recipe):
    examples, _, y = blobs(tmp_path, (32, 16))
    result = run_fold(learner(recipe, epochs=8, batch_size=8, patience=8), examples, FOLD, 0)
    assert (result.test_scores.argmax(axis=1) == y[FOLD.test]).mean() > 0.8


def test_early_stopping_keeps_the_best_weights(tmp_path):
    examples, _, y = blobs(tmp_path, (30,), spread=9)
    eager = learner("mlp_stats", patience=2, learning_rate=0.003)
    result = run_fold(eager, examples, FOLD, 0)
    losses = [epoch["validation_loss"] for epoch in result.history]
    assert len(losses) == np.argmin(losses) + 3 < 30
    right = probabilities(result.validation_scores, 1)[np.arange(30), y[FOLD.validation]]
    assert -np.log(right).mean() == pytest.approx(min(losses), abs=1e-5)


def test_a_network_that_cannot_take_the_features_says_so():
    with pytest.raises(EarmarkError, match="cnn cannot take features of shape"):
        learner("cnn").model.build((180,), 3)


@pytest.mark.parametrize(
    "learner",
    [
        learner("probe", {"method": "grid", "model": {"penalty": [0.01, 1, 100]}}),
        learner("mlp_stats", epochs=4, patience=1),
    ],
)
def test_the_test_folds_labels_change_none_of_its_scores(tmp_path, learner):
    examples, _, y = blobs(tmp_path, (30,), spread=4)
    folds = [FOLD, Fold("2", FOLD.test, FOLD.validation, FOLD.train)]
    changed = np.where(np.arange(120) >= 90, (y + 1) % 3, y)
    before = cross_validate(learner, examples, folds, 0).folds
    after = cross_validate(learner, Examples.load(tmp_path, changed), folds, 0).folds
    assert np.array_equal(before[0].test_scores, after[0].test_scores)
    assert before[0].temperature == after[0].temperature
    assert not np.array_equal(before[1].test_scores, after[1].test_scores)


def test_a_grid_over_epochs_scores_each_as_its_own_run_would(tmp_path):
    examples, _, y = blobs(tmp_path, (30,), spread=3)
    grid = learner("mlp_stats", {"method": "grid", "train": {"epochs": [1, 12]}})
    alone = [run_fold(learner("mlp_stats", epochs=n), examples, FOLD, 0) for n in (1, 12)]
    expected = [(r.validation_scores.argmax(axis=1) == y[FOLD.validation]).mean() for r in alone]
    assert [trial.validation_accuracy for trial in search(grid, examples, [FOLD], 0)] == expected
    assert expected[0] < expected[1]


def test_bayesian_search_ships_its_best_trial(tmp_path):
    examples, _, _ = blobs(tmp_path, (10,), spread=2)
    space = {"cost": {"low": 1e-4, "high": 10, "log": True}, "standardise": [True, False]}
    bayes = learner("svm", {"method": "bayes", "trials": 12, "model": space})
    outcome = cross_validate(bayes, examples, [FOLD], 0)
    best = max(outcome.trials, key=lambda trial: trial.validation_accuracy)
    assert len({trial.setting for trial in outcome.trials}) == 12
    assert outcome.learner.model.cost == dict(best.setting)["model.cost"]

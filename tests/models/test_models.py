import numpy as np
import pytest
from sklearn.linear_model import Ridge as ReferenceRidge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from earmark.core.params import load_params
from earmark.errors import EarmarkError
from earmark.models.calibration import fit_temperature, softmax
from earmark.models.crossval import cross_validate, run_fold
from earmark.models.examples import Examples, Setup, write_examples
from earmark.models.learner import Learner
from earmark.models.search import search
from earmark.splits.folds import Fold
from workbench import ROOT

RECIPES = load_params(ROOT / "params.yaml").recipes
FOLD = Fold("1", np.arange(60), np.arange(60, 90), np.arange(90, 120))
TAGS = np.random.default_rng(1).random((120, 3)) < 0.4


def learner(recipe, search=None, **train):
    blocks = RECIPES[recipe]
    changes = {"train": blocks.train | train, "search": search or {}}
    return Learner.parse(recipe, blocks.model_copy(update=changes))


def blobs(folder, shape, targets=None, spread=1.0, seed=0):
    """Examples around a centre for each class, with their values and targets."""
    rng = np.random.default_rng(seed)
    y = np.arange(120) % 3 if targets is None else targets
    present = np.eye(y.max() + 1, dtype=bool)[y] if y.ndim == 1 else y
    centres = present @ rng.normal(size=(present.shape[1], shape[-1]))
    x = centres.reshape(len(y), *[1] * (len(shape) - 1), -1)
    x = (5 + x + rng.normal(0, spread, (len(y), *shape))).astype("f4")
    return stored(folder, x, present, "clips" if y.ndim == 1 else "tags"), x, y


def stored(folder, x, present, task="clips", emphasis=None):
    ones = np.ones(len(x), "f4")
    rows = {"values": x, "share": ones, "copy": 0 * ones, "starts_span": ones > 0}
    spans = {"clip": np.arange(len(x)), "start_s": 0 * ones, "length_s": ones, "loudness": ones}
    targets = {"present": present, "known": np.ones_like(present)}
    setup = Setup(task=task, features={}, window_s=1)
    write_examples(folder, setup, [rows | spans | targets], emphasis)
    return Examples.load(folder)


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


@pytest.mark.parametrize(("rows", "width"), [(150, 900), (900, 150), (700, 900), (900, 700)])
def test_ridge_reaches_scikit_learns_solution_at_any_size(tmp_path, monkeypatch, rows, width):
    """Each of the two Gram matrices, and conjugate gradients on wide and on narrow rows."""
    monkeypatch.setattr("earmark.models.least_squares.MAX_DIRECT", 200)
    monkeypatch.setattr("earmark.models.least_squares.PRECONDITIONER_ROWS", 100)
    monkeypatch.setattr("earmark.models.least_squares.KEPT_BYTES", 10**6)
    monkeypatch.setattr("earmark.models.least_squares.TOLERANCE", 1e-4)
    examples, x, y = blobs(tmp_path, (width,), np.arange(rows + 300) % 3, spread=width**0.3)
    z = StandardScaler().fit(x[:rows]).transform(x) / np.sqrt(width)
    expected = ReferenceRidge(0.1).fit(z[:rows], np.eye(3)[y[:rows]]).predict(z[rows:])
    ridge, (first, rest) = learner("probe"), np.split(np.arange(rows), [rows - 30])
    fits = ridge.model.fit_fold(examples.of(first), examples.of(rest), ridge.train, 0)
    without, again = (ridge.model.scorer(fitted.weights) for fitted in fits)
    assert again(x[rows:]) == pytest.approx(expected, abs=5e-3)
    expected = ReferenceRidge(0.1).fit(z[first], np.eye(3)[y[first]]).predict(z[rest])
    assert without(x[rest]) == pytest.approx(expected, abs=5e-3)


def test_ridge_on_embeddings_is_scikit_learns_on_rows_of_unit_length(tmp_path):
    _, x, y = blobs(tmp_path, (300,))
    x *= np.linspace(0.5, 2, len(x), dtype="f4")[:, None]
    present = np.eye(3, dtype=bool)[y]
    examples = stored(tmp_path, x, present, emphasis=np.full(300, 300**-0.5, "f4"))
    z = StandardScaler().fit(x[:90]).transform(x) / np.sqrt(300)
    z = np.column_stack([z, np.ones(120)]) / np.linalg.norm(z, axis=1, keepdims=True).clip(0.5)
    reference = ReferenceRidge(0.1, fit_intercept=False).fit(z[:90], present[:90] - 1 / 3)
    scores = fit(learner("probe"), examples.of(np.arange(90)))(x[90:])
    assert scores == pytest.approx(reference.predict(z[90:]) + 1 / 3, abs=1e-3)


def test_a_large_fold_is_fitted_once_and_its_penalty_grows_with_it(tmp_path, monkeypatch):
    monkeypatch.setattr("earmark.models.ridge.PENALTY_ROWS", 6)
    monkeypatch.setattr("earmark.models.ridge.REFITTED_ROWS", 50)
    examples, x, y = blobs(tmp_path, (300,))
    z = StandardScaler().fit(x[FOLD.train]).transform(x) / np.sqrt(300)
    expected = ReferenceRidge(1).fit(z[FOLD.train], np.eye(3)[y[FOLD.train]]).predict(z[FOLD.test])
    scores = run_fold(learner("probe"), examples, FOLD, 0).scores
    assert scores["test"] == pytest.approx(expected, abs=1e-3)


def test_the_usual_tolerance_gives_the_exact_solutions_answers(tmp_path, monkeypatch):
    examples, x, _ = blobs(tmp_path, (2000,), np.arange(1500) % 3, spread=2000**0.3)
    exact = fit(learner("probe"), examples.of(np.arange(999)))(x[999:])
    monkeypatch.setattr("earmark.models.least_squares.MAX_DIRECT", 300)
    monkeypatch.setattr("earmark.models.least_squares.PRECONDITIONER_ROWS", 100)
    iterated = fit(learner("probe"), examples.of(np.arange(999)))(x[999:])
    assert 0 < np.abs(iterated - exact).mean() < 0.01
    assert np.mean(iterated.argmax(axis=1) == exact.argmax(axis=1)) > 0.98


def test_a_solver_that_has_not_converged_says_so(tmp_path, monkeypatch):
    for name, value in ("MAX_DIRECT", 20), ("PRECONDITIONER_ROWS", 10), ("MAX_ITERATIONS", 2):
        monkeypatch.setattr(f"earmark.models.least_squares.{name}", value)
    with pytest.raises(EarmarkError, match="did not converge"):
        fit(learner("probe"), blobs(tmp_path, (100,))[0])


@pytest.mark.parametrize("classes", [2, 6])
def test_the_stored_svm_predicts_as_scikit_learns_does(tmp_path, classes):
    examples, x, y = blobs(tmp_path, (4,), np.arange(120) % classes, spread=2)
    new = np.random.default_rng(1).normal(5, 2, (600, 4)).astype("f4")
    expected = make_pipeline(StandardScaler(), SVC()).fit(x, y).predict(new)
    assert list(fit(learner("svm"), examples)(new).argmax(axis=1)) == list(expected)


def test_the_svms_probabilities_can_be_believed(tmp_path):
    examples, x, y = blobs(tmp_path, (30,), np.arange(4000) % 30, spread=2.5)
    scores = fit(learner("svm"), examples.of(np.arange(1000)))(x[1000:])
    chances = softmax(scores, fit_temperature(scores[:1000], y[1000:2000]))[1000:]
    confidence, right = chances.max(axis=1), chances.argmax(axis=1) == y[2000:]
    for third in np.array_split(np.argsort(confidence), 3):
        assert confidence[third].mean() == pytest.approx(right[third].mean(), abs=0.06)
    assert 0.3 < right.mean() < 0.8


def test_an_svm_of_several_labels_is_scikit_learns_for_each(tmp_path):
    examples, x, y = blobs(tmp_path, (6,), TAGS, spread=2)
    machines = [make_pipeline(StandardScaler(), SVC()).fit(x, own) for own in y.T]
    expected = np.column_stack([machine.decision_function(x) for machine in machines])
    assert fit(learner("svm"), examples)(x) == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("recipe", ["probe", "svm"])
def test_a_class_may_be_absent_from_training(tmp_path, recipe):
    examples, x, y = blobs(tmp_path, (30,))
    scores = fit(learner(recipe, balance=True), examples.of(np.flatnonzero(y != 1)))(x[y != 1])
    assert list(scores.argmax(axis=1)) == list(y[y != 1])


@pytest.mark.parametrize("most", [100, 1000])
@pytest.mark.parametrize("width", [10, 1000])
def test_a_rare_class_is_predicted_and_so_is_the_common_one(tmp_path, monkeypatch, width, most):
    for name in "least_squares.MAX_DIRECT", "ridge.OFFSET_ROWS":
        monkeypatch.setattr(f"earmark.models.{name}", most)
    targets = np.array([0] * 380 + [1] * 108 + [0] * 100)
    examples, x, _ = blobs(tmp_path, (width,), targets, spread=width**0.25)
    named = fit(learner("probe"), examples.of(np.arange(388)))(x[388:]).argmax(axis=1)
    assert (named[:100] == 1).mean() > 0.5
    assert (named[100:] == 0).mean() > 0.5


def test_ridge_takes_classes_of_one_and_two_clips(tmp_path, monkeypatch):
    for name in "least_squares.MAX_DIRECT", "ridge.OFFSET_ROWS":
        monkeypatch.setattr(f"earmark.models.{name}", 100)
    targets = np.repeat(range(5), [300, 100, 2, 1, 1])
    examples, x, y = blobs(tmp_path, (200,), targets)
    scores = fit(learner("probe"), examples)(x)
    assert np.isfinite(scores).all()
    assert list(scores.argmax(axis=1)[:402]) == list(y[:402])


def test_study_as_network_has_its_published_size():
    assert learner("cnn").model.build((431, 13), 50).count_params() == 5_358_514


@pytest.mark.parametrize("recipe", ["mlp_frames", "cnn", "small_cnn", "multiscale", "resnet"])
def test_each_network_learns(tmp_path, recipe):
    examples, _, y = blobs(tmp_path, (32, 16))
    result = run_fold(learner(recipe, epochs=8, batch_size=8, patience=8), examples, FOLD, 0)
    assert (result.scores["test"].argmax(axis=1) == y[FOLD.test]).mean() > 0.8


@pytest.mark.parametrize("recipe", ["mlp_frames", "resnet"])
def test_a_network_learns_several_labels(tmp_path, recipe):
    examples, _, y = blobs(tmp_path, (32, 16), TAGS)
    # Shifting these rows' bands would change their class.
    jitter = {"jitter": RECIPES["resnet_mfcc"].train["jitter"]} if recipe == "resnet" else {}
    result = run_fold(learner(recipe, epochs=20, batch_size=8, **jitter), examples, FOLD, 0)
    assert ((result.scores["test"] > 0) == y[FOLD.test]).mean() > 0.85


def test_early_stopping_keeps_the_best_weights(tmp_path):
    examples, _, y = blobs(tmp_path, (30,), spread=9)
    eager = learner("mlp_stats", patience=2, learning_rate=0.003)
    result = run_fold(eager, examples, FOLD, 0)
    losses = [epoch["validation_loss"] for epoch in result.history]
    assert len(losses) == np.argmin(losses) + 3 < 30
    right = softmax(result.scores["validation"])[np.arange(30), y[FOLD.validation]]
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
    examples, x, y = blobs(tmp_path, (30,), spread=4)
    folds = [FOLD, Fold("2", FOLD.test, FOLD.validation, FOLD.train)]
    changed = np.where(np.arange(120) >= 90, (y + 1) % 3, y)
    before = cross_validate(learner, examples, folds, 0).folds
    after = cross_validate(
        learner, stored(tmp_path, x, np.eye(3, dtype=bool)[changed]), folds, 0
    ).folds
    assert np.array_equal(before[0].scores["test"], after[0].scores["test"])
    assert np.array_equal(before[0].scores["validation"], after[0].scores["validation"])
    assert not np.array_equal(before[1].scores["test"], after[1].scores["test"])


def test_a_grid_over_epochs_scores_each_as_its_own_run_would(tmp_path):
    examples, _, y = blobs(tmp_path, (30,), spread=3)
    grid = learner("mlp_stats", {"method": "grid", "train": {"epochs": [1, 12]}})
    alone = [run_fold(learner("mlp_stats", epochs=n), examples, FOLD, 0) for n in (1, 12)]
    expected = [(r.scores["validation"].argmax(axis=1) == y[FOLD.validation]).mean() for r in alone]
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

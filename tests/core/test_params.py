import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.core.cells import protect, restore
from earmark.core.params import load_params
from earmark.encoders.kinds import parse_features
from earmark.errors import EarmarkError
from earmark.models.learner import Learner
from workbench import ROOT, edit_params


def load_all(path):
    params = load_params(path)
    for name, recipe in params.recipes.items():
        parse_features(recipe.features, f"recipes.{name}.features")
    return params, {name: Learner.parse(name, recipe) for name, recipe in params.recipes.items()}


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("recipes.cnn.train.learning_rat", 0.1),
        ("recipes.cnn.train.learning_rate", -1),
        ("recipes.cnn.train.epochs", 2.5),
        ("recipes.svm.train.epochs", 3),
        ("recipes.cnn.model.kind", "transformer"),
        ("recipes.probe.features.layers", "many"),
        ("recipes.mlp_stats.search.model.dropout", [0.5, 7]),
        ("recipes.mlp_stats.search.model.widht", [64]),
        ("studies.demo.folds", 1),
        ("studies.demo.dataset", "nowhere"),
        ("runs.demo-svm.recipe", "svn"),
        ("folders.mine", {"path": "relative"}),
        ("sede", 1),
    ],
)
def test_a_bad_parameter_is_refused_by_its_full_name(tmp_path, key, value):
    edit_params(ROOT / "params.yaml", tmp_path / "params.yaml", {key: value})
    with pytest.raises(EarmarkError, match=f"^{key}:"):
        load_all(tmp_path / "params.yaml")


def test_values_mean_what_dvc_meant(tmp_path):
    text = (
        (ROOT / "params.yaml").read_text().replace("learning_rate: 0.001", "learning_rate: 1e-06")
    )
    (tmp_path / "params.yaml").write_text(
        text.replace('["yes", "no"]', "[yes, no, '001', 7, None]")
    )
    params, learners = load_all(tmp_path / "params.yaml")
    assert params.studies["words"].classes == ("yes", "no", "001", "7", "None")
    assert learners["cnn"].train.learning_rate == 0.000001


@given(st.text("'=+-@\ta1"))
def test_a_protected_cell_is_no_formula_and_reads_back(text):
    # A lone "-" names standard input, and no spreadsheet runs it.
    assert text == "-" or not protect(text).startswith(("=", "+", "-", "@", "\t"))
    assert restore(protect(text)) == text

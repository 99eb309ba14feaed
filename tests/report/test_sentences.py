import re
import shutil

import pytest

from earmark.inference.choice import find_model
from earmark.models.folder import load_model, save_model
from earmark.project.summary import summary
from earmark.report import sentences
from workbench import edit_params


def test_the_summary_keeps_its_released_lines(svm_bench):
    lines = summary(svm_bench.root, "mine").splitlines()
    assert re.fullmatch(
        r"svm: accuracy 100.0% \(95% interval \S+% to 100.0%\) on 36 clips", lines[0]
    )
    assert lines[1].startswith("  weakest classes: ")
    assert svm_bench.study.facts.grouping in lines
    assert any(line.startswith("Listens up to") for line in lines)
    assert lines[-1] == f"Report: {svm_bench.root}/data/reports/mine/index.html"


@pytest.mark.parametrize(("validation", "best"), [(2, "rival"), (0, "svm")])
def test_the_best_is_the_one_that_predict_uses(svm_bench, tmp_path, validation, best):
    root = shutil.copytree(svm_bench.root, tmp_path / "project")
    for folder in ("data/runs", "plots"):
        shutil.copytree(root / folder / "mine/svm", root / folder / "mine/rival")
    worse = (
        (root / "metrics/mine/svm.json").read_text().replace('"accuracy": 1.0', '"accuracy": 0.5')
    )
    (root / "metrics/mine/rival.json").write_text(worse)
    card, weights, _ = load_model(svm_bench.model)
    card = card.model_copy(update={"validation_score": validation})
    save_model(root / "data/runs/mine/rival/model", card, weights, {})
    recipe = {"features": {}, "model": {}, "train": {}}
    runs = {f"mine-{name}": {"study": "mine", "recipe": name} for name in ("svm", "rival")}
    edit_params(root / "params.yaml", root / "params.yaml", {"recipes.rival": recipe, "runs": runs})
    assert find_model(root).parent.name == best
    assert f"uses the model {best}, the best of 2 by validation" in summary(root, "mine")


@pytest.mark.parametrize(
    ("true", "predicted", "warning"),
    [
        ([0, 1] * 100, [0, 1] * 100, None),
        ([0, 1] * 100, [0, 0, 1, 1] * 50, "The model is near chance"),
        ([0] * 190 + [1] * 10, [0] * 200, "The model is near chance"),
        ([0] * 190 + [1] * 10, [0] * 180 + [1] * 20, "Accuracy says little"),
        ([0, 1] * 4, [0, 1] * 4, "The test is weak: it rests on 8 groups"),
        ([0] * 50, [0] * 50, "Every clip has the same label"),
        (list(range(100)) * 5, list(range(50)) + [0] * 450, None),
    ],
)
def test_warnings(made_up, true, predicted, warning):
    found = sentences.warnings(made_up(true, predicted))
    assert [text[: len(warning or "")] for text in found] == ([warning] if warning else [])


def test_what_was_left_out_is_told(made_up):
    results = made_up(
        [0, 1] * 50, [0, 0] + [0, 1] * 49, notes=["A note."], skipped=["x.wav: empty"]
    )
    lines = sentences.summary(results, "page").splitlines()
    assert "  weakest classes: c1 (98% found)" in lines
    assert lines[-3:-1] == ["A note.", "Unreadable files, left out: 1 (x.wav: empty)."]


@pytest.mark.parametrize(("sureness", "answer"), [(0.75, "Yes"), (0.99, "No")])
def test_the_reliability_chart_gets_an_answer(made_up, sureness, answer):
    results = made_up([0, 1] * 100, [0, 1, 0, 0] * 50, sureness=sureness)
    assert sentences.calibration(results.best).startswith(answer)

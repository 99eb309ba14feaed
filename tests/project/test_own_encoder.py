"""`earmark train --encoder FILE`."""

import shutil

import pytest

from checkpoints import write_encoder
from earmark.core.params import load_params
from earmark.encoders.kinds import parse_features
from earmark.errors import EarmarkError
from earmark.inference.classifier import Classifier
from earmark.project.own_encoder import add_encoder
from earmark.project.setup import Setup
from earmark.project.train import train
from projects import changes, run


def test_the_file_is_known_by_its_bytes_and_stays_out_of_git(tmp_path, clips):
    file, project = write_encoder(tmp_path / "mine.onnx"), tmp_path / "project"
    model = train(clips, project, recipes="svm", encoder=file).model
    assert (model / "own.encoder.onnx").read_bytes() == file.read_bytes()
    assert "mine.onnx" not in run(project, "git", "ls-files")

    (tmp_path / "elsewhere").mkdir()
    moved = shutil.move(file, tmp_path / "elsewhere/mine.onnx")
    train(clips, project, encoder=moved)
    assert changes(project) == ""

    write_encoder(moved, seed=1)
    train(clips, project)
    assert (model / "own.encoder.onnx").read_bytes() == moved.read_bytes()
    moved.unlink()
    assert Classifier.load(project).predict(clips / "low/0.wav")[0][0] == "low"


def test_it_joins_the_default_recipe_and_keeps_its_other_features(tmp_path, clips):
    setup = Setup(tmp_path / "project", clips)
    setup.parameters.add_runs([])
    [default] = [run.recipe for run in setup.parameters.parsed().runs.values()]
    add_encoder(setup, write_encoder(tmp_path / "mine.onnx"), [])
    features = parse_features(setup.parameters.parsed().recipes[default].features, "")
    assert {"own", "whisper"} <= set(features.parts)


def test_a_file_with_several_outputs_gets_a_project_in_which_to_name_one(tmp_path, clips, capfd):
    file = write_encoder(tmp_path / "mine.onnx", outputs=("a", "b"))
    with pytest.raises(EarmarkError, match="training stopped"):
        train(clips, tmp_path / "project", recipes="svm", encoder=file)
    assert "set `output` in params.yaml" in capfd.readouterr().err
    assert "own" in load_params(tmp_path / "project/params.yaml").recipes["svm"].features["parts"]


@pytest.mark.parametrize(
    ("name", "recipe", "cause"),
    [
        ("absent.onnx", "svm", "no such encoder file"),
        ("notes.onnx", "svm", "not an ONNX or TFLite model"),
        ("mine.onnx", "resnet", "resnet cannot take an embedding"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_written(
    tmp_path, clips, name, recipe, cause
):
    write_encoder(tmp_path / "mine.onnx")
    (tmp_path / "notes.onnx").write_text("notes")
    with pytest.raises(EarmarkError, match=cause):
        train(clips, tmp_path / "project", recipes=recipe, encoder=tmp_path / name)
    assert not (tmp_path / "project").exists()

"""Bringing a project up to date, with the files that each released commit really copies."""

import json
import shutil
import tomllib

import pytest

from earmark.core.params import load_params
from earmark.core.runtimes import NETWORKS_EXTRA
from earmark.errors import EarmarkError
from earmark.project import pipeline
from earmark.project.pipeline import MANIFEST
from earmark.project.setup import Setup, add_audio, create, folder_of
from earmark.project.version import VERSION
from projects import attempt, changes, python, run, unpack_release
from workbench import ROOT

UNTRAINED = """
import sys, earmark.cli, earmark.project
earmark.project._reproduce = earmark.project._summary = str
earmark.cli.main()
"""
MINE = "# My own line.\n"


@pytest.fixture(scope="module", params=["0.1.0", "0.2.0"])
def untrained(request, tmp_path_factory, clips):
    """A project of each release that wrote no manifest."""
    root = tmp_path_factory.mktemp("old")
    checkout = unpack_release(request.param, root / "checkout")
    table = root / "table.csv"
    table.write_text("file,label\n")
    options = ["--out", root / "project", "--labels", table, "--group", r"(\d+)"]
    python(UNTRAINED, "train", clips, *options, checkout=checkout)
    return request.param, root / "project", table


@pytest.fixture
def old(untrained, tmp_path):
    project = shutil.copytree(untrained[1], tmp_path / "old")
    run(project, "git", "init")
    return project


@pytest.fixture(scope="module")
def fresh(tmp_path_factory, clips):
    project = tmp_path_factory.mktemp("fresh")
    create(project, clips)
    return project


@pytest.fixture
def current(fresh, tmp_path):
    return shutil.copytree(fresh, tmp_path / "current", symlinks=True)


def commit(project):
    run(project, "git", "add", "--all")
    run(project, "git", "-c", "user.name=A", "-c", "user.email=a@localhost", "commit", "-m", "Mine")


def append(path, text=MINE):
    path.write_text(path.read_text() + text)


def code(project):
    paths = [*(project / "stages").rglob("*"), project / "dvc.yaml", project / "run"]
    return {path.relative_to(project): path.is_file() and path.read_bytes() for path in paths}


def test_an_old_project_gets_the_new_pipeline_and_keeps_the_rest(
    untrained, old, fresh, clips, capsys
):
    (old / "params.yaml").write_text(
        (old / "params.yaml").read_text().replace("seed: 0", "seed: 7")
    )
    (old / "stages/earmark/datasets/__pycache__").mkdir()
    (old / "stages/earmark/datasets/__pycache__/study.pyc").touch()
    commit(old)
    before = load_params(old / "params.yaml")
    create(old, clips)
    said = capsys.readouterr().err
    assert said == f"bringing the project up to date, from Earmark {untrained[0]} to {VERSION}\n"
    assert code(old) == code(fresh)
    after = load_params(old / "params.yaml")
    assert after.model_dump(exclude={"folders"}) == before.model_dump(exclude={"folders"})
    assert folder_of(old) == before.folders["sounds"]
    assert str(clips.parent) not in (old / "params.yaml").read_text()
    log = run(old, "git", "log", "--format=%s").splitlines()
    assert (log, changes(old)) == ([f"Update the pipeline to Earmark {VERSION}", "Mine"], "")
    create(old, clips)
    assert (capsys.readouterr().err, changes(old)) == ("", "")


@pytest.mark.parametrize("history", ["committed as shipped", "committed edited", "none"])
def test_no_edit_is_lost(untrained, old, clips, history, capsys):
    if history == "committed as shipped":
        commit(old)
    edited = ["stages/split.py", "stages/earmark/splits.py", "dvc.yaml", "requirements.txt"]
    for name in [*edited, "stages/curves.vl.json", ".gitignore"]:
        append(old / name)
    append(old / ".dvc/config", "['remote \"ours\"']\n    url = /shared\n")
    (old / "stages/earmark/datasets/mine.py").write_text(MINE)
    mine = {name: (old / name).read_text() for name in edited}
    if history == "committed edited":
        commit(old)

    create(old, clips)
    said = capsys.readouterr().err
    for name, text in mine.items():
        assert (old / "edits" / untrained[0] / name).read_text() == text
        is_in_use = (old / name).exists() and MINE in (old / name).read_text()
        [line] = [line for line in said.splitlines() if line.startswith(f"  {name}:")]
        assert ("NOT in use" not in line) == is_in_use
    assert (MINE in (old / "stages/split.py").read_text()) == (history == "committed as shipped")
    assert "earmark.core" in (old / "stages/split.py").read_text()
    for name in ("stages/curves.vl.json", ".gitignore", "stages/earmark/datasets/mine.py"):
        assert MINE in (old / name).read_text()
    assert "/local\n" in (old / ".gitignore").read_text()
    assert "url = /shared" in (old / ".dvc/config").read_text()
    assert '"hardlink,' in (old / ".dvc/config").read_text()


@pytest.mark.parametrize("written", [0, 5, 60])
@pytest.mark.parametrize("is_new", [True, False])
def test_an_update_cut_short_is_finished(old, fresh, clips, monkeypatch, written, is_new):
    append(old / "stages/earmark/splits.py")
    project, replace = old.with_name("new") if is_new else old, pipeline._replace
    calls = iter(range(written))

    def replace_or_stop(*arguments):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        replace(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(pipeline, "_replace", replace_or_stop)
        with pytest.raises(KeyboardInterrupt):
            create(project, clips)
    create(project, clips)
    assert code(project) == code(fresh)
    assert len(list(project.glob("edits/*/stages/earmark/splits.py"))) == (not is_new)


def test_a_shipped_recipe_is_added_when_asked_for_and_the_old_ones_stay(old, clips):
    text = (old / "params.yaml").read_text().replace("  svm_unscaled:", "  renamed:")
    (old / "params.yaml").write_text(text.replace("penalty: 0.1", "penalty: 3"))
    parameters = Setup(old, clips).parameters
    parameters.add_runs([])
    assert list(parameters.parsed().runs) == ["sounds-probe"]
    parameters.add_runs(["svm_unscaled", "probe"])
    recipes = parameters.parsed().recipes
    assert list(parameters.parsed().runs) == ["sounds-probe", "sounds-svm_unscaled"]
    assert recipes["svm_unscaled"].model["standardise"] is False
    assert recipes["probe"].model["penalty"] == 3


def test_an_edit_stays_in_use_through_later_updates(current, clips, monkeypatch):
    append(current / "stages/split.py")
    shipped = pipeline._shipped_files()
    for release in ("9.0.0", "9.1.0"):
        files = shipped | {
            "stages/split.py": f"# {release}\n".encode() + shipped["stages/split.py"]
        }
        monkeypatch.setattr(pipeline, "VERSION", release)
        monkeypatch.setattr(pipeline, "_shipped_files", files.copy)
        create(current, clips)
        merged = files["stages/split.py"].decode() + MINE
        assert (current / "stages/split.py").read_text() == merged


def test_an_older_earmark_refuses_a_newer_project(current, clips):
    manifest = json.loads((current / MANIFEST).read_text())
    (current / MANIFEST).write_text(json.dumps(manifest | {"release": "0.100.0"}))
    append(current / "stages/split.py")
    before = code(current)
    with pytest.raises(EarmarkError, match=r"project of Earmark 0\.100\.0.*Upgrade Earmark"):
        create(current, clips)
    assert code(current) == before


def test_a_project_with_its_own_environment_has_the_command(current, clips, tmp_path):
    interpreter = (current / ".venv").resolve() / "bin/python"
    (current / ".venv").unlink()
    (current / ".venv/bin").mkdir(parents=True)
    (current / ".venv/bin/python").write_text(f'#!/bin/sh\nexec "{interpreter}" "$@"\n')
    (current / ".venv/bin/python").chmod(0o755)
    shutil.copy(current / "requirements.txt", current / ".venv/installed.txt")
    assert run(current, "./run", "earmark", "--version") == f"earmark {VERSION}\n"
    other = attempt(current, "./run", "earmark", "train", clips, "--out", tmp_path / "other")
    assert "trains that project alone" in other.stderr


def test_more_audio_is_linked_by_its_name(current, clips, tmp_path):
    for name in ("june", "theirs/june"):
        (tmp_path / name).mkdir(parents=True)
    add_audio(current, clips / "low")
    add_audio(current, tmp_path / "june")
    assert folder_of(current).more == {"june": tmp_path / "june"}
    with pytest.raises(EarmarkError, match="already has audio named 'june'"):
        add_audio(current, tmp_path / "theirs/june")
    before = (current / "params.yaml").read_text()
    (tmp_path / "june").rmdir()
    add_audio(current, tmp_path / "theirs/june")
    assert folder_of(current).more == {"june": tmp_path / "theirs/june"}
    assert (current / "params.yaml").read_text() == before


def test_the_wheel_carries_all_that_a_project_needs():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    carried = settings["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]
    scripts = {f"stages/{path.name}" for path in ROOT.glob("stages/[!.]*.*")}
    assert set(carried) == {*scripts, *pipeline.PIPELINE_PATHS, "params.yaml"} - {"stages"}
    assert tuple(settings["project"]["optional-dependencies"]["networks"]) == NETWORKS_EXTRA

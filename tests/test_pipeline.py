"""The repository on real DVC, in a temporary copy."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from imports import imported_files
from workbench import ROOT, edit_params

STAGES = yaml.safe_load((ROOT / "dvc.yaml").read_text())["stages"]
LIBRARY = ROOT / "stages/earmark"
ROOMS = ["core", "audio", "corpus", "annotations", "encoders", "splits", "models", "detection"]
ROOMS += ["evaluation", "report", "inference", "export", "project", "review", "cli.py"]
ENVIRONMENT = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def room(file):
    return file.relative_to(LIBRARY).parts[0] if file.is_relative_to(LIBRARY) else None


def code_of(stage):
    listed = [ROOT / dep for dep in STAGES[stage]["do"]["deps"] if dep.startswith("stages/")]
    return {file for path in listed for file in ([path] if path.is_file() else path.rglob("*.py"))}


@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_depends_on_all_the_code_that_it_imports(stage):
    assert imported_files(ROOT / f"stages/{stage}.py") - code_of(stage) == set()


def test_editing_the_detector_the_report_or_the_command_retrains_nothing():
    before_weights = set().union(*map(code_of, ["scan", "ingest", "split", "features", "train"]))
    assert not {room(file) for file in before_weights} & {*ROOMS[ROOMS.index("detection") :]}


def test_imports_point_up_the_list_of_packages():
    for file in LIBRARY.rglob("*.py"):
        if room(file) in ROOMS:
            above = {*ROOMS[: ROOMS.index(room(file)) + 1]}
            assert set(map(room, imported_files(file))) <= above, file


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    root = tmp_path_factory.mktemp("repo")
    shutil.copytree(ROOT / "stages", root / "stages", ignore=shutil.ignore_patterns("__pycache__"))
    (root / ".dvc").mkdir()
    for name in ("dvc.yaml", ".gitignore", ".dvcignore", ".dvc/config", ".dvc/.gitignore"):
        shutil.copy(ROOT / name, root / name)
    small = {
        "datasets": ["demo"],
        "studies": {
            "demo": {"dataset": "demo", "folds": 2, "classes": ["hum", "rising", "falling"]}
        },
        "runs": {f"demo-{r}": {"study": "demo", "recipe": r} for r in ("svm", "resnet_tiny")},
        "recipes.resnet_tiny.train.epochs": 2,
    }
    edit_params(ROOT / "params.yaml", root / "params.yaml", small)

    def run(command):
        done = subprocess.run(
            command,
            shell=True,
            cwd=root,
            env=os.environ | ENVIRONMENT,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run("git init -q && git config user.name Test && git config user.email test@localhost")
    run("dvc repro && git add -A && git commit -qm baseline")
    run.root = root
    return run


def stages_run(output):
    return re.findall(r"Running stage '(.*)'", output)


def test_a_second_repro_runs_nothing(repo):
    assert stages_run(repo("dvc repro")) == []


def test_a_forced_rerun_gives_the_same_bytes(repo, tmp_path):
    forced = repo(f"EARMARK_CACHE={tmp_path} dvc repro --force")
    assert "train@demo-resnet_tiny" in stages_run(forced)
    assert repo("git status --porcelain") == ""  # dvc.lock holds every output's hash.


def test_an_experiment_reruns_training_alone_and_shows_in_the_diffs(repo):
    output = repo("dvc exp run evaluate@demo-svm -S recipes.svm.model.cost=0.000001")
    assert stages_run(output) == ["train@demo-svm", "evaluate@demo-svm"]
    assert (
        json.loads(repo("dvc metrics diff --json"))["metrics/demo/svm.json"]["log_loss"]["diff"] > 0
    )
    plots = json.loads(repo("dvc plots diff --json"))
    assert not plots.get("errors")
    for name in ("svm/confusion", "resnet_tiny/curves"):
        assert set(plots["data"][f"plots/demo/{name}.csv"][0]["revisions"]) == {"HEAD", "workspace"}
    repo("git checkout -q . && dvc checkout")


def test_a_queued_sweep_gives_a_result_for_each_value(repo):
    repo("dvc exp run --queue evaluate@demo-svm -S recipes.svm.model.cost=0.1,30 --name sweep")
    repo("dvc exp run --run-all")
    losses = json.loads(repo("dvc metrics diff sweep-1 sweep-2 --json"))["metrics/demo/svm.json"]
    assert losses["log_loss"]["old"] != losses["log_loss"]["new"]

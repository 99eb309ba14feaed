"""`earmark train`, and the project that it writes, with no environment activated."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from earmark.cli import main
from sounds import call, write
from workbench import ROOT, STAGES

EARMARK = [sys.executable, "-c", "import earmark.cli; earmark.cli.main()"]
DVC = Path(sys.executable).with_name("dvc")


def bare(home):
    """No git user, and a PATH without our Python."""
    path = f"{Path(shutil.which('git')).parent}:/usr/bin:/bin"
    return {"PATH": path, "HOME": str(home), "EARMARK_CACHE": os.environ["EARMARK_CACHE"]}


def run(*command, project, cwd=None):
    done = subprocess.run(
        command, cwd=cwd or project, env=bare(project.parent), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def train(audio, project):
    command = [*EARMARK, "train", audio, "--out", project, "--recipe", "svm"]
    return run(*command, project=project, cwd=ROOT / "stages")


@pytest.fixture(scope="module")
def made(tmp_path_factory, clips):
    root = tmp_path_factory.mktemp("user")
    audio = shutil.copytree(clips, root / "my \"sounds\", $é @'1': #2")
    before = sorted(audio.rglob("*"))
    output = train(audio, root / "my $project")
    assert sorted(audio.rglob("*")) == before
    return audio, root / "my $project", output


def test_train_says_how_good_the_model_is_and_commits_no_audio(made):
    _, project, output = made
    assert "svm: accuracy 100.0% (95% interval 90.3% to 100.0%) on 36 clips" in output
    assert "weakest classes: " in output
    assert Path(output.split("Report: ")[1].strip()).is_file()
    files = run("git", "ls-files", project=project).splitlines()
    assert "metrics/sounds/svm.json" in files
    assert not [name for name in files if name.startswith(("data/", ".venv"))]


def test_a_kill_in_each_stage_loses_nothing(made):
    """Each run gets one stage further than the last, and is killed as that stage starts writing."""
    _, project, _ = made
    for name in ("data", ".dvc/cache"):
        shutil.rmtree(project / name)
    runs = "data/runs/sounds/svm"
    writes = [
        "data/raw/sounds",
        "data/studies/sounds",
        "data/splits/sounds.csv",
        f"{runs}/features",
    ]
    writes += [f"{runs}/results", "plots/sounds/svm/confusion.csv", "data/reports/sounds"]
    shutil.rmtree(project / "plots")
    for stage, written in zip(STAGES, writes, strict=True):
        options = {"cwd": project, "env": bare(project.parent), "start_new_session": True}
        with subprocess.Popen([DVC, "repro", "--quiet"], **options) as process:
            while not (project / written).exists():
                assert process.poll() is None, stage
            os.killpg(process.pid, signal.SIGKILL)
    run(DVC, "repro", project=project)
    assert run("git", "status", "--porcelain", project=project) == ""


def test_the_project_runs_experiments(made):
    _, project, _ = made
    run(
        "./run",
        "dvc",
        "exp",
        "run",
        "evaluate",
        "-S",
        "recipes.svm.model.cost=0.01",
        project=project,
    )
    assert "log_loss" in run(DVC, "metrics", "diff", project=project)
    run("git", "checkout", ".", project=project)


def test_training_again_takes_in_new_clips(made):
    audio, project, _ = made
    write(audio / "low/new.wav", call(300, 4321))
    train(audio, project)
    assert json.loads((project / "metrics/sounds/svm.json").read_text())["clips"] == 37


def test_a_project_cut_short_while_it_is_copied_is_finished(tmp_path, clips, made, monkeypatch):
    def interrupt(source, target, **_):
        target.mkdir()
        raise KeyboardInterrupt

    (tmp_path / ".partial-params").mkdir()
    command = ["train", str(clips), "--out", str(tmp_path)]
    with monkeypatch.context() as patch:
        patch.setattr("shutil.copytree", interrupt)
        with pytest.raises(SystemExit, match="130"):
            main(command)
    monkeypatch.setattr("earmark.project.train._reproduce", lambda _: sys.exit("ready"))
    with pytest.raises(SystemExit, match="ready"):
        main(command)
    for name in "dvc.yaml", "stages/earmark/models/ridge.py":
        assert (tmp_path / name).read_text() == (made[1] / name).read_text()


def test_out_is_refused_where_it_could_cost_something(tmp_path, clips, made):
    (tmp_path / "thesis.txt").write_text("mine")
    for out, cause in (tmp_path, "other things"), (clips / "p", "inside"), (made[1], "project for"):
        with pytest.raises(SystemExit, match=cause):
            main(["train", str(clips), "--out", str(out)])
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]


@pytest.mark.parametrize(("option", "cause"), [("--recipe=prob", "probe"), ("--group=a(", "group")])
def test_a_bad_option_is_refused_before_anything_is_written(tmp_path, clips, option, cause):
    with pytest.raises(SystemExit, match=cause):
        main(["train", str(clips), "--out", str(tmp_path / "new"), option])
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs Linux's full device")
def test_a_full_disk_is_a_message(made, tmp_path):
    project = shutil.copytree(made[1], tmp_path / "copy", symlinks=True)
    (project / "data/splits/sounds.csv").unlink()
    (project / "data/splits/sounds.csv").symlink_to("/dev/full")
    command = ["./run", "python", "stages/split.py", "sounds"]
    done = subprocess.run(command, cwd=project, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "error: [Errno 28] No space left on device\n")

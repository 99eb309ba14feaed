"""`earmark train`, and the project that it writes, on real DVC."""

import json
import os
import shutil
import signal
import subprocess
import time

import pytest

from earmark.cli import main
from earmark.core.tables import read_table
from earmark.errors import EarmarkError
from earmark.inference.choice import find_model
from earmark.project.setup import Setup
from earmark.project.train import train
from projects import DVC, EARMARK, attempt, bare, changes, run
from sounds import call, write
from workbench import STAGES

MODEL = "data/runs/sounds/svm/model"
UNDESCRIBED = "not what the project's files describe"


@pytest.fixture(scope="module")
def made(tmp_path_factory, clips):
    root = tmp_path_factory.mktemp("user")
    audio = shutil.copytree(clips, root / "my \"sounds\", ${é} @'1': #2")
    project, before = root / "my $project", sorted(audio.rglob("*"))
    output = run(project, *EARMARK, "train", audio, "--out", project, "--recipe", "svm")
    assert sorted(audio.rglob("*")) == before
    return audio, project, output


@pytest.fixture
def project(made, tmp_path):
    """A copy to change."""
    return shutil.copytree(made[1], tmp_path / "copy", symlinks=True)


def wait_for(is_ready, process):
    while not is_ready():
        assert process.poll() is None
        time.sleep(0.002)


def test_train_says_how_good_the_model_is_and_commits_no_audio(made):
    audio, project, output = made
    assert "accuracy 100.0%" in output
    assert str(project / "data/reports/sounds/index.html") in output
    files = run(project, "git", "ls-files").splitlines()
    assert "metrics/sounds/svm.json" in files
    assert not [name for name in files if name.startswith(("data/", ".venv", "local"))]
    assert changes(project) == ""
    assert attempt(project, "git", "grep", "--fixed-strings", audio.parent).stdout == ""


def test_outputs_are_stored_once(made):
    cached = {path.stat().st_ino for path in (made[1] / ".dvc/cache/files").rglob("*")}
    outputs = [path for path in (made[1] / "data").rglob("*") if path.is_file()]
    assert outputs
    assert [p for p in outputs if p.stat().st_size and p.stat().st_ino not in cached] == []


def test_moved_audio_and_the_finders_files_change_nothing(made, project, tmp_path, capsys):
    moved = shutil.copytree(made[0], tmp_path / "moved")
    for folder in (".", "stages", "stages/earmark/core", MODEL, "metrics/sounds"):
        (project / folder / ".DS_Store").write_bytes(b"\0\0\0\1Bud1")
    trained = train(str(moved), str(project))
    assert changes(project) == ""
    assert (project / "local/sounds").resolve() == moved
    assert (trained.project, trained.model) == (project, project / MODEL)
    assert trained.metrics["svm"]["clips"] == 36
    assert trained.report.is_file()
    assert str(trained) == made[2].replace(str(made[1]), str(project)).rstrip("\n")
    find_model(project)
    assert UNDESCRIBED not in capsys.readouterr().err


def test_a_clone_rebuilds_with_the_audio_elsewhere_and_changes_no_tracked_file(made, tmp_path):
    clone = tmp_path / "clone"
    run(clone, "git", "clone", made[1], clone)
    (clone / ".venv").symlink_to((made[1] / ".venv").resolve())  # In place of an install.
    assert "./run earmark train AUDIO --out ." in attempt(clone, "./run").stderr
    (clone / "local").mkdir()
    (clone / "local/sounds").symlink_to(shutil.copytree(made[0], tmp_path / "theirs"))
    assert "Report: " in run(clone, "./run")
    assert (clone / MODEL / "model.json").is_file()
    assert changes(clone) == ""


def test_a_kill_in_each_stage_loses_nothing(project):
    """Each run gets one stage further than the last, and is killed as that stage starts writing."""
    for name in ("data", ".dvc/cache", "plots"):
        shutil.rmtree(project / name)
    runs = "data/runs/sounds/svm"
    writes = ["data/raw/sounds", "data/studies/sounds", "data/splits/sounds.csv"]
    writes += [f"{runs}/features", "plots/sounds/svm/curves.csv", "plots/sounds/svm/confusion.csv"]
    writes += ["data/reports/sounds"]
    for _, written in zip(STAGES, writes, strict=True):
        options = {"cwd": project, "env": bare(project), "start_new_session": True}
        with subprocess.Popen([DVC, "repro", "--quiet"], **options) as process:
            wait_for((project / written).exists, process)
            os.killpg(process.pid, signal.SIGKILL)
    run(project, DVC, "repro")
    assert changes(project) == ""


def test_predict_says_when_an_experiment_has_left_its_model_behind(project, capsys):
    run(project, "./run", "dvc", "exp", "run", "evaluate", "-S", "recipes.svm.model.cost=0.000001")
    assert "log_loss" in run(project, DVC, "metrics", "diff")
    find_model(project)
    assert capsys.readouterr().err == f"using the model svm: {project / MODEL}\n"

    run(project, "git", "checkout", "params.yaml")
    find_model(project)
    assert f"{UNDESCRIBED}: recipes.svm" in capsys.readouterr().err
    run(project, "git", "checkout", ".")
    find_model(project)
    assert f"{UNDESCRIBED}: the model svm is not the one in dvc.lock" in capsys.readouterr().err
    run(project, DVC, "checkout")
    find_model(project)
    assert UNDESCRIBED not in capsys.readouterr().err


def test_a_second_train_is_refused_and_ctrl_c_keeps_the_last_model(made, project, tmp_path):
    audio = shutil.copytree(made[0], tmp_path / "more")
    write(audio / "low/new.wav", call(300, 4321))
    script = project / "stages/evaluate.py"
    stall = "    open('started', 'w')\n    start(lambda _: __import__('time').sleep(600), '')"
    script.write_text(script.read_text().replace("    start(main, __doc__)", stall))
    command = [*EARMARK, "train", audio, "--out", project]
    options = {"env": bare(project), "start_new_session": True, "stderr": subprocess.PIPE}
    # A test runner started in the background passes on that it ignores Ctrl-C.
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, text=True, **options) as first:
        try:
            wait_for((project / "started").exists, first)
            with pytest.raises(EarmarkError, match="another `earmark train` is running"):
                train(audio, project)
        finally:
            os.killpg(first.pid, signal.SIGINT)
        assert first.stderr.read() == f"training in {project}\n"
    assert first.returncode == 130
    predicted = attempt(project, *EARMARK, "predict", project, audio / "low/0.wav")
    assert ",low," in predicted.stdout
    assert "its last training did not finish" in predicted.stderr

    run(project, "git", "checkout", "stages")
    assert train(audio, project).metrics["svm"]["clips"] == 37


def test_a_conflict_or_other_damage_in_the_lock_file_is_named(made, project, capfd):
    lock = project / "dvc.lock"
    whole = lock.read_text()
    lock.write_text(whole.replace("stages:\n", "stages:\n<<<<<<< HEAD\n", 1))
    with pytest.raises(EarmarkError, match=r"dvc.lock, line 3: holds a git conflict marker"):
        train(made[0], project)
    assert find_model(project) == project / MODEL
    assert "dvc.lock cannot be read" in capfd.readouterr().err
    lock.write_text(whole + "\n[")
    with pytest.raises(EarmarkError, match="Mend the above"):
        train(made[0], project)
    assert "dvc.lock" in capfd.readouterr().err


def test_a_project_whose_first_training_stopped_can_queue_experiments(tmp_path, clips):
    """Its audio and its table are behind links, which the queue's copy of the project lacks."""
    audio, project = shutil.copytree(clips, tmp_path / "audio"), tmp_path / "project"
    rows = "".join(f"audio/{p.parent.name}/{p.name},{p.parent.name}\n" for p in audio.glob("*/*"))
    table = tmp_path / "table.csv"
    table.write_text(f"file,label\n{rows}missing.wav,low\n")
    with pytest.raises(EarmarkError, match="training stopped"):
        train(audio, project, labels=table, recipes="svm")
    table.write_text(f"file,label\n{rows}")
    change = ["-S", "recipes.svm.model.cost=3", "--name", "queued"]
    run(project, "./run", "dvc", "exp", "run", "--queue", *change)
    run(project, "./run", "dvc", "exp", "run", "--run-all")
    run(project, DVC, "exp", "apply", "queued")
    assert json.loads((project / "metrics/sounds/svm.json").read_text())["clips"] == 36
    assert (project / "local/sounds").resolve() == audio


def test_a_table_of_the_users_in_the_project_is_not_taken_for_verdicts(made, project):
    rows = "".join(f"{p.parent.name}/{p.name},{p.parent.name}s\n" for p in made[0].glob("*/*"))
    (project / "labels.csv").write_text(f"file,label\n{rows}")
    setup = Setup(project, made[0])
    setup.use_table(project / "labels.csv", made[0])
    with setup.applied():
        run(project, "./run", "python", "stages/scan.py", "sounds")
    listing = read_table(project / "data/raw/sounds/files.csv")
    assert (len(listing), set(listing["label"])) == (36, {"lows", "middles", "highs"})


def test_out_is_refused_where_it_could_cost_something(tmp_path, made, project):
    other = tmp_path / "other"
    write(other / "low/0.wav", call(300, 4321))
    (tmp_path / "papers").mkdir()
    (tmp_path / "papers/thesis.txt").write_text("mine")
    causes = {tmp_path / "papers": "other things", other / "p": "inside", project: "none of those"}
    for out, cause in causes.items():
        with pytest.raises(SystemExit, match=cause):
            main(["train", str(other), "--out", str(out)])
    assert os.listdir(tmp_path / "papers") == ["thesis.txt"]
    assert (project / "local/sounds").resolve() == made[0]


@pytest.mark.parametrize(("option", "cause"), [("--recipe=prob", "probe"), ("--group=a(", "group")])
def test_a_bad_option_is_refused_before_anything_is_written(tmp_path, clips, option, cause):
    with pytest.raises(SystemExit, match=cause):
        main(["train", str(clips), "--out", str(tmp_path / "new"), option])
    assert not list(tmp_path.iterdir())


def test_a_network_without_its_extra_is_refused_at_once(tmp_path, clips, monkeypatch):
    monkeypatch.setattr("earmark.core.runtimes.find_spec", lambda name: name == "pip")
    with pytest.raises(EarmarkError, match=r"python\S* -m pip install 'keras>=.*' 'tensorflow>="):
        train(clips, tmp_path / "new", recipes=["svm", "resnet"])
    assert not list(tmp_path.iterdir())


def test_a_disk_that_takes_no_more_is_a_message_and_the_old_output_stays(project):
    before = (project / "data/splits/sounds.csv").read_bytes()
    done = attempt(project, "sh", "-c", "ulimit -f 0; exec ./run python -B stages/split.py sounds")
    assert (done.returncode, done.stderr) == (1, "error: [Errno 27] File too large\n")
    assert (project / "data/splits/sounds.csv").read_bytes() == before

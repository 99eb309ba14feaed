"""Make a DVC project around a user's folder from this same pipeline, and run it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import DoubleQuotedScalarString as Quoted

from earmark.core.params import Folder, load_params
from earmark.core.records import parse
from earmark.core.storage import LIBRARY, atomic, is_whole
from earmark.core.workspace import STUDY
from earmark.errors import EarmarkError, tell
from earmark.project.summary import summary

DEFAULT_RECIPE = "probe"
# A wheel carries the pipeline inside the package. In a checkout it lies around it.
PIPELINE = LIBRARY / "pipeline" if (LIBRARY / "pipeline").is_dir() else LIBRARY.parent.parent
_FILES = (".dvc/config", ".dvcignore", ".gitignore", "requirements.txt", "run", "stages/*.*")
_DVC_IGNORES = "/config.local\n/tmp\n/cache\n"


def train(
    audio: Path,
    project: Path,
    labels: Path | None,
    group: str | None,
    recipes: list[str],
    *,
    skip_unreadable: bool,
) -> str:
    """Create or update the project, bring it up to date, and say how good the models are."""
    if audio.is_file() and audio.suffix.lower() in (".csv", ".tsv", ".txt") and not labels:
        audio, labels = audio.parent, audio
    audio, project = audio.resolve(), project.resolve()
    _check_places(audio, project, labels)
    folder = {"path": str(audio), "labels": labels and str(labels.resolve()), "group": group}
    folder = {key: Quoted(value) for key, value in folder.items() if value}
    parse(Folder, folder, "train")

    is_new = not (project / "params.yaml").exists()
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 4096
    params = yaml.load((PIPELINE if is_new else project) / "params.yaml")
    if is_new:
        _make_own(params)
    stored = params["folders"][STUDY]
    for key in sorted(set(stored) - set(folder)):
        # Dropping a grouping unasked would let the figures flatter.
        tell(f"using --{key} {stored[key]} as before; to stop, delete it from params.yaml")
    stored.update(folder)
    params["studies"][STUDY]["skip_unreadable"] |= skip_unreadable
    for recipe in recipes or ([] if params["runs"] else [DEFAULT_RECIPE]):
        if recipe not in params["recipes"]:
            raise EarmarkError(f"--recipe: {recipe!r} is not one of {', '.join(params['recipes'])}")
        params["runs"][f"{STUDY}-{recipe}"] = {"study": STUDY, "recipe": recipe}

    # The parameters come first and the stages last, so a project cut short is known and finished.
    with atomic(project / "params.yaml") as draft:
        yaml.dump(params, draft)
    if not (project / "dvc.yaml").exists():
        _copy_pipeline(project)
    _reproduce(project)
    return summary(project)


def _check_places(audio: Path, project: Path, labels: Path | None) -> None:
    if not audio.is_dir():
        raise EarmarkError(f"{audio}: there is no such folder")
    if labels and not labels.is_file():
        raise EarmarkError(f"--labels: there is no file {labels}")
    if not shutil.which("git"):
        raise EarmarkError("a project needs git, which is not installed")
    if project.is_relative_to(audio) or audio.is_relative_to(project):
        raise EarmarkError(f"--out: {project} and the audio folder may not lie inside one another")
    if project.exists() and (project.is_file() or any(map(is_whole, project.iterdir()))):
        is_anothers = (project / "dvc.yaml").exists() and not (project / "stages/scan.py").exists()
        is_project = (project / "params.yaml").is_file() and not is_anothers
        known = load_params(project / "params.yaml").folders.get(STUDY) if is_project else None
        if not known or known.path != audio:
            holds = f"the project for {known.path}" if known else "other things"
            raise EarmarkError(f"--out: {project} holds {holds}; name a new folder")


def _make_own(params: Any) -> None:
    """Swap the repository's studies for the user's one."""
    params["datasets"], params["runs"] = [], {}
    params["folders"] = {STUDY: {}}
    params["studies"] = {
        STUDY: {
            "dataset": STUDY,
            "window_s": None,
            "folds": 5,
            "validation_share": params["studies"]["demo"]["validation_share"],
            "skip_unreadable": False,
        }
    }
    for recipe in params["recipes"].values():
        recipe["train"]["balance"] = True  # The published recipes had even classes.


def _copy_pipeline(project: Path) -> None:
    for source in (path for pattern in _FILES for path in PIPELINE.glob(pattern)):
        target = project / source.relative_to(PIPELINE)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
    (project / "run").chmod(0o755)
    (project / ".dvc/.gitignore").write_text(_DVC_IGNORES)
    leave = shutil.ignore_patterns("pipeline", "__pycache__")
    shutil.copytree(LIBRARY, project / "stages/earmark", ignore=leave, dirs_exist_ok=True)
    # Through `run`, the stages find their packages whichever `dvc` is called.
    stages = (
        (PIPELINE / "dvc.yaml").read_text("utf-8").replace("cmd: python ", "cmd: ./run python ")
    )
    with atomic(project / "dvc.yaml") as draft:
        draft.write_text(stages, "utf-8")


def _reproduce(project: Path) -> None:
    def git(*arguments: str) -> int:
        return subprocess.run(["git", *arguments], cwd=project, capture_output=True).returncode

    if not (project / ".venv").exists() and Path(sys.prefix, "bin/python").exists():
        (project / ".venv").unlink(missing_ok=True)
        (project / ".venv").symlink_to(sys.prefix)
    git("init")
    for key, value in (("user.name", "Earmark"), ("user.email", "earmark@localhost")):
        if git("config", key):  # Commits and DVC's experiments need an author.
            git("config", key, value)
    command = [sys.executable, "-m", "dvc", "repro", "--quiet"]
    environment = {key: value for key, value in os.environ.items() if key != "DVC_ROOT"}
    tell(f"training in {project}")
    if subprocess.run(command, cwd=project, stdout=2, env=environment).returncode:
        raise EarmarkError("training stopped. Mend the above and run the same command again.")
    # The first result is the baseline for `dvc metrics diff`. Later ones are the user's to commit.
    if git("rev-parse", "HEAD"):
        git("add", "--all")
        git(
            "-c", "commit.gpgsign=false", "commit", "--no-verify", "--message", "Train on my sounds"
        )

"""Make a DVC project around a user's folder from this same pipeline, and run it."""

import compileall
import functools
import importlib
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from earmark.core.folder import Folder, Place, absolute, given_folder, several
from earmark.core.params import Params
from earmark.core.runtimes import require_tensorflow
from earmark.core.workspace import (
    LOCK,
    METRICS,
    PARAMS,
    PLOTS,
    STUDY,
    VERDICTS,
    metrics_file,
    model_folder,
    report_page,
)
from earmark.errors import EarmarkError, tell
from earmark.inference.choice import best_model
from earmark.models.learner import Learner
from earmark.models.networks.base import Network
from earmark.project import history
from earmark.project.own_encoder import add_encoder, record_hashes
from earmark.project.setup import Setup

_OPTIONS = {"labels": "--labels", "label_columns": "--label-column", "group": "--group"}


@dataclass(frozen=True)
class Trained:
    """What training made. As text, it is the summary that `earmark train` prints."""

    project: Path
    model: Path  # The best recipe's, by validation.
    metrics: dict[str, dict[str, Any]]  # By recipe.
    report: Path
    summary: str

    def __str__(self) -> str:
        return self.summary


def train(
    audio: Place,
    out: Place,
    *,
    labels: Place | None = None,
    label_columns: Sequence[str] = (),
    group: str | None = None,
    recipes: Sequence[str] = (),
    encoder: Place | None = None,
    skip_unreadable: bool = False,
) -> Trained:
    """Start or update the project at `out`, and train it. Options are remembered."""
    folder = given_folder("train", audio, labels, label_columns, group)
    with _reproducer() as reproduce:
        setup = Setup(out, folder.path)
        _set_labels(setup, folder)
        if skip_unreadable:
            setup.parameters.skip_unreadable()
        setup.parameters.add_runs(several(recipes))
        if encoder:
            add_encoder(setup, absolute(encoder), several(recipes))
        record_hashes(setup)
        params, project = setup.parameters.parsed(), setup.project
        _check_recipes(params, project)

        with setup.applied():
            reproduce(project)
            # The first result is the baseline for `dvc metrics diff`. Later ones are the user's.
            if not history.is_committed(project, METRICS):
                results = [PARAMS, VERDICTS, LOCK, METRICS, PLOTS]
                history.commit(project, "Train on my sounds", results)
            return _result(project, params)


def _set_labels(setup: Setup, given: Folder) -> None:
    if given.labels:
        setup.use_table(given.labels, setup.audio)
        if setup.known and not setup.known.labelled:
            setup.parameters.set_folder(labelled=True)
    if given.label_columns:
        setup.parameters.set_folder(label_columns=list(given.label_columns))
    if given.group:
        setup.parameters.set_folder(group=given.group.pattern)
    before = setup.known.model_dump(mode="json") if setup.known else {}
    for key, option in _OPTIONS.items():
        if before.get(key) and not getattr(given, key):  # Dropping groups would inflate scores.
            used = " ".join(f"{option} {value}" for value in several(before[key]))
            tell(f"using {used} as before; to stop, delete it from {PARAMS}")


def _check_recipes(params: Params, project: Path) -> None:
    """Refuse a mistyped recipe, or a network that cannot be trained here, before the long work."""
    has_own_packages = (project / ".venv").is_dir() and not (project / ".venv").is_symlink()
    for run in params.runs.values():
        learner = Learner.parse(run.recipe, params.recipes[run.recipe])
        if isinstance(learner.model, Network) and not has_own_packages:
            require_tensorflow()


@contextmanager
def _reproducer() -> Iterator[Callable[[Path], None]]:
    """Start DVC now, so that its slow imports overlap with checking and writing the project."""
    command = [sys.executable, "-P", str(Path(__file__).with_name("repro.py"))]
    environment = {key: value for key, value in os.environ.items() if key != "DVC_ROOT"}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=2, env=environment) as dvc:
        yield functools.partial(_reproduce, dvc)


def _reproduce(dvc: subprocess.Popen[bytes], project: Path) -> None:
    tell(f"training in {project}")
    try:
        assert dvc.stdin
        with suppress(BrokenPipeError), dvc.stdin:  # If DVC has died, that is told below.
            dvc.stdin.write(os.fsencode(project))
        # The first stages leave a core idle: compile the library, and import the summary's code.
        compileall.compile_dir(project / "stages/earmark", quiet=2)
        importlib.import_module("earmark.project.summary")
        dvc.wait()
    except KeyboardInterrupt:
        dvc.wait()  # Ctrl-C has reached DVC too, which may be writing its lock file.
        raise
    if dvc.returncode < 0:
        raise EarmarkError(f"training was killed by signal {-dvc.returncode}. Run it again.")
    if dvc.returncode:
        raise EarmarkError("training stopped. Mend the above and run the same command again.")


def _result(project: Path, params: Params) -> Trained:
    from earmark.project.summary import summary

    recipes = [run.recipe for run in params.runs.values() if run.study == STUDY]
    return Trained(
        project=project,
        model=best_model([project / model_folder(STUDY, recipe) for recipe in recipes]),
        metrics={r: json.loads((project / metrics_file(STUDY, r)).read_bytes()) for r in recipes},
        report=project / report_page(STUDY),
        summary=summary(project),
    )

"""Start a project or bring one up to date, without training it."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from earmark.core.folder import Folder, Place, absolute
from earmark.core.workspace import LOCAL, LOCK, PARAMS, RECORDINGS, STUDY, VERDICTS
from earmark.errors import EarmarkError
from earmark.project import history, places
from earmark.project.parameters import Parameters
from earmark.project.pipeline import EDITS, PIPELINE_PATHS, check_release, update_pipeline
from earmark.project.version import VERSION

_AUDIO_LINK = LOCAL / STUDY
_BUSY = Path(".dvc/tmp/train.lock")


class Setup:
    """A project as it is to be. All is checked in memory, and nothing written until `applied`."""

    def __init__(self, project: Place, audio: Place) -> None:
        self.project, self.audio = absolute(project), absolute(audio)
        places.check_apart(self.project, self.audio)
        if not shutil.which("git"):
            raise EarmarkError("a project needs git, which is not installed")
        check_release(self.project)
        _refuse_conflicts(self.project)
        self.known = places.stored_folder(self.project)
        if self.known:
            places.check_same_audio(self.project, self.known, self.audio)
        else:
            places.check_unused(self.project)
        self.parameters = Parameters(self.project)
        self.parameters.set_folder(path=_AUDIO_LINK)
        self.links = {_AUDIO_LINK: self.audio}
        if self.known and self.known.labels and self.known.labels.is_absolute():
            self.use_table(self.known.labels, self.known.path)

    def use_table(self, table: Path, audio: Path) -> None:
        """A table among the audio moves with it. Any other has a link of its own."""
        if table.is_relative_to(audio):
            self.parameters.set_folder(labels=_AUDIO_LINK / table.relative_to(audio))
        else:
            link = LOCAL / f"labels{table.suffix}"
            self.parameters.set_folder(labels=link)
            self.links[link] = table

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Write the project, and keep any other Earmark from changing it inside the block."""
        project = self.project
        (project / _BUSY).parent.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(project / _BUSY).acquire(blocking=False)
        except filelock.Timeout:
            raise EarmarkError(
                f"{project}: another `earmark train` is running there. Wait for it, or stop it."
            ) from None
        with lock:
            self.parameters.save()  # First, so that a project cut short is known as one.
            for link, target in self.links.items():
                places.link(project / link, target)
            places.link_environment(project)
            history.start_history(project)
            is_updated = update_pipeline(project)
            # A queued experiment needs a commit to start from, and has only what is tracked.
            if not history.is_committed(project, "dvc.yaml"):
                history.commit(project, "Start the project", [PARAMS, EDITS, *PIPELINE_PATHS])
            elif is_updated:
                message = f"Update the pipeline to Earmark {VERSION}"
                history.commit(project, message, [PARAMS, EDITS, *PIPELINE_PATHS])
            yield


def create(project: Place, audio: Place) -> None:
    """Start a project whose audio has no labels yet, or bring one up to date."""
    setup = Setup(project, audio)
    if not setup.known:
        setup.parameters.set_folder(labelled=False)
    setup.parameters.add_runs(())
    with setup.applied():
        pass


def add_audio(project: Place, folder: Place) -> None:
    """Add a folder of unlabelled audio, or say where the one of that name is on this machine."""
    project, folder = absolute(project), absolute(folder)
    places.check_apart(project, folder)
    known = _stored(project)
    paths = {name: (project / path).resolve() for name, path in known.more.items()}
    if any(map(folder.is_relative_to, [(project / known.path).resolve(), *paths.values()])):
        return
    name = folder.name
    if name == RECORDINGS.name or (name in paths and paths[name].exists()):
        raise EarmarkError(f"{folder}: the project already has audio named {name!r}; rename it")
    link = LOCAL / "more" / name
    places.link(project / link, folder)
    parameters = Parameters(project)
    parameters.set_folder(more=known.more | {name: link})
    parameters.save()


def folder_of(project: Place) -> Folder:
    """The project's audio and labels, with paths that are absolute on this machine."""
    return _stored(absolute(project)).located(absolute(project))


def _stored(project: Path) -> Folder:
    if folder := places.stored_folder(project):
        return folder
    raise EarmarkError(f"{project}: is not a project")


def _refuse_conflicts(project: Path) -> None:
    either = f"Either side will do: run `git checkout HEAD -- {LOCK}` there, and train again."
    history.refuse_conflict(project / LOCK, either)
    for name in (PARAMS, VERDICTS, "dvc.yaml"):
        history.refuse_conflict(project / name, "Finish the merge, and train again.")

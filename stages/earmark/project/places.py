"""Where a project may lie, and where this machine keeps the files that it reads."""

import os
import sys
from pathlib import Path

from earmark.core.folder import Folder
from earmark.core.params import load_params
from earmark.core.storage import file_digest, is_whole
from earmark.core.workspace import PARAMS, RAW, RUNS, STUDY
from earmark.corpus.files import walk
from earmark.errors import EarmarkError


def stored_folder(project: Path) -> Folder | None:
    """The project's audio as its parameters give it. None if this is no project."""
    is_anothers = (project / "dvc.yaml").exists() and not (project / "stages/scan.py").exists()
    if is_anothers or not (project / PARAMS).is_file():
        return None
    return load_params(project / PARAMS).folders.get(STUDY)


def check_apart(project: Path, audio: Path) -> None:
    if not audio.is_dir():
        raise EarmarkError(f"{audio}: there is no such folder")
    if project.is_relative_to(audio) or audio.is_relative_to(project):
        raise EarmarkError(f"{project} and the audio in {audio} may not lie inside one another")


def check_unused(project: Path) -> None:
    def is_clutter(path: Path) -> bool:
        holds_lock_alone = path.name == ".dvc" and os.listdir(path) in ([], ["tmp"])
        return holds_lock_alone or path.name == ".DS_Store" or not is_whole(path)

    if project.exists() and (project.is_file() or not all(map(is_clutter, project.iterdir()))):
        raise EarmarkError(f"--out: {project} holds other things; name a new folder")


def check_same_audio(project: Path, known: Folder, audio: Path) -> None:
    """Allow moved audio, but refuse a folder with none of the project's recordings."""
    from earmark.annotations.listing import LISTING_FILE  # These import pandas, which is slow.
    from earmark.core.tables import read_table

    before, listing = (project / known.path).resolve(), project / RAW / STUDY / LISTING_FILE
    if before == audio or not listing.is_file() or not (project / RUNS).exists():
        return
    files = read_table(listing)
    names, digests = {Path(name).name for name in files["name"]}, set(files["digest"])
    # Files that have kept their names are tried first, so one hash is usually enough.
    candidates = sorted(filter(Path.is_file, walk(audio)), key=lambda path: path.name not in names)
    if not any(file_digest(path) in digests for path in candidates):
        raise EarmarkError(
            f"--out: {project} holds the project for {before}, and {audio} has none of those "
            f"recordings. Name a new folder, or delete {listing.parent} to train this one on them."
        )


def link(path: Path, target: Path) -> None:
    if path.is_symlink() and path.readlink() == target:  # DVC may be importing through it.
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.symlink_to(target)


def link_environment(project: Path) -> None:
    """Train with the packages that will predict, unless `./run` has built the project its own."""
    environment, ours = project / ".venv", Path(sys.prefix).resolve()
    if (environment.is_symlink() or not environment.exists()) and (ours / "bin/python").exists():
        link(environment, ours)

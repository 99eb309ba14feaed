"""A project's git repository."""

import os
import subprocess
import tempfile
from collections.abc import Iterable
from hashlib import sha1
from pathlib import Path

from earmark.errors import EarmarkError, tell

_AUTHOR = {"user.name": "Earmark", "user.email": "earmark@localhost"}


def git(project: Path, *arguments: str | Path) -> bytes | None:
    """What a git command prints, or None if it fails."""
    done = subprocess.run(["git", *arguments], cwd=project, capture_output=True)
    return None if done.returncode else done.stdout


def start_history(project: Path) -> None:
    git(project, "init")
    for key, value in _AUTHOR.items():
        if not git(project, "config", key):  # Commits and DVC's experiments need an author.
            git(project, "config", key, value)


def is_committed(project: Path, path: str | Path) -> bool:
    return bool(git(project, "ls-tree", "HEAD", path))


def commit(project: Path, message: str, paths: Iterable[str | Path]) -> None:
    """Commit these paths alone, since whatever else lies in the project is the user's."""
    for path in (paths := list(paths)):  # One at a time: `git add` fails whole if a path is absent.
        git(project, "add", "--all", "--", path)
    staged = git(
        project, "diff", "--cached", "--name-only", "--no-renames", "--relative", "-z", "--", *paths
    )
    changed = list(map(os.fsdecode, (staged or b"").split(b"\0")[:-1]))
    command = ["-c", "commit.gpgsign=false", "commit", "--no-verify", "--message", message]
    if changed and git(project, *command, "--", *changed) is None:
        tell(f"git would not commit {message!r}; commit the project's changes yourself")


def blob_id(content: bytes) -> str:
    """Git's own name for a file's content, by which any committed version can be fetched."""
    return sha1(b"blob %d\0" % len(content) + content).hexdigest()


def merge(project: Path, edited: Path, base_id: str, new: bytes) -> bytes | None:
    """Carry a file's edits over to its new version. None if they clash or the base is unknown."""
    if (base := git(project, "cat-file", "blob", base_id)) is None:
        return None
    with tempfile.TemporaryDirectory() as scratch:
        sides = Path(scratch, "base"), Path(scratch, "new")
        sides[0].write_bytes(base)
        sides[1].write_bytes(new)
        return git(project, "merge-file", "--stdout", edited, *sides)


def refuse_conflict(path: Path, remedy: str) -> None:
    """Name an unfinished merge as that, and not as the bad syntax that it causes."""
    lines = path.read_bytes().splitlines() if path.is_file() else []
    for number, line in enumerate(lines, 1):
        if line.startswith((b"<<<<<<<", b">>>>>>>")):
            raise EarmarkError(f"{path}, line {number}: holds a git conflict marker. {remedy}")

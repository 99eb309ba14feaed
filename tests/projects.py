"""Commands as a user runs them on a project, with no environment activated."""

import io
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

from workbench import ROOT

RELEASES = {"0.1.0": "9fb7826", "0.2.0": "cf25e68", "0.3.0": "ce5f498"}
START = f"import sys; sys.path.insert(0, {str(ROOT / 'stages')!r}); import earmark.cli"
EARMARK = [sys.executable, "-c", f"{START}; earmark.cli.main()"]
DVC = Path(sys.executable).with_name("dvc")


def bare(project):
    """No git user, and a PATH without our Python."""
    path = f"{Path(shutil.which('git')).parent}:/usr/bin:/bin"
    return {"PATH": path, "HOME": str(project.parent), "EARMARK_CACHE": os.environ["EARMARK_CACHE"]}


def attempt(project, *command):
    options = {"cwd": project if project.exists() else project.parent, "env": bare(project)}
    return subprocess.run(command, capture_output=True, text=True, **options)


def run(project, *command):
    done = attempt(project, *command)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def changes(project):
    return run(project, "git", "status", "--porcelain")


def unpack_release(version, folder):
    archive = subprocess.check_output(["git", "archive", RELEASES[version]], cwd=ROOT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return folder


def python(code, *arguments, checkout=ROOT):
    done = subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": str(checkout / "stages")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def earmark(*arguments, checkout=ROOT):
    return python("import earmark.cli; earmark.cli.main()", *arguments, checkout=checkout)

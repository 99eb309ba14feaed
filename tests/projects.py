"""Commands as a user runs them on a project, with no environment activated."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from workbench import ROOT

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

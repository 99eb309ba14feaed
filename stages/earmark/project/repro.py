"""`dvc repro`, with nothing printed but the cause of a failure. `--quiet` would hide that too.

It runs as a script, because DVC works in its process's own folder. It reads the project's path
from standard input. Stages import this file as they start, so DVC is imported only where used.
"""

import atexit
import gc
import logging
import multiprocessing.forkserver
import os
import re
import runpy
import signal
import sys
from pathlib import Path
from typing import Any

# Importing these takes longer than the work of most stages, so one process does it for them all.
SHARED_IMPORTS = ["pandas", "pydantic.root_model", "ruamel.yaml", "av", "joblib", "tqdm", "jinja2"]
SHARED_IMPORTS += ["scipy.fft", "scipy.linalg", "scipy.sparse.csgraph", "scipy.ndimage"]
SHARED_IMPORTS += ["platformdirs", "safetensors.numpy", "soxr"]
_OWN_COMMAND = re.compile(r"\./run python (stages/\w+\.py) ([\w-]+)")


def main() -> None:
    gc.disable()  # Garbage collection is slow beside DVC's many objects, and frees little here.
    multiprocessing.set_forkserver_preload(SHARED_IMPORTS)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Or Ctrl-C would break the server's imports.
    multiprocessing.forkserver.ensure_running()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    import dvc.repo.reproduce  # noqa: F401
    import networkx  # noqa: F401 (DVC would import these two later, after the project is set up.)
    from dvc.exceptions import DvcException
    from dvc.lock import LockError
    from dvc.repo import Repo
    from dvc.stage.exceptions import StageCmdFailedError

    if not (project := sys.stdin.buffer.read()):
        return
    os.chdir(project)
    if Path(".venv").resolve() == Path(sys.prefix).resolve():
        _fork_stages()
    for name in ("dvc", "dvc_data", "dvc_objects"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        with Repo() as repo:
            repo.reproduce()
    except (DvcException, OSError) as error:
        cause = error.__cause__
        if isinstance(cause, StageCmdFailedError) and str(cause).endswith((" 1", " 130", " -2")):
            sys.exit(1)  # The stage has said why, or was stopped by Ctrl-C.
        if isinstance(error, LockError) or isinstance(cause, LockError):
            sys.exit("error: another DVC command is running in the project. Wait for it to end.")
        sys.exit(f"error: {error}: {cause}" if cause else f"error: {error}")


def _fork_stages() -> None:
    """Have DVC start our own stages from a fork server. Any other command goes to its shell."""
    from dvc.stage import run
    from dvc.stage.exceptions import StageCmdFailedError

    in_shell = run.cmd_run

    def forked(stage: Any, **options: Any) -> None:
        if not (own := _OWN_COMMAND.fullmatch(str(stage.cmd))):
            return in_shell(stage, **options)
        process = multiprocessing.get_context("forkserver").Process(None, _stage, args=own.groups())
        process.start()
        try:
            process.join()
        except KeyboardInterrupt:
            process.join()  # Ctrl-C has reached the stage too.
        if process.exitcode:
            raise StageCmdFailedError(stage.cmd, process.exitcode)
        return None

    run.cmd_run = forked


def _stage(script: str, name: str) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.argv = [script, name]
    sys.path.insert(0, os.path.abspath(os.path.dirname(script)))
    try:
        runpy.run_path(script, run_name="__main__")
    finally:
        # A forked process waits for its children, and joblib's workers idle for five minutes.
        if multiprocessing.active_children():
            from joblib.externals.loky import get_reusable_executor

            get_reusable_executor(reuse=True).shutdown()
            atexit._run_exitfuncs()  # Before Python 3.12 it skips these, and joblib's clean-up.


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()  # Skips the last garbage collection.

"""`dvc repro`, with nothing printed but the cause of a failure. `--quiet` would hide that too.

It runs as a script in the project's folder, because DVC works in its process's own folder.
"""

import logging
import sys

from dvc.exceptions import DvcException
from dvc.lock import LockError
from dvc.repo import Repo
from dvc.stage.exceptions import StageCmdFailedError


def main() -> None:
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
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()

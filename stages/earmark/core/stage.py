"""How each stage starts."""

import sys
from collections.abc import Callable
from pathlib import Path

from earmark.core.workspace import LOCAL, RECORDINGS, VERDICTS
from earmark.errors import reported


def start(main: Callable[[str], None], usage: str | None) -> None:
    """Run a stage on the one name that its command line gives."""
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(usage)
    with reported():
        _borrow_untracked()
        main(sys.argv[1])


def _borrow_untracked() -> None:
    """A queued experiment runs in a copy under `.dvc/tmp`, which has only what git tracks."""
    project, is_copy, _ = str(Path.cwd()).partition("/.dvc/tmp/")
    for path in (LOCAL, VERDICTS, RECORDINGS):
        if is_copy and not path.exists() and (project / path).exists():
            path.symlink_to(project / path)

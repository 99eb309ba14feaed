"""Run a job of `peers/jobs.py` in the environment that holds the peers."""

import json
import os
import sys
from pathlib import Path
from typing import Any

from earmark.core.storage import cache_folder
from harness import timed

PEERS = Path(__file__).parent / "peers"
PYTHON = Path(os.environ.get("EARMARK_TEST_PEERS") or cache_folder("peers") / "bin/python")


def install_peers() -> None:
    """Unless EARMARK_TEST_PEERS names a Python that has them."""
    if "EARMARK_TEST_PEERS" not in os.environ:
        timed(sys.executable, "-m", "venv", PYTHON.parents[1])
        timed(PYTHON, "-m", "pip", "install", "-qr", PEERS / "requirements.txt")


def peer(job: str, folder: Path, **request: object) -> tuple[Any, float]:
    """A peer's answer, and the seconds that its whole process took."""
    (folder / "request.json").write_text(json.dumps(request, default=str))
    run = timed(PYTHON, PEERS / "jobs.py", job, folder / "request.json")
    return json.loads(run.output.splitlines()[-1]), run.seconds

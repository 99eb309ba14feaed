"""Where the stages keep things, relative to the repository's root, and how each one starts."""

import sys
from collections.abc import Callable
from pathlib import Path

from earmark.errors import reported

PARAMS = Path("params.yaml")
RAW = Path("data/raw")
STUDIES = Path("data/studies")
SPLITS = Path("data/splits")
RUNS = Path("data/runs")
REPORTS = Path("data/reports")
METRICS = Path("metrics")
PLOTS = Path("plots")


def start(main: Callable[[str], None], usage: str | None) -> None:
    """Run a stage on the one name that its command line gives."""
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(usage)
    with reported():
        main(sys.argv[1])

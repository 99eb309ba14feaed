"""What the benchmarks share: a clock for commands, scratch copies, and tables."""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import psutil

from earmark.annotations.listing import as_table
from earmark.annotations.public import esc50
from earmark.core.params import load_params
from earmark.core.storage import cache_folder
from earmark.encoders.kinds import parse_features

ROOT = Path(__file__).resolve().parents[1]
RAW = ROOT / "data/raw"
PARAMS = load_params(ROOT / "params.yaml")


@dataclass(frozen=True)
class Timing:
    seconds: float
    gigabytes: float  # The peak, summed over the command's processes.
    output: str


def timed(*command: object, cwd: Path = ROOT) -> Timing:
    peak, start = 0, time.perf_counter()
    done = threading.Event()
    process = psutil.Popen(list(map(str, command)), cwd=cwd, stdout=subprocess.PIPE, text=True)

    def watch() -> None:
        nonlocal peak
        while not done.wait(0.25):
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))

    threading.Thread(target=watch, daemon=True).start()
    output, _ = process.communicate()
    done.set()
    if process.returncode:
        sys.exit(f"{command} failed:\n{output}")
    return Timing(time.perf_counter() - start, peak / 1e9, output)


@contextmanager
def scratch() -> Iterator[Path]:
    """A folder to work in, and a cache that has the encoder but no features."""
    parse_features(
        PARAMS.recipes["probe"].features | {"window_s": 5, "sample_rate": 16_000}, "probe"
    ).assets()
    usual = cache_folder("")
    with tempfile.TemporaryDirectory() as folder:
        cache = Path(folder, "cache")
        cache.mkdir()
        for name in ("downloads", "encoders"):
            (cache / name).symlink_to(usual / name)
        os.environ["EARMARK_CACHE"] = str(cache)
        try:
            yield Path(folder)
        finally:
            os.environ["EARMARK_CACHE"] = str(usual)


def forget_features() -> None:
    shutil.rmtree(cache_folder("features"), ignore_errors=True)


def clone(target: Path, dataset: str) -> Path:
    """The repository as committed, with one dataset in place and nothing computed."""
    subprocess.run(["git", "clone", "--quiet", ROOT, target], check=True)
    (target / "dvc.lock").unlink(missing_ok=True)
    timed("dvc", "repro", "--quiet", f"download@{dataset}", cwd=target)
    return target


def esc50_clips() -> pd.DataFrame:
    if not (RAW / "esc50").is_dir():
        sys.exit("run `dvc repro download@esc50` first")
    return as_table(esc50(RAW / "esc50"))


def show(*cells: object) -> None:
    """Print a row of a Markdown table as soon as it is known."""
    texts = [f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in cells]
    print("|", " | ".join(texts), "|", flush=True)

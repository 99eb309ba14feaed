"""Waiting time against release 0.2.0, side by side, with `probe`.

Both use this environment, but 0.2.0 goes without the C parser for YAML, as its install did.
"""

import argparse
import filecmp
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path
from statistics import median

from earmark.core.workspace import STUDY, model_folder
from growth import change, write_clips
from harness import ROOT, forget_features, scratch, show, timed

RELEASE = "cf25e68"


class Checkout:
    def __init__(self, folder: Path, revision: str) -> None:
        self.folder = folder
        subprocess.run(["git", "clone", "--quiet", ROOT, folder], check=True)
        subprocess.run(["git", "checkout", "--quiet", revision], cwd=folder, check=True)
        if revision == RELEASE:
            (folder / "stages/_ruamel_yaml.py").write_text("raise ImportError")

    def seconds(self, *command: object) -> float:
        path = f"PYTHONPATH={self.folder / 'stages'}"
        return timed("env", path, *command, cwd=self.folder).seconds

    def train(self, audio: Path, name: str) -> float:
        command = "python", "-c", "import earmark.cli; earmark.cli.main()", "train", audio
        return self.seconds(*command, "--out", self.project(name), "--recipe", "probe")

    def project(self, name: str) -> Path:
        return self.folder.with_name(f"{self.folder.name}-{name}")

    def study(self) -> float:
        """`dvc repro evaluate@esc50-probe`, with the committed lock, less `features`' time."""
        self.seconds("dvc", "repro", "--quiet", "download@esc50")
        for name in ("data/studies", "data/splits", "data/runs", ".dvc/cache/runs"):
            shutil.rmtree(self.folder / name, ignore_errors=True)
        # The stage's command is timed from inside the run.
        stages, clock = self.folder / "dvc.yaml", self.folder / "clock.txt"
        plain, original = "python stages/features.py ${key}", stages.read_text()
        now = f"python -S -c 'import time; print(time.time())' >> {clock.name}"
        stages.write_text(original.replace(plain, f"{now}; {plain}; {now}"))
        forget_features()
        total = self.seconds("dvc", "repro", "--quiet", "--no-run-cache", "evaluate@esc50-probe")
        stages.write_text(original)
        *_, start, end = map(float, clock.read_text().split())
        return total - (end - start)


def compare(
    job: str, sides: list[Checkout], run: Callable[[Checkout], float], repeats: int
) -> None:
    old, new = map(
        median, zip(*([run(side) for side in sides] for _ in range(repeats)), strict=True)
    )
    show(job, old, new, old / new)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=["small", "study", "update"])
    jobs = parser.parse_args().jobs
    show("job", "0.2.0, s", "now, s", "our speed over 0.2.0's")
    with scratch() as folder:
        sides = [Checkout(folder / "old", RELEASE), Checkout(folder / "new", "HEAD")]

        def small(side: Checkout) -> float:
            shutil.rmtree(side.project("small"), ignore_errors=True)
            forget_features()
            return side.train(folder / "small", "small")

        if "small" in jobs:
            write_clips(folder / "small", 50)
            compare("`earmark train` on 50 clips", sides, small, 5)
        if "study" in jobs:
            compare("`evaluate@esc50-probe`, but for `features`", sides, Checkout.study, 1)
        if "update" in jobs:
            audio, new = folder / "large", sides[1]
            paths = write_clips(audio, 20_000)
            compare("`earmark train` on 20,000 clips", sides, lambda s: s.train(audio, "large"), 1)
            change(paths[::100])
            compare("again, with 1% changed", sides, lambda s: s.train(audio, "large"), 1)
            forget_features()
            new.train(audio, "rebuilt")
            models = [
                new.project(name) / model_folder(STUDY, "probe") for name in ("large", "rebuilt")
            ]
            print("the same bytes as a rebuild:", filecmp.cmp(*(m / "model.json" for m in models)))


if __name__ == "__main__":
    main()

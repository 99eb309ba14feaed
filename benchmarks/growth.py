"""Time every command as a folder grows. The clips are seconds cut from public audio."""

import argparse
import itertools
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

from earmark.annotations.listing import as_table
from earmark.annotations.public import urbansound8k
from earmark.audio.decode import Recording
from harness import RAW, Timing, esc50_clips, forget_features, scratch, show, timed

RATE = 16_000
CLIPS_A_CLASS = 25  # At least.


def pieces(count: int, seconds: int) -> Iterator[tuple[str, np.ndarray]]:
    """Names and samples, from as many classes as the count can fill."""
    clips = pd.concat([esc50_clips(), as_table(urbansound8k(RAW / "urbansound8k"))])
    classes = sorted(set(clips["label"]))[: max(2, count // CLIPS_A_CLASS)]
    clips = clips[clips["label"].isin(classes)].sample(frac=1, random_state=0)
    for start in range(0, 6 - seconds, seconds):
        for number, clip in enumerate(clips.itertuples()):
            wave = Recording(Path(clip.path)).read(RATE)[start * RATE :][: seconds * RATE]
            if len(wave) == seconds * RATE:
                yield f"{clip.label}/{clip.group}_{number}{start}.wav", wave


def write_clips(folder: Path, count: int, seconds: int = 1) -> list[Path]:
    for name, wave in itertools.islice(pieces(count, seconds), count):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / name, wave, RATE)
    return sorted(folder.glob("*/*.wav"))


def change(paths: list[Path]) -> None:
    for path in paths:
        soundfile.write(path, 0.9 * soundfile.read(path)[0], RATE)


def measure(folder: Path, count: int, seconds: int) -> None:
    def report(step: str, run: Timing) -> None:
        show(f"{len(paths)} x {seconds} s", step, run.seconds, run.gigabytes)

    audio, project = folder / "audio", folder / "project"
    paths = write_clips(audio, count, seconds)
    forget_features()
    report(
        "`earmark train`", timed("earmark", "train", audio, "--out", project, "--recipe", "probe")
    )
    report("`dvc repro`, no change", timed("dvc", "repro", "--quiet", cwd=project))
    change(paths[::100])
    report("`dvc repro`, 1% changed", timed("dvc", "repro", "--quiet", cwd=project))
    report("`earmark evaluate`", timed("earmark", "evaluate", project, audio))
    for search in ("first", "second"):
        report(f"`earmark search`, {search}", timed("earmark", "search", audio, "--like", paths[0]))
    report("`earmark predict`, one", timed("earmark", "predict", project, paths[0]))
    report("`earmark predict`, all", timed("earmark", "predict", project, audio))
    shutil.rmtree(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", type=int, nargs="*", default=[50, 2000, 20_000])
    parser.add_argument("--seconds", type=int, default=1, choices=range(1, 6), help="of each clip")
    options = parser.parse_args()
    show("clips", "step", "seconds", "peak GB")
    show("", "`earmark --help`", timed("earmark", "--help").seconds, "")
    with scratch() as folder:
        for count in options.counts:
            measure(folder / str(count), count, options.seconds)


if __name__ == "__main__":
    main()

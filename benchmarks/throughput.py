"""Seconds of audio a second, from files to embeddings: `ensemble` beside BirdNET and PyTorch.

Every contender takes one file a core.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

from earmark.audio.decode import Recording
from earmark.core.parallel import each
from earmark.core.storage import file_digest
from earmark.encoders.band import Task, fit_to_study
from earmark.encoders.base import Features, Frontend
from earmark.encoders.kinds import parse_features
from earmark.encoders.pretrained.runners import open_runner
from harness import PARAMS, scratch, show
from peering import install_peers, peer

BIRDNET_RATE, BIRDNET_SAMPLES = 48_000, 144_000


def described(paths: list[Path]) -> pd.DataFrame:
    rows = []
    for path in paths:
        recording = Recording(path)
        seconds = len(recording.read(16_000)) / 16_000
        rows.append((str(path), path, file_digest(path), seconds, recording.sample_rate))
    return pd.DataFrame(rows, columns=["name", "path", "digest", "duration_s", "sample_rate"])


def earmark(features: Features) -> Callable[[Path], object]:
    frontend = Frontend(features, features.assets())
    return lambda path: frontend(Recording(path).read(features.rate))


def birdnet(model: Path) -> Callable[[Path], object]:
    """Back-to-back windows of three seconds, the last one padded."""
    run = open_runner(model)

    def analyse(path: Path) -> object:
        wave = Recording(path).read(BIRDNET_RATE)
        windows = np.pad(wave, (0, -len(wave) % BIRDNET_SAMPLES)).reshape(-1, 1, BIRDNET_SAMPLES)
        return [run(window) for window in windows]

    return analyse


def measure(audio: Path, task: Task, options: argparse.Namespace, folder: Path) -> None:
    files = sorted(path for path in audio.rglob("*") if path.suffix in (".wav", ".ogg", ".flac"))
    recordings = described(files[:: max(len(files) // options.files, 1)][: options.files])
    paths, heard_s = list(recordings["path"]), recordings["duration_s"].sum()
    fitted = {}
    for recipe in ("ensemble", "probe"):
        features = parse_features(PARAMS.recipes[recipe].features, recipe)
        fitted[recipe], _ = fit_to_study(features, recordings, pd.DataFrame(), task)
    jobs = {name: earmark(features) for name, features in fitted.items()}
    jobs["BirdNET 2.4, TFLite"] = birdnet(options.birdnet)

    times: dict[str, list[float]] = {name: [] for name in jobs}
    for job in jobs.values():
        list(each(job, paths[:8]))
    for _ in range(options.repeats):
        for name, job in jobs.items():
            start = time.perf_counter()
            list(each(job, paths))
            times[name].append(time.perf_counter() - start)
    parts = list(fitted["ensemble"].model_dump(mode="json")["parts"].values())
    times["`ensemble`'s layers in PyTorch float32"], _ = peer(
        "joined", folder, paths=paths, parts=parts, repeats=options.repeats
    )
    for name, taken in times.items():
        ratio = median(taken) / median(times["ensemble"])
        spread = f"{heard_s / max(taken):.0f} to {heard_s / min(taken):.0f}"
        show(task, name, f"{heard_s / median(taken):.0f} ({spread})", f"{ratio:.2f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("birdnet", type=Path, help="BirdNET 2.4's FP32 .tflite file")
    parser.add_argument("clips", type=Path, help="a folder of five-second clips, such as ESC-50's")
    parser.add_argument("tags", type=Path, help="a folder of field recordings")
    parser.add_argument("--files", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    install_peers()
    show("task", "what", "seconds of audio a second", "`ensemble`'s speed over it")
    with scratch() as folder:
        measure(options.clips, "clips", options, folder)
        measure(options.tags, "tags", options, folder)


if __name__ == "__main__":
    main()

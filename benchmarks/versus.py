"""Earmark beside its peers: the same audio and cores, one run, and an empty feature cache."""

import argparse
import os
import time
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pandas as pd

from earmark.audio.decode import Recording
from earmark.core.parallel import each
from earmark.core.runtimes import import_tensorflow
from earmark.encoders.base import Frontend
from earmark.encoders.kinds import parse_features
from harness import PARAMS, clone, esc50_clips, forget_features, scratch, show, timed
from peering import install_peers, peer
from replication import ROTATIONS, fold_of, grid, learner_of, table_examples, targets_of

SAMPLE = 400


def settings(recipe: str) -> dict[str, Any]:
    """A recipe's features, with what ESC-50 fills in."""
    values = PARAMS.recipes[recipe].features
    return values | {"sample_rate": 16_000, "window_s": 5} if recipe == "probe" else values


def ours(recipe: str, paths: list[str], repeats: int, **changes: object) -> tuple[list, np.ndarray]:
    """Seconds a clip from file to features in each repeat, and the features."""
    features = parse_features(settings(recipe) | changes, recipe)
    frontend = Frontend(features, features.assets())

    def compute(path: str) -> np.ndarray:
        return frontend(Recording(Path(path)).read(features.rate))[0][0]

    list(each(compute, paths[:8]))
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        values = np.array(list(each(compute, paths)), float)
        times.append((time.perf_counter() - start) / len(paths))
    return times, values


def compare(work: str, name: str, mine: list[float], theirs: list[float], note: str = "") -> None:
    def span(times: list[float]) -> str:
        return f"{median(times):.3g} ({min(times):.3g} to {max(times):.3g})"

    show(work, name, span(mine), span(theirs), f"{median(theirs) / median(mine):.2f}x", note)


def cosine(a: np.ndarray, b: np.ndarray) -> float:
    """The lowest over clips."""
    a, b = a[: len(b)], b[: len(a)]
    return ((a * b).sum(1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)).min()


def embeddings(folder: Path, clips: pd.DataFrame, options: argparse.Namespace) -> None:
    paths = list(clips["path"][:SAMPLE])
    network = parse_features(settings("probe"), "probe").model_dump(mode="json")
    mine, values = ours("probe", paths, options.repeats)
    theirs, _ = peer(
        "embeddings", folder, paths=paths, repeats=options.repeats, out=folder, settings=network
    )
    reference = np.load(folder / "PyTorch float32.npy")
    for name, times in theirs.items():
        alike = cosine(np.load(folder / f"{name}.npy"), reference)
        compare("embeddings, s a clip", name, mine, times, f"cosine to transformers {alike:.6f}")
    times, exact = ours("probe", paths, options.repeats, precision="float32")
    compare("embeddings, s a clip", "our own graph in float32", mine, times)
    print(
        f"Our cosine to transformers: int8 {cosine(values, reference):.6f}, "
        f"float32 {cosine(exact, reference):.6f}"
    )


def esc50(folder: Path, clips: pd.DataFrame, options: argparse.Namespace) -> None:
    repo, runs = clone(folder / "repo", "esc50"), []
    for _ in range(options.repeats):
        forget_features()
        stages = ["ingest@esc50", "split@esc50"]
        stages += [f"{stage}@esc50-probe" for stage in ("features", "train", "evaluate")]
        runs.append(timed("dvc", "repro", "--quiet", "--force", "--single-item", *stages, cwd=repo))
    mine = [run.seconds for run in runs]
    folds = pd.read_csv(repo / "plots/esc50/probe/folds.csv")["accuracy"]
    print(f"Ours: {folds.mean():.1%}, at a peak of {max(run.gigabytes for run in runs):.2f} GB")

    data = {f"{name}s": list(clips[name]) for name in ("path", "label", "fold")}
    sample, _ = peer("shipped_whisper", folder, paths=data["paths"][:12], repeats=options.repeats)
    whole = [seconds * len(clips) for seconds in sample]
    compare("ESC-50, s", "Whisper as shipped", mine, whole, "scaled up from 12 clips")
    scores, times = zip(*(peer("pyaudioanalysis", folder, **data) for _ in runs), strict=True)
    compare("ESC-50, s", "pyAudioAnalysis", mine, times, f"{folds.mean():.1%} to {scores[0]:.1%}")
    if options.tuning:
        accuracy, seconds = peer("resnet18", folder, **data, budget_s=options.tuning * median(mine))
        compare(
            "ESC-50, fold 1, s", "ResNet-18", mine, [seconds], f"{folds[0]:.1%} to {accuracy:.1%}"
        )


def mfcc(folder: Path, clips: pd.DataFrame, options: argparse.Namespace) -> None:
    paths = list(clips["path"][:SAMPLE])
    mine, values = ours("mlp_mean", paths, options.repeats)
    theirs, _ = peer(
        "librosa_mfcc", folder, paths=paths, repeats=options.repeats, out=folder / "m.npy"
    )
    gap = np.abs(values - np.load(folder / "m.npy")).max()
    compare("MFCCs, s a clip", "librosa", mine, theirs, f"largest difference {gap:.1e}")


def study_b_grid(folder: Path, clips: pd.DataFrame, options: argparse.Namespace) -> None:
    """The plain loop is timed for a few epochs of each width and batch size, and scaled up."""
    examples, folds = table_examples(options.tables / "mfcc30_stats.csv.gz", folder)
    learner = learner_of("mlp_stats")
    _, mine = grid(learner, examples, folds)
    os.environ |= {"TF_NUM_INTRAOP_THREADS": "0", "TF_NUM_INTEROP_THREADS": "0"}
    _, keras = import_tensorflow()
    x = examples.values()
    x, y, fold = (x - x.mean(0)) / x.std(0), targets_of(examples), fold_of(folds, *ROTATIONS[0])
    validation, costs, theirs = (x[fold.validation], y[fold.validation]), {}, 0.0
    for setting in map(learner.using, learner.search.grid()):
        key = setting.model.width, setting.train.batch_size
        if key not in costs:
            start = time.perf_counter()
            network = setting.model.build(x.shape[1:], examples.classes)
            loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
            network.compile(keras.optimizers.Adam(1e-4), loss, metrics=["accuracy"])
            ends: list[float] = []
            clock = keras.callbacks.LambdaCallback(
                on_epoch_end=lambda *_, ends=ends: ends.append(time.perf_counter())
            )
            network.fit(
                x[fold.train], y[fold.train], key[1], 4, 0, [clock], validation_data=validation
            )
            costs[key] = ends[0] - start, (ends[-1] - ends[0]) / 3
        first, later = costs[key]
        theirs += len(ROTATIONS) * (first + later * (setting.train.epochs - 1))
    compare("Study B's grid, s", "plain Keras", [mine], [theirs], "scaled up from 4 epochs")


def main() -> None:
    jobs = {"embeddings": embeddings, "mfcc": mfcc, "esc50": esc50, "grid": study_b_grid}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, help="the folder with Study B's feature tables")
    parser.add_argument("--only", nargs="+", choices=jobs, default=list(jobs))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--tuning", type=float, default=10, help="ResNet-18's time over ours")
    options = parser.parse_args()
    install_peers()
    show("work", "peer", "ours: median (range)", "theirs", "our speed over theirs", "")
    with scratch() as folder:
        for name in options.only:
            jobs[name](folder, esc50_clips(), options)


if __name__ == "__main__":
    main()

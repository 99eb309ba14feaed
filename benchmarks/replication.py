"""Each published figure beside ours under the study's own protocol, and ours on honest folds.

These protocols let clips of one recording reach both sides of a split. They are for comparison
only, and write nothing under metrics/. Run `dvc repro` first.
"""

import argparse
import json
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from earmark.core.parallel import each
from earmark.models.crossval import run_fold
from earmark.models.examples import Examples, Setup, write_examples
from earmark.models.learner import Learner
from earmark.models.search import best_setting, search
from earmark.splits.dealing import deal
from earmark.splits.folds import Fold
from harness import PARAMS, ROOT, show

SEEDS = range(42, 47)
ROTATIONS = [((1, 2), 3), ((4, 5), 6), ((7, 8), 9), ((10, 1), 2)]  # Test folds, validation fold.


def learner_of(recipe: str) -> Learner:
    return Learner.parse(recipe, PARAMS.recipes[recipe])


def fold_of(parts: np.ndarray, test: object, validation: object) -> Fold:
    tested, held = np.isin(parts, test), np.isin(parts, validation)
    return Fold(str(test), *map(np.flatnonzero, (~tested & ~held, held, tested)))


def by_clip(targets: np.ndarray, parts: int, seed: int) -> np.ndarray:
    """Stratified parts that take no notice of where a clip came from."""
    return deal(targets[:, None] == np.unique(targets), np.arange(len(targets)), parts, seed)


def targets_of(examples: Examples) -> np.ndarray:
    """Each clip's class, as a number."""
    return examples.spans.present.argmax(axis=1)


def accuracies(learner: Learner, examples: Examples, jobs: list[tuple[Fold, int]]) -> np.ndarray:
    def score(job: tuple[Fold, int]) -> float:
        fold, seed = job
        if len(fold.validation):
            scores = run_fold(learner, examples, fold, seed).scores["test"]
        else:
            weights = learner.model.fit(examples.of(fold.train), None, learner.train, seed).weights
            scores = examples.of(fold.test).score(learner.model.scorer(weights))
        return np.mean(scores.argmax(axis=1) == targets_of(examples.of(fold.test)))

    return np.array(list(each(score, jobs, processes=True)))


def row(what: str, published: str, ours: np.ndarray, run: str) -> None:
    honest = json.loads((ROOT / f"metrics/{run}.json").read_text())["accuracy"]
    spread = f"{ours.mean():.2%} ({ours.min():.1%} to {ours.max():.1%})"
    show(what, published, spread, f"{honest:.1%}")


def run_examples(study: str, recipe: str) -> Examples:
    return Examples.load(ROOT / "data/runs" / study / recipe / "features")


def study_a() -> None:
    examples = run_examples("esc50", "cnn")
    jobs = [(fold_of(by_clip(targets_of(examples), 20, s), (0, 1, 2), (3, 4, 5)), s) for s in SEEDS]
    row("A: `cnn`, 70/15/15", "24.67%", accuracies(learner_of("cnn"), examples, jobs), "esc50/cnn")


def table_examples(path: Path, folder: Path) -> tuple[Examples, np.ndarray]:
    table = pd.read_csv(path)
    values, rows = table.filter(like="mfcc").to_numpy(np.float32), len(table)
    present = pd.get_dummies(table["classID"]).to_numpy()
    part = {"values": values, "clip": np.arange(rows), "present": present}
    part |= {"known": np.ones_like(present), "starts_span": np.ones(rows, bool)}
    part |= dict.fromkeys(["share", "length_s", "loudness"], np.ones(rows, np.float32))
    part |= dict.fromkeys(["copy", "start_s"], np.zeros(rows))
    write_examples(folder, Setup(task="clips", features={}, window_s=1), [part])
    return Examples.load(folder), table["fold"].to_numpy()


def grid(learner: Learner, examples: Examples, folds: np.ndarray) -> tuple[Learner, float]:
    """The setting with the best mean validation accuracy over the rotations, and the seconds."""
    learner = replace(learner, search=learner.search.model_copy(update={"method": "grid"}))
    start = time.perf_counter()
    trials = search(learner, examples, [fold_of(folds, *rotation) for rotation in ROTATIONS], 0)
    return learner.using(best_setting(trials)), time.perf_counter() - start


def study_b(tables: Path, folder: Path, searched: list[str]) -> None:
    examples, folds = table_examples(tables / "mfcc30_stats.csv.gz", folder)
    for what, published, recipe, parts in [
        ("unscaled, ten folds", "37.72%", "svm_unscaled", folds),
        ("scaled, ten folds", "66.26%", "svm", folds),
        ("scaled, shuffled folds", "none", "svm", by_clip(targets_of(examples), 10, 0)),
    ]:
        jobs = [(fold_of(parts, test, ()), 0) for test in np.unique(parts)]
        ours = accuracies(learner_of(recipe), examples, jobs)
        row(f"B: SVM, {what}", published, ours, f"urban/{recipe}")
    for recipe, table, published in [
        ("mlp_stats", "mfcc30_stats.csv.gz", "65.4%"),
        ("mlp_mean", "mfcc40_mean.csv.gz", "54.8%"),
    ]:
        examples, folds = table_examples(tables / table, folder)
        best, how = learner_of(recipe), "default setting"
        if recipe in searched:
            best, seconds = grid(best, examples, folds)
            how = f"best of the grid, found in {seconds:.0f} s"
        setting = ", ".join(str(best.value(key)) for key in best.search.space)
        ours = accuracies(best, examples, [(fold_of(folds, *r), 0) for r in ROTATIONS])
        row(f"B: `{recipe}`, {how} ({setting})", published, ours, f"urban/{recipe}")


def study_c() -> None:
    for recipe, published in ("cnn_lstm", "80.56%"), ("multiscale", "86.11%"):
        examples = run_examples("animals", recipe)
        splits = [by_clip(targets_of(examples), 8, seed)[examples.span] for seed in SEEDS]
        # The study scores augmented copies too, each as an item of its own.
        spans = replace(examples.all_spans[examples.span], clip=examples.row)
        plain = np.zeros(len(examples), bool)
        items = replace(examples, all_spans=spans, span=examples.row, augmented=plain)
        jobs = [(fold_of(parts, 0, 1), seed) for parts, seed in zip(splits, SEEDS, strict=True)]
        ours = accuracies(learner_of(recipe), items, jobs)
        row(f"C: `{recipe}`, 30/5/5", published, ours, f"animals/{recipe}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, help="the folder with Study B's feature tables")
    parser.add_argument("--studies", default="ABC", help="which to run (default: ABC)")
    parser.add_argument(
        "--search", nargs="*", default=["mlp_stats"], help="MLPs to run the grid on"
    )
    arguments = parser.parse_args()
    show("study", "published", "ours, its protocol: mean (range)", "ours, honest folds")
    if "A" in arguments.studies:
        study_a()
    if "B" in arguments.studies:
        with tempfile.TemporaryDirectory() as folder:
            study_b(arguments.tables, Path(folder), arguments.search)
    if "C" in arguments.studies:
        study_c()


if __name__ == "__main__":
    main()

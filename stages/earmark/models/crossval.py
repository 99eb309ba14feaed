"""Score every clip with a model that never saw it, then fit the model to ship on all of them."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from statistics import median_high
from typing import Any

import numpy as np

from earmark.annotations.targets import Events
from earmark.core.parallel import spread
from earmark.core.storage import Arrays
from earmark.models.base import Fitted
from earmark.models.examples import Examples
from earmark.models.folder import FRAME_HEAD
from earmark.models.frames import fit_frames, score_all_frames
from earmark.models.learner import Learner
from earmark.models.search import Trial, best_setting, search
from earmark.splits.folds import Fold


@dataclass(frozen=True)
class Timed:
    """The clips that are annotated with times, and the events of every clip."""

    clips: np.ndarray
    events: list[Events]

    def of(self, examples: Examples, clips: np.ndarray) -> Examples:
        return examples.of(np.intersect1d(clips, self.clips))


@dataclass(frozen=True)
class FoldResult:
    fold: Fold
    # `validation` and `test`, by span. For events also `validation_frames` and `test_frames`.
    scores: Arrays
    history: list[dict[str, float]]
    epochs: int | None


@dataclass(frozen=True)
class Outcome:
    folds: list[FoldResult]
    trials: list[Trial]
    learner: Learner  # With the settings of the model to ship.
    shipped: Fitted


def cross_validate(
    learner: Learner, examples: Examples, folds: list[Fold], seed: int, timed: Timed | None = None
) -> Outcome:
    trials = search(learner, examples, folds, seed)
    jobs: list[Callable[[], Any]] = []
    for fold in folds:
        chosen = learner.using(best_setting([t for t in trials if t.fold == fold.name]))
        jobs.append(functools.partial(run_fold, chosen, examples, fold, seed, timed))
    final = learner.using(best_setting(trials))

    def run(jobs: list[Callable[[], Any]], title: str) -> list[Any]:
        return list(spread(lambda job: job(), jobs, title, processes=learner.model.holds_lock))

    def ship(final: Learner) -> Callable[[], Fitted]:
        return functools.partial(_fit_on_all, final, examples, seed, timed)

    if getattr(final.train, "patience", None):
        # With no clips left to stop on, train for as long as the folds found best.
        results = run(jobs, "folds")
        final = final.using((("train.epochs", median_high(r.epochs for r in results)),))
        [shipped] = run([ship(final)], "final model")
    else:
        shipped, *results = run([ship(final), *jobs], "folds")
    return Outcome(results, trials, final, shipped)


def run_fold(
    learner: Learner, examples: Examples, fold: Fold, seed: int, timed: Timed | None = None
) -> FoldResult:
    train, validation = examples.of(fold.train, augmented=True), examples.of(fold.validation)
    fitted, refitted = learner.model.fit_fold(train, validation, learner.train, seed)
    scores = {
        "validation": validation.score(learner.model.scorer(fitted.weights)),
        "test": examples.of(fold.test).score(learner.model.scorer(refitted.weights)),
    }
    if timed:
        parts = [timed.of(examples, clips) for clips in (fold.train, fold.validation, fold.test)]
        head, refitted_head = fit_frames(parts[:2], timed.events, seed)
        scores["validation_frames"] = score_all_frames(head, parts[1])
        scores["test_frames"] = score_all_frames(refitted_head, parts[2])
    return FoldResult(fold, scores, fitted.history, fitted.epochs)


def _fit_on_all(learner: Learner, examples: Examples, seed: int, timed: Timed | None) -> Fitted:
    fitted = learner.model.fit(examples, None, learner.train, seed)
    if not timed:
        return fitted
    [head] = fit_frames([examples.of(timed.clips)], timed.events, seed)
    frames = {FRAME_HEAD + name: array for name, array in head.items()}
    return replace(fitted, weights=fitted.weights | frames)

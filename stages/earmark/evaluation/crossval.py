"""Score every clip with a model that never saw it, then fit the model to ship on all of them."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median_high
from typing import Any

import numpy as np

from earmark.core.parallel import spread
from earmark.evaluation.search import Trial, best_setting, search
from earmark.models.base import Fitted
from earmark.models.calibration import fit_temperature
from earmark.models.examples import Examples
from earmark.models.learner import Learner
from earmark.splits.folds import Fold

_ROWS_WORTH_A_PROCESS = 500


@dataclass(frozen=True)
class FoldResult:
    fold: Fold
    validation_scores: np.ndarray
    test_scores: np.ndarray
    temperature: float
    history: list[dict[str, float]]
    epochs: int | None


@dataclass(frozen=True)
class Outcome:
    folds: list[FoldResult]
    trials: list[Trial]
    learner: Learner  # With the settings of the model to ship.
    shipped: Fitted


def cross_validate(learner: Learner, examples: Examples, folds: list[Fold], seed: int) -> Outcome:
    trials = search(learner, examples, folds, seed)
    jobs: list[Callable[[], Any]] = []
    for fold in folds:
        chosen = learner.using(best_setting([t for t in trials if t.fold == fold.name]))
        jobs.append(functools.partial(run_fold, chosen, examples, fold, seed))
    final = learner.using(best_setting(trials))
    processes = not learner.model.refits or len(examples) > _ROWS_WORTH_A_PROCESS

    def run(jobs: list[Callable[[], Any]], title: str) -> list[Any]:
        return list(spread(lambda job: job(), jobs, title, processes=processes))

    def ship(final: Learner) -> Callable[[], Fitted]:
        return functools.partial(final.model.fit, examples, None, final.train, seed)

    if getattr(final.train, "patience", None):
        # With no clips left to stop on, train for as long as the folds found best.
        results = run(jobs, "folds")
        final = final.using((("train.epochs", median_high(r.epochs for r in results)),))
        [shipped] = run([ship(final)], "final model")
    else:
        shipped, *results = run([ship(final), *jobs], "folds")
    return Outcome(results, trials, final, shipped)


def run_fold(learner: Learner, examples: Examples, fold: Fold, seed: int) -> FoldResult:
    model, validation = learner.model, examples.of(fold.validation)
    fitted = model.fit(examples.of(fold.train, augmented=True), validation, learner.train, seed)
    scorer = model.scorer(fitted.weights)
    validation_scores = validation.score(scorer)
    if model.refits:
        both = examples.of(np.concatenate([fold.train, fold.validation]), augmented=True)
        scorer = model.scorer(model.fit(both, None, learner.train, seed).weights)
    temperature = fit_temperature(validation_scores, validation.clip_targets)
    test_scores = examples.of(fold.test).score(scorer)
    return FoldResult(
        fold, validation_scores, test_scores, temperature, fitted.history, fitted.epochs
    )

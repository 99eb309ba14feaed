"""Try settings on each fold's validation clips. Each fold chooses for itself."""

import functools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from earmark.core.parallel import spread
from earmark.models.examples import Examples
from earmark.models.learner import Learner, Range, Setting
from earmark.models.networks.settings import NetworkTraining
from earmark.models.ranking import validation_score
from earmark.splits.folds import Fold

_EPOCHS = "train.epochs"


@dataclass(frozen=True)
class Trial:
    fold: str
    setting: Setting
    validation_accuracy: float  # With several labels, mean average precision.


def search(learner: Learner, examples: Examples, folds: list[Fold], seed: int) -> list[Trial]:
    if learner.search.method == "bayes":
        return list(_bayes(learner, examples, folds, seed))
    if learner.search.method == "grid":
        runs = _shared_runs(learner, learner.search.grid())
        return _run(learner, examples, [(fold, run) for run in runs for fold in folds], seed)
    return []


def best_setting(trials: list[Trial]) -> Setting:
    """The setting that beat the typical one by most, on average over the folds that tried it.

    For one fold, or for a grid, that is the one with the best mean validation accuracy.
    """
    if not trials:
        return ()
    table = pd.DataFrame(map(vars, trials))
    accuracy = table["validation_accuracy"]
    lead = accuracy - accuracy.groupby(table["fold"]).transform("mean")
    return trials[lead.groupby(table["setting"].map(repr)).transform("mean").argmax()].setting


def _shared_runs(learner: Learner, settings: list[Setting]) -> list[list[Setting]]:
    """Gather the settings that differ only in when the same training run stops."""
    runs = defaultdict(list)
    for setting in settings:
        train = learner.using(setting).train
        steady = (
            isinstance(train, NetworkTraining)
            and train.schedule == "constant"
            and not train.patience
        )
        runs[repr([pair for pair in setting if not (steady and pair[0] == _EPOCHS)])].append(
            setting
        )
    return list(runs.values())


def _run(
    learner: Learner, examples: Examples, jobs: list[tuple[Fold, list[Setting]]], seed: int
) -> list[Trial]:
    work = functools.partial(_try, learner, examples, seed)
    return [trial for trials in spread(work, jobs, "search", processes=True) for trial in trials]


def _try(
    learner: Learner, examples: Examples, seed: int, job: tuple[Fold, list[Setting]]
) -> list[Trial]:
    fold, settings = job
    train, validation = examples.of(fold.train, augmented=True), examples.of(fold.validation)
    learners = [learner.using(setting) for setting in settings]
    if len(learners) > 1:
        longest = max(learners, key=lambda each: each.value(_EPOCHS))
        history = longest.model.fit(train, validation, longest.train, seed).history
        scores = [history[each.value(_EPOCHS) - 1]["validation_accuracy"] for each in learners]
    else:
        model = learners[0].model
        weights = model.fit(train, validation, learners[0].train, seed).weights
        raw = validation.score(model.scorer(weights))
        scores = [validation_score(raw, validation.spans, single=validation.single)]
    return [Trial(fold.name, s, float(score)) for s, score in zip(settings, scores, strict=True)]


def _bayes(learner: Learner, examples: Examples, folds: list[Fold], seed: int) -> Iterator[Trial]:
    import optuna

    def suggest(trial: optuna.Trial, key: str, values: list[Any] | Range) -> Any:
        if not isinstance(values, Range):
            return values[trial.suggest_categorical(key, range(len(values)))]
        if isinstance(learner.using(((key, values.low),)).value(key), int):
            return trial.suggest_int(key, int(values.low), int(values.high), log=values.log)
        return trial.suggest_float(key, values.low, values.high, log=values.log)

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    space = learner.search.space
    studies = [
        optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
        for _ in folds
    ]
    for _ in range(learner.search.trials):
        asked = [study.ask() for study in studies]
        settings = [[tuple((k, suggest(ask, k, v)) for k, v in space.items())] for ask in asked]
        trials = _run(learner, examples, list(zip(folds, settings, strict=True)), seed)
        for study, ask, trial in zip(studies, asked, trials, strict=True):
            study.tell(ask, trial.validation_accuracy)
        yield from trials

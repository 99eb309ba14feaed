"""What the summary and the report are made from: a study, and how each model did on it."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from earmark.annotations.study import Study
from earmark.core.params import load_params
from earmark.core.tables import read_table
from earmark.core.workspace import PARAMS, PLOTS, RUNS, SPLITS, STUDIES, metrics_file, model_folder
from earmark.errors import EarmarkError
from earmark.evaluation.heldout import HeldOut
from earmark.evaluation.metrics import event_figures
from earmark.models.card import Card
from earmark.models.examples import Setup
from earmark.models.folder import load_card
from earmark.splits.description import describe, untested
from earmark.splits.folds import Fold, load_folds

# The column of `Result.by_class` that says how good a class is.
CLASS_HEADLINES = {"clips": "detection_rate", "tags": "average_precision", "events": "event_f1"}


@dataclass(frozen=True)
class Result:
    """One model's results. The tables of its training are empty where it had none."""

    recipe: str
    study: Study
    card: Card
    metrics: dict[str, Any]
    held: HeldOut
    classes: pd.DataFrame  # As `per_class` gives it.
    listening: str = ""
    untested: tuple[str, ...] = ()  # Classes that no fold could both learn and test.
    curves: pd.DataFrame = field(default_factory=pd.DataFrame)
    trials: pd.DataFrame = field(default_factory=pd.DataFrame)
    layers: pd.DataFrame = field(default_factory=pd.DataFrame)

    @cached_property
    def by_class(self) -> pd.DataFrame:
        """Each class's figures, weakest first. `count` is of its clips or events in the test."""
        task = self.study.facts.task
        if task == "events":
            table = event_figures(self.study, self.held)[:-1].rename(columns={"events": "count"})
        else:
            table = self.classes.rename(columns={"clips": "count"}).astype({"count": int})
        table = table.assign(count=table["count"].where(~table["label"].isin(self.untested), 0))
        score = table[CLASS_HEADLINES[task]].where(table["count"] > 0)
        return table.assign(score=score).sort_values("score", kind="stable")


@dataclass(frozen=True)
class Results:
    name: str
    study: Study
    runs: list[Result]  # The best by validation first.
    testing: list[str]  # What was kept apart and how it was tested, a paragraph each.
    folds: list[Fold] = field(default_factory=list)  # Empty when a finished model was tested.
    warnings: list[str] = field(default_factory=list)

    @property
    def best(self) -> Result:
        return self.runs[0]

    @cached_property
    def tested(self) -> pd.DataFrame:
        """The clips that the figures rest on."""
        return self.study.clips.iloc[np.unique(self.best.held.clips)]


def load_results(root: Path, name: str) -> Results:
    """The runs of a study, in a project or in the repository."""
    recipes = [run.recipe for run in load_params(root / PARAMS).runs.values() if run.study == name]
    if not recipes:
        raise EarmarkError(f"runs: none is on the study {name!r}")
    study, folds = Study.load(root / STUDIES / name), load_folds(root / SPLITS / f"{name}.csv")
    runs = [_result(root, name, study, folds, recipe) for recipe in recipes]
    runs.sort(key=lambda run: -run.card.validation_score)  # Of equals the first, as in `predict`.
    return Results(name, study, runs, [study.facts.grouping, describe(study, folds)], folds)


def _result(root: Path, name: str, study: Study, folds: list[Fold], recipe: str) -> Result:
    run, plots = root / RUNS / name / recipe, root / PLOTS / name / recipe
    return Result(
        recipe=recipe,
        study=study,
        card=load_card(root / model_folder(name, recipe))[0],
        metrics=json.loads((root / metrics_file(name, recipe)).read_bytes()),
        held=HeldOut.load(run / "results"),
        classes=read_table(plots / "classes.csv", float, label=str),
        listening=Setup.model_validate_json(
            (run / "features/features.json").read_bytes()
        ).listening,
        untested=tuple(untested(study, folds)),
        curves=read_table(plots / "curves.csv", float, fold=str),
        trials=read_table(plots / "trials.csv"),
        layers=read_table(run / "fit/layers.csv", parameters=int),
    )

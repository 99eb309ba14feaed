"""Write one page on a study and all its runs.

Usage: python stages/report.py STUDY
"""

import json

from earmark.annotations.study import Study
from earmark.core.params import load_params
from earmark.core.tables import read_table
from earmark.errors import EarmarkError
from earmark.evaluation.heldout import HeldOut
from earmark.report.page import Result, write_report
from earmark.splits.folds import load_folds
from workspace import METRICS, PARAMS, PLOTS, REPORTS, RUNS, SPLITS, STUDIES, start


def main(name: str) -> None:
    params = load_params(PARAMS)
    dataset = params.study(name).dataset
    results = [_result(name, run.recipe) for run in params.runs.values() if run.study == name]
    if not results:
        raise EarmarkError(f"runs: none is on the study {name!r}")
    study, folds = Study.load(STUDIES / name), load_folds(SPLITS / f"{name}.csv")
    write_report(REPORTS / name, name, dataset, study, folds, results)


def _result(study: str, recipe: str) -> Result:
    results, plots = RUNS / study / recipe / "results", PLOTS / study / recipe
    return Result(
        recipe=recipe,
        metrics=json.loads((METRICS / study / f"{recipe}.json").read_bytes()),
        held=HeldOut.load(results),
        classes=read_table(plots / "classes.csv", float, label=str),
        curves=read_table(plots / "curves.csv", float, fold=str),
        trials=read_table(plots / "trials.csv"),
        layers=read_table(results.with_name("fit") / "layers.csv", parameters=int),
    )


if __name__ == "__main__":
    start(main, __doc__)

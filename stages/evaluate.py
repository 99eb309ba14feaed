"""Calibrate a run on its held-out scores, and write its model, its metrics and its plots.

Usage: python stages/evaluate.py RUN
"""

import json

from earmark.annotations.study import Study
from earmark.core.params import load_params
from earmark.core.stage import start
from earmark.core.storage import write_text
from earmark.core.tables import write_table
from earmark.core.workspace import PARAMS, PLOTS, RUNS, SPLITS, STUDIES, metrics_file, model_folder
from earmark.evaluation.finishing import Finisher
from earmark.evaluation.metrics import per_class, summary
from earmark.evaluation.mistakes import confusions
from earmark.models.examples import Examples
from earmark.models.fit_files import Fit
from earmark.models.folder import TRAINED_ON, fingerprints, save_model
from earmark.splits.folds import load_folds


def main(name: str) -> None:
    run = load_params(PARAMS).run(name)
    folder, plots = RUNS / run.study / run.recipe, PLOTS / run.study / run.recipe
    study, folds = Study.load(STUDIES / run.study), load_folds(SPLITS / f"{run.study}.csv")
    examples, fit = Examples.load(folder / "features"), Fit(folder / "fit")

    held, card = Finisher(study, examples, folds, fit).finish()

    held.save(folder / "results")
    metrics = json.dumps(summary(study, held, card.data), indent=2)
    write_text(metrics_file(run.study, run.recipe), f"{metrics}\n")
    write_table(plots / "confusion.csv", confusions(study, held))
    write_table(plots / "classes.csv", per_class(study, held).round(4))
    write_table(plots / "folds.csv", held.folds.round(4))
    weights = fit.weights() | {TRAINED_ON: fingerprints(study.clips["digest"].unique())}
    save_model(model_folder(run.study, run.recipe), card, weights, examples.assets)


if __name__ == "__main__":
    start(main, __doc__)

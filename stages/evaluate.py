"""Turn a run's held-out scores into its metrics and plots.

Usage: python stages/evaluate.py RUN
"""

import json

import numpy as np
import pandas as pd

from earmark.annotations.study import Study
from earmark.core.params import load_params
from earmark.core.tables import write_table
from earmark.evaluation.heldout import HeldOut
from earmark.evaluation.metrics import per_class, summary
from workspace import METRICS, PARAMS, PLOTS, RUNS, STUDIES, start


def main(name: str) -> None:
    run = load_params(PARAMS).run(name)
    study = Study.load(STUDIES / run.study)
    held = HeldOut.load(RUNS / run.study / run.recipe / "results")

    metrics = METRICS / run.study / f"{run.recipe}.json"
    metrics.parent.mkdir(parents=True, exist_ok=True)
    metrics.write_text(json.dumps(summary(study, held), indent=2) + "\n")

    plots, labels = PLOTS / run.study / run.recipe, np.array(study.labels)
    confusion = {"actual": labels[study.targets[held.clips]], "predicted": labels[held.predicted]}
    write_table(plots / "confusion.csv", pd.DataFrame(confusion))
    write_table(plots / "classes.csv", per_class(study, held).round(4))
    write_table(plots / "folds.csv", held.folds.round(4))


if __name__ == "__main__":
    start(main, __doc__)

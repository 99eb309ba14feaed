"""Score each fold with a model that never saw it, and fit the model to ship on all clips.

Usage: python stages/train.py RUN
"""

import numpy as np

from earmark.annotations.study import Study
from earmark.annotations.targets import events_by_clip
from earmark.core.params import load_params
from earmark.core.stage import start
from earmark.core.storage import digest
from earmark.core.tables import write_table
from earmark.core.workspace import PARAMS, PLOTS, RUNS, SPLITS, STUDIES
from earmark.models.crossval import Timed, cross_validate
from earmark.models.examples import Examples
from earmark.models.fit_files import Fit, curves, trials
from earmark.models.learner import Learner
from earmark.splits.folds import load_folds


def main(name: str) -> None:
    params = load_params(PARAMS)
    run = params.run(name)
    recipe = params.recipes[run.recipe]
    folder, plots = RUNS / run.study / run.recipe, PLOTS / run.study / run.recipe
    examples, folds = Examples.load(folder / "features"), load_folds(SPLITS / f"{run.study}.csv")
    timed = None
    if examples.setup.task == "events":
        study = Study.load(STUDIES / run.study)
        events = events_by_clip(study.events, study.labels, len(study.clips))
        timed = Timed(np.flatnonzero(study.clips["timed"]), events)

    outcome = cross_validate(Learner.parse(run.recipe, recipe), examples, folds, params.seed, timed)

    Fit(folder / "fit").save(
        outcome, digest(params.seed, examples.setup.features, recipe.model_dump())
    )
    write_table(plots / "curves.csv", curves(outcome))
    write_table(plots / "trials.csv", trials(outcome))


if __name__ == "__main__":
    start(main, __doc__)

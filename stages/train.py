"""Score each fold with a model that never saw it, and fit the model to ship on all clips.

Usage: python stages/train.py RUN
"""

import json

import pandas as pd

from earmark.annotations.study import Study
from earmark.core.params import load_params
from earmark.core.storage import digest
from earmark.core.tables import write_table
from earmark.evaluation.crossval import cross_validate
from earmark.evaluation.outcome import curves, held_out, model_card, trials
from earmark.models.examples import ASSET_FILE, SETTINGS_FILE, Examples
from earmark.models.folder import save_model
from earmark.models.learner import Learner
from earmark.splits.folds import load_folds
from workspace import PARAMS, PLOTS, RUNS, SPLITS, STUDIES, start


def main(name: str) -> None:
    params = load_params(PARAMS)
    run = params.run(name)
    learner = Learner.parse(run.recipe, params.recipes[run.recipe])
    folder, plots = RUNS / run.study / run.recipe, PLOTS / run.study / run.recipe
    study = Study.load(STUDIES / run.study)
    examples = Examples.load(folder / "features", study.targets, study.true_background)

    outcome = cross_validate(
        learner, examples, load_folds(SPLITS / f"{run.study}.csv"), params.seed
    )

    held = held_out(study, outcome)
    held.save(folder / "results")
    layers = pd.DataFrame(
        outcome.shipped.layers, columns=["layer", "reads", "output", "parameters"]
    )
    write_table(folder / "results/layers.csv", layers)
    write_table(plots / "curves.csv", curves(outcome))
    write_table(plots / "trials.csv", trials(outcome))

    features = json.loads((folder / "features" / SETTINGS_FILE).read_bytes())
    behind = digest(params.seed, features, params.recipes[run.recipe].model_dump())
    card = model_card(study, outcome, held, features, behind)
    asset = folder / "features" / ASSET_FILE
    save_model(folder / "model", card, outcome.shipped.weights, asset if asset.exists() else None)


if __name__ == "__main__":
    start(main, __doc__)

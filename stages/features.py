"""Compute the features of a run's recipe for each of its study's clips.

Usage: python stages/features.py RUN
"""

from earmark.annotations.study import Study
from earmark.core.params import load_params
from earmark.core.stage import start
from earmark.core.workspace import PARAMS, RUNS, STUDIES
from earmark.encoders.kinds import parse_features
from earmark.models.extract import extract
from earmark.models.learner import Learner


def main(name: str) -> None:
    params = load_params(PARAMS)
    run = params.run(name)
    recipe = params.recipes[run.recipe]
    # Refuse a mistyped training parameter, or a missing library, before the long work.
    Learner.parse(run.recipe, recipe).model.check_installed()
    features = parse_features(recipe.features, f"recipes.{run.recipe}.features")
    study = Study.load(STUDIES / run.study)
    extract(study, features, params.seed, RUNS / run.study / run.recipe / "features")


if __name__ == "__main__":
    start(main, __doc__)

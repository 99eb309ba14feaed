"""Compute the features of a run's recipe for each of its study's clips.

Usage: python stages/features.py RUN
"""

from earmark.annotations.study import Study
from earmark.core.params import load_params
from earmark.encoders.band import fit_to_study
from earmark.encoders.kinds import parse_features
from earmark.models.extract import extract
from earmark.models.learner import Learner
from workspace import PARAMS, RUNS, STUDIES, start


def main(name: str) -> None:
    params = load_params(PARAMS)
    run = params.run(name)
    recipe = params.recipes[run.recipe]
    Learner.parse(run.recipe, recipe)  # Refuse a mistyped training parameter before the long work.
    study = Study.load(STUDIES / run.study)
    key = f"recipes.{run.recipe}.features"
    features = parse_features(recipe.features, key)
    features, _ = fit_to_study(features, study.clips, study.events, "clips", study.facts.window_s)
    extract(study, features, params.seed, RUNS / run.study / run.recipe / "features")


if __name__ == "__main__":
    start(main, __doc__)

"""Give each of a study's clips its role in each fold.

Usage: python stages/split.py STUDY
"""

from earmark.annotations.study import Study
from earmark.core.params import load_params
from earmark.core.stage import start
from earmark.core.workspace import PARAMS, SPLITS, STUDIES
from earmark.splits.folds import save_folds, split


def main(name: str) -> None:
    params = load_params(PARAMS)
    study = Study.load(STUDIES / name)
    folds = split(study, params.study(name), params.seed)
    save_folds(SPLITS / f"{name}.csv", folds, len(study.clips))


if __name__ == "__main__":
    start(main, __doc__)

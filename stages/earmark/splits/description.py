"""Say in plain words how a study was tested, for the summary and the report."""

import itertools

import numpy as np

from earmark.annotations.study import Study
from earmark.core.split_names import NEVER_TESTED
from earmark.corpus.wording import counted
from earmark.splits.folds import Fold, tested_classes
from earmark.splits.given import given_folds, has_split

_CLASSES_NAMED = 20


def untested(study: Study, folds: list[Fold]) -> list[str]:
    """The classes that the shipped model learns, but that no fold could both learn and test."""
    return list(itertools.compress(study.labels, ~tested_classes(study, folds)))


def describe(study: Study, folds: list[Fold]) -> str:
    names = given_folds(study)
    sentences = _dealt(study, folds) if names is None else _given(study, folds, names)
    if classes := untested(study, folds):
        more = f" and {len(classes) - _CLASSES_NAMED} more" * (len(classes) > _CLASSES_NAMED)
        sentences.append(
            "Trained but untested, for want of one source to learn from and another to test on: "
            f"{', '.join(classes[:_CLASSES_NAMED])}{more}."
        )
    return " ".join(sentences)


def _dealt(study: Study, folds: list[Fold]) -> list[str]:
    sentences = [
        f"The groups were dealt into {counted(len(folds), 'fold')}, each tested by a model that "
        "learnt from the others. The shipped model has learnt from all of them."
    ]
    if has_split(study):
        sentences.insert(
            0, "Your own split was not used, as it puts too many groups on both sides of a test."
        )
    if kept := len(study.clips) - sum(len(fold.test) for fold in folds):
        sentences.append(f"Only trained on, and never tested: {counted(kept, 'clip')}.")
    return sentences


def _given(study: Study, folds: list[Fold], names: np.ndarray) -> list[str]:
    if study.facts.official_folds:
        return [
            f"The dataset's {counted(len(folds), 'official fold')} were used. "
            "The shipped model has learnt from all of them."
        ]
    if len(folds) > 1:
        sentences = [
            f"Your own {len(folds)} folds were used. The shipped model has learnt from all of them."
        ]
    else:
        [fold] = folds
        sentences = [
            f"Your own train/test split was used: the figures are for the "
            f"{counted(len(fold.test), 'clip')} in {fold.name!r}. The shipped model has learnt "
            "from those too, so they cannot test it again."
        ]
    given, tested = study.clips["fold"].to_numpy(str), names != NEVER_TESTED
    if moved := np.sum(tested & (given != "") & (given != names)):
        sentences.append(
            f"Moved to another fold, to join the rest of their group: {counted(moved, 'clip')}."
        )
    if idle := np.sum(~tested & np.isin(study.groups, study.groups[tested])):
        sentences.append(
            f"Left out of training while their group was tested: {counted(idle, 'clip')}."
        )
    return sentences

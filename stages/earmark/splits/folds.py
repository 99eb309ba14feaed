"""Folds that keep each group on one side, with a validation part inside each training part."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from earmark.annotations.study import Study
from earmark.core.params import StudySettings
from earmark.core.split_names import NEVER_TESTED
from earmark.core.storage import digest
from earmark.core.tables import read_table, write_table
from earmark.errors import EarmarkError
from earmark.splits.dealing import class_counts, deal, fallback_group, hold_out
from earmark.splits.given import given_folds, has_split

ROLES = ("train", "validation", "test")
SITS_OUT = "unused"  # The role of a never-tested clip while its group is tested or validated on.
# The classes with the most groups set the number of folds, so a long tail does not lower it.
_CLASSES_IN_EVERY_FOLD = 5
_CLASSES_SHOWN = 10


@dataclass(frozen=True)
class Fold:
    """The positions of the clips that play each role. Any other clip sits this fold out."""

    name: str
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray


def split(study: Study, settings: StudySettings, seed: int) -> list[Fold]:
    """Use the study's own folds if it has them, and otherwise deal its groups into folds."""
    names = given_folds(study)
    if names is None:
        names = _dealt_folds(study, settings.folds, seed)
    tested = sorted(set(names.tolist()) - {NEVER_TESTED}, key=lambda name: (len(name), name))
    folds = [_fold(study, names, name, settings.validation_share, seed) for name in tested]
    testable = tested_classes(study, folds)
    if testable.sum() < _fewest_classes(study):
        raise _too_few_sources(study, ~testable, "no fold both learns and tests these classes")
    return folds


def tested_classes(study: Study, folds: list[Fold]) -> np.ndarray:
    """Whether some fold both trains and tests on each class."""
    has = study.present
    return np.any([has[f.train].any(axis=0) & has[f.test].any(axis=0) for f in folds], axis=0)


def folds_digest(folds: list[Fold]) -> str:
    """A hash of every clip's role in every fold."""
    return digest([[getattr(fold, role).tolist() for role in ROLES] for fold in folds])


def save_folds(path: Path, folds: list[Fold], clips: int) -> None:
    """Write a row a clip and a column a fold, which holds the clip's role."""
    roles = {fold.name: np.full(clips, SITS_OUT, object) for fold in folds}
    for fold in folds:
        for role in ROLES:
            roles[fold.name][getattr(fold, role)] = role
    write_table(path, pd.DataFrame({f"fold {name}": role for name, role in roles.items()}))


def load_folds(path: Path) -> list[Fold]:
    return [
        Fold(str(name).removeprefix("fold "), *(np.flatnonzero(roles == role) for role in ROLES))
        for name, roles in read_table(path).items()
    ]


def _dealt_folds(study: Study, most: int, seed: int) -> np.ndarray:
    present, groups = study.present, study.groups
    dealt = (study.clips["fold"] != NEVER_TESTED).to_numpy()
    if has_split(study) or not dealt.any():  # A split that was set aside, or `train/` alone.
        dealt = np.ones(len(groups), bool)
    sources = _sources(present[dealt], groups[dealt])
    testable = (sources > 0) & (_sources(present, groups) > 1)
    labelled, tested = dealt & present.any(axis=1), dealt & present[:, testable].any(axis=1)
    if testable.sum() < _fewest_classes(study) or tested.sum() < labelled.sum() / 2:
        raise _too_few_sources(study, ~testable, "these classes have no second source to test on")
    # Testing a class that the model has never heard would only count certain mistakes.
    dealt = dealt & (tested | ~labelled)
    # Of a few long recordings, two folds would leave one with a single group to learn from.
    fewest = 2 if study.facts.task == "clips" else min(3, len(set(groups[dealt])))
    possible = int(np.sort(sources[testable])[-_CLASSES_IN_EVERY_FOLD:].min())
    count = min(max(possible, fewest, 2), most)
    names = np.full(len(groups), NEVER_TESTED)
    names[dealt] = (deal(present[dealt], groups[dealt], count, seed) + 1).astype(str)
    return names


def _fold(study: Study, names: np.ndarray, name: str, share: float, seed: int) -> Fold:
    groups, test, may_test = study.groups, names == name, names != NEVER_TESTED
    rest = ~test if study.facts.official_folds else ~np.isin(groups, groups[test])
    choices = _validation_choices(study, rest, may_test, share, seed)
    if (held := next((choice for choice in choices if choice.size), None)) is None:
        scarce = _sources(study.present & rest[:, None], groups) < 2
        raise _too_few_sources(study, scarce, f"too few groups are left to validate fold {name}")
    is_held = np.isin(groups, groups[held])
    train = rest & ~is_held
    if study.facts.task == "events" and not study.present[train & _timed(study)].any():
        raise EarmarkError(
            "too few recordings are annotated with times to learn and test when sounds happen. "
            "Mark the start and end of every sound in recordings from three sources or more."
        )
    validation = np.union1d(held, np.flatnonzero(rest & is_held & may_test))
    return Fold(name, np.flatnonzero(train), validation, np.flatnonzero(test))


def _validation_choices(
    study: Study, rest: np.ndarray, may_test: np.ndarray, share: float, seed: int
) -> Iterator[np.ndarray]:
    """Ways to choose validation clips from `rest`, the best first. Any may come out empty."""
    present, groups = study.present, study.groups
    # A detector is tuned on recordings that have times.
    for allowed in [rest & _timed(study), rest] if study.facts.task == "events" else [rest]:
        # Never-tested clips may have been chosen by a model, so they come second.
        for pool in map(np.flatnonzero, (allowed & may_test, allowed)):
            if pool.size:
                yield pool[hold_out(present[pool], groups[pool], share, seed)]
        if study.facts.task != "clips" and allowed.any():
            yield np.flatnonzero(allowed)[fallback_group(present[allowed], groups[allowed])]


def _timed(study: Study) -> np.ndarray:
    return study.clips["timed"].to_numpy(bool)


def _sources(present: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The number of groups that hold each class."""
    return (class_counts(present, groups)[0] > 0).sum(axis=0)[:-1]


def _fewest_classes(study: Study) -> int:
    """With one label a clip there must be two classes to tell apart. Otherwise there is absence."""
    return 2 if study.facts.task == "clips" else 1


def _too_few_sources(study: Study, scarce: np.ndarray, reason: str) -> EarmarkError:
    lines = []
    for column in np.flatnonzero(scarce)[:_CLASSES_SHOWN]:
        found = study.clips["group"][study.present[:, column]].unique()
        count = "one group" if len(found) == 1 else f"{len(found)} groups"
        lines.append(f"  {study.labels[column]!r} has {count}: {', '.join(found[:3])}")
    if scarce.sum() > _CLASSES_SHOWN:
        lines.append(f"  and {scarce.sum() - _CLASSES_SHOWN} more classes")
    advice = (
        "A class needs three sources: one to learn from, one to validate on and one to test on. "
        "Record it at more sites, on other days or from other individuals."
    )
    if set(study.clips["fold"]) == {"", NEVER_TESTED}:
        advice += (
            " Clips that the model chose are never tested: in `earmark review`, mark examples "
            "yourself in more recordings, or work through the Fair test queue."
        )
    if study.clips["name"].nunique() > study.clips["group"].nunique():
        advice += (
            " To train all the same, pass --group '(.*)', which makes each file a source: "
            "the figures then say nothing of new sites or days."
        )
    heading = f"no honest accuracy can be measured, as {reason}:"
    return EarmarkError("\n".join([heading, *lines, advice, study.facts.grouping]).strip())

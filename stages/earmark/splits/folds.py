"""Folds that keep each group on one side, with a validation part inside each training part."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from earmark.annotations.study import Study
from earmark.core.params import StudySettings
from earmark.core.tables import read_table, write_table
from earmark.corpus.split_names import NEVER_TESTED
from earmark.errors import EarmarkError, refuse_all, tell

ROLES = ("train", "validation", "test")
_MORE_SOURCES = (
    "Add recordings from other sources. A group is one recording, speaker or subfolder, and "
    "copies of a clip count as one"
)


@dataclass(frozen=True)
class Fold:
    """The positions of the clips that play each role."""

    name: str
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray


def split(study: Study, settings: StudySettings, seed: int) -> list[Fold]:
    """Use the study's own folds if it has them, and otherwise deal its groups into folds."""
    names = _given_folds(study)
    if names is None:
        sources = study.clips.groupby("label")["group"].nunique()
        refuse_all(
            f"a class needs two groups, one to learn from and one to test on. {_MORE_SOURCES}:",
            [f"{label!r} has one" for label in sources.index[sources < 2]],
        )
        count = min(settings.folds, sources.min())
        if count < settings.folds:
            tell(f"using {count} folds, since {sources.idxmin()!r} has only {count} groups")
        names = (deal(study.targets, study.groups, count, seed) + 1).astype(str)
    folds = []
    for name in sorted(set(names.tolist()) - {NEVER_TESTED}, key=lambda name: (len(name), name)):
        rest = np.flatnonzero(names != name)
        held = hold_out(study.targets[rest], study.clips["group"].to_numpy()[rest], settings, seed)
        if not held.any():
            raise EarmarkError(
                f"too few groups are left to validate fold {name}: a class needs three, to learn "
                f"from, to validate on and to test on. {_MORE_SOURCES}."
            )
        if absent := set(study.labels) - set(study.clips["label"].iloc[rest]):
            raise EarmarkError(
                f"{min(absent)!r} occurs only in fold {name}, so it cannot be learnt"
            )
        folds.append(Fold(name, rest[~held], rest[held], np.flatnonzero(names == name)))
    return folds


def deal(targets: np.ndarray, groups: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Each clip's fold, with every class spread as evenly as whole groups allow."""
    counts, member = _class_counts(targets, groups)
    shares = counts / np.maximum(counts.sum(axis=0), 1)
    shuffled = np.random.default_rng(seed).permutation(len(counts))
    held = np.zeros((folds, counts.shape[1]))
    placed = np.zeros(len(counts), int)
    # The groups that hold the most of a class are the hardest to place, so they go first.
    for group in shuffled[np.argsort(-shares[shuffled].max(axis=1), kind="stable")]:
        placed[group] = np.lexsort([held.sum(axis=1), (held @ shares[group]).round(12)])[0]
        held[placed[group]] += shares[group]
    return placed[member]


def hold_out(
    targets: np.ndarray, groups: np.ndarray, settings: StudySettings, seed: int
) -> np.ndarray:
    """Mark whole groups that hold about the validation share of each class, never all of one."""
    counts, member = _class_counts(targets, groups)
    total = counts.sum(axis=0)
    wanted = settings.validation_share * total
    taken = np.zeros_like(total)
    chosen = np.zeros(len(counts), bool)
    shuffled = np.random.default_rng(seed).permutation(len(counts))
    # Groups that fit come first. A class that has none gives its smallest.
    for group in shuffled:
        if (taken + counts[group] <= np.ceil(wanted).clip(max=total - 1).clip(min=0)).all():
            chosen[group], taken = True, taken + counts[group]
    for group in shuffled[np.argsort(counts[shuffled].sum(axis=1), kind="stable")]:
        has = counts[group] > 0
        if (taken[has] == 0).any() and (taken + counts[group] < total)[has].all():
            chosen[group], taken = True, taken + counts[group]
    return chosen[member]


def save_folds(path: Path, folds: list[Fold], clips: int) -> None:
    """Write a row a clip and a column a fold, which holds the clip's role."""
    roles = {fold.name: np.empty(clips, object) for fold in folds}
    for fold in folds:
        for role in ROLES:
            roles[fold.name][getattr(fold, role)] = role
    write_table(path, pd.DataFrame({f"fold {name}": role for name, role in roles.items()}))


def load_folds(path: Path) -> list[Fold]:
    return [
        Fold(str(name).removeprefix("fold "), *(np.flatnonzero(roles == role) for role in ROLES))
        for name, roles in read_table(path).items()
    ]


def _class_counts(targets: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A (groups, classes) table of clip counts, and each clip's row in it."""
    member = pd.factorize(groups)[0]
    counts = np.zeros((member.max() + 1, targets.max() + 1), np.int32)
    np.add.at(counts, (member, targets), 1)
    return counts, member


def _given_folds(study: Study) -> np.ndarray | None:
    clips = study.clips
    if (clips["fold"] == "").any() or clips["fold"].nunique() < 2:
        return None
    if study.facts.official_folds:
        return clips["fold"].to_numpy(str)
    # A user's split may part a group. It then goes whole to training, or to its first fold.
    training_first = clips.sort_values("fold", key=lambda f: f != NEVER_TESTED, kind="stable")
    names = clips["group"].map(training_first.groupby("group")["fold"].first())
    if moved := (names != clips["fold"]).sum():
        before, after = (
            folds.groupby(clips["label"]).nunique() for folds in (clips["fold"], names)
        )
        if ((after < 2) & (before >= 2)).any():
            tell("the given split parts too many groups to be mended, so it is not used")
            return None
        tell(f"moved {moved} clips to another fold, to join the rest of their group")
    return names.to_numpy(str)

"""Labels that may be wrong: those that the last report lists, and those that the head doubts."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from math import isnan
from pathlib import Path
from typing import NamedTuple

import numpy as np

from earmark.annotations.listing import Entry
from earmark.annotations.verdicts import FileSpan
from earmark.core.tables import read_table
from earmark.core.workspace import STUDY, report_page
from earmark.review.examples import span_of
from earmark.review.head import THRESHOLD, Head

MARGIN = 0.5  # How far another answer must outscore a label, as a share of a label's usual score.


class Suspect(NamedTuple):
    span: FileSpan
    label: str  # The one to ask about: a doubtful label, or one that seems to be missing.
    guesses: list[str]


def reported(project: Path, held: Mapping[str, list[Entry]]) -> Iterator[Suspect]:
    """The report's suspects that are still among the labels `held` by each recording."""
    with suppress(OSError, KeyError, ValueError):  # There is no report, or an older release's.
        table = read_table(project / report_page(STUDY).with_name("suspects.csv"), start_s=float)
        for name, start_s, label, rival in table[["name", "start_s", "label", "predicted"]].values:
            for entry in held.get(name, []):
                is_there = isnan(entry.start_s) or abs(entry.start_s - start_s) < 1e-3
                if is_there and label in (entry.label, ""):
                    yield Suspect(span_of(entry), label or rival, [rival or label])


def doubted(head: Head) -> Iterator[Suspect]:
    """Labels that a head which never saw their group disagrees with, the most firmly first."""
    examples, scores = head.examples, head.held_out
    labelled = np.any(examples.present, axis=1)
    if not labelled.any():
        return
    own = np.where(examples.present, scores, -np.inf).max(axis=1)
    other = np.where(examples.known & ~examples.present, scores, -np.inf).max(axis=1)
    usual = max(np.median(own[labelled]), THRESHOLD)
    doubt = other - np.where(labelled, own, THRESHOLD)
    doubt[examples.present.sum(axis=1) > 1] = -np.inf  # It could not say which one to ask about.
    for row in np.argsort(-doubt, kind="stable")[: np.sum(doubt > MARGIN * usual)]:
        guesses = head.guesses(scores[row])
        yield Suspect(examples.spans[row], examples.named[row] or guesses[0], guesses)

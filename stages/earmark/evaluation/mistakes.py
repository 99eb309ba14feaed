"""What a run gets wrong, and which labels may be wrong themselves."""

import numpy as np
import pandas as pd

from earmark.annotations.labels import UNKNOWN
from earmark.annotations.study import Study
from earmark.evaluation.heldout import HeldOut, named


def confusions(study: Study, held: HeldOut) -> pd.DataFrame:
    """For each label of each span: itself if it was named, or else the likeliest wrong answer."""
    names, present = named(held.probabilities, held.answers, study.facts.task), held.spans.present
    wrong = held.probabilities * (names & ~present)
    instead = np.where((names & ~present).any(axis=1), wrong.argmax(axis=1), -1)
    spans, actual = np.nonzero(present)
    labels = np.array([*study.labels, UNKNOWN])
    predicted = np.where(names[spans, actual], actual, instead[spans])
    return pd.DataFrame({"actual": labels[actual], "predicted": labels[predicted]})


def confusion_counts(study: Study, held: HeldOut) -> np.ndarray:
    """A row for each true class and a column for each predicted one."""
    counts = np.zeros((len(study.labels),) * 2, int)
    np.add.at(counts, (held.true, held.predicted), 1)
    return counts


def confused_pairs(study: Study, held: HeldOut, count: int) -> pd.DataFrame:
    counts = confusion_counts(study, held)
    both = np.triu(counts + counts.T, 1)
    a, b = np.unravel_index(np.argsort(-both, axis=None, kind="stable")[:count], both.shape)
    labels = np.array(study.labels)
    pairs = {"a": labels[a], "b": labels[b], "a_as_b": counts[a, b], "b_as_a": counts[b, a]}
    return pd.DataFrame(pairs)[both[a, b] > 0]


def mistakes(study: Study, held: HeldOut) -> pd.DataFrame:
    """The clips that were missed, those most likely mislabelled first.

    They are ranked by how far their own label fell behind the prediction of a model that never
    saw them.
    """
    true = held.true
    clips = study.clips.iloc[held.clips].assign(
        predicted=np.array(study.labels)[held.predicted],
        probability=held.probabilities.max(axis=1),
        label_probability=held.probabilities[np.arange(len(true)), true],
    )
    odds = clips["label_probability"] / clips["probability"]
    return clips.iloc[np.argsort(odds, kind="stable")].query("label != predicted")

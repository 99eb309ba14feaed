"""What a run gets wrong, and which labels may be wrong themselves."""

import numpy as np
import pandas as pd

from earmark.annotations.study import Study
from earmark.annotations.targets import events_by_clip
from earmark.core.labels import UNKNOWN
from earmark.detection.events import Event, pair
from earmark.evaluation.heldout import HeldOut, scored_answers

DOUBTED_SHARES = (0.02, 0.1)  # Of the probability that a label's class usually gets.
LIKELY = 0.5
SURE = 0.95


def confusions(study: Study, held: HeldOut) -> pd.DataFrame:
    """For each label of each span: itself if it was named, or else the likeliest wrong answer."""
    names, present = (
        scored_answers(held.probabilities, held.answers, study.facts.task),
        held.spans.present,
    )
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


def misses(study: Study, held: HeldOut) -> pd.DataFrame:
    """The tags or events that were not found, as rows like those of `mistakes`."""
    if held.events is None:
        found = _cells(study, held, held.spans.present & ~held.answers)
        found = found.rename(columns={"class": "label", "chance": "label_probability"})
        found = found.sort_values("label_probability", kind="stable")
        return found.assign(predicted="", probability=np.nan)
    hits = dict(list(held.events.query("hit").groupby("clip")))
    true = _timed(study, held, study.events).sort_values(["clip", "start_s"], kind="stable")
    true = true[~true["label"].isin(study.facts.background)]
    events = events_by_clip(true, study.labels, len(study.clips))
    missed = pd.Series(True, true.index)
    for clip, own in true[true["clip"].isin(hits)].groupby("clip"):
        detected = [Event(*row) for row in hits[clip][list(Event._fields)].to_numpy()]
        partners = pair(detected, events[clip].labelled(study.labels))
        missed[own.index[[position for position in partners if position is not None]]] = False
    return _placed(study, true[missed]).assign(
        label_probability=np.nan, predicted="", probability=np.nan
    )


def false_alarms(study: Study, held: HeldOut) -> pd.DataFrame:
    """The tags or events that were given wrongly, the surest first."""
    if held.events is None:
        found = _cells(study, held, held.answers & held.spans.known & ~held.spans.present)
        found = found.rename(columns={"class": "predicted", "chance": "probability"})
    else:
        found = _placed(study, _timed(study, held, held.events.query("not hit")))
        found = found.rename(columns={"label": "predicted"})
    found = found.sort_values("probability", ascending=False, kind="stable")
    return found.assign(label="", label_probability=np.nan)


def suspects(study: Study, held: HeldOut) -> pd.DataFrame:
    """The mistakes so firm that the label is likelier to be at fault, the firmest first.

    A label is doubted only if it scores far below what its class usually does, so a class that the
    model never learnt raises no doubt. With tags and events, a sure false alarm is a suspect too:
    the sound may be there, and not annotated.
    """
    present = held.spans.present
    usual = (held.probabilities * present).sum(axis=0) / present.sum(axis=0).clip(1)
    is_single = study.facts.task == "clips"
    wrong = mistakes(study, held) if is_single else misses(study, held)
    expected = wrong["label"].map(dict(zip(study.labels, usual, strict=True)))
    # What a model leaves for other answers is shared among them: with few classes, each gets more.
    share = np.clip(1 / len(study.labels), *DOUBTED_SHARES)
    doubted = wrong["label_probability"] < share * expected
    if is_single:
        return wrong[doubted]
    unlisted = false_alarms(study, held).query(f"probability >= {SURE}")
    return pd.concat([unlisted, wrong[doubted & (expected >= LIKELY)]], ignore_index=True)


def errors_by_clip(study: Study, held: HeldOut) -> np.ndarray:
    """How many wrong names, or misses and false alarms, each of the study's clips has."""
    if study.facts.task == "clips":
        return np.bincount(held.clips[held.predicted != held.true], minlength=len(study.clips))
    clips = [find(study, held)["clip"].to_numpy(int) for find in (misses, false_alarms)]
    return np.bincount(np.concatenate(clips), minlength=len(study.clips))


def _cells(study: Study, held: HeldOut, chosen: np.ndarray) -> pd.DataFrame:
    spans, columns = np.nonzero(chosen)
    clips = study.clips.iloc[held.clips[spans]][["name", "path", "start_s", "duration_s"]]
    own = {"class": np.array(study.labels)[columns], "chance": held.probabilities[chosen]}
    return clips.reset_index(names="clip").assign(**own)


def _timed(study: Study, held: HeldOut, events: pd.DataFrame) -> pd.DataFrame:
    """Those in the recordings on which events are scored."""
    scored = held.clips[study.clips["timed"].to_numpy()[held.clips]]
    return events[events["clip"].isin(scored)]


def _placed(study: Study, events: pd.DataFrame) -> pd.DataFrame:
    files = study.clips.iloc[events["clip"]]
    return events.assign(
        name=files["name"].to_numpy(),
        path=files["path"].to_numpy(),
        duration_s=events["end_s"] - events["start_s"],
    )

"""How good a model is on held-out spans, overall and for each class."""

import numpy as np
import pandas as pd

from earmark.annotations.study import Study
from earmark.evaluation.heldout import HeldOut, is_right, scored_answers
from earmark.evaluation.intervals import rates, resamples
from earmark.models.ranking import (
    Measure,
    area_under_roc,
    average_precision,
    by_class,
    mean_over_classes,
)

BINS = 10
RANKING_DRAWS = 200
# The figure that comes first for each task, and by whose validation value the best run is chosen.
HEADLINES = {"clips": "accuracy", "tags": "mean_average_precision", "events": "event_f1"}


def summary(study: Study, held: HeldOut, data: str) -> dict[str, float | str]:
    """The contents of a metrics file. `data` is a hash of the clips, labels, groups and folds."""
    task, spans = study.facts.task, held.spans
    right = is_right(scored_answers(held.probabilities, held.answers, task), spans)[:, None]
    hit, has, given = (counts.sum(axis=0) for counts in _outcomes(study, held))
    bins = reliability(study, held)
    likelihoods = np.where(spans.present, held.probabilities, 1 - held.probabilities)
    scored = spans.present if task == "clips" else spans.known
    figures = {
        **_ranged("accuracy", rates(study.groups[held.clips], right, np.ones(right.shape))),
        "macro_f1": np.mean(2 * hit[has + given > 0] / (has + given)[has + given > 0]),
        "mean_average_precision": _ranking(average_precision, held),
        "macro_auc": _ranking(area_under_roc, held),
        "log_loss": -np.log(np.maximum(likelihoods[scored], 1e-15)).mean(),
        "calibration_error": np.average(
            np.abs(bins["confidence"] - bins["accuracy"]), weights=bins["clips"]
        ),
    }
    if task == "clips":  # The share of the right answers that `predict` would call `unknown`.
        figures["right_but_unknown"] = (right[:, 0] & ~held.answers.any(axis=1)).sum() / max(
            right.sum(), 1
        )
    if task == "tags":
        figures |= _precision_interval(study, held)
    if held.events is not None:
        figures |= event_figures(study, held).iloc[-1].drop(["label", "events"]).to_dict()
    if len(held.folds):
        figures["validation_accuracy"] = held.validation("validation_accuracy")
        figures[f"validation_{HEADLINES[task]}"] = held.validation("validation_score")
    rounded = {name: round(float(value), 4) for name, value in figures.items()}
    return {**rounded, "clips": len(set(held.clips)), "folds": len(held.folds), "data": data}


def per_class(study: Study, held: HeldOut) -> pd.DataFrame:
    """A row for each class. For events it counts windows, and `event_figures` counts events."""
    hit, has, given = _outcomes(study, held)
    ratios = {
        "detection_rate": (hit, has),
        "precision": (hit, given),
        "f1": (2 * hit, has + given),
        "false_alarm_rate": (given - hit, held.spans.known - has),
    }
    columns = {"label": study.labels, "clips": has.sum(axis=0)}
    for name, (part, whole) in ratios.items():
        figures = rates(study.groups[held.clips], part, whole)
        columns |= dict(zip((name, f"{name}_low", f"{name}_high"), figures, strict=True))
    precisions = by_class(average_precision, held.probabilities, held.spans)
    return pd.DataFrame(columns | {"average_precision": precisions})


def event_figures(study: Study, held: HeldOut) -> pd.DataFrame:
    """A row for each class that `detect` reports, and a last row, with no label, for them all."""
    assert held.events is not None
    clips = study.clips.iloc[np.unique(held.clips)].query("timed")
    labels = [label for label in study.labels if label not in study.facts.background]

    def counts(events: pd.DataFrame) -> np.ndarray:
        table = events.groupby(["clip", "label"]).size().unstack(fill_value=0)
        by_clip = table.reindex(index=clips.index, columns=labels, fill_value=0).to_numpy(float)
        return np.column_stack([by_clip, by_clip.sum(axis=1)])

    hits, found, true = map(counts, (held.events.query("hit"), held.events, study.events))
    f1, low, high = rates(study.groups[clips.index], 2 * hits, found + true)
    hits, found, true = hits.sum(axis=0), found.sum(axis=0), true.sum(axis=0)
    figures = {
        "event_precision": hits / np.maximum(found, 1),
        "event_recall": hits / np.maximum(true, 1),
        "event_f1": np.nan_to_num(f1),
        "event_f1_low": np.nan_to_num(low),
        "event_f1_high": np.nan_to_num(high, nan=1),
        "false_alarms_per_hour": (found - hits) * 3600 / max(clips["duration_s"].sum(), 1e-3),
    }
    return pd.DataFrame({"label": [*labels, ""], "events": true.astype(int), **figures})


def reliability(study: Study, held: HeldOut) -> pd.DataFrame:
    """Mean confidence and accuracy in each tenth of the range of confidence.

    With one label a clip, that is of its likeliest class. With several, it is of each class that is
    given a tenth or more: the countless easy absences would hide any error.
    """
    chances, spans = held.probabilities, held.spans
    if study.facts.task == "clips":
        confidence, hits = chances.max(axis=1), held.predicted == held.true
    else:
        cells = spans.known & (chances >= min(1 / BINS, chances[spans.known].max()))
        confidence, hits = chances[cells], spans.present[cells]
    table = pd.DataFrame({"confidence": confidence, "accuracy": hits.astype(float)})
    bins = table.groupby(np.minimum(confidence * BINS, BINS - 1).astype(int))
    return bins.mean().assign(clips=bins.size())


def _ranged(name: str, figures: tuple[np.ndarray, ...]) -> dict[str, float]:
    return {name + end: value[0] for end, value in zip(("", "_low", "_high"), figures, strict=True)}


def _ranking(measure: Measure, held: HeldOut) -> float:
    return mean_over_classes(by_class(measure, held.probabilities, held.spans))


def _precision_interval(study: Study, held: HeldOut) -> dict[str, float]:
    """A bootstrap over groups, centred on the estimate, since resampling biases this measure."""
    member, spans = pd.factorize(study.groups[held.clips])[0], held.spans
    times = np.vstack(list(resamples(member.max() + 1, RANKING_DRAWS))).astype(np.float32)
    by_draw = []
    for chances, present, known in zip(
        held.probabilities.T, spans.present.T, spans.known.T, strict=True
    ):
        order = np.flatnonzero(known)[np.argsort(-chances[known], kind="stable")]
        taken, ranks = times[:, member[order]], np.flatnonzero(present[order])
        hits = taken[:, ranks]
        precision = hits.cumsum(axis=1) / taken.cumsum(axis=1)[:, ranks].clip(1)
        by_draw.append(
            np.where(hits.any(axis=1), (hits * precision).sum(1) / hits.sum(1).clip(1), np.nan)
        )
    draws = np.array([mean_over_classes(draw) for draw in np.array(by_draw).T])
    ends = _ranking(average_precision, held) + np.quantile(draws - draws.mean(), [0.025, 0.975])
    low, high = ends.clip(0, 1)
    if low == high:  # No draw made a mistake, which a few groups cannot rule out.
        positive = np.any(spans.present, axis=1)[:, None]
        low *= rates(member, positive, positive)[1][0]
    return {"mean_average_precision_low": low, "mean_average_precision_high": high}


def _outcomes(study: Study, held: HeldOut) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """As (spans, classes) matrices: rightly named so, truly so, and named so."""
    given = scored_answers(held.probabilities, held.answers, study.facts.task) & held.spans.known
    has, given = held.spans.present.astype(np.int8), given.astype(np.int8)
    return has * given, has, given

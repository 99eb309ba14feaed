"""Run a finished model over a labelled study, by the calls that `predict` and `detect` make."""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from earmark.annotations.notes import named
from earmark.annotations.study import Study
from earmark.annotations.targets import events_by_clip, window_targets
from earmark.audio.decode import Recording
from earmark.audio.windows import tile
from earmark.core.parallel import each, on_cluster, progress, spread
from earmark.detection.events import Event
from earmark.errors import EarmarkError
from earmark.evaluation.heldout import HeldOut, found_table, marked
from earmark.inference.classifier import Classifier
from earmark.inference.detect import detect
from earmark.models.card import Card
from earmark.models.examples import Spans


class _Judged(NamedTuple):
    """A recording's spans: itself alone or, for events, its windows."""

    start_s: np.ndarray
    length_s: np.ndarray
    loudness: np.ndarray
    probabilities: np.ndarray
    answers: np.ndarray


def in_model_classes(card: Card, given: Study, folder: Path) -> tuple[Study, np.ndarray]:
    """The study in the model's classes, and which clips a model of one label cannot get right.

    With tags and events, a class that the model lacks is just another sound to stay quiet on.
    """
    labels, task, clips = list(card.labels), given.facts.task, given.clips
    if card.task == "events" and set(given.labels) <= set(given.facts.background):
        task, clips = "events", clips.assign(timed=True)  # Background alone, for false alarms.
    elif not set(labels) & set(given.labels):
        raise EarmarkError(
            f"{folder}: has none of the model's classes. It has: {named(given.labels) or 'none'}. "
            f"The model has: {named(labels)}"
        )
    elif task == "clips" and card.task != "clips":
        task = "tags"
    present = pd.DataFrame(given.present, columns=given.labels).reindex(
        columns=labels, fill_value=False
    )
    facts = {"task": task, "labels": card.labels, "background": card.background}
    study = Study(
        facts=given.facts.model_copy(update=facts),
        clips=clips,
        present=present.to_numpy(bool),
        known=np.ones(present.shape, bool),  # Only the review page leaves a class undecided.
        events=given.events[given.events["label"].isin(labels)].reset_index(drop=True),
    )
    return study, (study.present.sum(axis=1) == 0) & (task == "clips")


def score_study(model: Classifier, study: Study) -> HeldOut:
    is_timed = study.facts.task == "events"
    paths = [Path(path) for path in study.clips["path"]]
    work = functools.partial(_score, model, is_timed)
    if is_timed and not on_cluster():  # Each recording already takes every core.
        scored = list(progress(map(work, paths), "files", len(paths)))
    else:
        scored = list(spread(work, paths, "files"))
    judged = _Judged(*map(np.concatenate, zip(*(spans for spans, _ in scored), strict=True)))
    clip = np.repeat(range(len(paths)), [len(spans.start_s) for spans, _ in scored])
    present, found = study.present[clip], []
    for number, events in enumerate(events_by_clip(study.events, study.labels, len(paths))):
        if is_timed and study.clips["timed"].iat[number]:
            spans, detected = scored[number]
            first = np.searchsorted(clip, number)
            present[first : first + len(spans.start_s)] = window_targets(
                spans.start_s, model.card.window_s, events, len(study.labels)
            )
            found.append(marked(number, detected, events.labelled(study.labels)))
    return HeldOut(
        Spans(clip, judged.start_s, judged.length_s, judged.loudness, present, study.known[clip]),
        judged.probabilities,
        judged.answers,
        folds=pd.DataFrame(),
        events=found_table(found) if is_timed else None,
    )


def _score(model: Classifier, is_timed: bool, path: Path) -> tuple[_Judged, list[Event]]:
    rate = model.features.rate

    def judge(placed: tuple[int, np.ndarray]) -> tuple:
        start, wave = placed
        return start / rate, len(wave) / rate, wave.std(), *model.judge(wave)

    if is_timed:
        windows = tile(model.stream(Recording(path)), round(model.card.window_s * rate))
        rows, events = list(each(judge, windows)), detect(model, Recording(path))
    else:
        rows, events = [judge((0, model.read(Recording(path))))], []
    return _Judged(*map(np.array, zip(*rows, strict=True))), events

"""Match found events with annotated ones, and choose how to detect on held-out groups."""

import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from earmark.annotations.labels import BACKGROUND
from earmark.annotations.study import Study
from earmark.detection.events import LIKELY, Event, Track, find_events, weigh_background
from earmark.models.folder import Detection

MIN_OVERLAP = 0.3  # Of the two events' union.
FIELD_ODDS = 20  # A long recording is taken to hold this much background for each event's length.
GAPS_S = (0.5, 1.0, 2.0, 3.0)
CLIPS_GAP_S = 1.0
THRESHOLDS = np.array([0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98])
FOUND_COLUMNS = ["name", *Event._fields, "hit"]

_Recording = tuple[str, Track, list[tuple[float, float, str]]]  # With its annotated events.


def match(found: list[Event], true: Iterable[tuple[float, float, str]]) -> list[bool]:
    """Whether each found event counts. The likelier ones go first, and a true one counts once."""
    by_label = defaultdict(list)
    for start, end, label in sorted(true):
        by_label[label].append((start, end))
    hits = [False] * len(found)
    for i, (start, end, label, _) in sorted(enumerate(found), key=lambda e: -e[1].probability):
        waiting = by_label[label]
        first = bisect.bisect_left(waiting, (end - (end - start) / MIN_OVERLAP,))
        near = waiting[first : bisect.bisect_left(waiting, (end,))]
        overlaps = [(min(end, b) - max(start, a)) / (max(end, b) - min(start, a)) for a, b in near]
        if overlaps and max(overlaps) >= MIN_OVERLAP:
            del waiting[first + int(np.argmax(overlaps))]
            hits[i] = True
    return hits


def detect_in(
    study: Study, clips: np.ndarray, probabilities: np.ndarray, detection: Detection
) -> pd.DataFrame:
    """The events in some of an annotated study's recordings, each marked as a hit or not."""
    rows = list(_marked(_recordings(study, clips, probabilities), detection))
    return pd.DataFrame(rows, columns=FOUND_COLUMNS).astype({"probability": float, "hit": bool})


def choose_detection(
    study: Study, clips: np.ndarray, probabilities: np.ndarray, *, balanced: bool
) -> Detection:
    """The gap and threshold that give the best F1 on clips that the model did not train on."""
    weight = _background_weight(study, clips, balanced)

    def choices(gap_s: float) -> list[Detection]:
        return [Detection(threshold=t, gap_s=gap_s, background_weight=weight) for t in THRESHOLDS]

    if not study.facts.annotated:
        weighed = weigh_background(probabilities, study.labels, weight)
        likeliest = (weighed * (np.array(study.labels) != BACKGROUND)).argmax(axis=1)
        kept = weighed[np.arange(len(clips)), likeliest] >= THRESHOLDS[:, None]
        wanted = (study.clips["label"].iloc[clips] != BACKGROUND).sum()
        f1 = np.array([_f1((likeliest == study.targets[clips])[k], wanted) for k in kept])
        if BACKGROUND not in study.labels:  # Nothing shows what a low threshold would let in.
            f1[THRESHOLDS < LIKELY] = -1
        return choices(CLIPS_GAP_S)[_best(f1)]
    recordings = _recordings(study, clips, probabilities)
    wanted = sum(len(true) for _, _, true in recordings)
    grid = [choices(gap_s) for gap_s in GAPS_S]
    f1 = np.array(
        [[_f1([hit for *_, hit in _marked(recordings, d)], wanted) for d in row] for row in grid]
    )
    gap = f1.max(axis=1).argmax()
    return grid[gap][_best(f1[gap])]


def _background_weight(study: Study, clips: np.ndarray, balanced: bool) -> float:
    """People gather and annotate what is rich in events, so a model expects too many of them."""
    share = (study.clips["label"].iloc[clips] == BACKGROUND).mean()
    if share and balanced and not study.facts.annotated:
        share = 1 / len(study.labels)
    return round(max(FIELD_ODDS * (1 - share) / share, 1), 1) if share else 1


def _recordings(study: Study, clips: np.ndarray, probabilities: np.ndarray) -> list[_Recording]:
    events = study.events.groupby("name")[["start_s", "end_s", "label"]]
    true = {name: own.to_numpy().tolist() for name, own in events}
    recordings = []
    for name, members in study.clips.iloc[clips].groupby("name").indices.items():
        windows = clips[members]
        starts, levels = study.clips["start_s"].to_numpy()[windows], study.levels[windows]
        track = Track(study.labels, study.facts.window_s, starts, probabilities[members], levels)
        recordings.append((name, track, true.get(name, [])))
    return recordings


def _marked(recordings: list[_Recording], detection: Detection) -> Iterator[tuple]:
    for name, track, true in recordings:
        found = find_events(track, **dict(detection))
        for event, hit in zip(found, match(found, true), strict=True):
            yield name, *event, hit


def _f1(hits: Sequence[bool], wanted: int) -> float:
    return 2 * np.sum(hits) / max(len(hits) + wanted, 1)


def _best(f1: np.ndarray) -> int:
    """Among the thresholds within a point of the best, one on the side of fewer false alarms."""
    good = np.flatnonzero(f1 >= f1.max() - 0.01)
    return int(good[2 * len(good) // 3])

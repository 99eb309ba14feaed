"""Match found events with annotated ones, and choose how to detect on held-out groups."""

import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from earmark.datasets.study import Study
from earmark.events import LIKELY, Event, Track, find_events
from earmark.labels import BACKGROUND
from earmark.models.folder import Detection

MIN_OVERLAP = 0.3  # Of the two events' union.
GAPS_S = (0.5, 1.0, 2.0, 3.0)
GAP_WITHOUT_ANNOTATIONS_S = 1.0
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
    rows = list(
        _marked(_recordings(study, clips, probabilities), detection.gap_s, detection.threshold)
    )
    return pd.DataFrame(rows, columns=FOUND_COLUMNS).astype({"probability": float, "hit": bool})


def choose_detection(study: Study, clips: np.ndarray, probabilities: np.ndarray) -> Detection:
    """The gap and threshold that give the best F1 on clips that the model did not train on."""
    if not study.facts.annotated:
        named = np.array(study.labels)[probabilities.argmax(axis=1)]
        true = study.clips["label"].to_numpy()[clips]
        kept = (probabilities.max(axis=1) >= THRESHOLDS[:, None]) & (named != BACKGROUND)
        f1 = np.array([_f1((named == true)[k], (true != BACKGROUND).sum()) for k in kept])
        # Clips say nothing of how much background there is in the field, so never go low.
        threshold = _best_threshold(np.where(THRESHOLDS >= LIKELY, f1, -1))
        return Detection(threshold=threshold, gap_s=GAP_WITHOUT_ANNOTATIONS_S)
    recordings = _recordings(study, clips, probabilities)
    wanted = sum(len(true) for _, _, true in recordings)
    f1 = np.array(
        [
            [_f1([hit for *_, hit in _marked(recordings, gap_s, t)], wanted) for t in THRESHOLDS]
            for gap_s in GAPS_S
        ]
    )
    best = f1.max(axis=1).argmax()
    return Detection(threshold=_best_threshold(f1[best]), gap_s=GAPS_S[best])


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


def _marked(recordings: list[_Recording], gap_s: float, threshold: float) -> Iterator[tuple]:
    for name, track, true in recordings:
        found = find_events(track, gap_s, threshold)
        for event, hit in zip(found, match(found, true), strict=True):
            yield name, *event, hit


def _f1(hits: Sequence[bool], wanted: int) -> float:
    return 2 * np.sum(hits) / max(len(hits) + wanted, 1)


def _best_threshold(f1: np.ndarray) -> float:
    """Among the thresholds within a point of the best, one on the side of fewer false alarms."""
    good = THRESHOLDS[f1 >= f1.max() - 0.01]
    return float(good[2 * len(good) // 3])

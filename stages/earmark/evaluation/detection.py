"""Match found events with annotated ones, and choose how to detect on held-out groups."""

import bisect
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd

from earmark.datasets.study import Study
from earmark.events import Event, Track, find_events
from earmark.labels import BACKGROUND
from earmark.models.folder import Detection

MIN_OVERLAP = 0.3  # Of the two events' union.
GAPS_S = (0.5, 1.0, 2.0, 3.0)
GAP_WITHOUT_ANNOTATIONS_S = 1.0
THRESHOLDS = np.round(1 - np.geomspace(0.5, 0.005, 24), 3)
FOUND_COLUMNS = ["name", *Event._fields, "hit"]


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
    true = dict(list(study.events.groupby("name")[["start_s", "end_s", "label"]]))
    rows = []
    for name, members in study.clips.iloc[clips].groupby("name").indices.items():
        windows = clips[members]
        starts, levels = study.clips["start_s"].to_numpy()[windows], study.levels[windows]
        track = Track(study.labels, study.facts.window_s, starts, probabilities[members], levels)
        found = find_events(track, detection.gap_s, detection.threshold)
        hits = match(found, true[name].to_numpy().tolist() if name in true else [])
        rows += [(name, *event, hit) for event, hit in zip(found, hits, strict=True)]
    return pd.DataFrame(rows, columns=FOUND_COLUMNS).astype({"probability": float, "hit": bool})


def choose_detection(study: Study, clips: np.ndarray, probabilities: np.ndarray) -> Detection:
    """The gap and threshold that give the best F1 on clips that the model did not train on."""
    if not study.facts.annotated:
        named = np.array(study.labels)[probabilities.argmax(axis=1)]
        true = study.clips["label"].to_numpy()[clips]
        found = pd.DataFrame({"probability": probabilities.max(axis=1), "hit": named == true})
        _, threshold = _best_threshold(found[named != BACKGROUND], (true != BACKGROUND).sum())
        return Detection(threshold=threshold, gap_s=GAP_WITHOUT_ANNOTATIONS_S)
    wanted = study.events["name"].isin(study.clips["name"].iloc[clips]).sum()
    options = []
    for gap_s in GAPS_S:
        found = detect_in(study, clips, probabilities, Detection(threshold=0.5, gap_s=gap_s))
        f1, threshold = _best_threshold(found, wanted)
        options.append((f1, Detection(threshold=threshold, gap_s=gap_s)))
    return max(options, key=lambda option: option[0])[1]


def _best_threshold(found: pd.DataFrame, wanted: int) -> tuple[float, float]:
    """The best F1, and the middle one of the thresholds that come within a point of it."""
    kept = found["probability"].to_numpy() >= THRESHOLDS[:, None]
    f1 = 2 * (kept & found["hit"].to_numpy()).sum(axis=1) / np.maximum(kept.sum(axis=1) + wanted, 1)
    good = THRESHOLDS[f1 >= f1.max() - 0.01]
    return float(f1.max()), float(good[len(good) // 2])

"""Fit the detector of `from_frames` to recordings that the model has not learnt from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from earmark.annotations.targets import Events, step_targets
from earmark.detection.events import Event, event_f1, match
from earmark.detection.from_frames import (
    EVENT_PRIOR,
    STEP_PRIOR,
    WindowScores,
    propose,
    weigh_steps,
)
from earmark.models.card import FromFrames, Timing
from earmark.models.logistic import fit_logistic, sigmoid

THRESHOLDS = np.arange(0.1, 0.91, 0.025).round(3)
# With a window of 2 s, this gap lets a live event be told within 3 s. Long events may have longer.
LIVE_GAP_S = 0.9
CAUTIOUS = 0.7
PROPOSAL_WEIGHT = 4  # Proposals are far fewer than steps, so each counts more against the prior.
FEW_PAUSES = 10
MAX_CELLS = 2_000_000  # Steps times classes, of which the first regression takes a sample.
_ROUNDING_S = 0.002
_CELLS_AT_ONCE = 100_000
_QUIET_SCORE, _QUIET_SAMPLED = 0.05, 0.03


@dataclass(frozen=True)
class Scored:
    """An annotated recording, and its scores from a model that never saw it."""

    clip: int
    heard: WindowScores
    events: Events

    def parts(self) -> Iterator[WindowScores]:
        size = max(_CELLS_AT_ONCE // self.heard.frames[0].size, 1)
        return (self.heard[i : i + size] for i in range(0, len(self.heard.start_s), size))


def class_timings(events: pd.DataFrame, labels: Sequence[str]) -> tuple[Timing, ...]:
    """From training annotations. A class with few of them leans on those of the others."""
    events = events.sort_values(["clip", "start_s"])
    pauses = events["start_s"] - events.groupby(["clip", "label"])["end_s"].shift()
    events = events.assign(
        log_s=np.log((events["end_s"] - events["start_s"]).clip(lower=1e-3)),
        pause_s=pauses.where(pauses > -_ROUNDING_S),  # Two that overlap show no pause.
    )
    by_label = dict(list(events.groupby("label")))
    return tuple(_timing(by_label.get(label, events), events) for label in labels)


def tune(
    recordings: list[Scored],
    labels: Sequence[str],
    background: Sequence[str],
    window_s: float,
    classes: tuple[Timing, ...],
) -> tuple[FromFrames, float]:
    """The detector, and its event F1 on these recordings, without the background classes."""
    settings = FromFrames(
        classes=classes,
        step_weights=tuple(STEP_PRIOR),
        event_weights=tuple(EVENT_PRIOR),
        threshold=0.5,
    )
    if not recordings:
        return settings, 0
    step_weights = tuple(_fit_steps(recordings, window_s, settings).tolist())
    settings = settings.model_copy(update={"step_weights": step_weights})
    evidence, hits, annotated = [np.zeros((0, len(EVENT_PRIOR)))], [], 0
    for recording in recordings:
        proposed = propose(recording.parts(), window_s, settings)
        proposals = [(run, row) for run, row in proposed if labels[run.column] not in background]
        true = [event for event in recording.events.labelled(labels) if event[2] not in background]
        annotated += len(true)
        found = [Event(r.start_s, r.end_s, labels[r.column], r.peak) for r, _ in proposals]
        hits += match(found, true)
        evidence += [row[None] for _, row in proposals]
    x, y = np.concatenate(evidence), np.array(hits, bool)
    weights = fit_logistic(x, y, EVENT_PRIOR, PROPOSAL_WEIGHT)
    kept = sigmoid(x @ weights) >= THRESHOLDS[:, None]
    f1 = event_f1((kept & y).sum(axis=1), kept.sum(axis=1), annotated)
    # Annotated recordings are denser in events than the field is. So of the thresholds within a
    # point of the best, take the one with the fewest false alarms. If few events were held out,
    # all thresholds tie, and the highest would miss new ones.
    good = np.flatnonzero(f1 >= f1.max() - 0.01)
    best = max(good[THRESHOLDS[good] <= CAUTIOUS], default=good[0])
    chosen = {"event_weights": tuple(weights.tolist()), "threshold": float(THRESHOLDS[best])}
    return settings.model_copy(update=chosen), float(f1[best])


def _timing(own: pd.DataFrame, every: pd.DataFrame) -> Timing:
    count, typical_s = len(own), float(np.exp(own["log_s"].median()))
    variance = (count * own["log_s"].var(ddof=0) + 2 * every["log_s"].var(ddof=0)) / (count + 2)
    pauses = own["pause_s"] if own["pause_s"].count() >= FEW_PAUSES else every["pause_s"]
    # Half of the shortest pauses that were marked between two events, and in scale with them.
    limits = [pauses.quantile(0.05) / 2, 2 * typical_s, max(LIVE_GAP_S, typical_s / 10)]
    band = own["low_hz"].quantile(0.05), own["high_hz"].quantile(0.95)
    return Timing(
        typical_s=typical_s,
        spread=max(variance**0.5, 0.2),
        gap_s=max(np.nanmin(limits), 0),
        band_hz=band if band[0] < band[1] else None,
    )


def _fit_steps(recordings: list[Scored], window_s: float, settings: FromFrames) -> np.ndarray:
    """Nearly all cells are plainly empty, so a few of those stand for the rest."""
    share = min(MAX_CELLS / sum(recording.heard.frames.size for recording in recordings), 1)
    rng, sample, classes = np.random.default_rng(0), [], len(settings.classes)
    for recording in recordings:
        step_s = window_s / recording.heard.frames.shape[1]
        for steps in weigh_steps(recording.parts(), window_s, settings):
            y = step_targets(steps.times[:, 0], step_s, recording.events, classes) >= 0.5
            chance = np.where(y | (steps.evidence[..., 0] > _QUIET_SCORE), 1, _QUIET_SAMPLED)
            kept = rng.random(y.shape) < chance * share
            sample.append((steps.evidence[kept], y[kept], 1 / chance[kept]))
    x, y, weight = map(np.concatenate, zip(*sample, strict=True))
    return fit_logistic(x.astype(float), y, STEP_PRIOR, weight)

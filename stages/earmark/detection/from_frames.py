"""Detect with a model that learnt from timed annotations.

The frames' scores say when a sound happens, and the windows' scores say what it is. One logistic
regression joins them, and each step's contrast with the noise floor, into a probability for each
step, whose runs are proposed as events. A second gives each proposal its probability, from all of
its span. Both are shared by the classes.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from earmark.audio.levels import SILENT_DB, SILENT_RMS
from earmark.detection.decoder import Decoder, Run
from earmark.detection.events import Event
from earmark.models.card import FromFrames, Timing
from earmark.models.frames import moving_mean
from earmark.models.logistic import sigmoid

PROPOSED_FROM = 0.25  # A step's probability.
MEMORY = 0.75  # How much of the running mean of the windows' scores lasts from one to the next.
DECAY = 0.85  # The same, for the steps' trailing mean, from one step to the next.
FLOOR_WINDOWS, FLOOR_QUANTILE = 15, 0.25  # The noise floor is this quantile of the latest steps.
HALF_CONTRAST_DB = 3  # Contrast runs from 0 to 1, and is a half this far above the floor.
# Exponents of contrast, each averaged over an event. The highest stresses its peaks.
CONTRAST_POWERS = np.array([0.5, 1, 4])
# Where little held-out data is at hand, the two regressions stay near these coefficients: trust
# the frames' scores, and then the steps' probabilities. The last is the intercept.
STEP_PRIOR = np.array([4.0, 4, *[0] * 30, -4])
EVENT_PRIOR = np.array([6.0, *[0] * 15, -3])


@dataclass(frozen=True)
class WindowScores:
    """A model's scores for some back-to-back windows of one recording."""

    start_s: np.ndarray
    length_s: np.ndarray
    loudness: np.ndarray
    levels: np.ndarray  # (windows, steps), in decibels.
    windows: np.ndarray  # (windows, classes)
    frames: np.ndarray  # (windows, steps, classes)

    def __getitem__(self, part: slice) -> Self:
        return type(self)(*(column[part] for column in vars(self).values()))


@dataclass(frozen=True)
class Steps:
    times: np.ndarray  # (steps, 2)
    evidence: np.ndarray  # (steps, classes, len(STEP_PRIOR))
    contrast: np.ndarray
    audible: np.ndarray


def find_events(
    heard: Iterable[WindowScores], labels: Sequence[str], window_s: float, settings: FromFrames
) -> Iterator[Event]:
    """Each event as soon as it has ended."""
    weights = np.array(settings.event_weights)
    for run, evidence in propose(heard, window_s, settings):
        if (probability := float(sigmoid(evidence @ weights))) >= settings.threshold:
            yield Event(float(run.start_s), float(run.end_s), labels[run.column], probability)


def propose(
    heard: Iterable[WindowScores], window_s: float, settings: FromFrames
) -> Iterator[tuple[Run, np.ndarray]]:
    """Each run of likely steps, with the evidence that it is an event."""
    decoder = Decoder(np.array([timing.gap_s for timing in settings.classes]))
    weights = np.array(settings.step_weights, np.float32)

    def runs() -> Iterator[Run]:
        for steps in weigh_steps(heard, window_s, settings):
            chances = sigmoid(steps.evidence @ weights) * steps.audible[:, None]
            contrasts = steps.contrast[:, None] ** CONTRAST_POWERS
            measures = np.hstack(
                [contrasts, chances, steps.evidence[..., 0], steps.evidence[..., 2]]
            )
            yield from decoder.push(steps.times, chances * (chances >= PROPOSED_FROM), measures)
        yield from decoder.close()

    return ((run, _event_evidence(run, settings.classes[run.column])) for run in runs())


def weigh_steps(
    heard: Iterable[WindowScores], window_s: float, settings: FromFrames
) -> Iterator[Steps]:
    """The evidence for each class at each step. None of it comes from a later window."""
    past, done_s = _Past(settings), 0.0
    for part in heard:
        frames = part.frames.astype(np.float32)
        count, step_s = frames.shape[1], window_s / frames.shape[1]
        previous, running = past.windows(part.windows)
        contrast = past.contrast(part.levels)[..., None]
        trailing = past.trailing(np.concatenate([frames, contrast], axis=2))
        near = moving_mean(count, 3) @ frames
        # Each class is also smoothed at its own resolution: half of its typical length.
        widths = np.array([round(timing.typical_s / 2 / step_s) for timing in settings.classes])
        own = np.empty_like(frames)
        for width in set(widths):
            own[..., widths == width] = moving_mean(count, width) @ frames[..., widths == width]
        by_step = [own, moving_mean(count, count / 2) @ frames, _best_rival(near)]
        by_step += [scores.sum(axis=2, keepdims=True) for scores in (frames, near)]
        by_window = [scores[:, None] for scores in (previous, running, _best_rival(part.windows))]
        windows = part.windows[:, None]
        # The product with contrast assigns a window's score to its loud steps.
        loud = [contrast, moving_mean(count, 5) @ contrast, windows * contrast**2]
        lasting = [trailing[..., :-1], trailing[..., -1:]]
        cues = np.broadcast_arrays(frames, near, windows, *by_step, *by_window, *loud, *lasting)
        plain = np.stack(cues, axis=-1, dtype=np.float32)
        # The roots let the faint scores of a rare class count.
        evidence = np.concatenate([plain, np.sqrt(plain.clip(0)), np.ones_like(plain[..., :1])], -1)

        # A recording's last window overlaps the one before, or is filled out with silence.
        ends_s = (part.start_s + part.length_s)[:, None]
        new_from_s = np.vstack([[done_s], ends_s[:-1]])
        edges = (part.start_s[:, None] + np.arange(count + 1) * step_s).clip(new_from_s, ends_s)
        done_s, kept = ends_s[-1, 0], np.diff(edges) > 1e-6
        audible = np.broadcast_to(part.loudness[:, None] > SILENT_RMS, kept.shape)
        times = np.stack([edges[:, :-1], edges[:, 1:]], axis=-1)
        yield Steps(times[kept], evidence[kept], contrast[kept, 0], audible[kept])


class _Past:
    """What earlier windows add to the evidence. Give each method every window once, in order."""

    def __init__(self, settings: FromFrames) -> None:
        nothing = np.zeros(len(settings.classes))
        self._scores = (nothing, nothing) if settings.preceded_by == "nothing" else None
        self._levels: deque[np.ndarray] = deque(maxlen=FLOOR_WINDOWS)
        self._steps: np.ndarray | int = 0

    def windows(self, windows: np.ndarray) -> np.ndarray:
        """For each window, the scores of the one before, and their running mean."""
        recalled = []
        for scores in windows:
            previous, running = self._scores or (scores, scores)
            self._scores = scores, MEMORY * running + (1 - MEMORY) * scores
            recalled.append((previous, self._scores[1]))
        return np.array(recalled).swapaxes(0, 1)

    def contrast(self, levels: np.ndarray) -> np.ndarray:
        """How far each step stands above the noise floor, whatever the recorder's gain."""
        floors = []
        for own in levels.astype(np.float32):
            self._levels.append(own)
            latest = np.sort(self._levels, axis=None)
            # Digital silence is the floor between brief sounds, but only a dropout in steady sound.
            if latest[len(latest) // 2] > SILENT_DB:
                latest = latest[latest > SILENT_DB]
            floors.append(latest[int(FLOOR_QUANTILE * len(latest))])
        above = (levels - np.array(floors)[:, None]).clip(0)
        return above / (above + HALF_CONTRAST_DB)

    def trailing(self, values: np.ndarray) -> np.ndarray:
        """An exponential moving average of (windows, steps, width) values, to bridge pauses."""
        steps = np.arange(values.shape[1], dtype=np.float32)[:, None]
        means = np.tril((1 - DECAY) * DECAY ** np.abs(steps - steps.T)) @ values
        for own in means:
            own += DECAY ** (steps + 1) * self._steps
            self._steps = own[-1]
        return means


def _best_rival(scores: np.ndarray) -> np.ndarray:
    """For each class, the highest score of any other."""
    if scores.shape[-1] == 1:
        return np.zeros_like(scores)
    top_two = np.partition(scores, -2)[..., -2:]
    return np.where(scores == top_two[..., 1:], top_two[..., :1], top_two[..., 1:])


def _event_evidence(run: Run, timing: Timing) -> np.ndarray:
    contrasts, means = np.split(run.means, [len(CONTRAST_POWERS)])
    means = means.reshape(3, -1)  # Of the steps' probabilities, frames' and windows' scores.
    own, rival = means[:, run.column], _best_rival(means)[:, run.column]
    length = np.log((run.end_s - run.start_s) / timing.typical_s)
    oddness = np.log1p((length / timing.spread) ** 2)
    scores = [*own, *np.sqrt(own.clip(0)), *rival, run.peak]
    return np.array([*scores, length, oddness, means[1].sum(), *contrasts, 1])

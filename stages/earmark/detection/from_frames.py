"""Detect with a model that learnt from timed annotations.

The frames' scores say when a sound happens, and the windows' scores say what it is. One logistic
regression joins them into a probability for each step, whose runs are proposed as events. A second
gives each proposal its probability, from all of its span. Both are shared by the classes.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from earmark.audio.levels import SILENT_RMS
from earmark.detection.decoder import Decoder, Run
from earmark.detection.events import Event
from earmark.models.card import FromFrames, Timing
from earmark.models.frames import moving_mean
from earmark.models.logistic import sigmoid

PROPOSED_FROM = 0.25  # A step's probability.
MEMORY = 0.75  # How much of the running mean of the windows' scores lasts from one to the next.
# Where little held-out data is at hand, the two regressions stay near these coefficients: trust
# the frames' scores, and then the steps' probabilities. The last is the intercept.
STEP_PRIOR = np.array([4.0, 4, *[0] * 20, -4])
EVENT_PRIOR = np.array([6.0, *[0] * 12, -3])


@dataclass(frozen=True)
class WindowScores:
    """A model's scores for some back-to-back windows of one recording."""

    start_s: np.ndarray
    length_s: np.ndarray
    loudness: np.ndarray
    windows: np.ndarray  # (windows, classes)
    frames: np.ndarray  # (windows, steps, classes)

    def __getitem__(self, part: slice) -> Self:
        return type(self)(*(column[part] for column in vars(self).values()))


@dataclass(frozen=True)
class Steps:
    times: np.ndarray  # (steps, 2)
    evidence: np.ndarray  # (steps, classes, len(STEP_PRIOR))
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
        for steps in weigh_steps(heard, window_s, settings.classes):
            chances = sigmoid(steps.evidence @ weights) * steps.audible[:, None]
            measures = np.hstack([chances, steps.evidence[..., 0], steps.evidence[..., 2]])
            yield from decoder.push(steps.times, chances * (chances >= PROPOSED_FROM), measures)
        yield from decoder.close()

    return ((run, _event_evidence(run, settings.classes[run.column])) for run in runs())


def weigh_steps(
    heard: Iterable[WindowScores], window_s: float, classes: Sequence[Timing]
) -> Iterator[Steps]:
    """The evidence for each class at each step. None of it comes from a later window."""
    history: list[np.ndarray] = []
    done_s = 0.0
    for part in heard:
        frames = part.frames.astype(np.float32)
        count, step_s = frames.shape[1], window_s / frames.shape[1]
        previous, running = _recall(part.windows, history)
        near = moving_mean(count, 3) @ frames
        # Each class is also smoothed at its own resolution: half of its typical length.
        widths = np.array([round(timing.typical_s / 2 / step_s) for timing in classes])
        own = np.empty_like(frames)
        for width in set(widths):
            own[..., widths == width] = moving_mean(count, width) @ frames[..., widths == width]
        by_step = [own, moving_mean(count, count / 2) @ frames, _best_rival(near)]
        by_step += [scores.sum(axis=2, keepdims=True) for scores in (frames, near)]
        by_window = [scores[:, None] for scores in (previous, running, _best_rival(part.windows))]
        cues = np.broadcast_arrays(frames, near, part.windows[:, None], *by_step, *by_window)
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
        yield Steps(times[kept], evidence[kept], audible[kept])


def _recall(windows: np.ndarray, history: list[np.ndarray]) -> np.ndarray:
    """For each window, the scores of the one before and their running mean. Updates `history`."""
    recalled = []
    for scores in windows:
        previous, running = history or (scores, scores)
        history[:] = scores, MEMORY * running + (1 - MEMORY) * scores
        recalled.append((previous, history[1]))
    return np.array(recalled).swapaxes(0, 1)


def _best_rival(scores: np.ndarray) -> np.ndarray:
    """For each class, the highest score of any other."""
    if scores.shape[-1] == 1:
        return np.zeros_like(scores)
    top_two = np.partition(scores, -2)[..., -2:]
    return np.where(scores == top_two[..., 1:], top_two[..., :1], top_two[..., 1:])


def _event_evidence(run: Run, timing: Timing) -> np.ndarray:
    means = run.means.reshape(3, -1)  # Of the steps' probabilities, frames' and windows' scores.
    own, rival = means[:, run.column], _best_rival(means)[:, run.column]
    length = np.log((run.end_s - run.start_s) / timing.typical_s)
    oddness = np.log1p((length / timing.spread) ** 2)
    return np.array(
        [*own, *np.sqrt(own.clip(0)), *rival, run.peak, length, oddness, means[1].sum(), 1]
    )

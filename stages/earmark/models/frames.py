"""The head that says when a sound happens: ridge regression on each of the encoder's frames."""

from collections.abc import Iterator

import numpy as np

from earmark.annotations.targets import Events, step_targets
from earmark.core.storage import Arrays
from earmark.models.base import fit_scaler
from earmark.models.examples import Examples, Spans
from earmark.models.ridge import Problem, linear_scorer

PENALTY = 0.1
CONTEXT_STEPS = 9
FRAMES_SAMPLED = 20_000  # Neighbouring frames are much alike, so more add time and little else.
_FRAMES_AT_ONCE = 4000


def fit_frames(sets: list[Examples], events: list[Events], seed: int) -> list[Arrays]:
    """The head that the first set of windows gives, that the first two give, and so on.

    The windows are those of timed recordings, and `events` has those of each clip of the study.
    """
    sizes = [_members(y).sum(axis=0) for windows in sets for _, y in _targets(windows, events)]
    chances, rng = _sampling(np.sum(sizes, axis=0)), np.random.default_rng(seed)
    rows, targets, counts = [], [], []
    for windows in sets:
        for part, y in _targets(windows, events):
            kept = rng.random(len(y)) < np.max(_members(y) * chances, axis=1)
            rows.append(with_context(windows.frames(part), kept).astype(np.float16))
            targets.append(y[kept])
        counts.append(sum(map(len, rows)))
    scaler = fit_scaler((part.astype(np.float32) for part in rows if len(part)), "each")
    scaler["scale"] *= np.float32(scaler["scale"].size ** 0.5)
    x, y = np.concatenate(rows), np.concatenate(targets)
    del rows
    return Problem(x.__getitem__, scaler, y, np.ones(len(y), np.float32)).solve(PENALTY, counts)


def score_frames(weights: Arrays, frames: np.ndarray) -> np.ndarray:
    """From (windows, steps, width) to (windows, steps, classes)."""
    scores = linear_scorer(weights)(with_context(frames))
    return scores.reshape(*frames.shape[:2], -1).astype(np.float16)


def score_all_frames(weights: Arrays, examples: Examples) -> np.ndarray:
    parts = [score_frames(weights, examples.frames(part)) for part in _parts(examples)]
    return np.concatenate(parts or [np.zeros((0, examples.setup.steps, examples.classes), "f2")])


def with_context(frames: np.ndarray, kept: np.ndarray | slice = slice(None)) -> np.ndarray:
    """A row for each frame, which holds it beside the mean of those around it in its window."""
    frames = frames.astype(np.float32)
    around = moving_mean(frames.shape[1], CONTEXT_STEPS) @ frames
    return np.hstack([values.reshape(-1, frames.shape[2])[kept] for values in (frames, around)])


def moving_mean(steps: int, width: float) -> np.ndarray:
    """The (steps, steps) matrix that averages each step with those within half of `width`."""
    near = np.abs(np.arange(steps) - np.arange(steps)[:, None]) <= width / 2
    return (near / near.sum(axis=1, keepdims=True)).astype(np.float32)


def frame_targets(spans: Spans, steps: int, window_s: float, events: list[Events]) -> np.ndarray:
    """The share of each frame that each class fills, as (windows x steps, classes)."""
    step_s, classes = window_s / steps, spans.present.shape[1]
    starts = spans.start_s[:, None] + np.arange(steps) * step_s
    return np.concatenate(
        [
            step_targets(starts[spans.clip == clip].ravel(), step_s, events[clip], classes)
            for clip in np.unique(spans.clip)
        ]
    )


def _parts(examples: Examples) -> list[slice]:
    size = max(_FRAMES_AT_ONCE // examples.setup.steps, 1)
    return [slice(start, start + size) for start in range(0, len(examples), size)]


def _targets(windows: Examples, events: list[Events]) -> Iterator[tuple[slice, np.ndarray]]:
    spans, setup = windows.spans, windows.setup
    for part in _parts(windows):
        yield part, frame_targets(spans[part], setup.steps, setup.window_s, events)


def _members(y: np.ndarray) -> np.ndarray:
    """Whether each frame holds each class and, in a last column, whether it holds none."""
    return np.column_stack([y > 0, ~(y > 0).any(axis=1)])


def _sampling(sizes: np.ndarray) -> np.ndarray:
    """The chance of keeping each class's frames. Rare classes stay whole, and common ones share.

    Frames with no class get at least two fifths of the room, for background is the most varied.
    """
    background = min(sizes[-1], max(0.4 * FRAMES_SAMPLED, FRAMES_SAMPLED - sizes[:-1].sum()))
    ranked = np.sort(sizes[:-1])
    room = FRAMES_SAMPLED - background - (ranked.cumsum() - ranked)
    most = (room / np.arange(len(ranked), 0, -1)).max()
    return np.append(np.full(len(ranked), most), background) / np.maximum(sizes, 1)

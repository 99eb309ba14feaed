"""Cut a stream where sounds rise out of the noise floor and fall back into it."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from earmark.audio.levels import ABOVE_FLOOR_DB, FRAME_S, SILENT_DB, band_levels
from earmark.audio.windows import even_blocks

# Lengths are in frames of `FRAME_S`, which last less where the encoder hears slowed sound.
BLOCK = 10  # The floor is the quietest block's median level, in each band,
FLOOR_BLOCKS = 120  # over the last minute.
WARM_UP_BLOCKS = 60  # The longest wait, at the start, for a quiet moment.
UNBROKEN_BLOCKS = 20
PAUSE = 4
PIECE = 40  # A longer sound is heard in pieces, each with what came before it.
MARGIN = 2
SHORTEST = 10

HasHole = Callable[[float, float], bool]  # Whether a span, in seconds, touches damage.


@dataclass(frozen=True)
class Sound:
    start_s: float
    end_s: float
    wave: np.ndarray  # What to classify: the sound, with some of its surroundings.
    loud: bool  # Whether it stands above the floor.
    floor_known: bool  # Whether anything has done so yet. Until then the floor may be a sound.


def cut_sounds(
    blocks: Iterable[np.ndarray],
    rate: int,
    window_s: float,
    frame_s: float = FRAME_S,
    has_hole: HasHole = lambda start_s, end_s: False,
) -> Iterator[Sound]:
    """Back-to-back pieces that cover the stream, each either loud or quiet."""
    size, window = round(frame_s * rate), round(window_s / frame_s)
    piece = min(PIECE, window)
    recent: deque[np.ndarray] = deque(maxlen=max(window, piece) + PAUSE + 2 * MARGIN + SHORTEST)
    # The frames at which this state began, its latest piece began, and sound was last heard.
    began = done = last_loud = now = samples = 0
    loud = floor_known = False

    def cut(end: int) -> Iterator[Sound]:
        nonlocal done
        if end > done:
            stop = min(end + MARGIN * loud, now)
            start = max(min(began - MARGIN * loud, stop - SHORTEST), stop - window, 0)
            wave = np.concatenate(list(recent)[start - now :][: stop - start])
            yield Sound(
                done * size / rate, min(end * size, samples) / rate, wave, loud, floor_known
            )
            done = end

    for frame, is_loud, has_loud in _frames(
        blocks, size, lambda a, b: has_hole(a / rate, b / rate)
    ):
        recent.append(frame)
        floor_known |= has_loud
        now, samples = now + 1, samples + len(frame)
        if is_loud and not loud:
            yield from cut(now - 1)
            began, loud = now - 1, True
        last_loud = now if is_loud else last_loud
        if loud and now - last_loud >= PAUSE:
            yield from cut(last_loud)
            began, loud = last_loud, False
        if now - done >= piece and is_loud == loud:
            yield from cut(now)
    yield from cut(last_loud if loud else now)


def _frames(
    blocks: Iterable[np.ndarray], size: int, damaged: Callable[[int, int], bool]
) -> Iterator[tuple[np.ndarray, bool, bool]]:
    """Each frame's samples, whether it stands above the floor, and whether any judged with it does.

    A stream may open on a sound, so its first frames wait until a quiet moment shows the floor.
    """
    medians: deque[np.ndarray] = deque(maxlen=FLOOR_BLOCKS)
    waiting: list[tuple[np.ndarray, np.ndarray]] = []
    settled = False

    def judged() -> Iterator[tuple[np.ndarray, bool, bool]]:
        floor = _floor(np.array(medians)) if medians else SILENT_DB
        wave, levels = map(np.concatenate, zip(*waiting, strict=True))
        loud = ((levels - floor).max(axis=1) >= ABOVE_FLOOR_DB).tolist()
        frames = np.split(wave, range(size, len(wave), size))
        yield from zip(frames, loud, itertools.repeat(any(loud)))
        waiting.clear()

    for number, wave in enumerate(even_blocks(blocks, BLOCK * size)):
        levels = band_levels(wave, size * round(1 / FRAME_S), BLOCK * FRAME_S)
        waiting.append((wave, levels))
        start = number * BLOCK * size
        if not damaged(start, start + len(wave)):  # The silence put in a hole is not the floor.
            medians.append(np.maximum(np.median(levels, axis=0), SILENT_DB))
        settled = settled or len(medians) >= WARM_UP_BLOCKS or _shows_floor(medians, waiting)
        if settled:
            yield from judged()
    if waiting:
        yield from judged()


def _floor(medians: np.ndarray) -> np.ndarray:
    """Digital silence is the floor between brief sounds, but only a dropout in unbroken sound."""
    silent = (medians <= SILENT_DB).all(axis=1)
    unbroken = np.diff(np.flatnonzero(np.r_[True, silent, True])).max() - 1
    return (medians[~silent] if unbroken > UNBROKEN_BLOCKS else medians).min(axis=0)


def _shows_floor(medians: deque[np.ndarray], heard: list[tuple[np.ndarray, np.ndarray]]) -> bool:
    """Whether something louder has been heard, and then a second of steady quiet."""
    if len(medians) < 4:
        return False
    floor, earlier = np.min(medians, axis=0), np.min(list(medians)[:-2], axis=0)
    above = np.array([levels.max(axis=0) for _, levels in heard]) - floor
    loud, band = above.max(axis=1) >= ABOVE_FLOOR_DB, above.max(axis=0).argmax()
    return bool(loud.any() and not loud[-2:].any() and earlier[band] - floor[band] <= 2)

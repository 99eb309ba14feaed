"""Stretches of one length, cut from a clip or a stream so that nothing is left out."""

from collections.abc import Iterable, Iterator

import numpy as np

FLOOR_LOUDNESS = 1e-6


def cover(wave: np.ndarray, size: int) -> list[np.ndarray]:
    """The fewest evenly spaced windows that hold all of a wave. A short wave comes back whole."""
    count = -(-len(wave) // size)
    starts = np.arange(count) * max(len(wave) - size, 0) // max(count - 1, 1)
    return [wave[start : start + size] for start in starts]


def tile(blocks: Iterable[np.ndarray], size: int) -> Iterator[tuple[int, np.ndarray]]:
    """Back-to-back windows of a stream, each with its first sample's position.

    The last ends where the stream does, and so overlaps the one before. Only a stream shorter
    than `size` gives a shorter window.
    """
    previous = np.zeros(0, np.float32)
    for number, block in enumerate(even_blocks(blocks, size)):
        window = block if len(block) == size else np.concatenate([previous, block])[-size:]
        yield number * size + len(block) - len(window), window
        previous = block


def even_blocks(blocks: Iterable[np.ndarray], size: int) -> Iterator[np.ndarray]:
    """The same samples in blocks of one size, but for the last."""
    pending = np.zeros(0, np.float32)
    for block in blocks:
        pending = np.concatenate([pending, block])
        while len(pending) >= size:
            yield pending[:size]
            pending = pending[size:]
    if len(pending):
        yield pending


def shares_of(loudness: np.ndarray) -> np.ndarray:
    """Each window's weight in its clip: the quiet around one word must not outvote the word."""
    floored = loudness + FLOOR_LOUDNESS
    return (floored / floored.sum()).astype(np.float32)


def trim(wave: np.ndarray, below_peak_db: float) -> np.ndarray:
    """Drop the quiet samples at both ends."""
    size = np.abs(wave)
    loud = np.flatnonzero(size >= size.max() * 10 ** (-below_peak_db / 20))
    return wave[loud[0] : loud[-1] + 1]


def average_into(frames: np.ndarray, steps: int) -> np.ndarray:
    """The mean of (frames, width) values over each of `steps` equal parts of their time."""
    count = len(frames)
    if count == steps:
        return frames
    edges, starts = np.linspace(0, count, steps + 1)[:, None], np.arange(count)
    overlap = (np.minimum(edges[1:], starts + 1) - np.maximum(edges[:-1], starts)).clip(0)
    return (overlap * steps / count).astype(np.float32) @ frames

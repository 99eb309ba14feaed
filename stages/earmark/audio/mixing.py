"""Blocks of samples to mono at another rate, with the same result wherever they are cut."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np
import soxr

CLIP_STEP = 2**18
LIVE_STEP_S = 0.05
_SETTLED_S = 5


def as_float(samples: np.ndarray) -> np.ndarray:
    """Samples of any PCM type as float32, with full scale at 1."""
    if samples.dtype.kind == "f":
        return samples.astype(np.float32, copy=False)
    scaled = samples.astype(np.float32, order="C")
    scaled *= 2.0 ** (1 - 8 * samples.itemsize)
    return scaled - 1 if samples.dtype.kind == "u" else scaled


def to_mono(
    blocks: Iterable[np.ndarray], source: float, target: int, *, look_ahead: bool = False
) -> Iterator[np.ndarray]:
    """Mix (channels, samples) blocks and change their rate.

    A clip can `look_ahead` to judge its channels. A stream, which may be live, cannot wait.
    """
    if look_ahead:
        return resample(downmix(blocks, CLIP_STEP), source, target)
    step = max(1, round(LIVE_STEP_S * source))
    return resample(downmix(blocks, step, round(_SETTLED_S / LIVE_STEP_S)), source, target)


def downmix(
    blocks: Iterable[np.ndarray], step: int = CLIP_STEP, early_steps: int = 0
) -> Iterator[np.ndarray]:
    """Average the channels, leaving dead ones out and turning inverted ones.

    Gains are recomputed every `step` samples, from all the audio so far. In the `early_steps` only
    a nearly exact inversion counts, since brief stretches of ordinary stereo can be anticorrelated.
    """
    blocks = iter(blocks)
    if (first := next(blocks, None)) is None:
        return
    blocks = itertools.chain([first], blocks)
    if len(first) == 1:
        yield from (block[0] for block in blocks)
        return
    products, done = np.zeros((1, len(first), len(first))), 0
    for steps in _steps(blocks, step):
        new = steps @ steps.swapaxes(1, 2)
        products = np.concatenate([products[-1:], new]).cumsum(axis=0)[1:]
        gains = _gains(products, early=done + np.arange(len(steps)) < early_steps)
        done += len(steps)
        yield (gains[:, None] @ steps).ravel()


def resample(blocks: Iterable[np.ndarray], source: float, target: int) -> Iterator[np.ndarray]:
    """Change the rate, keeping the duration to the next whole sample as librosa does."""
    if source == target:
        yield from blocks
        return
    resampler = soxr.ResampleStream(source, target, 1)
    taken = given = 0
    for block in blocks:
        resampled = resampler.resample_chunk(block)
        taken, given = taken + len(block), given + len(resampled)
        yield resampled
    rest = resampler.resample_chunk(np.zeros(0, np.float32), last=True)
    owed = int(np.ceil(taken * target / source)) - given
    yield np.pad(rest, (0, max(0, owed - len(rest))))[:owed]


def _steps(blocks: Iterable[np.ndarray], step: int) -> Iterator[np.ndarray]:
    """The same samples as (steps, channels, samples), ending in one shorter step."""
    rest = None
    for block in blocks:
        joined = block if rest is None or not rest.size else np.concatenate([rest, block], axis=1)
        whole = joined.shape[1] // step * step
        rest = joined[:, whole:].copy()
        if whole:
            steps = joined[:, :whole].reshape(len(joined), -1, step)
            yield np.ascontiguousarray(steps.swapaxes(0, 1))
    if rest is not None and rest.size:
        yield rest[None]


def _gains(products: np.ndarray, early: np.ndarray) -> np.ndarray:
    """(steps, channels) weights, from each step's running sums of products of channels."""
    level = np.sqrt(products.diagonal(axis1=1, axis2=2))
    loudest = level.max(axis=1, keepdims=True)
    with_loudest = products[np.arange(len(products)), level.argmax(axis=1)]
    inverted = with_loudest < np.where(early, -0.95, -0.5)[:, None] * level * loudest
    gains = np.where(inverted, -1, 1) * (level >= 0.01 * loudest)
    return (gains / np.abs(gains).sum(axis=1, keepdims=True)).astype(np.float32)

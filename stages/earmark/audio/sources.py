"""Sound from any source (a file, a pipe, an array, or blocks as they come) as mono samples."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from earmark.audio.decode import BLOCK_SAMPLES, Recording, check_length, check_samples
from earmark.audio.mixing import as_float, to_mono
from earmark.audio.pipes import is_pipe
from earmark.errors import EarmarkError

Audio = str | os.PathLike[str] | Recording | np.ndarray | Iterator[np.ndarray]
MAX_CHANNELS = 64


def mono_blocks(audio: Audio, sample_rate: float | None = None, *, to: int) -> Iterator[np.ndarray]:
    """Blocks of mono float32 samples at the rate `to`, in flat memory.

    `sample_rate` is that of an array or of an iterator's blocks. The path `-` is standard input.
    Damage in a path is told on stderr; a `Recording` keeps its notes for the caller.
    """
    if isinstance(audio, str | os.PathLike):
        audio = Recording(Path(audio), warn=True)
    if isinstance(audio, Recording):
        return audio.stream(to)
    return to_mono(_channel_blocks(audio), _checked_rate(sample_rate), to)


def mono_clip(audio: Audio, sample_rate: float | None = None, *, to: int) -> np.ndarray:
    """The whole sound as one array, which is refused past the limit for a clip."""
    if isinstance(audio, str | os.PathLike):
        audio = Recording(Path(audio), warn=True)
    if isinstance(audio, Recording):
        return audio.read(to)
    blocks, length = [], 0
    for block in to_mono(_channel_blocks(audio), _checked_rate(sample_rate), to, look_ahead=True):
        blocks.append(block)
        check_length((length := length + len(block)) / to, "audio")
    return np.concatenate(blocks)


def is_live(audio: Audio) -> bool:
    """Whether the samples may be arriving in real time, so that nothing should read ahead."""
    if isinstance(audio, Recording):
        audio = audio.path
    if isinstance(audio, str | os.PathLike):
        return is_pipe(Path(audio))
    return isinstance(audio, Iterator)


def _checked_rate(sample_rate: float | None) -> float:
    if not sample_rate or not 0 < sample_rate < math.inf:
        raise EarmarkError("sample_rate: an array of samples needs its rate, in hertz")
    return sample_rate


def _channel_blocks(audio: np.ndarray | Iterator[np.ndarray]) -> Iterator[np.ndarray]:
    """Checked (channels, samples) blocks. The first shows which axis holds the channels."""
    arrays = filter(np.size, map(np.asarray, audio if isinstance(audio, Iterator) else [audio]))
    channels, channels_last = 0, False
    for samples in arrays:
        known = samples.dtype.kind == "f" or samples.dtype in (np.uint8, np.int16, np.int32)
        if not known or samples.ndim not in (1, 2):
            raise EarmarkError(
                "audio: should be an array of floats, int16 or int32 with one or two axes, "
                f"not {samples.dtype} of shape {samples.shape}"
            )
        block = np.atleast_2d(samples)
        if not channels:
            channels, channels_last = min(block.shape), len(block) > block.shape[1]
        if channels > MAX_CHANNELS:
            raise EarmarkError(
                f"audio: shape {samples.shape} looks like a batch; pass one clip a call"
            )
        block = block.T if channels_last and samples.ndim == 2 else block
        if len(block) != channels:
            raise EarmarkError(
                f"audio: a block of shape {samples.shape} follows blocks of {channels} channels"
            )
        for start in range(0, block.shape[1], BLOCK_SAMPLES):
            part = as_float(block[:, start : start + BLOCK_SAMPLES])
            check_samples(part, "audio")
            yield part.copy()  # A sound card's driver fills the same buffer again.
    if not channels:
        raise EarmarkError("audio: should be a non-empty array, but has no samples")

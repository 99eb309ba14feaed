"""Sound from any source (a file, a pipe, an array, or blocks as they come) as mono samples."""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from earmark.audio import decode
from earmark.audio.decode import Recording
from earmark.errors import EarmarkError

Audio = str | os.PathLike[str] | Recording | np.ndarray | Iterator[np.ndarray]
MAX_CHANNELS = 64


def mono_blocks(audio: Audio, sample_rate: float | None = None, *, to: int) -> Iterator[np.ndarray]:
    """Blocks of mono float32 samples at the rate `to`, in flat memory.

    `sample_rate` is that of an array or of an iterator's blocks. The path `-` is standard input.
    """
    if isinstance(audio, str | os.PathLike):
        audio = Recording(Path(audio))
    if isinstance(audio, Recording):
        return audio.stream(to)
    return decode.resample(decode.downmix(_channel_blocks(audio)), _checked_rate(sample_rate), to)


def mono_clip(audio: Audio, sample_rate: float | None = None, *, to: int) -> np.ndarray:
    """The whole sound as one array, which is refused past the limit for a clip."""
    if isinstance(audio, str | os.PathLike):
        audio = Recording(Path(audio))
    if isinstance(audio, Recording):
        return audio.read(to)
    wave = np.concatenate(list(mono_blocks(audio, sample_rate, to=to)))
    decode.check_length(len(wave) / to, "audio")
    return wave


def is_live(audio: Audio) -> bool:
    """Whether the samples may be arriving in real time, so that nothing should read ahead."""
    if isinstance(audio, Recording):
        audio = audio.path
    if isinstance(audio, str | os.PathLike):
        return str(audio) == "-" or Path(audio).is_fifo()
    return isinstance(audio, Iterator)


def _checked_rate(sample_rate: float | None) -> float:
    if not sample_rate or not sample_rate > 0:
        raise EarmarkError("sample_rate: an array of samples needs its rate, in hertz")
    return sample_rate


def _channel_blocks(audio: np.ndarray | Iterator[np.ndarray]) -> Iterator[np.ndarray]:
    for samples in map(
        np.asarray, audio if isinstance(audio, Iterator) else itertools.repeat(audio, 1)
    ):
        known = samples.dtype.kind == "f" or samples.dtype in (np.uint8, np.int16, np.int32)
        if not (known and samples.size and samples.ndim in (1, 2)):
            raise EarmarkError(
                "audio: should be a non-empty array of floats, int16 or int32 with one or two "
                f"axes, not {samples.dtype} of shape {samples.shape}"
            )
        block = np.atleast_2d(decode.as_float(samples))
        block = block.T if len(block) > block.shape[1] else block
        if len(block) > MAX_CHANNELS:
            raise EarmarkError(
                f"audio: shape {samples.shape} looks like a batch; pass one clip a call"
            )
        decode.check_samples(block, "audio")
        yield block

"""Any stretch of a recording, found by seeking, so that its tenth hour is as near as its first."""

import functools
import io
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
import scipy.io.wavfile

from earmark.audio import decode, headers, mixing
from earmark.audio.frames import open_seekable
from earmark.review.seeking import Run, Seeker

SHORT_S = 60  # Up to this long, a recording is decoded whole, exactly as training decodes it.
PLAYBACK_RATE = 48_000
MAX_GAIN = 30


class Extent(NamedTuple):
    duration_s: float
    sample_rate: int


def extent(path: Path) -> Extent:
    """How long a recording lasts, without reading all of a long one where its header can tell."""
    return _extent(path, path.stat().st_mtime_ns)


def read(path: Path, spans: Iterable[tuple[float, float]]) -> Iterator[np.ndarray]:
    """Mono samples at the file's own rate for each (start, end), with silence where it has none."""
    duration_s, rate = extent(path)
    modified = path.stat().st_mtime_ns
    for start_s, end_s in spans:
        first, last = round(start_s * rate), round(end_s * rate)
        if duration_s <= SHORT_S:
            yield _place([(0, _whole(path, modified))], first, last)
        elif start_s > duration_s:  # Some formats cannot seek past their end.
            yield _place([], first, last)
        else:
            yield _place(_seeker(path, modified).runs(first, last), first, last)


def playable(path: Path, start_s: float, end_s: float, slowdown: float) -> bytes:
    """A WAV file that any browser plays: slowed, which lowers its pitch, and made loud enough."""
    waves = read(path, [(start_s, end_s)])
    rate = extent(path).sample_rate / slowdown
    wave = np.concatenate(list(mixing.resample(waves, rate, PLAYBACK_RATE)))
    wave = wave - wave.mean()
    return as_wav(wave * 0.7 / max(np.abs(wave).max(), 0.7 / MAX_GAIN), PLAYBACK_RATE)


def as_wav(wave: np.ndarray, rate: int) -> bytes:
    file = io.BytesIO()
    scipy.io.wavfile.write(file, rate, (wave.clip(-1, 1) * 32767).round().astype(np.int16))
    return file.getvalue()


@functools.lru_cache(maxsize=4096)
def _extent(path: Path, _modified: int) -> Extent:
    recording = decode.Recording(path)
    blocks = recording.stream(8_000)
    try:
        with open_seekable(path) as container, path.open("rb") as file:
            stream = container.streams.audio[0]
            stated_s = (container.duration or 0) / av.time_base
            if headers.length_is_stale(file) and stream.bit_rate:
                stated_s = path.stat().st_size * 8 / stream.bit_rate
            if stated_s > SHORT_S:
                return Extent(stated_s, next(container.decode(stream)).sample_rate)
    except (av.FFmpegError, StopIteration):
        pass  # Decoding it from the start either works or says what is wrong.
    for _ in blocks:
        pass
    return Extent(recording.seconds, recording.sample_rate)


@functools.lru_cache(maxsize=4)
def _whole(path: Path, _modified: int) -> np.ndarray:
    return decode.Recording(path).read(extent(path).sample_rate)


@functools.lru_cache(maxsize=4)
def _seeker(path: Path, _modified: int) -> Seeker:
    return Seeker(path, extent(path).sample_rate)


def _place(runs: Iterable[Run], first: int, last: int) -> np.ndarray:
    wave = np.zeros(max(last - first, 1), np.float32)
    for start, samples in runs:
        room = wave[max(start - first, 0) :]
        part = samples[max(first - start, 0) :][: len(room)]
        room[: len(part)] = part
    return wave

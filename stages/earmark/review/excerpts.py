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
from earmark.errors import EarmarkError

SHORT_S = 60  # Up to this long, a recording is decoded whole, exactly as training decodes it.
RUN_UP_S = 0.3  # A compressed stream is right only a few frames after the place sought.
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
    ranges = [(round(start * rate), round(end * rate)) for start, end in spans]
    if duration_s <= SHORT_S:
        wave = _whole(path, path.stat().st_mtime_ns)
        yield from (_place([(0, wave)], first, last) for first, last in ranges)
        return
    with open_seekable(path) as container:
        for first, last in ranges:
            yield _place(_seek(container, first, last, rate), first, last)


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


def _seek(
    container: av.container.InputContainer, first: int, last: int, rate: int
) -> Iterator[tuple[int, np.ndarray]]:
    """Unbroken runs of samples from about `first` to `last`, each with its position."""
    stream = container.streams.audio[0]
    assert stream.time_base
    # As in decoding from the start, a late beginning is silence in Matroska and WebM alone.
    is_matroska = "matroska" in container.format.name
    origin_s = 0 if is_matroska else max(container.start_time or 0, 0) / av.time_base
    target_s = origin_s + first / rate - RUN_UP_S
    try:
        container.seek(round(max(target_s, 0) / stream.time_base), stream=stream)
    except av.FFmpegError as error:
        raise EarmarkError(f"{container.name}: cannot be searched ({error.strerror})") from None
    run: list[np.ndarray] = []
    start = end = 0
    for frame in _frames(container):
        if frame.time is None or frame.sample_rate != rate:
            continue
        position = round((frame.time - origin_s) * rate)
        # Some containers round times to a millisecond, so only a larger jump is a gap.
        if run and (abs(position - end) > rate / 100 or frame.layout.nb_channels != len(run[0])):
            yield start, _mono(run)
            run = []
        if not run:
            start = end = position
        run.append(decode.frame_samples(frame))
        if (end := end + frame.samples) >= last:
            break
    if run:
        yield start, _mono(run)


def _frames(container: av.container.InputContainer) -> Iterator[av.AudioFrame]:
    for packet in container.demux(container.streams.audio[0]):
        try:
            yield from packet.decode()
        except av.FFmpegError:
            continue  # A damaged packet leaves silence.


def _mono(run: list[np.ndarray]) -> np.ndarray:
    return np.concatenate(list(mixing.downmix([np.nan_to_num(np.hstack(run), posinf=0, neginf=0)])))


def _place(runs: Iterable[tuple[int, np.ndarray]], first: int, last: int) -> np.ndarray:
    wave = np.zeros(max(last - first, 1), np.float32)
    for start, samples in runs:
        room = wave[max(start - first, 0) :]
        part = samples[max(first - start, 0) :][: len(room)]
        room[: len(part)] = part
    return wave

"""Any audio file to mono samples, by its content and in flat memory."""

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import av
import numpy as np
import soxr

from earmark.errors import EarmarkError

MAX_CLIP_S = 30 * 60
BLOCK_SAMPLES = 2**18
MAX_AMPLITUDE = 2.0**32  # Some editors store integers' values as floats; nothing real is larger.
# PyAV 18 fails on a tag that is not UTF-8 unless told not to. PyAV 19 has no such option.
_LENIENT_TAGS: dict[str, Any] = (
    {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}
)


@dataclass
class Recording:
    """An audio file. The fields after `path` describe what has been read of it so far."""

    path: Path
    sample_rate: int = 0
    channels: int = 0
    seconds: float = 0
    clipped_s: float = 0
    peak: float = 0
    damage: list[str] = field(default_factory=list)

    def stream(self, sample_rate: int) -> Iterator[np.ndarray]:
        """Blocks of mono float32 samples at `sample_rate`."""
        try:
            # Joined broadcasts and MP3s change their format midway.
            for (rate, channels, _), frames in itertools.groupby(_frames(self.path), _format):
                self.sample_rate, self.channels = rate, channels
                mono = downmix(map(self._measured, _blocks(frames)))
                yield from resample(mono, rate, sample_rate)
        except (av.FFmpegError, OSError) as error:
            raise EarmarkError(f"{self.path}: cannot be read as audio ({error.strerror})") from None
        if not self.seconds:
            raise EarmarkError(f"{self.path}: has a header but no samples")

    def read(self, sample_rate: int) -> np.ndarray:
        """The whole file as one clip."""
        wave = self.opening(sample_rate, MAX_CLIP_S + 1)
        check_length(len(wave) / sample_rate, self.path)
        return wave

    def opening(self, sample_rate: int, seconds: float = 60) -> np.ndarray:
        """The file's first seconds."""
        blocks, wanted = [], round(seconds * sample_rate)
        for block in self.stream(sample_rate):
            blocks.append(block[:wanted])
            if (wanted := wanted - len(block)) <= 0:
                break
        return np.concatenate(blocks)

    def _measured(self, block: np.ndarray) -> np.ndarray:
        size = check_samples(block, self.path)
        at_limit = np.count_nonzero((size >= 0.999) & (size <= 1))
        self.seconds += block.shape[1] / self.sample_rate
        self.clipped_s += at_limit / self.channels / self.sample_rate
        self.peak = max(self.peak, size.max())
        return block


def check_samples(samples: np.ndarray, name: object) -> np.ndarray:
    """Refuse what is not sound, and return the samples' sizes."""
    size = np.abs(samples)
    if not size.max() <= MAX_AMPLITUDE:
        raise EarmarkError(f"{name}: has NaN or infinite samples")
    return size


def check_length(seconds: float, name: object) -> None:
    if seconds > MAX_CLIP_S:
        raise EarmarkError(
            f"{name}: lasts over {MAX_CLIP_S // 60} minutes, the limit for a clip. "
            "Annotate a long recording to train on it, and use `earmark detect` to search it."
        )


def as_float(samples: np.ndarray) -> np.ndarray:
    """Samples of any PCM type as float32, with full scale at 1."""
    if samples.dtype.kind == "f":
        return samples.astype(np.float32, copy=False)
    half = np.float32(2.0 ** (8 * samples.itemsize - 1))
    scaled = samples.astype(np.float32, order="C") / half
    return scaled - 1 if samples.dtype.kind == "u" else scaled


def downmix(blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Average (channels, samples) blocks, leaving dead channels out and turning inverted ones."""
    products = np.zeros(())
    for block in blocks:
        if len(block) == 1:
            yield block[0]
            continue
        products = products + block @ block.T
        level = np.sqrt(np.diag(products))
        loudest = level.argmax()
        inverted = products[loudest] < -0.5 * level * level[loudest]
        gains = np.where(inverted, -1, 1) * (level >= 0.01 * level[loudest])
        yield (gains / np.abs(gains).sum()).astype(np.float32) @ block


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


def _frames(path: Path) -> Iterator[av.AudioFrame]:
    options = {
        "max_probe_packets": "1",  # FFmpeg otherwise searches a WAV for disguised surround sound.
        "max_size": "8192",  # Opening a WAV takes time in step with the size of its first packet.
        "protocol_whitelist": "file",  # A playlist named .wav must not reach the network.
    }
    if _length_is_stale(path):  # If it could seek, FFmpeg would search the samples for tags.
        options |= {"ignore_length": "1", "seekable": "0"}
    with av.open(str(path.absolute()), options=options, **_LENIENT_TAGS) as container:
        if not container.streams.audio:
            raise EarmarkError(f"{path}: has no sound track")
        for packet in container.demux(container.streams.audio[0]):
            try:
                yield from packet.decode()
            except av.InvalidDataError:
                continue  # A file cut short ends in a broken packet.


def _length_is_stale(path: Path) -> bool:
    """Whether a WAV goes on past its stated end, as after a power cut or past 4 GB."""
    with path.open("rb") as file:
        header = file.read(8)
        if not header:
            raise EarmarkError(f"{path}: the file is empty")
        if not header.startswith(b"RIFF"):
            return False
        file.seek(8 + int.from_bytes(header[4:], "little"))
        beyond = file.read(1024)
    tag = re.match(rb"(?s)\0?(?:ID3|APETAGEX|[\w ]{4}...\0)", beyond)  # Or a chunk, with its size.
    return len(beyond) == 1024 and not tag


def _format(frame: av.AudioFrame) -> tuple[int, int, str]:
    return frame.sample_rate, frame.layout.nb_channels, frame.format.name


def _blocks(frames: Iterable[av.AudioFrame]) -> Iterator[np.ndarray]:
    """Join frames of one format into (channels, samples) blocks."""
    queue = av.AudioFifo()
    for frame in frames:
        frame.pts = None
        queue.write(frame)
        yield from map(_samples, queue.read_many(BLOCK_SAMPLES))
    yield from map(_samples, queue.read_many(BLOCK_SAMPLES, partial=True))


def _samples(frame: av.AudioFrame) -> np.ndarray:
    samples = frame.to_ndarray()
    return as_float(samples if frame.format.is_planar else samples.reshape(frame.samples, -1).T)

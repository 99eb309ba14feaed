"""Any audio file or pipe to mono samples, by its content and in flat memory."""

import bisect
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import av
import numpy as np

from earmark.audio.damage import Hole
from earmark.audio.frames import file_frames, pipe_frames
from earmark.audio.mixing import as_float, to_mono
from earmark.audio.pipes import is_pipe
from earmark.errors import EarmarkError, tell

MAX_CLIP_S = 30 * 60
OPENING_S = 60  # How much of a file is compared with others, for copies and for sources.
MAX_NOTES = 20
BLOCK_SAMPLES = 2**18
LIVE_BLOCK_S = 0.02
MAX_AMPLITUDE = 2.0**32  # Some editors store integers' values as floats; nothing real is larger.
_CLIPPED = np.float32(0.999)


@dataclass
class Recording:
    """An audio file or a pipe. The fields after `warn` describe what has been read of it so far."""

    path: Path
    warn: bool = False  # Whether to tell of damage on stderr, as soon as it is met.
    sample_rate: int = 0
    channels: int = 0
    seconds: float = 0
    clipped_s: float = 0
    peak: float = 0
    damage: list[str] = field(default_factory=list)
    holes: list[Hole] = field(default_factory=list)

    def stream(self, sample_rate: int, *, look_ahead: bool = False) -> Iterator[np.ndarray]:
        """Blocks of mono float32 samples at `sample_rate`, with silence where there is damage."""
        live = is_pipe(self.path)
        decoded = (pipe_frames if live else file_frames)(self.path, self._note)
        try:
            # Joined broadcasts and MP3s change their format midway.
            for (rate, channels, _), frames in itertools.groupby(decoded, _format):
                self.sample_rate, self.channels = rate, channels
                size = max(1, round(LIVE_BLOCK_S * rate)) if live else BLOCK_SAMPLES
                blocks = map(self._measured, _blocks(frames, size))
                yield from to_mono(blocks, rate, sample_rate, look_ahead=look_ahead)
        except (av.FFmpegError, OSError) as error:
            raise EarmarkError(f"{self.path}: cannot be read as audio ({error.strerror})") from None
        if not self.seconds:
            raise EarmarkError(f"{self.path}: has a header but no samples")

    def read(self, sample_rate: int) -> np.ndarray:
        """The whole file as one clip."""
        wave = self.opening(sample_rate, MAX_CLIP_S + 1)
        check_length(len(wave) / sample_rate, self.path)
        return wave

    def opening(self, sample_rate: int, seconds: float = OPENING_S) -> np.ndarray:
        """The file's first seconds."""
        blocks, wanted = [], round(seconds * sample_rate)
        for block in self.stream(sample_rate, look_ahead=True):
            blocks.append(block[:wanted])
            if (wanted := wanted - len(block)) <= 0:
                break
        return np.concatenate(blocks)

    def has_hole(self, start_s: float, end_s: float) -> bool:
        """Whether silence was put anywhere in this span. It says nothing of the noise floor."""
        following = bisect.bisect_right(self.holes, start_s, key=lambda hole: hole[1])
        return following < len(self.holes) and self.holes[following][0] < end_s

    def _note(self, damage: str, hole: Hole | None = None) -> None:
        if hole and (not self.holes or hole > self.holes[-1]):  # A file may be read twice.
            self.holes.append(hole)
        if len(self.damage) >= MAX_NOTES:
            damage = "is damaged in more places, which are not listed"
        if damage not in self.damage:
            self.damage.append(damage)
            if self.warn:
                tell_damage(self.path, [damage])

    def _measured(self, block: np.ndarray) -> np.ndarray:
        peak = check_samples(block, self.path)
        if peak >= _CLIPPED:
            size = np.abs(block)
            at_limit = np.count_nonzero((size >= _CLIPPED) & (size <= 1))
            self.clipped_s += at_limit / self.channels / self.sample_rate
        self.seconds += block.shape[1] / self.sample_rate
        self.peak = max(self.peak, peak)
        return block


def tell_damage(path: object, notes: Iterable[str]) -> None:
    for note in notes:
        tell(f"warning: {path}: {note}")


def check_samples(samples: np.ndarray, name: object) -> float:
    """Refuse what is not sound, and return its peak."""
    peak = np.maximum(samples.max(), -samples.min())
    if not peak <= MAX_AMPLITUDE:
        raise EarmarkError(f"{name}: has NaN, infinite or impossibly large samples")
    return peak


def check_length(seconds: float, name: object) -> None:
    if seconds > MAX_CLIP_S:
        raise EarmarkError(
            f"{name}: lasts over {MAX_CLIP_S // 60} minutes, the limit for a clip. "
            "Annotate a long recording to train on it, and use `earmark detect` to search it."
        )


def _format(frame: av.AudioFrame) -> tuple[int, int, str]:
    return frame.sample_rate, frame.layout.nb_channels, frame.format.name


def _blocks(frames: Iterable[av.AudioFrame], size: int) -> Iterator[np.ndarray]:
    """Join frames of one format into (channels, samples) blocks."""
    queue = av.AudioFifo()
    for frame in frames:
        frame.pts = None
        queue.write(frame)
        if queue.samples >= size:
            yield from map(frame_samples, queue.read_many(size))
    yield from map(frame_samples, queue.read_many(size, partial=True))


def frame_samples(frame: av.AudioFrame) -> np.ndarray:
    """As (channels, samples) float32."""
    if frame.format.name == "s64":  # The one format that PyAV does not convert.
        samples = np.frombuffer(
            bytes(frame.planes[0]), "i8", frame.samples * frame.layout.nb_channels
        )
    else:
        samples = frame.to_ndarray()
    return as_float(samples if frame.format.is_planar else samples.reshape(frame.samples, -1).T)

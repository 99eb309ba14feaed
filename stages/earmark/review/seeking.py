"""Samples from anywhere in a long file, at the times that decoding it from the start would give."""

import threading
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from earmark.audio.decode import frame_samples
from earmark.audio.frames import open_seekable
from earmark.audio.mixing import downmix
from earmark.errors import EarmarkError

RUN_UP_S = 0.3  # A compressed stream is right only a few frames after the place sought.
LAST_FRAMES_S = 10
LATE_START_S = 0.35  # In Matroska and WebM, a longer wait for the first frame is silence.

Run = tuple[int, np.ndarray]  # Unbroken mono samples, after the position of the first.


class Seeker:
    """An open file. In an MP3, FFmpeg finds a far place slowly the first time and at once after."""

    def __init__(self, path: Path, rate: int) -> None:
        self.path, self.rate = path, rate
        self._container, self._mutex = open_seekable(path), threading.Lock()
        self._stream = self._container.streams.audio[0]
        first_s = next((frame.time or 0 for frame in self._frames(0)), 0)
        is_late = "matroska" in self._container.format.name and first_s > LATE_START_S
        self._origin_s = 0 if is_late else first_s

    def runs(self, first: int, last: int) -> list[Run]:
        """What the file holds from a little before sample `first` up to `last`."""
        assert self._stream.time_base
        target_s = max(self._origin_s + first / self.rate - RUN_UP_S, 0)
        target = round(target_s / self._stream.time_base)
        with self._mutex:
            try:
                try:
                    self._container.seek(target, stream=self._stream)
                except av.error.PermissionError:  # FFmpeg's word for the last frames of a FLAC.
                    earlier = target - round(LAST_FRAMES_S / self._stream.time_base)
                    self._container.seek(max(earlier, 0), stream=self._stream)
                return [(start, _mono(blocks)) for start, blocks in self._decode(target, last)]
            except av.FFmpegError as error:
                cause = f"cannot be read at {first / self.rate:.0f} s ({error.strerror})"
                raise EarmarkError(f"{self.path}: {cause}") from None

    def _decode(self, target: int, last: int) -> list[tuple[int, list[np.ndarray]]]:
        runs: list[tuple[int, list[np.ndarray]]] = []
        end = channels = 0
        for frame in self._frames(target):
            if frame.time is None or frame.sample_rate != self.rate:
                continue
            position, samples = (
                round((frame.time - self._origin_s) * self.rate),
                frame_samples(frame),
            )
            # Some containers round times to a millisecond, so only a larger jump is a gap.
            if abs(position - end) > self.rate / 100 or len(samples) != channels:
                runs.append((position, []))
                end, channels = position, len(samples)
            runs[-1][1].append(samples)
            if (end := end + frame.samples) >= last:
                break
        return runs

    def _frames(self, target: int) -> Iterator[av.AudioFrame]:
        for packet in self._container.demux(self._stream):
            # A seek in a long MP3 may land minutes early.
            if packet.pts and packet.duration and 0 < packet.pts + packet.duration < target:
                continue
            try:
                yield from packet.decode()
            except av.FFmpegError:
                continue  # A damaged packet leaves silence.


def _mono(blocks: list[np.ndarray]) -> np.ndarray:
    samples = np.nan_to_num(np.hstack(blocks), posinf=0, neginf=0)
    return np.concatenate(list(downmix([samples])))

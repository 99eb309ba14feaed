"""Decode around damage. What is lost becomes silence, so that the rest keeps its true time."""

import math
import re
from collections.abc import Iterator
from typing import Protocol

import av
from av.container import InputContainer

from earmark.audio.headers import id3_size

MAX_GAP_S = 30 * 60  # The most silence put in for gaps in timestamps, beyond the sound's length.
_JITTER_S = 0.1  # Browsers and phones stamp sound by the time that it reached them.
_ROUNDING_S = 0.005
_PRIMING_S = 0.35  # An encoder's delay and padding, at 8 kHz.
_MAX_HELD_FRAMES = 100
_MAX_FAILED_READS = 10_000  # Each skips up to 64 kB of an Ogg.
_OGG_OVERHEAD_BYTES = 512
_LOWEST_BYTES_A_SECOND = 500
_LARGEST_MP3_FRAME = 2881
_SILENCE_SAMPLES = 2**15
# The formats that have timestamps, and how far those may skip in unbroken sound.
_UNEVENNESS_S = {
    "asf": 1.0,
    "flac": _ROUNDING_S,
    "matroska": _JITTER_S,
    "mov": _JITTER_S,
    "mpegts": _JITTER_S,
    "ogg": _JITTER_S,
    "wv": _ROUNDING_S,
}
_STATES_LENGTH = ("aiff", "flac", "mov", "ogg", "wv")  # For others, FFmpeg may guess.

Frames = Iterator[av.AudioFrame]
Decoded = tuple[av.Packet, list[av.AudioFrame] | None]  # None: the packet is damaged.
Hole = tuple[float, float]  # Its start and end, in seconds.


class Note(Protocol):
    def __call__(self, damage: str, hole: Hole | None = None) -> None: ...


def timeline(
    container: InputContainer, note: Note, start_s: float = 0, sound_start: int | None = None
) -> "Timeline":
    """`start_s` is where the container begins in the recording, if it is one of a chain.

    `sound_start` is the place in the file at which the first packet is due, where that is known.
    """
    kind = _ByTimestamps if _format(container) in _UNEVENNESS_S else _ByBytes
    return kind(container, note, start_s, sound_start)


class Timeline:
    """The frames of the first sound track, with silence in its holes.

    After a break, frames are held until the next ones confirm how long the hole is. A lone frame
    between damaged ones is dropped as a chance match.
    """

    def __init__(
        self, container: InputContainer, note: Note, start_s: float, sound_start: int | None
    ) -> None:
        self.container, self.note, self.sound_start = container, note, sound_start
        self.format = _format(container)
        self.stream = container.streams.audio[0]
        self.seconds = start_s  # Given out so far, with the silence.
        self.silence_s = 0.0
        self.held: list[av.AudioFrame] = []
        self.position = 0  # The last packet's place in the file, where there are timestamps.
        self.ends_broken = False

    def frames(self) -> Frames:
        raise NotImplementedError

    def stated_s(self) -> float:
        """The length in the header, if the sound ended well before it, and otherwise 0."""
        stream, stated = self.stream, 0.0
        if self.format in _STATES_LENGTH and stream.duration and stream.time_base:
            stated = float(stream.duration * stream.time_base)
        elif self.format == "matroska" and len(self.container.streams) == 1:
            stated = (self.container.duration or 0) / av.time_base
        return stated if stated > self._reached_s() + _PRIMING_S else 0

    def _reached_s(self) -> float:
        return self.seconds

    def _decoded(self) -> Iterator[Decoded]:
        aac, failures = self.stream.codec_context.name == "aac", 0
        while failures < _MAX_FAILED_READS:
            try:
                for packet in self.container.demux(self.stream):
                    failures = 0
                    try:
                        frames = packet.decode()
                    except av.FFmpegError:
                        frames = None
                    if not frames and aac and packet.size and self.seconds:
                        frames = None  # Some bad packets give neither sound nor an error.
                    yield packet, frames
                return
            except av.InvalidDataError:
                failures += 1  # The next read searches on from where this one gave up.
        self.ends_broken = True

    def _release(self, silence_s: float = 0) -> Frames:
        """The held frames, after this much silence."""
        held, self.held = self.held, []
        self.silence_s += silence_s
        self.seconds += silence_s + _length_s(held)
        if silence_s:
            yield from _silence(held[-1], silence_s)
        yield from held

    def _note_hole(self, seconds: float, cause: str) -> None:
        start, end = self.seconds, self.seconds + seconds
        self.note(f"the sound from {start:.2f} to {end:.2f} s {cause}", (start, end))


class _ByTimestamps(Timeline):
    origin_s = 0.0  # The timestamp of the recording's first moment.
    end_s: float | None = None  # The timestamp at which the last frame ended.
    break_position = 0  # The place of the last packet before the held frames.

    def frames(self) -> Frames:
        usual_s = _UNEVENNESS_S[self.format]
        tick_s = float(self.stream.time_base or 0)
        decoded, failed = self._decoded(), False
        for packet, frames in _restamped(decoded) if self.format == "ogg" else decoded:
            if frames is None:
                failed = True
                if len(self.held) == 1:
                    self.held = []
                continue
            self.position = packet.pos or self.position
            for frame in frames:
                length_s, stamp = frame.samples / frame.sample_rate, frame.pts
                start_s = (self.end_s or 0) if stamp is None else stamp * tick_s
                if self.end_s is None:
                    self.end_s = self._origin(start_s, failed)
                    self.origin_s = self.end_s - self.seconds
                follows = abs(start_s - self.end_s) <= usual_s
                self.end_s = start_s + length_s
                if follows and not failed and not self.held:
                    self.seconds += length_s
                    self.break_position = self.position
                    yield frame
                    continue
                self.held.append(frame)
                if (follows and len(self.held) > 1) or len(self.held) > _MAX_HELD_FRAMES:
                    yield from self._release(self._gap_s(_ROUNDING_S if failed else usual_s))
                    failed = False
        yield from self._release(self._gap_s(usual_s) if len(self.held) > 1 else 0)

    def _origin(self, first_s: float, failed: bool) -> float:
        """Matroska counts from zero, and the others from their earliest track.

        An excerpt of a FLAC or an Ogg starts late too, but has no unread bytes to show for it.
        """
        unread = self.position - (self.sound_start or self.position)
        if 0 < first_s < unread / _LOWEST_BYTES_A_SECOND:
            return 0
        if self.format == "ogg":
            return first_s
        start = 0 if self.format == "matroska" else self.container.start_time
        if start is not None and (failed or first_s > start / av.time_base + _PRIMING_S):
            return start / av.time_base
        return first_s

    def _gap_s(self, tolerance_s: float) -> float:
        """The silence that puts the held frames at the time of their last timestamp."""
        gap_s = (self.end_s or 0) - self.origin_s - self.seconds - _length_s(self.held)
        if gap_s < -_PRIMING_S:  # The next of several joined recordings.
            self.origin_s += gap_s
        if gap_s <= tolerance_s:
            return 0
        if gap_s > self._longest_gap_s():
            self.note(
                f"its timestamps jump by {gap_s:.0f} s at {self.seconds:.2f} s, which is ignored; "
                "later times count only the sound"
            )
            self.origin_s += gap_s
            return 0
        self._note_hole(gap_s, "is damaged or missing, and is read as silence")
        return gap_s

    def _longest_gap_s(self) -> float:
        """The fixed allowance, and twice what the skipped bytes would have held."""
        sound_s = self.seconds - self.silence_s
        skipped = max(0, self.position - self.break_position) / max(1, self.break_position)
        return max(0, MAX_GAP_S + sound_s - self.silence_s) + 2 * skipped * sound_s

    def _reached_s(self) -> float:
        return max(self.seconds, self.end_s or 0)


class _ByBytes(Timeline):
    """Without timestamps, a hole lasts as long as its bytes would at the bit rate so far."""

    sound_bytes = sound_packets = 0

    def frames(self) -> Frames:
        lost = held_bytes = 0
        for size, skipped, frames in self._sized():
            if frames is None:
                lost, held_bytes, self.held = lost + held_bytes + skipped + size, 0, []
                continue
            lost += skipped
            if not lost:
                self.sound_bytes += size
                self.sound_packets += 1
                for frame in frames:
                    self.seconds += frame.samples / frame.sample_rate
                    yield frame
                continue
            self.held += frames
            held_bytes += size
            if len(self.held) > 1:
                yield from self._release(self._gap_s(lost, _length_s(frames)))
                lost = held_bytes = 0
        # An MP3 may end in a little padding, or a tag of some other kind.
        self.ends_broken |= not self.held and lost > _LARGEST_MP3_FRAME * (self.format != "aac")
        yield from self._release()

    def _sized(self) -> Iterator[tuple[int, int, list[av.AudioFrame] | None]]:
        """For each packet but tags: its own bytes, the bytes skipped before it, and its frames."""
        adts, mp3 = self.format == "aac", self.format == "mp3"
        end = tag_bytes = 0
        for packet, frames in self._decoded():
            size, skipped = packet.size, 0
            if adts and (position := packet.pos) is not None:
                skipped, end = max(0, position - end) if end else 0, position + size
            elif mp3 and not frames and tag_bytes <= 0:
                tag_bytes = _tag_bytes(bytes(packet))
            elif mp3 and size > _LARGEST_MP3_FRAME:  # The decoder has skipped leading zeros.
                size = len(bytes(packet).lstrip(b"\0"))
                skipped = packet.size - size
            if tag_bytes > 0:
                tag_bytes -= packet.size
            else:
                yield size, skipped, frames

    def _gap_s(self, lost_bytes: int, packet_s: float) -> float:
        if not self.sound_bytes:
            return 0
        if gap_s := round(lost_bytes / self.sound_bytes * self.sound_packets) * packet_s:
            self._note_hole(
                gap_s,
                "is damaged, and is read as silence; "
                "that length is an estimate from the bit rate, and later times depend on it",
            )
        return gap_s


def _restamped(ogg: Iterator[Decoded]) -> Iterator[Decoded]:
    """Time an Ogg's first page, and the first after a hole, by the page that follows it.

    FFmpeg may stamp such a page as if nothing were missing before it.
    """
    doubtful: list[Decoded] = []
    page, page_end = None, -math.inf
    for packet, frames in ogg:
        position, skipped = packet.pos, False
        if position is not None and position != page:
            skipped = position > page_end + _OGG_OVERHEAD_BYTES
            if doubtful and frames and not skipped:
                _end_at([frame for _, held in doubtful for frame in held or []], frames[0])
            yield from doubtful
            doubtful, page, page_end = [], position, position
        page_end += packet.size
        if skipped or doubtful:
            doubtful.append((packet, frames))
        else:
            yield packet, frames
    yield from doubtful


def _end_at(frames: list[av.AudioFrame], following: av.AudioFrame) -> None:
    """Move frames that are stamped too early. An Ogg's timestamps count samples."""
    stamp = (following.pts or 0) - sum(frame.samples for frame in frames)
    if frames and stamp - (frames[0].pts or 0) > _JITTER_S * following.sample_rate:
        for frame in frames:
            frame.pts, stamp = stamp, stamp + frame.samples


def _format(container: InputContainer) -> str:
    return container.format.name.split(",")[0]


def _length_s(frames: list[av.AudioFrame]) -> float:
    return sum(frame.samples / frame.sample_rate for frame in frames)


def _tag_bytes(packet: bytes) -> int:
    """How far the tags reach that a packet begins with, as where MP3s were joined end to end."""
    if not packet.startswith((b"ID3", b"TAG", b"APETAGEX", b"LYRICS")):
        return 0
    if id3 := re.search(rb"ID3[\2-\4]\0", packet):
        return id3.start() + id3_size(packet[id3.start() :])
    return 32 + int.from_bytes(packet[12:16], "little") if packet[:3] == b"APE" else len(packet)


def _silence(like: av.AudioFrame, seconds: float) -> Frames:
    zero = b"\x80" if like.format.name.startswith("u8") else b"\0"
    for left in range(round(seconds * like.sample_rate), 0, -_SILENCE_SAMPLES):
        frame = av.AudioFrame(like.format, like.layout, min(left, _SILENCE_SAMPLES))
        frame.sample_rate, frame.time_base = like.sample_rate, like.time_base
        for plane in frame.planes:
            plane.update(zero * plane.buffer_size)
        yield frame

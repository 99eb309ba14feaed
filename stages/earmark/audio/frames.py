"""Open a file or a pipe with FFmpeg, and decode it frame by frame."""

import io
import math
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from earmark.audio import headers
from earmark.audio.damage import Frames, Note, timeline
from earmark.audio.pipes import Pipe
from earmark.errors import EarmarkError

_OPTIONS = {
    "max_probe_packets": "1",  # FFmpeg otherwise searches a WAV for disguised surround sound.
    "max_size": "8192",  # Opening a WAV takes time in step with the size of its first packet.
    "protocol_whitelist": "file",  # A playlist named .wav must not reach the network.
}
_IGNORE_LENGTH = {"ignore_length": "1", "seekable": "0"}  # Or it searches the samples for tags.
_TRUE_POSITIONS = {"fflags": "+noparse+nofillin"}  # The ADTS parser hides skipped bytes.
_START_AT_ONCE = {"analyzeduration": "1"}
# PyAV 18 fails on a tag that is not UTF-8 unless told not to. PyAV 19 has no such option.
_LENIENT_TAGS: dict[str, Any] = (
    {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}
)
_MAX_HEADER_BYTES = 2**26


def file_frames(path: Path, note: Note) -> Frames:
    with path.open("rb") as file:
        if not (start := file.read(10)):
            raise EarmarkError(f"{path}: the file is empty")
        options = _IGNORE_LENGTH if headers.length_is_stale(file) else {}
        if headers.is_adts(headers.read_at(file, headers.id3_size(start), 2)):
            options = _TRUE_POSITIONS
        sound_start, end_is_missing = headers.sound_start(file), headers.end_is_missing(file)
    address, offset, start_s = str(path.absolute()), 0, 0.0
    while True:
        with _open(address, path, options) as container:
            sound = timeline(container, note, start_s, sound_start)
            try:
                yield from sound.frames()
                stated_s = sound.stated_s()
                break
            except av.FFmpegError:
                # FFmpeg gives up on a chained Ogg whose rate, channels or codec change.
                ogg = sound.format == "ogg"
                if not (link := ogg and headers.next_ogg_link(path, offset + sound.position)):
                    raise
        offset, start_s, sound_start = link, sound.seconds, None
        address = f"subfile,,start,{offset},end,0,,:{path.absolute()}"
        options = {"protocol_whitelist": "file,subfile"}
    if stated_s or sound.ends_broken or end_is_missing:
        stated = f" of the {stated_s:.2f} s that it states" if stated_s else ""
        note(f"is cut short: the sound ends at {sound.seconds:.2f} s{stated}")


def pipe_frames(path: Path, note: Note) -> Frames:
    with closing(Pipe(path)) as pipe:
        if not (start := pipe.peek(10)):
            raise EarmarkError(f"{path}: ended before any audio arrived")
        if start.startswith(headers.WAV_MARKS):
            yield from _wav_frames(pipe, path)
            return
        tag = headers.id3_size(start)
        options = _TRUE_POSITIONS if headers.is_adts(pipe.peek(tag + 2)[tag:]) else {}
        with _open(pipe, path, options | _START_AT_ONCE) as container:
            yield from timeline(container, note).frames()


def open_seekable(path: Path) -> InputContainer:
    """For a caller that seeks, and so does its own decoding."""
    with path.open("rb") as file:
        options = {"ignore_length": "1"} if headers.length_is_stale(file) else {}
    return _open(str(path.absolute()), path, options)


def _open(source: Any, path: Path, options: dict[str, str]) -> InputContainer:
    container = av.open(source, "r", options=_OPTIONS | options, **_LENIENT_TAGS)
    if not container.streams.audio:
        container.close()
        raise EarmarkError(f"{path}: has no sound track")
    return container


def _wav_frames(pipe: Pipe, path: Path) -> Frames:
    """FFmpeg's own reader would wait for 64 kB, and take a later header or tag for samples."""
    while pipe.peek(4) in headers.WAV_MARKS:  # arecord starts anew every 2 GB.
        header, block_bytes, stated_bytes = _wav_header(pipe, path)
        with _open(io.BytesIO(header + bytes(block_bytes)), path, _IGNORE_LENGTH) as container:
            codec = container.streams.audio[0].codec_context
            if not codec.name.startswith(("pcm_", "adpcm_")):
                raise EarmarkError(f"{path}: a WAV in a pipe should hold PCM, not {codec.name}")
            for samples in _wav_samples(pipe, block_bytes, stated_bytes):
                yield from codec.decode(av.Packet(samples))
    while pipe.read():  # Leaving tags unread would fail the writer.
        pass


def _wav_header(pipe: Pipe, path: Path) -> tuple[bytes, int, int]:
    """All that comes before the samples, the size of a block of them, and their stated size."""
    header = bytearray(pipe.take(12))
    chunks: dict[bytes, bytes] = {}
    while len(start := pipe.take(8)) == 8:
        header += start
        name, size = start[:4], int.from_bytes(start[4:], "little")
        block_bytes = int.from_bytes(chunks.get(b"fmt ", b"")[12:14], "little")
        if name == b"data" and block_bytes:
            long_size = int.from_bytes(chunks.get(b"ds64", b"")[8:16], "little")
            return bytes(header), block_bytes, long_size or size
        if len(header) + size > _MAX_HEADER_BYTES:
            break
        chunks[name] = pipe.take(size + size % 2)
        header += chunks[name]
    raise EarmarkError(f"{path}: cannot be read as audio (its WAV header is incomplete)")


def _wav_samples(pipe: Pipe, block_bytes: int, left: float) -> Iterator[bytes]:
    """Whole blocks up to the stated end, and on past it unless a header or a tag is there."""
    while True:
        while left >= block_bytes:
            if not (samples := pipe.read(left, block_bytes)):
                return
            left -= len(samples)
            yield samples
        odd = int(left)
        beyond = pipe.peek(odd + headers.BYTES_TO_JUDGE)[odd:]
        if beyond.startswith(headers.WAV_MARKS) or not headers.are_samples(beyond):
            pipe.take(odd)
            return
        left = math.inf

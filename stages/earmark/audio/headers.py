"""What a file's own bytes say about its length, where FFmpeg does not pass it on."""

import mmap
import os
import re
from pathlib import Path
from typing import BinaryIO

WAV_MARKS = (b"RIFF", b"RF64")
BYTES_TO_JUDGE = 1024
_OGG_HEADER_PAGE = rb"(?s)OggS\0.(\0{8}|\xff{8}).{13}"  # It has no time of its own.
_OGG_PAGE_HEADER_BYTES = 27 + 255
_LARGEST_OGG_PAGE = 65_307
_XING_SIZE = rb"(?s)^\xff.{12,37}(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f]....(....)"
_SLACK_BYTES = 64  # Many programs count a WAV's header wrongly.


def id3_size(start: bytes) -> int:
    """The length of the ID3v2 tag that these bytes begin with, or 0."""
    if not start.startswith(b"ID3"):
        return 0
    return 10 + sum(byte << 7 * place for place, byte in enumerate(reversed(start[6:10])))


def is_adts(start: bytes) -> bool:
    return bool(re.match(rb"\xff[\xf0\xf1\xf8\xf9]", start))


def are_samples(beyond: bytes) -> bool:
    """Whether what follows a WAV's stated end is more sound, and not a tag or a chunk."""
    tag = re.match(rb"(?s)\0?(?:ID3|APETAGEX|[\w ]{4}...\0)", beyond)
    return len(beyond) == BYTES_TO_JUDGE and not tag


def length_is_stale(file: BinaryIO) -> bool:
    """Whether a WAV goes on past its stated end, as after a power cut or past 4 GB."""
    header = read_at(file, 0, 8)
    end = 8 + int.from_bytes(header[4:], "little")
    return header.startswith(b"RIFF") and are_samples(read_at(file, end, BYTES_TO_JUDGE))


def end_is_missing(file: BinaryIO) -> bool:
    """Whether a WAV or an MP3 is shorter than it states, or an Ogg lacks its closing page."""
    header, size = read_at(file, 0, 28), file.seek(0, os.SEEK_END)
    if header.startswith(WAV_MARKS):
        stated = int.from_bytes(header[4:8] if header[:4] == b"RIFF" else header[20:], "little")
        # A program that writes to a pipe cannot know the length, and states about 2 or 4 GB.
        unknown = any(abs(stated - limit) < 2**17 for limit in (2**31, 2**32))
        return not unknown and stated > size + _SLACK_BYTES
    if header.startswith(b"OggS"):
        tail = read_at(file, max(0, size - _LARGEST_OGG_PAGE), _LARGEST_OGG_PAGE)
        return not _closes_ogg(tail[tail.rfind(b"OggS\0") :])
    xing = re.search(_XING_SIZE, read_at(file, id3_size(header), 64))
    return xing is not None and int.from_bytes(xing[1]) > size + _SLACK_BYTES


def sound_start(file: BinaryIO) -> int | None:
    """Where the headers of a FLAC or an Ogg end, and so where its first packet should be."""
    start, position = read_at(file, 0, 4), 0
    if start == b"fLaC":
        position, last = 4, False
        while not last and len(block := read_at(file, position, 4)) == 4:
            position, last = position + 4 + int.from_bytes(block[1:]), block[0] >= 0x80
    elif start == b"OggS":
        while re.match(_OGG_HEADER_PAGE, page := read_at(file, position, _OGG_PAGE_HEADER_BYTES)):
            position += _ogg_page_bytes(page)
    return position or None


def next_ogg_link(path: Path, after: int) -> int | None:
    """Where the next recording begins in a chained Ogg: at a first page, whose time is zero."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        found = content.find(b"OggS\0\2" + bytes(8), after + 1)
    return found if found >= 0 else None


def read_at(file: BinaryIO, position: int, size: int) -> bytes:
    file.seek(position)
    return file.read(size)


def _closes_ogg(page: bytes) -> bool:
    """Whether a page is whole and has the end-of-stream flag (RFC 3533)."""
    return len(page) >= 27 and bool(page[5] & 4) and len(page) >= _ogg_page_bytes(page)


def _ogg_page_bytes(page: bytes) -> int:
    body = 27 + page[26]
    return body + sum(page[27:body])

"""Hashes, all-or-nothing writes, and the cache of what is costly but can be rebuilt."""

import functools
import hashlib
import json
import os
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import platformdirs
import safetensors.numpy

Arrays = dict[str, np.ndarray]
LIBRARY = Path(__file__).parents[1]
_PARTIAL = ".partial-"
_CHECKSUM_BYTES = 4


def cache_folder(name: str) -> Path:
    root = os.environ.get("EARMARK_CACHE") or platformdirs.user_cache_dir("earmark")
    return Path(root).expanduser().absolute() / name


def file_digest(path: Path, algorithm: str = "sha256") -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


def digest(*values: object) -> str:
    """A short hash of plain values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]


def code_digest(*patterns: str) -> str:
    """A hash of the library's files that match, so that an edit outdates what they computed."""
    return digest([file_digest(path) for p in patterns for path in sorted(LIBRARY.glob(p))])


@functools.cache
def library_digest() -> str:
    """A hash of the whole library as this process first saw it, which is the code that it runs."""
    return code_digest("**/*.py")


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Yield a path to write a file or folder at, which replaces `target` only when complete."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=_PARTIAL, dir=target.parent) as scratch:
        draft = Path(scratch, "new")
        yield draft
        if target.is_dir() and draft.is_dir():
            target.rename(Path(scratch, "old"))
        draft.replace(target)


def is_whole(path: Path) -> bool:
    """Whether a path is anything but what a killed `atomic` left behind."""
    return not path.name.startswith(_PARTIAL)


def write_bytes(path: Path, content: bytes) -> None:
    """Replace a file whole. Opening it to write would follow its hard link into DVC's cache."""
    with atomic(path) as draft:
        draft.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def save_arrays(path: Path, arrays: Arrays) -> None:
    write_bytes(path, _serialised(arrays))


def load_arrays(path: Path) -> Arrays:
    return safetensors.numpy.load(path.read_bytes())


def cached(path: Path, compute: Callable[[], Arrays]) -> Arrays:
    """The arrays at `path`, computed and stored first if they are absent or damaged.

    The file ends in its checksum, so read it with this function and not with `load_arrays`.
    """
    with suppress(OSError, safetensors.SafetensorError):
        stored = path.read_bytes()
        content = stored[:-_CHECKSUM_BYTES]
        if stored.endswith(_checksum(content)):
            return safetensors.numpy.load(content)
    arrays = compute()
    content = _serialised(arrays)
    with writing_cache(path):
        write_bytes(path, content + _checksum(content))
    return arrays


def cached_file(path: Path, build: Callable[[], bytes]) -> Path:
    """A file for another library to open, built first if it is absent or damaged."""
    checksum = path.with_name(f"{path.name}.crc32")
    with suppress(OSError):
        if checksum.read_bytes() == _checksum(path.read_bytes()):
            return path
    content = build()
    with writing_cache(path):
        write_bytes(path, content)
        write_bytes(checksum, _checksum(content))
    return path


@contextmanager
def writing_cache(path: Path) -> Iterator[None]:
    """Say how to move the cache if it cannot be written.

    The error stays an OSError, so that no caller takes it for the fault of one recording.
    """
    try:
        yield
    except OSError as error:
        raise OSError(
            f"{path}: cannot be written to the cache ({error.strerror}). "
            "Set EARMARK_CACHE to a folder that you can write to and that has room."
        ) from None


def _serialised(arrays: Arrays) -> bytes:
    # safetensors writes a strided array's memory as it lies, whatever the strides say.
    return safetensors.numpy.save({k: v.copy(order="C") for k, v in arrays.items()})


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(_CHECKSUM_BYTES)

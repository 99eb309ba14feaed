"""Hashes, all-or-nothing writes, and the cache of what is costly but can be rebuilt."""

import hashlib
import json
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import platformdirs
import safetensors.numpy

Arrays = dict[str, np.ndarray]
LIBRARY = Path(__file__).parents[1]
_PARTIAL = ".partial-"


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


def save_arrays(path: Path, arrays: Arrays) -> None:
    # safetensors writes a strided array's memory as it lies, whatever the strides say.
    path.write_bytes(safetensors.numpy.save({k: v.copy(order="C") for k, v in arrays.items()}))


def load_arrays(path: Path) -> Arrays:
    return safetensors.numpy.load(path.read_bytes())


def cached(path: Path, compute: Callable[[], Arrays]) -> Arrays:
    """The arrays at `path`, computed and stored first if they are absent or damaged."""
    try:
        return load_arrays(path)
    except (FileNotFoundError, safetensors.SafetensorError):
        arrays = compute()
    with atomic(path) as draft:
        save_arrays(draft, arrays)
    return arrays

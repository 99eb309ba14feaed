"""Hash many files by their content."""

import os
from pathlib import Path

from earmark.core.parallel import each, progress, slow_apart
from earmark.core.storage import file_digest

_BYTES_WORTH_A_THREAD = 2**18


def hash_files(paths: list[str]) -> tuple[dict[str, str], list[str]]:
    """Each readable file's hash by its path, and what is wrong with the others."""
    found = slow_apart(_attempt, paths, _is_large, lambda large: each(_attempt, large))
    results = dict(zip(paths, progress(found, "hashing", len(paths)), strict=True))
    hashes = {path: result for path, result in results.items() if isinstance(result, str)}
    return hashes, [f"{path}: {error}" for path, error in results.items() if path not in hashes]


def _is_large(path: str) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) > _BYTES_WORTH_A_THREAD


def _attempt(path: str) -> str | OSError:
    try:
        return file_digest(Path(path))
    except OSError as error:
        return error

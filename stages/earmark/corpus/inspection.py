"""Decode each file once, to learn whether it can be read and what it holds."""

from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from earmark.annotations.listing import check_size
from earmark.audio.decode import Recording
from earmark.audio.levels import band_levels
from earmark.audio.windows import tile
from earmark.core.parallel import each, progress, slow_apart
from earmark.core.storage import Arrays, cache_folder, cached, code_digest, digest
from earmark.corpus.duplicates import SAMPLE_RATE, signature
from earmark.corpus.hashing import hash_files
from earmark.errors import EarmarkError

SILENT_PEAK = 1e-4
CLIPPED_SHARE = 0.01
LEVELS_RATE = 16_000
_FILES_WORTH_PROCESSES = 1000

Outcome = Arrays | str  # A file's findings, or what is wrong with it.


def inspect_all(
    paths: list[str], window_s: float | None
) -> tuple[dict[str, tuple[str, Arrays]], list[str]]:
    """Each readable file's hash and findings by its path, and what is wrong with the others.

    With `window_s` the files are long recordings, and the findings describe each window.
    """
    code = code_digest("audio/*.py", "corpus/inspection.py", "corpus/duplicates.py")
    cache = cache_folder("features") / digest(code, window_s)
    look: Callable[[Recording], Arrays] = (lambda r: _windows(r, window_s)) if window_s else _clip

    def inspect(file: tuple[str, str]) -> Outcome:
        path, content = file
        try:
            return cached(cache / content, lambda: look(Recording(Path(path))))
        except EarmarkError as error:
            return str(error)

    def inspect_new(new: list[tuple[str, str]]) -> Iterator[Outcome]:
        # Short files are mostly Python's own work, which threads cannot share.
        many = len(new) > _FILES_WORTH_PROCESSES
        size = 50 if many else 1
        batches = [new[i : i + size] for i in range(0, len(new), size)]
        found = each(lambda batch: list(map(inspect, batch)), batches, processes=many)
        return progress(chain.from_iterable(found), "reading", len(new))

    hashes, problems = hash_files(paths)
    files, readable = list(hashes.items()), {}
    outcomes = slow_apart(inspect, files, lambda file: not (cache / file[1]).exists(), inspect_new)
    for (path, content), outcome in zip(files, outcomes, strict=True):
        if isinstance(outcome, str):
            problems.append(outcome)
        else:
            readable[path] = content, outcome
    return readable, problems


def _clip(recording: Recording) -> Arrays:
    wave = recording.read(SAMPLE_RATE)
    return _findings(recording, [0], signature(wave))


def _windows(recording: Recording, window_s: float) -> Arrays:
    starts, levels = [], []
    for start, window in tile(recording.stream(LEVELS_RATE), round(window_s * LEVELS_RATE)):
        starts.append(start / LEVELS_RATE)
        levels.append(band_levels(window, LEVELS_RATE, window_s))
        check_size(len(starts))
    opening = signature(Recording(recording.path).opening(SAMPLE_RATE))
    return _findings(recording, starts, opening) | {"levels": np.stack(levels)}


def _findings(recording: Recording, starts: list[float], signature: np.ndarray) -> Arrays:
    return {
        "start_s": np.array(starts, float),
        "duration_s": np.array(recording.seconds),
        "sample_rate": np.array(recording.sample_rate),
        "channels": np.array(recording.channels),
        "silent": np.array(recording.peak < SILENT_PEAK),
        "clipped": np.array(recording.clipped_s > CLIPPED_SHARE * recording.seconds),
        "signature": signature,
    }

"""Decode each file once, to learn whether it can be read and what it holds."""

from collections.abc import Callable
from itertools import chain
from pathlib import Path

import numpy as np

from earmark.audio.decode import Recording
from earmark.audio.levels import band_levels
from earmark.audio.windows import tile
from earmark.datasets.duplicates import SAMPLE_RATE, signature
from earmark.datasets.listing import check_size
from earmark.errors import EarmarkError
from earmark.parallel import each, progress
from earmark.storage import Arrays, cache_folder, cached, code_digest, digest, file_digest

SILENT_PEAK = 1e-4
CLIPPED_SHARE = 0.01
LEVELS_RATE = 16_000
_FILES_WORTH_PROCESSES = 1000


def inspect_all(
    paths: list[str], window_s: float | None
) -> tuple[dict[str, tuple[str, Arrays]], list[str]]:
    """Each readable file's hash and findings by its path, and what is wrong with the others.

    With `window_s` the files are long recordings, and the findings describe each window.
    """
    code = code_digest("audio/*.py", "datasets/inspection.py", "datasets/duplicates.py")
    cache = cache_folder("features") / digest(code, window_s)
    look: Callable[[Recording], Arrays] = (lambda r: _windows(r, window_s)) if window_s else _clip

    def inspect(path: str) -> tuple[str, Arrays] | str:
        try:
            content = file_digest(Path(path))
            return content, cached(cache / content, lambda: look(Recording(Path(path))))
        except EarmarkError as error:
            return str(error)
        except (FileNotFoundError, PermissionError) as error:
            return f"{path}: {error}"

    # Short files are mostly Python's own work, which threads cannot share.
    many = len(paths) > _FILES_WORTH_PROCESSES
    size = 50 if many else 1
    batches = [paths[i : i + size] for i in range(0, len(paths), size)]
    found = each(lambda batch: list(map(inspect, batch)), batches, processes=many)
    results = list(progress(chain.from_iterable(found), "reading", len(paths)))
    readable = {p: r for p, r in zip(paths, results, strict=True) if not isinstance(r, str)}
    return readable, [r for r in results if isinstance(r, str)]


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

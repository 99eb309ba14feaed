"""Decode each file once, to learn whether it can be read and what it holds."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import soxr

from earmark.audio.decode import OPENING_S, Recording, check_length
from earmark.core.parallel import each, progress, slow_apart
from earmark.core.storage import Arrays, cache_folder, cached, code_digest
from earmark.corpus import duplicates, ear
from earmark.errors import EarmarkError

SILENT_PEAK = 1e-4
CLIPPED_SHARE = 0.01
_FILES_WORTH_PROCESSES = 1000

Outcome = Arrays | str  # A file's findings, or what is wrong with it.


def inspect_all(digests: dict[str, str], *, clips: set[str]) -> tuple[dict[str, Arrays], list[str]]:
    """Each readable file's findings by its path, and what is wrong with the others.

    `digests` has each file's hash by its path. The paths in `clips` have a limit on their length.
    """
    code = code_digest(
        "audio/*.py", "corpus/duplicates.py", "corpus/ear.py", "corpus/inspection.py"
    )
    cache = cache_folder("features") / code

    def inspect(file: tuple[str, str]) -> Outcome:
        path, content = file
        try:
            found = cached(cache / content, lambda: _findings(Path(path), path in clips))
            if path in clips:  # The file may have been cached as a long recording.
                check_length(float(found["duration_s"]), path)
        except EarmarkError as error:
            return str(error)
        return found

    def inspect_new(new: list[tuple[str, str]]) -> Iterator[Outcome]:
        # Short files are mostly Python's own work, which threads cannot share.
        many = len(new) > _FILES_WORTH_PROCESSES
        size = 50 if many else 1
        batches = [new[i : i + size] for i in range(0, len(new), size)]
        found = each(lambda batch: list(map(inspect, batch)), batches, processes=many)
        return progress(chain.from_iterable(found), "reading", len(new))

    files = list(digests.items())
    found = slow_apart(inspect, files, lambda file: not (cache / file[1]).exists(), inspect_new)
    outcomes = dict(zip(digests, found, strict=True))
    return (
        {path: outcome for path, outcome in outcomes.items() if not isinstance(outcome, str)},
        [outcome for outcome in outcomes.values() if isinstance(outcome, str)],
    )


def _findings(path: Path, is_clip: bool) -> Arrays:
    recording, opening, wanted = Recording(path), [], OPENING_S * ear.SAMPLE_RATE
    for block in recording.stream(ear.SAMPLE_RATE):
        if wanted:
            opening.append(block[:wanted])
            wanted -= len(opening[-1])
        if is_clip:
            check_length(recording.seconds, path)
    wave = np.concatenate(opening)
    narrow = soxr.resample(np.append(wave, wave[-1]), ear.SAMPLE_RATE, duplicates.SAMPLE_RATE)
    return {
        "duration_s": np.array(recording.seconds),
        "sample_rate": np.array(recording.sample_rate),
        "channels": np.array(recording.channels),
        "silent": np.array(recording.peak < SILENT_PEAK),
        "clipped": np.array(recording.clipped_s > CLIPPED_SHARE * recording.seconds),
        "signature": duplicates.signature(narrow),
        "fingerprint": ear.fingerprint(wave, recording.sample_rate),
        "damage": np.frombuffer("\n".join(recording.damage).encode(), np.uint8),
    }

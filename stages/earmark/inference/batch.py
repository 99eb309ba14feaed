"""`predict` and `detect` over files and folders, where one bad file costs no other its result."""

import functools
import io
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from earmark.annotations.event_files import SUFFIXES, write_events, write_rows
from earmark.core.parallel import each, on_cluster, progress, spread
from earmark.core.storage import atomic
from earmark.corpus.files import audio_files
from earmark.detection.events import Event
from earmark.errors import EarmarkError, refuse_all
from earmark.inference.classifier import Classifier
from earmark.inference.detect import detect

Result = TypeVar("Result")


def predict_files(model_path: Path, paths: list[Path], top: int) -> None:
    model = Classifier.load(model_path)
    files, problems = _expand(paths)
    work = functools.partial(_attempt, lambda path: model.predict(path, top=top))
    write_rows(sys.stdout, [("path", "label", "probability")])
    results = progress(each(work, files), "files", len(files))
    for path, ranked in _successes(list(files), results, problems):
        write_rows(sys.stdout, [(path, label, f"{chance:.4f}") for label, chance in ranked])


def detect_files(
    model_path: Path,
    paths: list[Path],
    *,
    style: str,
    out: Path | None,
    plot: Path | None,
    threshold: float | None,
    gap_s: float | None,
) -> None:
    model = Classifier.load(model_path)
    files, problems = _expand(paths)
    if style != "csv" and len(files) > 1 and not out:
        raise EarmarkError(f"--format {style} needs --out FOLDER when there are several recordings")
    tables = _targets(files, out, SUFFIXES[style])
    pictures = _targets(files, plot, ".png")
    absolute = [path.absolute() for path in files]
    if on_cluster():
        remote = functools.partial(_detect_with, model.folder, threshold, gap_s)
        results = spread(functools.partial(_attempt, remote), absolute, "files")
    else:  # Each file already takes every core.
        local = functools.partial(detect, model, threshold=threshold, gap_s=gap_s)
        results = progress((_attempt(local, path) for path in files), "files", len(files))
    top_hz = model.features.rate / 2
    for count, (path, events) in enumerate(_successes(list(files), results, problems)):
        text = io.StringIO() if out else sys.stdout
        write_events(text, style, path, events, top_hz, header=bool(out or not count))
        if isinstance(text, io.StringIO) and out:
            _write(tables[path], text.getvalue().encode())
        if plot:
            from earmark.report.timeline import timeline

            _write(pictures[path], timeline(path, events))


def _detect_with(
    folder: Path, threshold: float | None, gap_s: float | None, path: Path
) -> list[Event]:
    return detect(Classifier(folder), path, threshold=threshold, gap_s=gap_s)


def _expand(paths: list[Path]) -> tuple[dict[Path, Path], list[str]]:
    """Each file with its path below the folder that it was found in, and the paths with none."""
    files, problems = {}, []
    for path in paths:
        try:
            for file in audio_files(path):
                files[file] = file.relative_to(path if path.is_dir() else path.parent)
        except EarmarkError as error:
            problems.append(str(error))
    return files, problems


def _targets(files: dict[Path, Path], folder: Path | None, suffix: str) -> dict[Path, Path]:
    """Where each file's result goes. These names are also those of annotations: overwrite none."""
    if folder is None:
        return {}
    owners: dict[Path, Path] = {}
    for path, relative in files.items():
        target = folder / relative.with_name(relative.stem + suffix)
        if owners.setdefault(target, path) != path:
            raise EarmarkError(f"{owners[target]} and {path} would both be written to {target}")
    taken = [str(target) for target in owners if os.path.lexists(target)]
    refuse_all("these files exist already; remove them or choose another folder:", taken)
    return {path: target for target, path in owners.items()}


def _attempt(work: Callable[[Path], Result], path: Path) -> Result | EarmarkError:
    try:
        return work(path)
    except EarmarkError as error:
        return error


def _successes(
    files: list[Path], results: Iterator[Result | EarmarkError], problems: list[str]
) -> Iterator[tuple[Path, Result]]:
    """Yield what worked, and then raise all that did not."""
    for path, result in zip(files, results, strict=True):
        if isinstance(result, EarmarkError):
            problems.append(str(result))
        else:
            yield path, result
    refuse_all("these could not be read:", list(dict.fromkeys(problems)))


def _write(path: Path, content: bytes) -> None:
    with atomic(path) as draft:
        draft.write_bytes(content)

"""`predict` and `detect` over files, folders and pipes."""

import functools
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from earmark.annotations.sheets import write_rows
from earmark.annotations.spans import Span
from earmark.audio.decode import Recording, tell_damage
from earmark.audio.pipes import ctrl_c_ends_input, is_pipe
from earmark.core.parallel import each, on_cluster, progress, spread
from earmark.core.storage import digest
from earmark.detection.events import Event
from earmark.errors import EarmarkError, tell
from earmark.inference.classifier import Classifier
from earmark.inference.detect import detect, listen
from earmark.inference.event_tables import SUFFIXES, Summary, write_events
from earmark.inference.files import Files, attempt
from earmark.inference.outputs import Outputs, audio_digest, encoded
from earmark.inference.receipts import Findings

Settings = dict[str, float | None]  # The keyword arguments of `detect`.


def predict_files(
    model_path: Path,
    paths: list[Path],
    top: int | None = None,
    *,
    always_name: bool = False,
    wide: bool = False,
) -> None:
    """Print a row for each answer or, if `wide`, a row a file with a column a class."""
    if wide and top:
        raise EarmarkError("--wide gives every class, so it takes no --top")
    model, files = Classifier.load(model_path), Files(paths)

    def rows(path: Path) -> Sequence[Sequence[object]]:
        recording = Recording(path, warn=True)
        if wide:
            return [(path, *(f"{chance:.4f}" for chance in model.probabilities(recording)))]
        answers = model.predict(recording, top=top, always_name=always_name)
        return [(path, label, f"{chance:.4f}") for label, chance in answers]

    write_rows(sys.stdout, [("path", *(model.labels if wide else ("label", "probability")))])
    results = each(functools.partial(attempt, rows), files.paths)
    for _, found in files.successes(progress(results, "files", len(files.paths))):
        write_rows(sys.stdout, found)
    files.refuse_failures()


def detect_files(
    model_path: Path,
    paths: list[Path],
    *,
    style: str,
    out: Path | None,
    plot: Path | None,
    threshold: float | None,
    gap_s: float | None,
    summary: Path | None = None,
) -> None:
    """Print the events, or write a table for each recording that has none yet in `out`."""
    live = any(map(is_pipe, paths))
    if live and (len(paths) > 1 or out or plot):
        raise EarmarkError("a stream is read alone, with no --out or --plot; redirect the output")
    model, files = Classifier.load(model_path), Files(paths)
    if style != "csv" and len(files.paths) > 1 and not out:
        raise EarmarkError(f"--format {style} needs --out FOLDER when there are several recordings")
    settings = {"threshold": threshold, "gap_s": gap_s}
    outputs = Outputs(files.names, digest(model.digest, settings), summary)
    if out:
        outputs.add(out, SUFFIXES[style], functools.partial(_table, model, style))
    if plot:
        outputs.add(plot, ".png", functools.partial(_picture, model))
    done, totals = outputs.done(), Summary(model.event_labels)
    if live:
        _follow(model, settings, style, paths[0], totals)
    else:
        results = _findings(model, settings, files.paths, done, hashed=bool(out or plot))
        for count, (path, found) in enumerate(files.successes(results)):
            tell_damage(path, found.damage)
            if not out:
                write_events(
                    sys.stdout, style, path, found.events, _top_hz(model), header=not count
                )
            outputs.write(path, found)
            for event in found.events:
                totals.count(event)
            totals.end_row(path, found.duration_s)
    outputs.write_summary(totals)
    files.refuse_failures()


def _follow(model: Classifier, settings: Settings, style: str, pipe: Path, totals: Summary) -> None:
    """Print each event as it ends, until the pipe closes or Ctrl-C is pressed."""
    recording = Recording(pipe, warn=True)
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    with ctrl_c_ends_input():
        events = totals.counting(map(_span, listen(model, recording, **settings)))
        write_events(sys.stdout, style, pipe, events, _top_hz(model))
    totals.end_row(pipe, recording.seconds)


def _findings(
    model: Classifier,
    settings: Settings,
    paths: list[Path],
    done: dict[Path, Findings],
    *,
    hashed: bool,
) -> Iterator[Findings | EarmarkError]:
    """Each recording's findings in order, searching only those that are not done."""
    if done:
        tell(f"{len(done)} of {len(paths)} recordings were done by an earlier run")
    rest = [path for path in paths if path not in done]
    search = functools.partial(_search, model, settings, hashed)
    if on_cluster():
        new = spread(functools.partial(attempt, search), [p.absolute() for p in rest], "files")
    else:  # Each file already takes every core.
        new = progress((attempt(search, path) for path in rest), "files", len(rest))
    return (done.get(path) or next(new) for path in paths)


def _search(model: Classifier, settings: Settings, hashed: bool, path: Path) -> Findings:
    audio, recording = audio_digest(path) if hashed else "", Recording(path)
    events = detect(model, recording, **settings)
    return Findings(audio, recording.seconds, list(map(_span, events)), recording.damage)


def _span(event: Event) -> Span:
    numbers = event.probability, event.low_hz, event.high_hz
    return Span(float(event.start_s), float(event.end_s), event.label, *map(float, numbers))


def _top_hz(model: Classifier) -> float:
    return model.features.rate / 2


def _table(model: Classifier, style: str, path: Path, found: Findings) -> bytes:
    return encoded(lambda file: write_events(file, style, path, found.events, _top_hz(model)))


def _picture(model: Classifier, path: Path, found: Findings) -> bytes:
    from earmark.report.media import Band
    from earmark.report.timeline import timeline

    events = [Event(e.start_s, e.end_s, e.label, e.probability or 0) for e in found.events]
    return timeline(path, events, Band.of(model.card.features))

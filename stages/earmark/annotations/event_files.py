"""Events as CSV, as a Raven selection table, and as Audacity labels."""

import csv
from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

from earmark.core.cells import protect
from earmark.detection.events import Event

CSV_HEADER = ("path", "start_s", "end_s", "label", "probability")
RAVEN_HEADER = (
    "Selection",
    "View",
    "Channel",
    "Begin Time (s)",
    "End Time (s)",
    "Low Freq (Hz)",
    "High Freq (Hz)",
    "Annotation",
    "Probability",
)
SUFFIXES = {"csv": ".csv", "raven": ".Table.1.selections.txt", "audacity": ".txt"}


def write_rows(file: TextIO, rows: Iterable[Iterable[object]], separator: str = ",") -> None:
    cells = ([protect(str(cell)) for cell in row] for row in rows)
    csv.writer(file, delimiter=separator, lineterminator="\n").writerows(cells)
    file.flush()


def write_events(
    file: TextIO, style: str, path: Path, events: list[Event], top_hz: float, *, header: bool = True
) -> None:
    rows = [(f"{e.start_s:.3f}", f"{e.end_s:.3f}", e.label, f"{e.probability:.4f}") for e in events]
    if style == "csv":
        write_rows(file, [CSV_HEADER] * header + [(path, *row) for row in rows])
    elif style == "raven":
        selections = [
            (number, "Spectrogram 1", 1, start, end, 0.0, top_hz, label, probability)
            for number, (start, end, label, probability) in enumerate(rows, 1)
        ]
        write_rows(file, [RAVEN_HEADER, *selections], "\t")
    else:  # Audacity knows no quoting.
        file.writelines(
            f"{a}\t{b}\t{protect(' '.join(label.split()))}\n" for a, b, label, _ in rows
        )

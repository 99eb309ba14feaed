"""Events as CSV, Raven or Audacity tables, and their totals for each recording and class."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TextIO

from earmark.annotations import audacity, raven
from earmark.annotations.sheets import write_rows
from earmark.annotations.spans import Span

CSV_HEADER = ("path", "start_s", "end_s", "label", "probability")
SUFFIXES = {"csv": ".csv", "raven": raven.SUFFIX, "audacity": audacity.SUFFIX}


def write_events(
    file: TextIO,
    style: str,
    path: Path,
    events: Iterable[Span],
    top_hz: float,
    *,
    header: bool = True,
) -> None:
    """Write each event as it comes."""
    if style == "csv":
        rows = (
            (path, f"{e.start_s:.3f}", f"{e.end_s:.3f}", e.label, f"{e.probability:.4f}")
            for e in events
        )
        write_rows(file, itertools.chain([CSV_HEADER] * header, rows))
    elif style == "raven":
        raven.write(file, events, top_hz)
    else:  # With no bands: their extra rows break most programs that read label tracks.
        audacity.write(file, (Span(e.start_s, e.end_s, e.label) for e in events))


class Summary:
    """A row for each recording, with the count and the seconds of each class."""

    def __init__(self, labels: Sequence[str]) -> None:
        self._labels = labels
        columns = (f"{label}_{total}" for label in labels for total in ("count", "seconds"))
        self.rows: list[list[object]] = [["path", "duration_s", *columns]]
        self._counts: Counter[str] = Counter()
        self._seconds: defaultdict[str, float] = defaultdict(float)

    def counting(self, events: Iterable[Span]) -> Iterator[Span]:
        """Pass events on, and add them to the next row."""
        for event in events:
            self.count(event)
            yield event

    def count(self, event: Span) -> None:
        self._counts[event.label] += 1
        self._seconds[event.label] += event.end_s - event.start_s

    def end_row(self, path: Path, duration_s: float) -> None:
        row: list[object] = [path, f"{duration_s:.3f}"]
        for label in self._labels:
            row += [self._counts.pop(label, 0), f"{self._seconds.pop(label, 0):.3f}"]
        self.rows.append(row)

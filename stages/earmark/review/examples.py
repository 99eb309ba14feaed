"""What the labels say of the index's windows: the rows that the quick model learns from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import isnan

import numpy as np

from earmark.annotations.listing import Entry
from earmark.annotations.verdicts import TIME_DIGITS, FileSpan
from earmark.core.labels import BACKGROUND
from earmark.core.split_names import NEVER_TESTED
from earmark.review.index import Index

MAX_FOLDER_ROWS = 8_000  # Past this the folder's labels are sampled, so that a refit stays quick.


@dataclass(frozen=True)
class Examples:
    labels: list[str]
    spans: list[FileSpan]
    named: list[str]  # The label that each span was given, which may be none.
    vectors: np.ndarray
    present: np.ndarray  # (rows, classes)
    known: np.ndarray  # (rows, classes). After a lone "not this", only that class is known.
    fair: np.ndarray  # Whether it may be tested on: it was not selected by the model.
    groups: np.ndarray

    @property
    def complete(self) -> np.ndarray:
        return np.all(self.known, axis=1)


@dataclass
class _Row:
    """All that is said of one run of windows."""

    entry: Entry
    present: set[str] = field(default_factory=set)
    absent: set[str] = field(default_factory=set)
    fair: bool = False


def span_of(entry: Entry) -> FileSpan:
    if isnan(entry.start_s):
        return entry.name, None, None
    return entry.name, round(entry.start_s, TIME_DIGITS), round(entry.end_s, TIME_DIGITS)


def classes_of(entries: list[Entry]) -> list[str]:
    return sorted({entry.label for entry in entries if entry.present} - {"", BACKGROUND})


def gather(entries: list[Entry], index: Index, groups: Mapping[str, str]) -> Examples:
    """`groups` names each recording's group."""
    labels = classes_of(entries)
    rows = _sampled(_rows([entry for entry in entries if entry.name in index.rows], index))
    column = {label: number for number, label in enumerate(labels)}
    present, known = np.zeros((2, len(rows), len(labels)), bool)
    for number, row in enumerate(rows.values()):
        present[number, [column[label] for label in row.present & column.keys()]] = True
        known[number, [column[label] for label in row.absent & column.keys()]] = True
        known[number] |= bool(row.present)
    firsts = [row.entry for row in rows.values()]
    return Examples(
        labels,
        spans=[span_of(entry) for entry in firsts],
        named=[entry.label for entry in firsts],
        vectors=index.pooled(list(rows)),
        present=present,
        known=known,
        fair=np.array([row.fair for row in rows.values()], bool),
        groups=np.array([groups.get(e.name, e.name) for e in firsts], str),
    )


def _rows(entries: list[Entry], index: Index) -> dict[range, _Row]:
    rows: dict[range, _Row] = {}
    for entry in entries + _gaps(entries, index):
        if windows := index.holding(span_of(entry)):
            row = rows.setdefault(windows, _Row(entry))
            if entry.present and not any(row.present):
                row.entry = entry
            (row.present if entry.present else row.absent).add(entry.label)
            row.fair |= not (entry.partial and entry.fold == NEVER_TESTED)
    return rows


def _gaps(entries: list[Entry], index: Index) -> list[Entry]:
    """An empty label for each window between the events of completely annotated recordings."""
    events = [entry for entry in entries if not (entry.partial or isnan(entry.start_s))]
    empty = np.zeros(len(index), bool)
    annotated = {entry.name: entry for entry in events}
    for name in annotated:
        empty[index.rows[name]] = True
    for entry in events:
        empty[index.touching(span_of(entry))] = False
    gaps = np.flatnonzero(empty)
    spans = map(index.span, gaps[:: len(gaps) // MAX_FOLDER_ROWS + 1])
    return [
        annotated[name]._replace(label="", start_s=start_s, end_s=end_s)
        for name, start_s, end_s in spans
        if start_s is not None and end_s is not None
    ]


def _sampled(rows: dict[range, _Row]) -> dict[range, _Row]:
    """Every verdict, and an equal share of the limit for each label of the folder's."""
    by_label: dict[str, list[range]] = {}
    for windows, row in rows.items():
        if not row.entry.partial:
            by_label.setdefault(row.entry.label, []).append(windows)
    if sum(map(len, by_label.values())) <= MAX_FOLDER_ROWS:
        return rows
    share = MAX_FOLDER_ROWS // len(by_label)
    kept = {w for found in by_label.values() for w in found[:: -(-len(found) // share)]}
    return {windows: row for windows, row in rows.items() if row.entry.partial or windows in kept}

"""All that follows from one state of the labels. Each part is worked out when first asked for."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import isnan
from typing import Any

import numpy as np

from earmark.annotations.listing import Entry
from earmark.annotations.notes import named
from earmark.annotations.verdicts import Verdict
from earmark.review.examples import classes_of, gather, span_of
from earmark.review.head import THRESHOLD, Head
from earmark.review.index import Index
from earmark.review.quality import MIN_GROUPS, Quality, judge
from earmark.review.queues import Queues


@dataclass
class Knowledge:
    revision: int
    entries: list[Entry]  # The folder's labels with the verdicts laid over them.
    verdicts: list[Verdict]
    index: Index | None
    groups: Mapping[str, str]

    @cached_property
    def labels(self) -> list[str]:
        return classes_of(self.entries)

    @cached_property
    def by_recording(self) -> dict[str, list[Entry]]:
        """The sounds that each recording is said to hold."""
        found: dict[str, list[Entry]] = {}
        for entry in self.entries:
            if entry.present and entry.label:
                found.setdefault(entry.name, []).append(entry)
        return found

    @cached_property
    def queues(self) -> Queues | None:
        """None until the audio is analysed and there is an example."""
        if not (self.index and self.labels):
            return None
        head = Head(gather(self.entries, self.index, self.groups))
        labelled = {entry.name for entry in self.entries if not entry.partial}
        return Queues(self.index, head, self.verdicts, labelled)

    @cached_property
    def qualities(self) -> dict[str, Quality]:
        return judge(self.queues.head) if self.queues else {}

    @cached_property
    def needs(self) -> dict[str, str | None]:
        by_recording = len(set(self.groups.values())) == len(self.groups)
        return {label: quality.needs(by_recording) for label, quality in self.qualities.items()}

    def classes(self) -> list[dict[str, Any]]:
        counts = Counter(entry.label for entry in self.entries if entry.present)
        figures = {
            label: q._asdict() | {"needs": self.needs[label]} for label, q in self.qualities.items()
        }
        return [
            {"label": label, "examples": counts[label], "quality": figures.get(label)}
            for label in self.labels
        ]

    def advice(self) -> list[str]:
        """What would let training test every class."""
        if not self.labels:
            return ["Mark a few examples of a sound under Recordings, or record some."]
        if len(sources := set(self.groups.values())) < MIN_GROUPS:
            lines = [
                f"A fair test needs audio from {MIN_GROUPS} sources, such as sites or outings, and "
                f"this is all from {named(sources)}. Record more, or take it in with “earmark "
                "review --audio”.",
                "If each file is a source of its own, give “earmark train” --group '(.*)' once.",
            ]
            return lines if len(sources) < len(self.groups) else lines[:1]
        lacking: dict[str, list[str]] = {}
        for label, needs in self.needs.items():
            if needs:
                lacking.setdefault(needs, []).append(label)
        return [f"To test {named(labels, 4)}, {needs}." for needs, labels in lacking.items()]

    def marks(self, file: str) -> list[dict[str, Any]]:
        """A recording's labels, each with the fields of a verdict."""
        own = {verdict.key: verdict for verdict in self.verdicts if verdict.file == file}
        marks = []
        for entry in self.by_recording.get(file, []):
            span, band = span_of(entry), (entry.low_hz, entry.high_hz)
            low_hz, high_hz = (None if isnan(hertz) else hertz for hertz in band)
            given = Verdict(*span, entry.label, low_hz=low_hz, high_hz=high_hz)
            marks.append(own.get(given.key, given)._asdict() | {"from_folder": not entry.partial})
        return marks

    def suggestions(self, file: str) -> list[dict[str, Any]]:
        """The windows of a recording that the quick model would label, and that have no verdict."""
        if not (self.queues and self.index and len(self.index.rows.get(file, ())) > 1):
            return []
        rows = np.array(self.index.rows[file])
        scores = self.queues.scores[rows]
        found = self.queues.unanswered(self.queues.verdicts)[rows] & (scores.max(1) > THRESHOLD)
        return [
            Verdict(*self.index.span(window), self.labels[column], chosen_by="model")._asdict()
            for window, column in zip(rows[found], scores[found].argmax(axis=1), strict=True)
        ]

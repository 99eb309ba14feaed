"""A project's labels as Raven selection tables or Audacity label tracks."""

import io
import zipfile
from math import isnan
from pathlib import PurePosixPath
from typing import Literal

from earmark.annotations import audacity, raven
from earmark.annotations.listing import Entry
from earmark.annotations.spans import Span
from earmark.errors import EarmarkError
from earmark.review.excerpts import extent

Style = Literal["raven", "audacity"]


def export(entries: list[Entry], style: Style) -> bytes:
    """A zip archive with a file for each recording that holds a labelled sound."""
    recordings: dict[str, list[Entry]] = {}
    for entry in entries:
        if entry.present and entry.label:
            recordings.setdefault(entry.name, []).append(entry)
    if not recordings:
        raise EarmarkError("there are no labels to export yet")
    suffix, taken = (raven if style == "raven" else audacity).SUFFIX, set()
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as files:
        for name, own in recordings.items():
            path = PurePosixPath(*(part for part in name.split("/") if part != ".."))
            stem = str(path.with_suffix(""))
            while stem in taken:  # As for owl.wav beside owl.mp3.
                stem += path.suffix or "_"
            taken.add(stem)
            files.writestr(stem + suffix, _text(own, style))
    return archive.getvalue()


def _text(entries: list[Entry], style: Style) -> str:
    duration_s, rate = extent(entries[0].path)

    def span(entry: Entry) -> Span:
        start_s, end_s = (0, duration_s) if isnan(entry.start_s) else (entry.start_s, entry.end_s)
        return Span(start_s, end_s, entry.label, low_hz=entry.low_hz, high_hz=entry.high_hz)

    spans, file = sorted(map(span, entries), key=lambda span: span[:3]), io.StringIO()
    if style == "raven":
        raven.write(file, spans, rate / 2)
    else:
        audacity.write(file, spans)
    return file.getvalue()

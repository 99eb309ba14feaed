"""A recording's events drawn over its spectrogram."""

import io
import textwrap
from contextlib import suppress
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.figure import Figure

from earmark.audio.decode import Recording
from earmark.audio.windows import tile
from earmark.core.runtimes import hushed
from earmark.detection.events import Event
from earmark.report.figures import COLOURS
from earmark.report.media import Band, coloured

MAX_COLUMNS = 3000
COLUMN_SAMPLES = 800
_LONGEST_LINE = 40
_FONT = "DejaVu Sans"


def timeline(path: Path, events: list[Event], band: Band) -> bytes:
    """A PNG. Each column shows the loudest of the moments that it covers."""
    recording = Recording(path)
    levels, drawn_s = _levels(recording, band)
    labels = sorted({event.label for event in events})
    names = [textwrap.fill(label, _LONGEST_LINE, max_lines=2, placeholder="…") for label in labels]
    style: Any = {
        "text.parse_math": False,  # A class may be called $x$.
        "font.size": 9,
        "font.family": _fonts("".join([path.name, *labels])),
    }
    lanes_inches = 0.35 * max(len(labels), 1)
    with matplotlib.rc_context(style), hushed():  # It warns of each letter that no font has.
        figure = Figure((12, 3.3 + lanes_inches), dpi=110, layout="constrained")
        lanes, below = figure.subplots(2, sharex=True, height_ratios=[lanes_inches, 2.5])
        below.imshow(coloured(levels), aspect="auto", extent=(0, drawn_s, 0, 1))
        ticks = band.ticks()
        below.set_yticks(list(ticks.values()), list(ticks))
        below.set(xlabel="seconds", ylabel="kHz", ylim=(0, 1))
        for lane, label in enumerate(labels):
            colour = COLOURS[lane % len(COLOURS)]
            spans = [(e.start_s, e.end_s - e.start_s) for e in events if e.label == label]
            lanes.broken_barh(spans, (lane - 0.35, 0.7), color=colour, linewidth=0.6)
            below.broken_barh(spans, (0, 1), fc="none", ec=colour)
        lanes.set_yticks(range(len(labels)), names)
        lanes.set(title=f"{path.name}: {len(events)} events", xlim=(0, recording.seconds))
        file = io.BytesIO()
        figure.savefig(file, format="png", metadata={"Software": None})
    return file.getvalue()


def _levels(recording: Recording, band: Band) -> tuple[np.ndarray, float]:
    """At most `MAX_COLUMNS` columns, and the seconds that they cover."""
    columns, step, pending = [], 1, []
    for _, window in tile(recording.stream(band.rate), COLUMN_SAMPLES):
        pending.append(window)
        if len(pending) == step:
            columns.append(band.levels(np.concatenate(pending)).max(axis=0))
            pending = []
            if len(columns) == MAX_COLUMNS:  # Halve the detail, to stay within flat memory.
                columns, step = list(np.maximum(columns[::2], columns[1::2])), 2 * step
    return np.array(columns), len(columns) * step * COLUMN_SAMPLES / band.rate


def _fonts(text: str) -> list[str]:
    """Matplotlib's own font, then installed ones that have the letters that it lacks."""
    missing = {ord(letter) for letter in text if letter.isprintable()}
    missing -= _letters(font_manager.findfont(_FONT))
    families = [_FONT]
    # Matplotlib's own list of fonts is made once, and lacks those installed since.
    installed = font_manager.findSystemFonts() if missing else []
    for path in sorted(installed, key=lambda path: ("Regular" not in path, path)):
        with suppress(OSError, RuntimeError):  # Such as a font of coloured bitmaps.
            if missing and (held := missing & _letters(path)):
                font_manager.fontManager.addfont(path)
                families.append(font_manager.get_font(path).family_name)
                missing -= held
    return families


def _letters(font: str) -> set[int]:
    return set(font_manager.get_font(font).get_charmap())

"""A recording's events drawn over its spectrogram."""

from pathlib import Path

import numpy as np

from earmark.audio.decode import Recording
from earmark.audio.windows import tile
from earmark.detection.events import Event
from earmark.report.drawing import COLOURS, RATE, draw_spectrogram, mel_picture, new_figure, png

MAX_COLUMNS = 3000


def timeline(path: Path, events: list[Event]) -> bytes:
    """A PNG. Each column shows the loudest of the moments that it covers."""
    recording = Recording(path)
    picture, step, pending = [], 1, []
    for _, window in tile(recording.stream(RATE), RATE // 20):
        pending.append(window)
        if len(pending) == step:
            picture.append(mel_picture(np.concatenate(pending)).max(axis=0))
            pending = []
            if len(picture) == MAX_COLUMNS:  # Halve the detail, to stay within flat memory.
                picture, step = list(np.maximum(picture[::2], picture[1::2])), 2 * step
    labels = sorted({event.label for event in events})
    lanes_inches = 0.3 * max(len(labels), 1)
    figure = new_figure(12, 3.3 + lanes_inches)
    lanes, below = figure.subplots(2, sharex=True, height_ratios=[lanes_inches, 2.5])
    draw_spectrogram(below, np.array(picture), len(picture) * step / 20)
    for lane, label in enumerate(labels):
        colour = COLOURS[lane % len(COLOURS)]
        spans = [(e.start_s, e.end_s - e.start_s) for e in events if e.label == label]
        lanes.broken_barh(spans, (lane - 0.35, 0.7), color=colour, linewidth=0.6)
        below.broken_barh(
            spans, (0, 1), transform=below.get_xaxis_transform(), fc="none", ec=colour
        )
    lanes.set_yticks(range(len(labels)), labels)
    lanes.set(title=f"{path.name}: {len(events)} events", xlim=(0, recording.seconds))
    return png(figure)

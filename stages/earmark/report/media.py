"""Clips and pictures in a form that a page can carry inside itself."""

import base64
import io
from collections import defaultdict
from pathlib import Path

import av
import matplotlib.image
import numpy as np
import pandas as pd

from earmark.audio.decode import Recording
from earmark.report.drawing import RATE, mel_picture

LONGEST_S = 10


def read_excerpts(clips: pd.DataFrame) -> dict[int, np.ndarray]:
    """The start of each clip by its index, with one pass over each file."""
    parts = defaultdict(list)
    for path, members in clips[~clips.index.duplicated()].groupby("path"):
        starts = (members["start_s"] * RATE).round().astype(int)
        ends = starts + np.ceil(members["duration_s"].clip(upper=LONGEST_S) * RATE).astype(int)
        position = 0
        for block in Recording(Path(path)).stream(RATE):
            for index in members.index[(ends > position) & (starts < position + len(block))]:
                parts[index].append(
                    block[max(starts[index] - position, 0) : ends[index] - position]
                )
            if (position := position + len(block)) >= ends.max():
                break
    return {index: np.concatenate(blocks) for index, blocks in parts.items()}


def data_url(content: bytes, kind: str = "image/png") -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def thumbnail(wave: np.ndarray) -> str:
    file = io.BytesIO()
    matplotlib.image.imsave(file, mel_picture(wave).T, cmap="magma", origin="lower", format="jpeg")
    return data_url(file.getvalue(), "image/jpeg")


def playable(wave: np.ndarray) -> str:
    """An MP3 at an even volume."""
    level = (0.7 * wave / max(np.abs(wave).max(), 1e-3)).astype(np.float32)
    frame = av.AudioFrame.from_ndarray(level[None], format="fltp", layout="mono")
    frame.sample_rate = RATE
    file = io.BytesIO()
    with av.open(file, "w", format="mp3") as container:
        stream = container.add_stream("mp3", RATE, layout="mono", bit_rate=48_000)
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return data_url(file.getvalue(), "audio/mpeg")

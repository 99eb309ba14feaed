"""Where in frequency a study's sounds lie. No class label has a say in it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from earmark.audio import spectra
from earmark.audio.decode import Recording

MAX_RECORDINGS, MIN_RECORDINGS, MAX_SAMPLES = 160, 8, 2**26  # Bounds on what is decoded.
EXCERPT_S, LATEST_START_S = 10, 300
FFT = 1024
FOREGROUND = 30  # Times a frequency's median power: 15 dB, which steady noise does not reach.
PASSING_SHARE = 0.01  # Passing sounds with less of the steady ones' power than this are ignored.
RUMBLE_BINS = 2  # These hold any constant offset.


@dataclass(frozen=True)
class Survey:
    centre_hz: float  # The middle of the typical sound.
    top_hz: float  # Nine sounds in ten lie below it.


def survey(recordings: pd.DataFrame, events: pd.DataFrame, rate: int) -> Survey | None:
    """From the annotated frequency bounds if most events have them, or else from spectra.

    There is no answer if nothing stands out from the noise.
    """
    bounds = events.reindex(columns=["low_hz", "high_hz"]).astype(float)
    boxes = bounds[(bounds["low_hz"] > 0) & (bounds["high_hz"] > 0)]  # From 0 means "any".
    if len(boxes) > len(events) / 2:
        spans = np.column_stack([boxes.mean(axis=1), boxes["high_hz"]])
    else:
        spans = _measure(recordings, events, rate)
    if not len(spans):
        return None
    return Survey(float(np.median(spans[:, 0])), float(np.quantile(spans[:, 1], 0.9)))


def _measure(recordings: pd.DataFrame, events: pd.DataFrame, rate: int) -> np.ndarray:
    """The median and the 95th percentile of the foreground's frequency, in some recordings.

    Taking them in the order of their hashes keeps the sample much the same as a study grows.
    """
    chosen = recordings.drop_duplicates("digest").sort_values("digest")
    first = events.groupby("name")["start_s"].min() if len(events) else pd.Series(dtype=float)
    if (early := chosen["name"].map(first) <= LATEST_START_S).any():
        chosen = chosen[early]
    else:
        first = first[:0]
    spans, decoded = [], 0
    for number, (name, path) in enumerate(chosen[["name", "path"]].to_numpy()[:MAX_RECORDINGS]):
        if decoded > MAX_SAMPLES and number >= MIN_RECORDINGS:
            break
        start_s = max(first.get(name, 0) - 1, 0)
        wave = _excerpt(Path(path), start_s, rate)
        decoded += round(start_s * rate) + len(wave)
        power = spectra.power(np.pad(wave, (0, max(FFT - len(wave), 0))), frame=FFT, hop=FFT)
        annotated = np.ones(len(power), bool)
        if name in first:
            own = events.loc[events["name"] == name, ["start_s", "end_s"]].to_numpy()
            begins = start_s + np.arange(len(power))[:, None] * FFT / rate
            annotated = ((begins + FFT / rate > own[:, 0]) & (begins <= own[:, 1])).any(axis=1)
        if (total := np.cumsum(_foreground(power, annotated)))[-1] > 0:
            spans.append(np.searchsorted(total, np.array([0.5, 0.95]) * total[-1]) * rate / FFT)
    return np.array(spans)


def _excerpt(path: Path, start_s: float, rate: int) -> np.ndarray:
    blocks, skip, wanted = [], round(start_s * rate), EXCERPT_S * rate
    for block in Recording(path).stream(rate):
        if skip < len(block):
            blocks.append(block[skip : skip + wanted])
            wanted -= len(blocks[-1])
        skip = max(skip - len(block), 0)
        if not wanted:
            break
    return np.concatenate([np.zeros(0, np.float32), *blocks])


def _foreground(power: np.ndarray, annotated: np.ndarray) -> np.ndarray:
    """The power in each bin that stands out: in time, or for a steady sound in frequency."""
    power[:, :RUMBLE_BINS] = 0
    floor, heard = np.median(power, axis=0), power[annotated]
    passing = (heard * (heard > FOREGROUND * floor)).sum(axis=0)
    steady = floor * (floor > FOREGROUND * np.median(floor)) * len(heard)
    return passing if passing.sum() > PASSING_SHARE * steady.sum() else steady

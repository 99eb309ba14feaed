"""Annotated recordings as clips: the same back-to-back windows that detection will see."""

import numpy as np
import pandas as pd

from earmark.annotations.labels import BACKGROUND
from earmark.errors import refuse_all

POINT_S = 0.2  # The length given to a label that marks an instant.


def events_of(listing: pd.DataFrame, seconds: pd.Series) -> pd.DataFrame:
    """The annotated events, each once and inside its recording, whose lengths are `seconds`."""
    events = listing[listing["label"] != BACKGROUND]
    length = events["name"].map(seconds)
    late = events["start_s"] > length
    refuse_all(
        "these annotations start after their recording ends:",
        [
            f"{o}: it lasts {s:g} s"
            for o, s in zip(events["origin"][late], length[late], strict=True)
        ],
    )
    margin = (events["start_s"] == events["end_s"]) * POINT_S / 2
    events = events.assign(
        start_s=(events["start_s"] - margin).clip(lower=0),
        end_s=(events["end_s"] + margin).clip(upper=length),
    )
    return events[["name", "start_s", "end_s", "label"]].drop_duplicates()


def label_windows(starts: np.ndarray, window_s: float, events: pd.DataFrame) -> np.ndarray:
    """Name each window after the event that fills most of it, if that is more than a sliver."""
    labels = np.full(len(starts), BACKGROUND, object)
    filled = np.zeros(len(starts))
    for start, end, label in events[["start_s", "end_s", "label"]].to_numpy():
        near = np.arange(*np.searchsorted(starts, [start - window_s, end]))
        overlap = np.minimum(starts[near] + window_s, end) - np.maximum(starts[near], start)
        # A brief event inside a long one would never win on length, so compare shares of each.
        share = overlap / (end - start + window_s - overlap)
        wins = (overlap >= min(window_s, end - start) / 4) & (share > filled[near])
        labels[near[wins]], filled[near[wins]] = label, share[wins]
    return labels

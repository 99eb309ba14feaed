"""A run's held-out results on disk: what `train` leaves for `evaluate` and `report`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from earmark.core.storage import load_arrays, save_arrays
from earmark.core.tables import read_table, write_table


@dataclass(frozen=True)
class HeldOut:
    clips: np.ndarray  # The positions of the clips that were tested.
    probabilities: np.ndarray  # (clips, classes)
    folds: pd.DataFrame  # fold, clips, accuracy, validation_clips, validation_accuracy
    events: pd.DataFrame | None  # What was detected in an annotated study.

    @property
    def predicted(self) -> np.ndarray:
        return self.probabilities.argmax(axis=1)

    @property
    def validation_accuracy(self) -> float:
        accuracy, clips = self.folds["validation_accuracy"], self.folds["validation_clips"]
        return float(np.average(accuracy, weights=clips))

    def save(self, folder: Path) -> None:
        write_table(folder / "folds.csv", self.folds)
        save_arrays(folder / "scores.safetensors", {"clips": self.clips, "p": self.probabilities})
        if self.events is not None:
            write_table(folder / "events.csv", self.events)

    @classmethod
    def load(cls, folder: Path) -> Self:
        scores = load_arrays(folder / "scores.safetensors")
        types = {"clips": int, "accuracy": float, "validation_clips": int}
        folds = read_table(folder / "folds.csv", **types, validation_accuracy=float)
        events = None
        if (path := folder / "events.csv").exists():
            events = read_table(path, start_s=float, end_s=float, probability=float, hit=bool)
        return cls(scores["clips"], scores["p"], folds, events)

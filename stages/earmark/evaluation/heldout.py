"""A model's results on spans that it never saw: what the metrics and the report are made from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from earmark.core.storage import load_arrays, save_arrays
from earmark.core.tables import read_table, write_table
from earmark.detection.events import Annotated, Event, match
from earmark.models.examples import Spans

FOUND_TYPES = {"clip": int, "start_s": float, "end_s": float, "label": str}
FOUND_TYPES |= {"probability": float, "hit": bool}


@dataclass(frozen=True)
class HeldOut:
    spans: Spans  # The clips that were tested or, for events, their windows.
    probabilities: np.ndarray  # (spans, classes)
    answers: np.ndarray  # (spans, classes): what `predict` names. No class means `unknown`.
    # A row a fold: fold, clips, accuracy, validation_clips, validation_accuracy, validation_score.
    folds: pd.DataFrame
    events: pd.DataFrame | None  # What was detected, with `FOUND_TYPES`' columns.

    @property
    def clips(self) -> np.ndarray:
        """Each span's position among the study's clips."""
        return self.spans.clip

    @property
    def true(self) -> np.ndarray:
        """With one label a clip: its position in the labels."""
        return self.spans.present.argmax(axis=1)

    @property
    def predicted(self) -> np.ndarray:
        """The likeliest class of each span."""
        return self.probabilities.argmax(axis=1)

    def validation(self, column: str) -> float:
        """A column of `folds`, over all the folds' validation clips."""
        return float(np.average(self.folds[column], weights=self.folds["validation_clips"]))

    def save(self, folder: Path) -> None:
        write_table(folder / "folds.csv", self.folds)
        arrays = {"probabilities": self.probabilities, "answers": self.answers}
        save_arrays(folder / "scores.safetensors", vars(self.spans) | arrays)
        if self.events is not None:
            write_table(folder / "events.csv", self.events)

    @classmethod
    def load(cls, folder: Path) -> Self:
        arrays = load_arrays(folder / "scores.safetensors")
        probabilities, answers = arrays.pop("probabilities"), arrays.pop("answers")
        folds = read_table(folder / "folds.csv", float, fold=str, clips=int, validation_clips=int)
        events = folder / "events.csv"
        found = read_table(events, **FOUND_TYPES) if events.exists() else None
        return cls(Spans(**arrays), probabilities, answers, folds, found)


def scored_answers(probabilities: np.ndarray, answers: np.ndarray, task: str) -> np.ndarray:
    """The classes that a model is scored on. With one label a clip, it must always name one."""
    if task != "clips":
        return answers
    return np.arange(probabilities.shape[1]) == probabilities.argmax(axis=1, keepdims=True)


def is_right(names: np.ndarray, spans: Spans) -> np.ndarray:
    """Whether each span was given all of its classes, and none that it is known to lack."""
    return ((names == spans.present) | ~spans.known).all(axis=1)


def marked(clip: int, found: list[Event], true: list[Annotated]) -> list[tuple]:
    """Rows for `found_table`: each event of a recording, and whether it is a hit."""
    return [(clip, *event, hit) for event, hit in zip(found, match(found, true), strict=True)]


def found_table(recordings: list[list[tuple]]) -> pd.DataFrame:
    rows = [row for recording in recordings for row in recording]
    table = pd.DataFrame(rows, columns=list(FOUND_TYPES)).astype(FOUND_TYPES)
    return table.sort_values(["clip", "start_s", "label"], ignore_index=True)

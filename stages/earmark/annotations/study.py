"""A study as the later stages see it: clips, and which classes are heard in each."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from earmark.core.labels import Task
from earmark.core.records import Record
from earmark.core.storage import digest, load_arrays, save_arrays, write_text
from earmark.core.tables import read_table, write_table

CLIP_TYPES = {
    "start_s": float,
    "duration_s": float,
    "sample_rate": int,
    "channels": int,
    "silent": bool,
    "clipped": bool,
    "whole": bool,  # Whether the clip is all of its recording, and not a reviewed span of it.
    "timed": bool,  # Whether every sound of every class in it is annotated with its times.
}
EVENT_TYPES = {"clip": int, "start_s": float, "end_s": float, "low_hz": float, "high_hz": float}
EVENT_TYPES |= {"instant": bool}  # Whether only a moment was marked, which is the span's middle.


class Facts(Record):
    task: Task
    labels: tuple[str, ...]
    background: tuple[str, ...] = ()  # The classes that `detect` does not report.
    window_s: float | None = None  # If the user has set one.
    grouping: str = ""  # What was kept apart, in sentences.
    sure: bool = True  # Whether the groups are known, and not guessed.
    official_folds: bool = False
    skipped: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()  # What was left out or assumed, a sentence each.


@dataclass
class Study:
    """`clips` has name, path, digest, label, group, fold, copy_of and `CLIP_TYPES`' columns.

    Its `label` is all the clip's labels, joined for people to read. `events` has name, label and
    `EVENT_TYPES`' columns, and is empty unless the task is "events".
    """

    facts: Facts
    clips: pd.DataFrame
    present: np.ndarray  # (clips, classes): whether the class is heard in the clip.
    known: np.ndarray  # (clips, classes): whether any annotation says so, one way or the other.
    events: pd.DataFrame

    @property
    def labels(self) -> list[str]:
        return list(self.facts.labels)

    @cached_property
    def groups(self) -> np.ndarray:
        return pd.factorize(self.clips["group"])[0]

    @cached_property
    def data_digest(self) -> str:
        """A hash of the audio, the labels and the groups."""
        clips = self.clips[["digest", "start_s", "label"]].to_numpy().tolist()
        events = self.events[["clip", "start_s", "end_s", "label"]].to_numpy().tolist()
        return digest(clips, events, np.flatnonzero(~self.known).tolist(), self.groups.tolist())

    def save(self, folder: Path) -> None:
        write_table(folder / "clips.csv", self.clips)
        write_table(folder / "events.csv", self.events)
        save_arrays(folder / "targets.safetensors", {"present": self.present, "known": self.known})
        write_text(folder / "study.json", self.facts.model_dump_json(indent=2))

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(
            facts=Facts.model_validate_json((folder / "study.json").read_bytes()),
            clips=read_table(folder / "clips.csv", **CLIP_TYPES),
            events=read_table(folder / "events.csv", **EVENT_TYPES),
            **load_arrays(folder / "targets.safetensors"),
        )

"""A study as the later stages see it."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from earmark.annotations.labels import BACKGROUND
from earmark.core.records import Record
from earmark.core.storage import digest
from earmark.core.tables import read_table, write_table

CLIP_TYPES = {
    "start_s": float,
    "duration_s": float,
    "sample_rate": int,
    "channels": int,
    "silent": bool,
    "clipped": bool,
}


class Facts(Record):
    window_s: float
    grouping: str
    annotated: bool  # Whether the clips are the back-to-back windows of long recordings.
    official_folds: bool
    skipped: tuple[str, ...] = ()


@dataclass
class Study:
    """`clips` has name, path, digest, label, group, fold, copy_of and `CLIP_TYPES`' columns.

    An annotated study also has its `events` (name, start_s, end_s, label) and each clip's `levels`.
    """

    facts: Facts
    clips: pd.DataFrame
    events: pd.DataFrame = field(default_factory=pd.DataFrame)
    levels: np.ndarray = field(default_factory=lambda: np.zeros(0))

    @cached_property
    def labels(self) -> list[str]:
        return sorted(set(self.clips["label"]))

    @cached_property
    def targets(self) -> np.ndarray:
        """Each clip's label, as a position in `labels`."""
        return pd.Index(self.labels).get_indexer(pd.Index(self.clips["label"]))

    @cached_property
    def present(self) -> np.ndarray:
        """A (clips, classes) matrix: whether each class is heard in each clip."""
        return np.eye(len(self.labels), dtype=bool)[self.targets]

    @property
    def true_background(self) -> int | None:
        """The background's position in `labels`, if its share here is its share in the field."""
        has_one = self.facts.annotated and BACKGROUND in self.labels
        return self.labels.index(BACKGROUND) if has_one else None

    @cached_property
    def groups(self) -> np.ndarray:
        return pd.factorize(self.clips["group"])[0]

    @cached_property
    def data_digest(self) -> str:
        return digest(self.clips[["digest", "start_s", "label"]].to_numpy().tolist())[:8]

    def save(self, folder: Path) -> None:
        write_table(folder / "clips.csv", self.clips)
        (folder / "study.json").write_text(self.facts.model_dump_json(indent=2), "utf-8")
        if self.facts.annotated:
            write_table(folder / "events.csv", self.events)
            np.save(folder / "levels.npy", self.levels)

    @classmethod
    def load(cls, folder: Path) -> Self:
        facts = Facts.model_validate_json((folder / "study.json").read_bytes())
        clips = read_table(folder / "clips.csv", **CLIP_TYPES)
        if not facts.annotated:
            return cls(facts, clips)
        events = read_table(folder / "events.csv", start_s=float, end_s=float)
        return cls(facts, clips, events, np.load(folder / "levels.npy"))

"""What every reader returns: which files a dataset has, and what is known of each."""

import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from earmark.errors import EarmarkError

MAX_CLIPS = 200_000
MAX_CLASSES = 1_000
LISTING_FILE = "files.csv"
NEVER_TESTED = "train"  # The fold of clips that a given split keeps for training.
_TRAINING = re.compile(r"(train|training|val|valid|validation|dev)([ _-]?(set|data))?", re.I)
_TEST = re.compile(r"(test|testing|eval|evaluation)([ _-]?(set|data))?", re.I)
_NUMBERED = re.compile(r"fold[ _-]?(\d+)", re.I)


@dataclass(frozen=True)
class Entry:
    """A labelled file, or with times, one labelled stretch of a long recording."""

    name: str  # The path from the dataset's root.
    path: Path
    label: str
    group: str = ""
    fold: str = ""
    start_s: float | None = None
    end_s: float | None = None
    origin: str = ""  # The table and row that the entry came from, for messages.


def as_table(entries: list[Entry]) -> pd.DataFrame:
    check_size(len(entries))
    table = pd.DataFrame(map(vars, entries), columns=list(Entry.__annotations__))
    table = table.astype({"path": str, "start_s": float, "end_s": float})
    return table.sort_values(["name", "start_s", "end_s", "label"], ignore_index=True)


def fold_of(name: str) -> str:
    """The fold that a name such as `test` or `fold3` stands for; empty for any other name."""
    if numbered := _NUMBERED.fullmatch(name):
        return str(int(numbered[1]))
    return "test" if _TEST.fullmatch(name) else NEVER_TESTED if _TRAINING.fullmatch(name) else ""


def check_size(clips: int) -> None:
    if clips > MAX_CLIPS:
        raise EarmarkError(
            f"a study holds at most {MAX_CLIPS:,} clips, or windows of long recordings, "
            "and this one has more: train on a part of it"
        )

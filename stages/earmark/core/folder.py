"""A user's own audio: where it lies, and how to read its labels."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from earmark.core.records import Record, parse
from earmark.core.workspace import LOCAL
from earmark.errors import EarmarkError

Place = str | os.PathLike[str]


class Folder(Record):
    """Each path is absolute, or goes through a link in `local/` and so holds on any machine."""

    path: Path
    labels: Path | None = None
    label_columns: tuple[str, ...] = ()
    group: re.Pattern[str] | None = None
    labelled: bool = True  # If not, subfolders and files beside the audio are not read as labels.
    more: dict[str, Path] = Field(default_factory=dict)  # Further unlabelled folders, by name.

    @model_validator(mode="after")
    def _check(self) -> Self:
        paths = filter(None, (self.path, self.labels, *self.more.values()))
        if not all(path.is_absolute() or path.is_relative_to(LOCAL) for path in paths):
            raise ValueError(
                f"paths should be absolute or in {LOCAL}/, so that queued experiments find them"
            )
        if self.group and not self.group.groups:
            raise ValueError("group should have brackets around the part that names the group")
        return self

    def located(self, project: Path) -> Self:
        """The same folder with every path absolute, as this machine has it."""

        def follow(path: Path, command: str) -> Path:
            if path.is_absolute():
                return path
            real = (project / path).resolve()
            if not real.exists():
                raise EarmarkError(
                    f"{real}: is not there. To say where it is on this machine, run in the "
                    f"project's folder:\n  ./run earmark {command}"
                )
            return real

        places = {
            "path": follow(self.path, "train AUDIO --out ."),
            "labels": self.labels and follow(self.labels, "train AUDIO --labels TABLE --out ."),
            "more": {k: follow(path, "review . --audio FOLDER") for k, path in self.more.items()},
        }
        return self.model_copy(update=places)


def given_folder(
    command: str,
    audio: Place,
    labels: Place | None,
    label_columns: Sequence[str],
    group: str | re.Pattern[str] | None,
) -> Folder:
    """Check what a user gave to `command`. A table in place of the audio stands for its folder."""
    path, table = absolute(audio), absolute(labels) if labels else None
    if path.is_file() and path.suffix.lower() in (".csv", ".tsv", ".txt") and not table:
        path, table = path.parent, path
    if not path.is_dir():
        raise EarmarkError(f"{path}: there is no such folder")
    if table and not table.is_file():
        raise EarmarkError(f"--labels: there is no file {table}")
    values = {"labels": table, "label_columns": several(label_columns), "group": group or None}
    return parse(Folder, {"path": path} | values, command)


def absolute(path: Place) -> Path:
    return Path(path).expanduser().resolve()


def several(names: Sequence[str]) -> list[str]:
    """One name may be given without a list around it."""
    return [names] if isinstance(names, str) else list(names)

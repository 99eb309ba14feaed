"""The files in a user's folder, and which recording a name in a label file means."""

import itertools
import os
import re
import unicodedata
from collections import defaultdict
from functools import cached_property
from pathlib import Path

from earmark.annotations.listing import MAX_RECORDINGS, check_size
from earmark.corpus.files import is_audio, walk
from earmark.errors import EarmarkError

_FOREIGN = (".xlsx", ".xls", ".ods", ".textgrid", ".eaf", ".lab", ".svl", ".jams", ".rttm")
_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")


class Inventory:
    """A file's name is its path from the root, with forward slashes."""

    def __init__(self, root: Path) -> None:
        if not root.is_dir():
            raise EarmarkError(f"{root}: there is no such folder")
        self.root = root
        self.recordings: dict[str, Path] = {}
        self.texts: dict[str, Path] = {}  # Whatever may hold labels.
        self.foreign: list[Path] = []  # Labels in formats that are not read.
        # Each recording may have a few files beside it. A whole disk is refused without a search.
        files = list(itertools.islice(walk(root), 5 * MAX_RECORDINGS))
        for path in files:
            if is_audio(path):
                self.recordings[self.name_of(path)] = path
            elif path.suffix.lower() in (".txt", ".csv", ".tsv") and path.is_file():
                self.texts[self.name_of(path)] = path
            elif path.suffix.lower() in _FOREIGN:
                self.foreign.append(path)
        check_size(max(len(self.recordings), len(files) // 4))
        self.folders = set(map(os.path.dirname, self.recordings))  # Those that hold audio.

    def name_of(self, path: Path) -> str:
        inside = str(path).removeprefix(os.path.join(self.root, ""))
        return inside if inside != str(path) else os.path.relpath(path, self.root)

    def short_name(self, path: Path) -> str:
        """What to call a label file, alike on every machine."""
        return self.name_of(path) if path.is_relative_to(self.root) else path.name

    def path_of(self, name: str) -> Path:
        return self.recordings.get(name) or Path(os.path.normpath(self.root / name))

    def ending_in(self, tail: str) -> list[str]:
        """The recordings whose names end so, in any letter case, with or without their suffix."""
        return self._by_tail.get(folded(tail), [])

    def find(self, written: str, folders: list[Path]) -> str:
        """The recording that a label file calls `written`, from any of the folders."""
        if not written:
            raise EarmarkError("names no file")
        written = os.path.normpath(written.replace("\\", "/"))
        if folders[0] == self.root and written in self.recordings:
            return written
        if _ABSOLUTE.match(written):  # Perhaps from another machine, or before the audio moved.
            parts = written.split("/")
            tails = ("/".join(parts[start:]) for start in range(1, len(parts)))
            moved = next((tail for tail in tails if tail in self.recordings), None)
            if moved and not Path(written).is_relative_to(self.root):
                return moved
        for folder in folders:
            if os.path.isfile(folder / written):
                return self.name_of(Path(os.path.normpath(folder / written)))
        matches = self.ending_in(written)
        if len(matches) > 1:
            raise EarmarkError(f"{written} could be {matches[0]} or {matches[1]}")
        if not matches:
            raise EarmarkError(f"there is no file {written!r} in {self.root}")
        return matches[0]

    @cached_property
    def _by_tail(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for name in self.recordings:
            for form in folded(name), folded(name.rpartition(".")[0]):
                parts = form.split("/")
                for start in range(len(parts)):
                    index["/".join(parts[start:])].append(name)
        return index


def folded(name: str) -> str:
    """A name without what differs from one system to the next: letter case and accents' form."""
    return unicodedata.normalize("NFC", name).casefold()

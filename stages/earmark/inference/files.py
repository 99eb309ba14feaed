"""The files that a command was given, where one bad file costs no other its result."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from earmark.corpus.files import audio_files
from earmark.errors import EarmarkError, refuse_all

Result = TypeVar("Result")


class Files:
    def __init__(self, paths: list[Path]) -> None:
        self.names: dict[Path, Path] = {}  # Each file's path below the folder that it was found in.
        self._problems: list[str] = []
        for path in paths:
            try:
                for file in audio_files(path):
                    self.names[file] = file.relative_to(path if path.is_dir() else path.parent)
            except EarmarkError as error:
                self._problems.append(str(error))
        self.paths = list(self.names)

    def successes(self, results: Iterable[Result | EarmarkError]) -> Iterator[tuple[Path, Result]]:
        """Pair each file with its result, and keep the errors for `refuse_failures`."""
        for path, result in zip(self.paths, results, strict=True):
            if isinstance(result, EarmarkError):
                self._problems.append(str(result))
            else:
                yield path, result

    def refuse_failures(self) -> None:
        refuse_all("these could not be read:", list(dict.fromkeys(self._problems)))


def attempt(work: Callable[[Path], Result], path: Path) -> Result | EarmarkError:
    try:
        return work(path)
    except EarmarkError as error:
        return error

"""A project's table of verdicts, as several tabs, processes and a spreadsheet change it."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import filelock

from earmark.annotations.verdicts import Verdict, read_verdicts, write_verdicts
from earmark.core.workspace import VERDICTS

_LOCK = Path(".dvc/tmp/labels.lock")


class Change(NamedTuple):
    add: Sequence[Verdict] = ()  # Each replaces any verdict on the same span and label.
    remove: Sequence[Verdict] = ()


class Ledger:
    def __init__(self, project: Path) -> None:
        self._path, self._lock_path = project / VERDICTS, project / _LOCK
        self._mutex = threading.RLock()
        self._stamp: object = None
        self._verdicts: list[Verdict] = []

    def read(self) -> list[Verdict]:
        """The verdicts on disk: the very same list for as long as the file is unchanged."""
        with self._mutex:
            if (stamp := self._stamped()) != self._stamp:
                self._verdicts, self._stamp = read_verdicts(self._path), stamp
            return self._verdicts

    def apply(self, change: Change) -> Change:
        """Save a change on top of whatever the file now holds, and return its inverse."""
        self._lock_path.parent.mkdir(parents=True, exist_ok=True)
        with self._mutex, filelock.FileLock(self._lock_path):
            table = {verdict.key: verdict for verdict in self.read()}
            lost = [table[v.key] for v in [*change.remove, *change.add] if v.key in table]
            # The user's own columns follow a verdict that is changed or moved.
            remarks = next((verdict.remarks for verdict in lost if verdict.remarks), ())
            for verdict in [*change.remove, *change.add]:  # The newest go last, and so prevail.
                table.pop(verdict.key, None)
            table |= {v.key: v._replace(remarks=v.remarks or remarks) for v in change.add}
            verdicts = list(table.values())
            write_verdicts(self._path, verdicts)
            self._verdicts, self._stamp = verdicts, self._stamped()
        return Change(add=lost, remove=change.add)

    def _stamped(self) -> object:
        with suppress(FileNotFoundError):
            status = self._path.stat()
            return status.st_ino, status.st_size, status.st_mtime_ns
        return "absent"

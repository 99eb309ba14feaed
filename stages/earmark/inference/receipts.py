"""Receipts for what `detect` has written, by which a stopped batch knows what is done.

Its tables are named like annotation files, so a file with no receipt is never overwritten.
"""

import hashlib
import json
import os
from pathlib import Path
from typing import NamedTuple

from earmark.annotations.spans import Span
from earmark.core.storage import digest, file_digest, write_bytes, write_text
from earmark.errors import EarmarkError

FOLDER = ".earmark"


class Findings(NamedTuple):
    """All that was learnt of one recording."""

    audio: str  # Its hash, where there are receipts to write.
    duration_s: float
    events: list[Span]
    damage: list[str]


class Receipts:
    """Those kept in `folder`, as seen by one `job`: a hash of the model and the options."""

    def __init__(self, folder: Path, job: str) -> None:
        self.folder, self.job = folder, job

    def check(self, target: Path) -> Findings | None:
        """Refuse a file that this job did not write; give the findings behind one that it did."""
        if not os.path.lexists(target):
            return None
        try:
            job, content, findings = json.loads(self._path(target).read_bytes())
            unchanged = content == file_digest(target)
        except (OSError, ValueError):
            raise EarmarkError(f"{target}: has no record that `detect` wrote it") from None
        if not unchanged:
            raise EarmarkError(f"{target}: has been changed since `detect` wrote it")
        if job != self.job:
            raise EarmarkError(f"{target}: was made with another model or other options")
        if findings is None:
            return None
        audio, duration_s, events, damage = findings
        return Findings(audio, duration_s, [Span(*event) for event in events], damage)

    def write(self, target: Path, content: bytes, findings: Findings | None = None) -> None:
        """The receipt goes first, so that no kill can leave a file without one."""
        self.check(target)  # Hours may have passed.
        target.unlink(missing_ok=True)
        receipt = self.job, hashlib.sha256(content).hexdigest(), findings
        write_text(self._path(target), json.dumps(receipt))
        write_bytes(target, content)

    def _path(self, target: Path) -> Path:
        return self.folder / FOLDER / digest(os.path.relpath(target, self.folder))

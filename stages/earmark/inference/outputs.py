"""The files that one `detect` writes. None of them ever replaces another's work."""

import io
import os
from collections.abc import Callable
from pathlib import Path
from typing import TextIO

from earmark.annotations.sheets import write_rows
from earmark.core.parallel import each, progress
from earmark.core.storage import file_digest, write_bytes
from earmark.errors import EarmarkError, refuse_all
from earmark.inference.event_tables import Summary
from earmark.inference.files import attempt
from earmark.inference.receipts import Findings, Receipts

Render = Callable[[Path, Findings], bytes]


class Outputs:
    """`names` has each recording's path below an output folder, and `job` is as in `Receipts`."""

    def __init__(self, names: dict[Path, Path], job: str, summary: Path | None) -> None:
        self._names, self._job, self._summary = names, job, summary
        self._kinds: list[tuple[Receipts, dict[Path, Path], Render]] = []
        self._owners: dict[str, object] = {os.path.abspath(summary): "--summary"} if summary else {}

    def add(self, folder: Path, suffix: str, render: Render) -> None:
        """Plan one more file for each recording."""
        targets = {
            path: folder / name.with_name(name.stem + suffix) for path, name in self._names.items()
        }
        for path, target in targets.items():
            if (owner := self._owners.setdefault(os.path.abspath(target), path)) != path:
                raise EarmarkError(f"{owner} and {path} would both be written to {target}")
        self._kinds.append((Receipts(folder, self._job), targets, render))

    def done(self) -> dict[Path, Findings]:
        """What an earlier run of this job found. Any other file that is in the way is refused."""
        paths = list(self._names) if self._kinds else []
        checked = each(lambda path: attempt(self._earlier, path), paths)
        found = dict(zip(paths, progress(checked, "checking", len(paths)), strict=True))
        outcomes = [*found.values(), self._summary and attempt(self._check_summary, self._summary)]
        taken = [str(outcome) for outcome in outcomes if isinstance(outcome, EarmarkError)]
        refuse_all("these files exist already; remove them or choose another place:", taken)
        return {path: old for path, old in found.items() if isinstance(old, Findings)}

    def write(self, path: Path, findings: Findings) -> None:
        """Write those of a recording's files that are not there yet."""
        for receipts, targets, render in self._kinds:
            if not receipts.check(targets[path]):
                receipts.write(targets[path], render(path, findings), findings)

    def write_summary(self, summary: Summary) -> None:
        if not self._summary or len(summary.rows) == 1:
            return
        content = encoded(lambda file: write_rows(file, summary.rows))
        if self._kinds:  # With a receipt, a later run can bring it up to date.
            self._kinds[0][0].write(self._summary, content)
        else:
            self._check_summary(self._summary)
            write_bytes(self._summary, content)

    def _earlier(self, path: Path) -> Findings | None:
        findings, audio = None, None
        for receipts, targets, _ in self._kinds:
            if old := receipts.check(targets[path]):
                findings, audio = old, audio or audio_digest(path)
                if old.audio != audio:
                    raise EarmarkError(f"{targets[path]}: was made from other audio than {path}")
        return findings

    def _check_summary(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)  # A mistyped place fails before the work.
        if self._kinds:
            self._kinds[0][0].check(path)
        elif os.path.lexists(path):
            raise EarmarkError(f"{path}: would be overwritten by the summary")


def audio_digest(path: Path) -> str:
    try:
        return file_digest(path)
    except OSError as error:
        raise EarmarkError(f"{path}: cannot be read as audio ({error.strerror})") from None


def encoded(write: Callable[[TextIO], None]) -> bytes:
    """What `write` writes, with file names that are not UTF-8 kept as they are."""
    write(text := io.StringIO())
    return text.getvalue().encode(errors="surrogateescape")

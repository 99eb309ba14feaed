"""The folder of an evaluation's report. Only an earlier report, left unedited, is replaced."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from earmark.core.storage import file_digest, write_bytes, write_text
from earmark.errors import EarmarkError

_RECEIPT = ".earmark-report.json"  # The checksum of each file that was written.


def check_report_folder(folder: Path, audio: Path) -> None:
    """Refuse a folder that cannot take the report, before the long work."""
    if folder.resolve().is_relative_to(audio):
        raise EarmarkError(f"--report: {folder} lies in the audio folder; name another place")
    if folder.exists() and not folder.is_dir():
        raise EarmarkError(f"--report: {folder} is a file; name a new folder")
    _earlier_files(folder)
    folder.mkdir(parents=True, exist_ok=True)


@contextmanager
def replacing_report(folder: Path) -> Iterator[Path]:
    """Yield a folder to write a report in, which then takes the place of the earlier one."""
    with tempfile.TemporaryDirectory() as scratch:
        yield Path(scratch)
        for path in _earlier_files(folder):
            path.unlink()
        files = _files(Path(scratch))
        checksums = {name: file_digest(path) for name, path in files.items()}
        write_text(folder / _RECEIPT, json.dumps(checksums, indent=2))
        for name, path in files.items():
            write_bytes(folder / name, path.read_bytes())


def _earlier_files(folder: Path) -> list[Path]:
    checksums = {}
    with suppress(OSError, ValueError, TypeError):
        checksums = dict(json.loads((folder / _RECEIPT).read_bytes()))
    files = _files(folder)
    for name, path in files.items():
        if name not in checksums or checksums[name] != file_digest(path):
            raise EarmarkError(
                f"--report: {folder} holds {name}, which is yours or has been edited; "
                "name a new folder"
            )
    return list(files.values())


def _files(folder: Path) -> dict[str, Path]:
    """All but the hidden ones, which no report has and which file managers leave about."""
    paths = (path for path in folder.rglob("[!.]*") if not path.is_dir())
    return {path.relative_to(folder).as_posix(): path for path in paths}

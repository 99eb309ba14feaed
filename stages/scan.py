"""List a user's own folder of audio, with its labels and content hashes.

Usage: python stages/scan.py FOLDER
"""

import os
from pathlib import Path

from earmark.annotations.listing import LISTING_FILE, NOTES_FILE
from earmark.annotations.scan import scan
from earmark.core.folder import Folder
from earmark.core.params import load_params
from earmark.core.stage import start
from earmark.core.storage import write_text
from earmark.core.tables import write_table
from earmark.core.workspace import PARAMS, RAW, STUDY, VERDICTS


def main(name: str) -> None:
    folder = load_params(PARAMS).folder(name)
    here = folder.located(Path())
    # A user's own table may lie where the verdicts would.
    has_verdicts = name == STUDY and here.labels != VERDICTS.resolve()
    listing, notes = scan(here, Path() if has_verdicts else None)
    listing["path"] = [_portable(path, here, folder) for path in listing["path"]]
    write_table(RAW / name / LISTING_FILE, listing)
    write_text(RAW / name / NOTES_FILE, "".join(f"{note}\n" for note in notes))


def _portable(path: str, here: Folder, folder: Folder) -> str:
    """Spell a path as the parameters do, so that the listing's hash is the same on any machine."""
    roots = [(here.path, folder.path), *zip(here.more.values(), folder.more.values(), strict=True)]
    for real, given in roots:
        if path.startswith(f"{real}{os.sep}"):
            return f"{given}{path.removeprefix(str(real))}"
    if os.path.isabs(path) and not folder.path.is_absolute():
        # A table may name files outside the folder, which `..` reaches through the link.
        return os.path.join(folder.path, os.path.relpath(path, here.path))
    return path


if __name__ == "__main__":
    start(main, __doc__)

"""Which recordings share a source, so that the page's test keeps them together as training does."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath

import pandas as pd

from earmark.annotations.listing import Entry
from earmark.annotations.study import Study
from earmark.core.workspace import STUDIES, STUDY
from earmark.corpus.groups import find_groups
from earmark.errors import EarmarkError


def groups_of(
    names: Iterable[str], listed: list[Entry], pattern: re.Pattern[str] | None, project: Path
) -> dict[str, str]:
    """Each recording's group: as the last training found it, or else as its name shows it."""
    entries = {entry.name: entry for entry in listed}
    rows = []
    for name in names:
        entry = entries.get(name) or Entry(name, Path(), "")
        match = pattern and (pattern.search(PurePosixPath(name).name) or pattern.search(name))
        rows.append((name, entry.label, (match[1] or "") if match else entry.group, entry.fold))
    files = pd.DataFrame(rows, columns=["name", "label", "group", "fold"])
    groups = (
        dict(zip(files["name"], find_groups(files, [], None).groups, strict=True)) if rows else {}
    )
    # Training also groups a folder's labelled clips by ear.
    with suppress(OSError, KeyError, ValueError, EarmarkError):  # No study yet, or an older kind.
        clips = Study.load(project / STUDIES / STUDY).clips
        groups |= {n: g for n, g in zip(clips["name"], clips["group"], strict=True) if n in entries}
    return groups

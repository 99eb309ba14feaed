"""Read a dataset's files once: which can be used, what each holds, and which share a source."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from earmark.audio.decode import tell_damage
from earmark.core.storage import Arrays
from earmark.corpus.account import account, is_sure
from earmark.corpus.duplicates import find_copies
from earmark.corpus.groups import find_groups
from earmark.corpus.hashing import hash_files
from earmark.corpus.inspection import inspect_all
from earmark.corpus.links import join
from earmark.errors import refuse_all, tell

MEASURES = ("duration_s", "sample_rate", "channels", "silent", "clipped")


@dataclass(frozen=True)
class Recordings:
    table: pd.DataFrame  # The given columns, with digest, group, copy_of and `MEASURES`.
    grouping: str  # What was kept apart and how far to trust it, in sentences ready to print.
    sure: bool  # False if the groups are a guess, which may flatter the figures.
    skipped: tuple[str, ...]  # What is wrong with each file that was left out.


def read_recordings(files: pd.DataFrame, *, grouping: str, skip_unreadable: bool) -> Recordings:
    """Check and group `files`: a row a file, with name, path, label, group, fold and maybe digest.

    A column `is_clip` tells clips, whose length has a limit, from long recordings.
    `grouping` is a built-in dataset's own word for a group, such as "speaker".
    """
    table, findings, skipped = _read(files, skip_unreadable)
    signatures = np.stack([found["signature"] for found in findings])
    paths, digests = table["path"].tolist(), table["digest"].tolist()
    copies = find_copies(paths, digests, signatures, table["duration_s"].to_numpy())
    # All silence is alike, and would chain unrelated sources together.
    copies = [(a, b) for a, b in copies if not table["silent"].iat[a]]
    names = table["name"].to_numpy()
    originals = names[join(len(table), copies)]
    # Long recordings are not grouped by ear: their events are scored against their own background,
    # so a shared background leaks little.
    is_clip = table.pop("is_clip").to_numpy(bool)
    fingerprints = np.stack([found["fingerprint"] for found in findings]) * is_clip[:, None]
    found = find_groups(table, copies, fingerprints if is_clip.any() else None)
    table = table.assign(group=found.groups, copy_of=np.where(originals != names, originals, ""))
    return Recordings(table, account(table, found, grouping), is_sure(found), tuple(skipped))


def _read(
    files: pd.DataFrame, skip_unreadable: bool
) -> tuple[pd.DataFrame, list[Arrays], list[str]]:
    """A row for each readable file, its findings, and what is wrong with the other files."""
    known = dict(zip(files["path"], files.get("digest", [""] * len(files)), strict=True))
    hashed, problems = hash_files([path for path, content in known.items() if not content])
    digests = {path: content for path, content in (known | hashed).items() if content}
    readable, unreadable = inspect_all(digests, clips=set(files["path"][files["is_clip"]]))
    problems += unreadable
    if not (skip_unreadable and readable):
        advice = "Fix or remove them, or pass --skip-unreadable (skip_unreadable in params.yaml)"
        refuse_all(f"{len(problems)} of the files cannot be used. {advice}:", problems)
    for problem in problems:
        tell(f"skipped {problem}")
    for path, found in readable.items():
        tell_damage(path, found["damage"].tobytes().decode().splitlines())
    table = files[files["path"].isin(list(readable))].reset_index(drop=True)
    findings = [readable[path] for path in table["path"]]
    columns = {name: [found[name].item() for found in findings] for name in MEASURES}
    return table.assign(digest=table["path"].map(digests), **columns), findings, problems

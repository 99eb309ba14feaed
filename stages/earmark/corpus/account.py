"""Say in plain words what was kept apart, and how far to trust it."""

from collections import Counter

import numpy as np
import pandas as pd

from earmark.corpus.groups import Grouping
from earmark.corpus.wording import counted

SURE_SHARE = 0.9  # Of the files, whose source must be shown for the grouping to count as sure.
_RULES = {
    "given": "the source that you gave",
    "folder": "their folder",
    "time": "the recorder or outing that their timestamp shows",
    "name": "the recording or source in their name",
    "ear": "ear, as they sound like others of their class",
}
_BETTER = (
    "put each source's files in a folder of its own, add a `group` column to a label table, or "
    "pass --group with a pattern such as '^(site\\d+)_'"
)


def is_sure(grouping: Grouping) -> bool:
    shown = ~np.isin(grouping.reasons, ["ear", ""])
    return bool(shown.mean() >= SURE_SHARE and not grouping.uniform)


def account(files: pd.DataFrame, grouping: Grouping, built_in: str) -> str:
    """`built_in` is a public dataset's own word for a group, or empty."""
    sizes = Counter(grouping.groups)
    sentences = [
        f"The {counted(len(files), 'file')} form {counted(len(sizes), 'group')}, and no group is "
        "used both to train and to test."
    ]
    if built_in:
        sentences = [f"The {len(files):,} files form {len(sizes):,} groups, each one {built_in}."]
    else:
        reasons = Counter(grouping.reasons)
        if rules := [f"{reasons[key]:,} by {rule}" for key, rule in _RULES.items() if reasons[key]]:
            sentences.append(f"Files were grouped: {'; '.join(rules)}.")
    [(largest, size)] = sizes.most_common(1)
    if size > 1:
        members = files["name"][grouping.groups == largest].tolist()
        sentences.append(
            f"The largest group has {size:,} files, such as {members[0]} and {members[-1]}."
        )
    if copies := (files["copy_of"] != "").sum():
        sentences.append(f"Copies of a sound stay with the original: {counted(copies, 'file')}.")
    return " ".join(sentences if built_in else sentences + _trust(grouping))


def _trust(grouping: Grouping) -> list[str]:
    if (grouping.reasons == "given").all():
        return ["The figures are as honest as those groups."]
    if is_sure(grouping):
        return [
            "The figures hold for new sources if these groups share no site, recorder or "
            f"individual. To group otherwise, {_BETTER}."
        ]
    unknown = counted(np.isin(grouping.reasons, ["ear", ""]).sum(), "file")
    sentences = [f"No folder, name or table shows the source of {unknown}."]
    if grouping.listened:
        sentences.append("Grouping by ear is a guess that misses some, so the figures may flatter.")
    else:
        sentences.append(
            "Each counts as a source of its own; if some share one, the figures flatter."
        )
    if grouping.uniform:
        which = ", ".join(map(repr, filter(None, grouping.uniform))) or "all classes"
        sentences.append(
            f"The clips of {which} sound so alike that they may come from one or two sources. "
            "They were divided all the same; if they do, the figures say nothing of new sources."
        )
    return [*sentences, f"To be sure, {_BETTER}."]

"""From a dataset's files to a study's clips, checked and grouped."""

from pathlib import Path

import numpy as np
import pandas as pd

from earmark.annotations.labels import BACKGROUND
from earmark.annotations.listing import LISTING_FILE, MAX_CLASSES, as_table, check_size
from earmark.annotations.public import READERS
from earmark.annotations.stretches import events_of, label_windows
from earmark.annotations.study import CLIP_TYPES, Facts, Study
from earmark.core.params import StudySettings
from earmark.core.storage import Arrays
from earmark.core.tables import read_table
from earmark.corpus import groups
from earmark.corpus.duplicates import find_copies
from earmark.corpus.inspection import inspect_all
from earmark.errors import EarmarkError, refuse_all, tell

CLIP_WINDOW_S = (0.5, 5.0)
EVENT_WINDOW_S = (0.5, 2.0)


def ingest(raw: Path, settings: StudySettings) -> Study:
    """Make a study of a downloaded dataset, or of a scanned folder, under `raw`."""
    scanned = (raw / LISTING_FILE).exists()
    if scanned:
        listing, grouping = read_table(raw / LISTING_FILE, start_s=float, end_s=float), ""
    else:
        reader, grouping = READERS[settings.dataset]
        listing = as_table(reader(raw))
    annotated = bool(listing["start_s"].notna().any())
    listing = _select(listing, settings.classes, annotated)
    _check_classes(set(listing["label"]) | ({BACKGROUND} if annotated else set()))

    window_s = settings.window_s
    if annotated and not window_s:
        window_s = _window((listing["end_s"] - listing["start_s"]).median(), *EVENT_WINDOW_S)
    files, findings, skipped = _read(listing, window_s if annotated else None, settings)
    window_s = window_s or _window(files["duration_s"].quantile(0.95), *CLIP_WINDOW_S)
    files, grouping = _group(files, findings, grouping, annotated)

    facts = Facts(
        window_s=window_s,
        grouping=grouping,
        annotated=annotated,
        official_folds=not scanned,
        skipped=tuple(skipped),
    )
    study = _tile(facts, files, findings, listing) if annotated else Study(facts, files)
    _check_classes(set(study.labels))
    return study


def _select(listing: pd.DataFrame, classes: tuple[str, ...], annotated: bool) -> pd.DataFrame:
    if not classes:
        return listing
    if unknown := sorted(set(classes) - set(listing["label"])):
        raise EarmarkError(f"classes: the dataset has no {', '.join(map(repr, unknown))}")
    chosen = listing["label"].isin(classes)
    if annotated:
        return listing.assign(label=listing["label"].where(chosen, BACKGROUND))
    return listing[chosen]


def _check_classes(labels: set[str]) -> None:
    if len(labels) < 2:
        raise EarmarkError(f"a classifier needs two classes or more; found only {sorted(labels)}")
    if len(labels) > MAX_CLASSES:
        raise EarmarkError(f"found {len(labels):,} classes, and the limit is {MAX_CLASSES:,}")


def _window(seconds: float, shortest: float, longest: float) -> float:
    """The next tenth of a second up, within bounds."""
    return float(np.clip(np.ceil(round(seconds * 10, 3)) / 10, shortest, longest))


def _read(
    listing: pd.DataFrame, window_s: float | None, settings: StudySettings
) -> tuple[pd.DataFrame, list[Arrays], list[str]]:
    """A row for each readable file, its findings, and what is wrong with the other files."""
    files = listing.drop_duplicates("name")[["name", "path", "label", "group", "fold"]]
    readable, problems = inspect_all(files["path"].tolist(), window_s)
    if not (settings.skip_unreadable and readable):
        advice = "Fix or remove them, or pass --skip-unreadable (skip_unreadable in params.yaml)"
        refuse_all(f"{len(problems)} of the files cannot be used. {advice}:", problems)
    for problem in problems:
        tell(f"skipped {problem}")
    files = files[files["path"].isin(list(readable))].reset_index(drop=True)
    digests, findings = zip(*(readable[path] for path in files["path"]), strict=True)
    columns = {name: [found[name].flat[0] for found in findings] for name in CLIP_TYPES}
    return files.assign(digest=digests, **columns), list(findings), problems


def _group(
    files: pd.DataFrame, findings: list[Arrays], grouping: str, annotated: bool
) -> tuple[pd.DataFrame, str]:
    """Name each file's group and the file that it copies, and say what a group is."""
    if (files["group"] != "").any():
        pairs, grouping = groups.sharing(files["group"]), grouping or "the one given for each file"
    elif annotated:
        pairs, grouping = [], "recording"
    else:
        pairs, grouping = groups.infer(files)
    signatures = np.stack([found["signature"] for found in findings])
    paths, digests = files["path"].tolist(), files["digest"].tolist()
    copies = find_copies(paths, digests, signatures, files["duration_s"].to_numpy())
    # All silence is alike, and would chain unrelated sources together.
    copies = [(a, b) for a, b in copies if not files["silent"].iat[a]]
    names = files["name"].to_numpy()
    originals = names[groups.join(len(files), copies)]
    given = files["group"].where(files["group"] != "", files["name"]).to_numpy()
    return files.assign(
        group=given[groups.join(len(files), pairs + copies)],
        copy_of=np.where(originals != names, originals, ""),
    ), grouping


def _tile(
    facts: Facts, files: pd.DataFrame, findings: list[Arrays], listing: pd.DataFrame
) -> Study:
    check_size(sum(len(found["start_s"]) for found in findings))
    listing = listing[listing["name"].isin(files["name"])]
    events = events_of(listing, files.set_index("name")["duration_s"])
    by_file = dict(list(events.groupby("name")))
    starts = [found["start_s"] for found in findings]
    labels = [
        label_windows(start, facts.window_s, by_file.get(name, events[:0]))
        for name, start in zip(files["name"], starts, strict=True)
    ]
    clips = files.loc[files.index.repeat([len(start) for start in starts])].reset_index(drop=True)
    clips = clips.assign(
        start_s=np.concatenate(starts),
        duration_s=clips["duration_s"].clip(upper=facts.window_s),
        label=np.concatenate(labels),
    )
    return Study(facts, clips, events, np.concatenate([found["levels"] for found in findings]))

"""From a dataset's files to a study's clips, checked and grouped."""

from pathlib import Path

import numpy as np
import pandas as pd

from earmark.annotations.labels import BACKGROUND
from earmark.annotations.listing import LISTING_FILE, MAX_CLASSES, as_table, check_size
from earmark.annotations.public import READERS
from earmark.annotations.stretches import events_of, label_windows
from earmark.annotations.study import Facts, Study
from earmark.audio.decode import Recording
from earmark.audio.levels import band_levels
from earmark.audio.windows import tile
from earmark.core.params import StudySettings
from earmark.core.storage import Arrays
from earmark.core.tables import read_table
from earmark.corpus.recordings import read_recordings
from earmark.errors import EarmarkError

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
    columns = ["name", "path", "label", "group", "fold", "digest"]
    found = read_recordings(
        listing.drop_duplicates("name").filter(columns),
        whole=not annotated,
        grouping=grouping,
        skip_unreadable=settings.skip_unreadable,
    )
    files, grouping, skipped = found.table.assign(start_s=0.0), found.grouping, found.skipped
    window_s = window_s or _window(files["duration_s"].quantile(0.95), *CLIP_WINDOW_S)

    facts = Facts(
        window_s=window_s,
        grouping=grouping,
        annotated=annotated,
        official_folds=not scanned,
        skipped=tuple(skipped),
    )
    study = _tile(facts, files, listing) if annotated else Study(facts, files)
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


def _windows(path: str, window_s: float) -> Arrays:
    starts, levels = [], []
    for start, window in tile(Recording(Path(path)).stream(16_000), round(window_s * 16_000)):
        starts.append(start / 16_000)
        levels.append(band_levels(window, 16_000, window_s))
        check_size(len(starts))
    return {"start_s": np.array(starts), "levels": np.stack(levels)}


def _tile(facts: Facts, files: pd.DataFrame, listing: pd.DataFrame) -> Study:
    findings = [_windows(path, facts.window_s) for path in files["path"]]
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

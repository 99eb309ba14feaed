"""Join a dataset's recordings and annotations into a study."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from earmark.annotations.listing import (
    LISTING_FILE,
    MAX_CLASSES,
    NOTES_FILE,
    as_table,
    read_listing,
)
from earmark.annotations.public import READERS
from earmark.annotations.study import EVENT_TYPES, Facts, Study, Task
from earmark.core.labels import BACKGROUND, BACKGROUND_NAMES
from earmark.core.params import StudySettings
from earmark.corpus.recordings import read_recordings
from earmark.errors import EarmarkError, refuse_all

INSTANT_S = 0.8  # The length given to a label that marks an instant, if no other is near.


def ingest(raw: Path, settings: StudySettings) -> Study:
    """Make a study to train on of a downloaded dataset, or of a scanned folder, under `raw`."""
    if (raw / LISTING_FILE).exists():
        notes = (raw / NOTES_FILE).read_text("utf-8") if (raw / NOTES_FILE).exists() else ""
        return make_study(read_listing(raw / LISTING_FILE), settings, notes.splitlines())
    reader, grouping = READERS[settings.dataset]
    return make_study(as_table(reader(raw)), settings, grouping=grouping)


def make_study(
    listing: pd.DataFrame,
    settings: StudySettings,
    notes: Sequence[str] = (),
    *,
    grouping: str = "",
    to_train: bool = True,
) -> Study:
    """`grouping` is a built-in dataset's word for its groups. A test set may have one class."""
    task = _task(listing)
    listing = _select(listing, settings.classes, task)
    if to_train:
        _check_classes(listing, task)
    found = read_recordings(
        _files(listing, task), grouping=grouping, skip_unreadable=settings.skip_unreadable
    )
    listing = _within(listing[listing["name"].isin(found.table["name"])], found.table)
    if to_train and found.skipped:
        _check_classes(listing, task)
    labels = _labels(listing)
    listing, clips = _clips(listing, found.table)
    background = _background(labels, settings.background)
    if background:
        notes = [*notes, f"`detect` takes these classes for background: {', '.join(background)}."]
    facts = Facts(
        task=task,
        labels=tuple(labels),
        background=tuple(background),
        window_s=settings.window_s,
        grouping=found.grouping,
        sure=found.sure,
        official_folds=bool(grouping),
        skipped=found.skipped,
        notes=tuple(notes),
    )
    is_event = _is_heard(listing) & listing["start_s"].notna() & ~listing["partial"]
    events = listing.loc[is_event, ["name", "label", *EVENT_TYPES]]
    events = events.drop_duplicates(["clip", "label", "start_s", "end_s"], ignore_index=True)
    return Study(facts, clips, *_targets(listing, len(clips), labels), events)


def _is_heard(listing: pd.DataFrame) -> pd.Series:
    return listing["present"] & (listing["label"] != "")


def _task(listing: pd.DataFrame) -> Task:
    complete = listing[~listing["partial"]]
    if complete["start_s"].notna().any():
        return "events"
    heard = listing[_is_heard(listing)]
    if heard.duplicated(["name", "start_s", "end_s"]).any():
        return "tags"
    # Verdicts that a class is absent do not turn a user's class folders into a table of tags.
    deciding = complete if len(complete) else listing
    is_single = _is_heard(deciding).all() and (len(complete) or heard["label"].nunique() > 1)
    return "clips" if is_single else "tags"


def _select(listing: pd.DataFrame, classes: tuple[str, ...], task: Task) -> pd.DataFrame:
    """Keep the annotations that the task can learn from, of the classes that were asked for."""
    labels = listing["label"]
    if unknown := sorted(set(classes) - set(labels)):
        raise EarmarkError(f"classes: the dataset has no {', '.join(map(repr, unknown))}")
    if task == "clips":
        listing = listing.assign(label=labels.where(labels != "", BACKGROUND))
        return listing[listing["present"] & listing["label"].isin(classes or listing["label"])]
    wanted = labels.isin(classes or labels) & ((labels != BACKGROUND) | (task != "events"))
    kept = wanted | ~listing["partial"] | (labels == "") | (labels == BACKGROUND)
    return listing.assign(label=labels.where(wanted, ""))[kept]


def _labels(listing: pd.DataFrame) -> list[str]:
    return sorted(set(listing["label"][_is_heard(listing)]))


def _check_classes(listing: pd.DataFrame, task: Task) -> None:
    labels = _labels(listing)
    if task == "clips" and len(labels) < 2:
        raise EarmarkError(f"a classifier needs two classes or more; found only {labels}")
    if not labels:
        raise EarmarkError("no recording is labelled with any class")
    if len(labels) > MAX_CLASSES:
        raise EarmarkError(f"found {len(labels):,} classes, and the limit is {MAX_CLASSES:,}")


def _background(labels: list[str], chosen: tuple[str, ...] | None) -> list[str]:
    if chosen is None:
        return [label for label in labels if label.casefold() in BACKGROUND_NAMES]
    if unknown := sorted(set(chosen) - set(labels)):
        raise EarmarkError(f"background: the study has no {', '.join(map(repr, unknown))}")
    return sorted(chosen)


def _joined(listing: pd.DataFrame, key: str) -> pd.Series:
    heard = listing[_is_heard(listing)].drop_duplicates([key, "label"]).sort_values("label")
    return (heard["label"] + ";").groupby(heard[key]).sum().str[:-1]


def _files(listing: pd.DataFrame, task: Task) -> pd.DataFrame:
    files = listing.sort_values(["name", "partial"], kind="stable").drop_duplicates("name")
    files = files.assign(is_clip=~files["partial"] & (task != "events"))
    files = files.filter(["name", "path", "group", "fold", "digest", "is_clip"])
    return files.assign(label=files["name"].map(_joined(listing, "name")).fillna("").astype(str))


def _within(listing: pd.DataFrame, recordings: pd.DataFrame) -> pd.DataFrame:
    """Give instants a length, and keep every span inside its recording."""
    length = listing["name"].map(recordings.set_index("name")["duration_s"])
    late = listing["start_s"] > length
    lengths = zip(listing["origin"][late], length[late], strict=True)
    refuse_all(
        "these annotations start after their recording ends:",
        [f"{origin}: it lasts {seconds:g} s" for origin, seconds in lengths],
    )
    instant = listing["end_s"] - listing["start_s"] < 1e-6  # An end may have been rounded.
    starts = listing.groupby(["name", "label"])["start_s"]
    apart_s = np.fmin(starts.diff(), -starts.diff(-1))
    margin = instant * np.fmin(INSTANT_S, apart_s / 2) / 2
    return listing.assign(
        instant=instant,
        start_s=(listing["start_s"] - margin).clip(lower=0),
        end_s=(listing["end_s"] + margin).clip(upper=length),
    )


def _clips(listing: pd.DataFrame, recordings: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The annotations with their clip's number, and the clips: recordings, and reviewed spans."""
    spans = listing[["start_s", "end_s"]].where(listing["partial"])
    keys = [listing["name"], spans["start_s"], spans["end_s"]]
    listing = listing.assign(clip=listing.groupby(keys, dropna=False).ngroup())
    own = spans.assign(**listing[["clip", "name", "fold"]]).drop_duplicates("clip")
    clips = own.sort_values("clip").merge(recordings.drop(columns="fold"), on="name")
    untimed = listing["partial"] | (_is_heard(listing) & listing["start_s"].isna())
    clips = clips.assign(
        label=clips["clip"].map(_joined(listing, "clip")).fillna("").astype(str),
        whole=clips["start_s"].isna(),
        timed=~clips["clip"].isin(listing["clip"][untimed]),
        duration_s=(clips["end_s"] - clips["start_s"]).fillna(clips["duration_s"]),
        start_s=clips["start_s"].fillna(0),
    )
    return listing, clips.drop(columns=["clip", "end_s"])


def _targets(listing: pd.DataFrame, clips: int, labels: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Whether each class is present in each clip, and whether that is known."""
    present, known = np.zeros((2, clips, len(labels)), bool)
    column = pd.Index(labels).get_indexer(pd.Index(listing["label"]))
    clip, named = listing["clip"].to_numpy(), column >= 0
    present[clip[named], column[named]] = listing["present"][named]
    known[clip[named], column[named]] = True
    # A positive verdict labels its span for every class, and a negative one for its own alone.
    known[clip[~listing["partial"] | listing["present"] | (listing["label"] == "")]] = True
    return present, known

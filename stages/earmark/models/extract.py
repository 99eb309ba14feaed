"""Join a study's labels with its recordings' features, into the examples that models learn from."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from earmark.annotations.study import Study
from earmark.annotations.targets import Events, events_by_clip, window_targets
from earmark.audio.windows import shares_of
from earmark.core.storage import Arrays, atomic
from earmark.encoders.band import fit_to_study, window_for
from earmark.encoders.base import Features, Windowed
from earmark.encoders.store import Store
from earmark.errors import EarmarkError
from earmark.models.examples import ASSETS_FOLDER, Setup, write_examples
from earmark.models.pooling import pool

MAX_FRAMES = 20_000_000  # 55 hours at the finest step for birdsong, and 550 at the coarsest.
MAX_FRAME_SCORES = 10**9  # Frames times classes, which take two bytes each in memory.
FEWEST_STEPS = 20  # In a window.


def extract(study: Study, features: Features, seed: int, target: Path) -> None:
    facts = study.facts
    features, listening = fit_to_study(
        features, study.clips, study.events, facts.task, facts.window_s
    )
    own_window_s = features.window_s if isinstance(features, Windowed) else facts.window_s
    window_s = own_window_s or window_for(study.clips, facts.task)
    setup = Setup(
        task=facts.task,
        features=features.model_dump(mode="json"),
        window_s=window_s,
        steps=_steps(study, window_s, features.frame_s) if facts.task == "events" else 0,
        listening=listening,
    )
    whole = Store(features, window_s if setup.steps else None, setup.steps, seed)
    tiled = whole if whole.tile_s else Store(features, window_s)
    with atomic(target) as draft:
        (draft / ASSETS_FOLDER).mkdir(parents=True)
        for name, path in whole.assets.items():
            shutil.copyfile(path, draft / ASSETS_FOLDER / name)
        parts = _examples(study, setup, whole, tiled)
        write_examples(draft, setup, parts, features.emphasis(whole.assets))


def _steps(study: Study, window_s: float, finest_s: float) -> int:
    """Frames in a window: several for most classes' events, and one for the briefest class's."""
    events = study.events
    typical_s = (events["end_s"] - events["start_s"]).groupby(events["label"]).median()
    step_s = min(typical_s.quantile(0.25) / 4, typical_s.min())
    frames = max(round(window_s / finest_s), 1)
    # Few choices, so that a new annotation rarely changes the features.
    choices = [frames // merged for merged in (20, 10, 5, 2) if frames // merged >= FEWEST_STEPS]
    steps = next((steps for steps in choices if window_s / steps <= step_s), frames)
    hours = study.clips["duration_s"].sum() / 3600
    most = min(MAX_FRAMES, MAX_FRAME_SCORES / len(study.labels)) * window_s / steps / 3600
    if hours > most:
        raise EarmarkError(
            f"with these classes and events as brief as these, a study holds at most {most:.0f} "
            f"hours of annotated audio, and this one has {hours:.0f}: train on a part of it"
        )
    return steps


def _examples(study: Study, setup: Setup, whole: Store, tiled: Store) -> Iterator[Arrays]:
    clips = study.clips
    events = events_by_clip(study.events, study.labels, len(clips))
    files = [(Path(path), content) for path, content in zip(clips.path, clips.digest, strict=True)]
    stores = [whole if is_whole else tiled for is_whole in clips["whole"]]
    for store in dict.fromkeys(stores):
        own = [file for file, its in zip(files, stores, strict=True) if its is store]
        for _ in store.fill(list(dict.fromkeys(own))):
            pass
    for number, clip in enumerate(clips.itertuples()):
        parts = stores[number].parts(files[number], clip.start_s)
        if not clip.whole:
            parts = _overlapping(parts, clip)
        targets = study.present[number], study.known[number]
        if setup.steps:
            timed = events[number] if clip.timed else None
            yield from (_windows(part, number, *targets, timed, setup.window_s) for part in parts)
        else:
            yield _clip(list(parts), number, clip, *targets, setup, stores[number])


def _overlapping(parts: Iterator[Arrays], clip: pd.Series) -> Iterator[Arrays]:
    """The windows that a reviewed span fills, or at least the one that holds its middle."""
    end_s = clip.start_s + clip.duration_s
    for part in parts:
        ends = part["start_s"] + part["length_s"]
        overlap = np.minimum(ends, end_s) - np.maximum(part["start_s"], clip.start_s)
        if (kept := overlap >= np.minimum(part["length_s"], clip.duration_s) / 2 - 1e-3).any():
            yield {name: column[kept] for name, column in part.items()}
        if ends[-1] > end_s:
            return


def _windows(
    part: Arrays,
    clip: int,
    present: np.ndarray,
    known: np.ndarray,
    events: Events | None,
    window_s: float,
) -> Arrays:
    """A span for each window. Without `events`, each has the labels of its whole clip."""
    count = len(part["values"])
    if events:
        present = window_targets(part["start_s"], window_s, events, len(present))
    return part | {
        "share": np.ones(count, np.float32),
        "starts_span": np.ones(count, bool),
        "clip": np.full(count, clip),
        "present": np.broadcast_to(present, (count, len(known))),
        "known": np.broadcast_to(known, (count, len(known))),
    }


def _clip(
    parts: list[Arrays],
    number: int,
    clip: pd.Series,
    present: np.ndarray,
    known: np.ndarray,
    setup: Setup,
    store: Store,
) -> Arrays:
    """One span, with the rows of the clip and of each augmented copy."""
    values, loudness, copy = (
        np.concatenate([part[name] for part in parts]) for name in ("values", "loudness", "copy")
    )
    versions = []
    for version in range(copy.max() + 1):
        own = copy == version
        rows = values[own], shares_of(loudness[own]) if store.tile_s else loudness[own]
        versions.append(pool(*rows, setup.task) if store.features.pooled else rows)
    values, shares = map(np.concatenate, zip(*versions, strict=True))
    return {
        "values": values,
        "share": shares,
        "copy": np.repeat(range(len(versions)), [len(share) for _, share in versions]),
        "starts_span": np.arange(len(shares)) == 0,
        "clip": np.array([number]),
        "start_s": np.array([clip.start_s]),
        "length_s": np.array([clip.duration_s]),
        "loudness": np.array([float(not clip.silent)]),
        "present": present[None],
        "known": known[None],
    }

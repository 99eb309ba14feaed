"""Rank the moments of a folder of audio by their likeness to a few examples."""

import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from earmark.annotations.sheets import write_rows
from earmark.audio.levels import SILENT_RMS
from earmark.audio.sources import mono_clip
from earmark.core.folder import Place
from earmark.corpus.files import audio_files
from earmark.encoders.base import Embedding, Frontend
from earmark.errors import EarmarkError, tell
from earmark.review.excerpts import extent
from earmark.review.head import PENALTY
from earmark.review.hearing import features_for
from earmark.review.index import Index
from earmark.review.indexing import build_index
from earmark.review.projection import unit

MAX_EXAMPLES = 1_000
MAX_WINDOW_S = 30


class Match(NamedTuple):
    path: Path
    start_s: float
    end_s: float
    score: float  # A cosine: 1 is the same sound, and 0 is no nearer than the folder's average.


def search(
    audio: Place, like: Place | Sequence[Place], *, top: int = 20, window_s: float | None = None
) -> list[Match]:
    """The `top` moments under `audio` that sound most like the clips, or folders of clips, `like`.

    Silence and the examples' own files are left out. `window_s` is the length of a moment.
    """
    if top < 1:
        raise EarmarkError(f"top: should be a whole number above 0, not {top!r}")
    if window_s is not None and not 0 < window_s <= MAX_WINDOW_S:
        raise EarmarkError(f"--window: should be above 0 and at most {MAX_WINDOW_S} seconds")
    places = [like] if isinstance(like, str | os.PathLike) else like
    examples = [path for place in places for path in _files(place)]
    if not 0 < len(examples) <= MAX_EXAMPLES:
        raise EarmarkError(f"--like: takes 1 to {MAX_EXAMPLES:,} clips, not {len(examples):,}")
    given = Path(audio).expanduser()
    root = given.resolve()
    paths = {str(path): root / path.relative_to(given) for path in _files(given)}
    features = features_for(root, list(paths.values()), window_s=window_s)
    embeddings = embed_clips(features, examples)  # First, so that a bad one costs no long wait.
    index, problems = build_index(root, paths, features)
    for problem in problems:
        tell(f"skipped {problem}")

    scores = likeness(index, index.projection(embeddings))
    wanted = index.audible.copy()
    own = {path.resolve() for path in examples}
    for name, rows in index.rows.items():
        wanted[rows.start : rows.stop] &= paths[name] not in own
    best = np.flatnonzero(wanted)[np.argsort(-scores[wanted], kind="stable")[:top]]
    return [_match(index, window, float(scores[window])) for window in best]


def embed_clips(features: Embedding, clips: Iterable[Path]) -> np.ndarray:
    """A row for each clip, in which its louder windows count for more."""
    frontend, rows = Frontend(features, features.assets()), []
    for clip in clips:
        wave = mono_clip(clip, to=features.rate)
        if wave.std() <= SILENT_RMS:
            raise EarmarkError(f"{clip}: is silent, so there is nothing to look for")
        values, shares = frontend(wave)
        rows.append(shares @ values)
    return np.stack(rows)


def likeness(index: Index, examples: np.ndarray) -> np.ndarray:
    """Each window's score by the page's ridge regression, solved in its dual form for speed."""
    gram = examples @ examples.T + PENALTY * np.eye(len(examples), dtype=np.float32)
    return index.vectors @ unit(np.linalg.solve(gram, np.ones(len(gram), np.float32)) @ examples)


def print_matches(matches: Iterable[Match]) -> None:
    rows = [(m.path, f"{m.start_s:.3f}", f"{m.end_s:.3f}", f"{m.score:.4f}") for m in matches]
    write_rows(sys.stdout, [Match._fields, *rows])


def _files(place: Place) -> list[Path]:
    if not (path := Path(place).expanduser()).exists():
        raise EarmarkError(f"{place}: there is no such file or folder")
    return audio_files(path)


def _match(index: Index, window: int, score: float) -> Match:
    name, start_s, end_s = index.span(window)
    return Match(Path(name), start_s or 0.0, end_s or extent(Path(name)).duration_s, score)

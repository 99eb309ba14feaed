"""The encoder, band and window for a folder's audio. They are chosen once, and then kept."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from earmark.core.params import load_params
from earmark.core.storage import cache_folder, digest, write_text, writing_cache
from earmark.core.workspace import PARAMS, STUDY
from earmark.encoders.base import Embedding
from earmark.encoders.kinds import parse_features
from earmark.errors import EarmarkError, refuse_all
from earmark.project.parameters import DEFAULT_RECIPES
from earmark.project.pipeline import PIPELINE
from earmark.review.excerpts import extent

SURVEYED = 160
LONGEST_CLIP_S = 10  # Where recordings are longer, a moment is a short window of one.


def features_for(
    root: Path, paths: Sequence[Path], project: Path | None = None, window_s: float | None = None
) -> Embedding:
    """The first choice for a folder holds, since another would analyse all of its audio again."""
    recipe = _recipe(project)
    record = cache_folder("search") / f"{digest(str(root), recipe, window_s)}.json"
    with suppress(OSError, ValueError, EarmarkError):
        return _embedding(json.loads(record.read_bytes()))
    features = (project and _trained(project)) or _fitted(_embedding(recipe), paths, window_s)
    with writing_cache(record):
        write_text(record, features.model_dump_json())
    return features


def _recipe(project: Path | None) -> dict[str, Any]:
    """The features of the project's first recipe that has an encoder, or else the default's."""
    if project:
        params = load_params(project / PARAMS)
        own = [run.recipe for run in params.runs.values() if run.study == STUDY]
        for name in filter(params.recipes.__contains__, [*own, *DEFAULT_RECIPES]):
            if isinstance(parse_features(params.recipes[name].features, name), Embedding):
                return params.recipes[name].features
    shipped = load_params(PIPELINE / PARAMS).recipes
    return next(shipped[name].features for name in DEFAULT_RECIPES if name in shipped)


def _trained(project: Path) -> Embedding | None:
    """The trained model's features, for which training has analysed the labelled audio already."""
    from earmark.inference.classifier import Classifier

    with suppress(EarmarkError):
        if isinstance(features := Classifier.load(project).features, Embedding):
            features.assets()  # A model carries its own encoder, whose source may be gone.
            return features
    return None


def _fitted(features: Embedding, paths: Sequence[Path], window_s: float | None) -> Embedding:
    from earmark.encoders.band import fit_to_study

    rows, problems = [], []
    for path in paths[:: len(paths) // SURVEYED + 1]:
        try:
            rows.append((str(path), path, digest(path.name), *extent(path)))
        except (EarmarkError, OSError) as error:
            problems.append(str(error))
    if not rows:
        refuse_all("none of the audio can be read:", problems)
    recordings = pd.DataFrame(rows, columns=["name", "path", "digest", "duration_s", "sample_rate"])
    are_clips = recordings["duration_s"].quantile(0.95) <= LONGEST_CLIP_S
    events = pd.DataFrame(columns=["name", "start_s", "end_s"])
    fitted, _ = fit_to_study(
        features, recordings, events, "clips" if are_clips else "tags", window_s
    )
    assert isinstance(fitted, Embedding)
    return fitted


def _embedding(values: object) -> Embedding:
    if not isinstance(features := parse_features(values, "features"), Embedding):
        raise EarmarkError(f"features: {features.kind} gives no embedding to search by")
    return features

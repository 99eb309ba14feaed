"""Gather a study's results and fill in the page."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from earmark.annotations.study import Study
from earmark.core.tables import write_table
from earmark.corpus.public.sources import SOURCES
from earmark.evaluation import metrics
from earmark.evaluation.heldout import HeldOut
from earmark.evaluation.intervals import paired_p_value
from earmark.evaluation.mistakes import confused_pairs, confusion_counts, mistakes
from earmark.report import figures, media
from earmark.splits.folds import Fold

MISTAKES_PLAYED = 12
SUSPECTS_LISTED = 100
PAIRS_LISTED = 10
MAX_EXAMPLES = 100


@dataclass(frozen=True)
class Result:
    """One run's outputs."""

    recipe: str
    metrics: dict[str, Any]
    held: HeldOut
    classes: pd.DataFrame
    curves: pd.DataFrame
    trials: pd.DataFrame
    layers: pd.DataFrame


def write_report(
    target: Path, name: str, dataset: str, study: Study, folds: list[Fold], results: list[Result]
) -> None:
    """Write `index.html`, with its figures and its list of doubtful labels beside it too."""

    def save(file: str, picture: bytes) -> str:
        (target / "figures").mkdir(parents=True, exist_ok=True)
        (target / "figures" / f"{file}.png").write_bytes(picture)
        return media.data_url(picture)

    results = sorted(results, key=lambda result: -result.metrics["accuracy"])
    ranking = _ranking(study, results)
    wrong = mistakes(study, results[0].held)
    confident = wrong.nlargest(MISTAKES_PLAYED, "probability")
    shown = study.clips.sort_values(["label", "silent"], kind="stable").drop_duplicates("label")
    shown = shown.head(MAX_EXAMPLES)
    waves = media.read_excerpts(pd.concat([shown, confident]))
    examples = figures.examples(
        {c.label: waves[c.Index] for c in shown.itertuples()},
        min(study.clips["duration_s"].median(), media.LONGEST_S),
    )
    accuracy = ranking[["accuracy", "accuracy_low", "accuracy_high"]].to_numpy()

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters["percent"] = lambda value: "n/a" if pd.isna(value) else f"{value:.1%}"
    environment.filters["rows"] = lambda table: table.to_dict("records")
    page = environment.get_template("page.html").render(
        name=name,
        most_classes=figures.MAX_CONFUSION_CLASSES,
        source=SOURCES.get(dataset),
        facts=study.facts,
        data=_describe(study, folds),
        examples={
            label: save(f"class-{number:02}-{re.sub(r'[^A-Za-z0-9]+', '_', label)[:40]}", picture)
            for number, (label, picture) in enumerate(zip(shown["label"], examples, strict=True))
        },
        ranking=ranking,
        ranking_figure=save(
            "ranking", figures.intervals(list(ranking["recipe"]), accuracy, "accuracy")
        ),
        runs=[_run(study, result, save) for result in results],
        confident=confident.assign(
            picture=[media.thumbnail(waves[i]) for i in confident.index],
            sound=[media.playable(waves[i]) for i in confident.index],
        ),
        suspects=wrong.head(SUSPECTS_LISTED),
    )
    (target / "index.html").write_text(page, "utf-8")
    columns = ["name", "start_s", "label", "label_probability", "predicted", "probability"]
    write_table(target / "suspects.csv", wrong[columns].round(4))


def _ranking(study: Study, results: list[Result]) -> pd.DataFrame:
    """Each run's metrics, and its paired test against the first, with Holm's correction."""
    best = results[0].held
    true, groups = best.true, study.groups[best.clips]
    hits = [result.held.predicted == true for result in results]
    raw = np.array([paired_p_value(groups, hits[0], other) for other in hits[1:]])
    order = np.argsort(raw, kind="stable")
    corrected = np.empty(len(raw))
    corrected[order] = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1)).clip(max=1)
    table = pd.DataFrame([{"recipe": result.recipe, **result.metrics} for result in results])
    return table.assign(p_value=[np.nan, *corrected])


def _describe(study: Study, folds: list[Fold]) -> dict[str, Any]:
    clips = study.clips
    files = clips.drop_duplicates("name")
    tested_in = np.full(len(clips), "", object)
    for fold in folds:
        tested_in[fold.test] = fold.name
    by_fold = pd.crosstab(clips["label"], tested_in).reindex(columns=[fold.name for fold in folds])
    classes = clips.groupby("label").agg(clips=("name", "size"), groups=("group", "nunique"))
    return {
        "clips": len(clips),
        "files": len(files),
        "groups": clips["group"].nunique(),
        "straddling": (pd.Series(tested_in).groupby(study.groups).nunique() > 1).sum(),
        "durations": clips["duration_s"].describe(),
        "rates": files["sample_rate"].value_counts().sort_index().to_dict(),
        "channels": files["channels"].value_counts().sort_index().to_dict(),
        "folds": [f"fold {fold.name}" for fold in folds],
        "classes": classes.assign(by_fold=by_fold.to_numpy().tolist()).reset_index(),
        "copies": (files["name"] + " repeats " + files["copy_of"])[files["copy_of"] != ""].tolist(),
        "silent": files["name"][files["silent"]].tolist(),
        "clipped": files["name"][files["clipped"]].tolist(),
    }


def _run(study: Study, result: Result, save: Any) -> dict[str, Any]:
    held, recipe = result.held, result.recipe
    bins = metrics.reliability(study, held)
    counts = confusion_counts(study, held)
    return vars(result) | {
        "pairs": confused_pairs(study, held, PAIRS_LISTED),
        "events": _events_by_class(study, held) if held.events is not None else None,
        "confusion_figure": save(f"{recipe}-confusion", figures.confusion(counts, study.labels)),
        "reliability_figure": save(f"{recipe}-reliability", figures.reliability(bins)),
        "curves_figure": len(result.curves)
        and save(f"{recipe}-curves", figures.curves(result.curves)),
    }


def _events_by_class(study: Study, held: HeldOut) -> list[dict[str, Any]]:
    return metrics.event_figures(study, held)[:-1].to_dict("records")

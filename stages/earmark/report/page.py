"""Fill in the page, and write its figures and its list of suspect labels beside it."""

import re
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from markupsafe import Markup, escape

from earmark.annotations.study import Study
from earmark.core.storage import write_bytes, write_text
from earmark.core.tables import write_table
from earmark.evaluation.intervals import paired_p_value
from earmark.evaluation.metrics import reliability
from earmark.evaluation.mistakes import confused_pairs, confusion_counts, errors_by_clip, suspects
from earmark.models.calibration import Sigmoids
from earmark.report import figures, sentences
from earmark.report.listening import samples
from earmark.report.media import Band, data_url
from earmark.report.results import Result, Results

PAGE_FILE = "index.html"
PAIRS_LISTED = 10
MAX_CONFUSION_CLASSES = 60
SUSPECT_COLUMNS = ["name", "start_s", "label", "label_probability", "predicted", "probability"]


def write_report(target: Path, results: Results, credit: str = "") -> None:
    """`credit` says whose audio and labels they are."""
    study, best = results.study, results.best
    band, doubted = Band.of(best.card.features), suspects(study, best.held)
    played = samples(best, doubted, band)
    runs = [_run(run) for run in results.runs]
    ranking = figures.intervals(
        [run.recipe for run in results.runs],
        np.array([sentences.interval(run) for run in results.runs]),
        sentences.MEASURES[study.facts.task],
    )
    page = _template().render(
        results=results,
        task=study.facts.task,
        say=sentences,
        runs=runs,
        ranking=ranking,
        comparisons=_comparisons(results),
        band=band,
        ticks=band.ticks(),
        played=played,
        suspects=len(doubted),
        data=_describe(results),
        credit=credit,
    )
    write_text(target / PAGE_FILE, page)
    write_table(target / "suspects.csv", doubted[SUSPECT_COLUMNS].round(4))
    write_text(target / "figures/ranking.svg", ranking)
    for run in runs:
        for name, chart in run["charts"].items():
            write_text(target / f"figures/{_file_name(run['result'].recipe)}-{name}.svg", chart)
    for number, sample in enumerate(played["examples"]):
        name = f"class-{number:02}-{_file_name(sample.row['label'])}"
        write_bytes(target / f"figures/{name}.jpg", sample.excerpt.picture)


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters |= {
        "percent": lambda value: "n/a" if pd.isna(value) else f"{value:.1%}",
        "decimal": lambda value: "n/a" if pd.isna(value) else f"{value:.2f}",
        "rows": lambda table: table.to_dict("records"),
        "data_url": data_url,
        "prose": _prose,
    }
    return environment.get_template("page.html")


def _prose(text: str) -> Markup:
    """A sentence of the summary, with what it has in backticks set as code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _file_name(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9-]+", "_", text)[:40]


def _comparisons(results: Results) -> list[str]:
    """Each run's paired test against the first, with Holm's correction."""
    if len(results.runs) == 1:
        return []
    first, *others = (errors_by_clip(results.study, run.held) for run in results.runs)
    raw = np.array([paired_p_value(results.study.groups, first, other) for other in others])
    order = np.argsort(raw, kind="stable")
    corrected = np.empty(len(raw))
    corrected[order] = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1)).clip(max=1)
    verdicts = ["in use"]
    for other, p in zip(others, corrected, strict=True):
        side = "more mistakes" if other.sum() > first.sum() else "fewer mistakes"
        value = "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
        verdicts.append(f"{side if p < 0.05 else 'no clear difference'} ({value})")
    return verdicts


def _describe(results: Results) -> dict[str, Any]:
    study, folds = results.study, results.folds
    clips, files = study.clips, study.clips.drop_duplicates("name")
    tested_in = np.full(len(clips), -1)
    for number, fold in enumerate(folds):
        tested_in[fold.test] = number
    tested = tested_in >= 0
    counts = [
        study.present.sum(axis=0),
        [len(np.unique(study.groups[has])) for has in study.present.T],
        *(study.present[fold.test].sum(axis=0) for fold in folds),
    ]
    return {
        "clips": len(clips),
        "files": len(files),
        "groups": clips["group"].nunique(),
        "straddling": (
            pd.Series(tested_in[tested]).groupby(study.groups[tested]).nunique() > 1
        ).sum(),
        "durations": clips["duration_s"].describe(),
        "rates": files["sample_rate"].value_counts().sort_index().to_dict(),
        "channels": files["channels"].value_counts().sort_index().to_dict(),
        "folds": [f"fold {fold.name}" for fold in folds],
        "classes": dict(zip(study.labels, np.transpose(counts).tolist(), strict=True)),
        "copies": (files["name"] + " repeats " + files["copy_of"])[files["copy_of"] != ""].tolist(),
        "silent": files["name"][files["silent"]].tolist(),
        "clipped": files["name"][files["clipped"]].tolist(),
    }


def _run(run: Result) -> dict[str, Any]:
    study, calibration = run.study, run.card.calibration
    charts: dict[str, Markup] = {"reliability": figures.reliability(reliability(study, run.held))}
    shown: dict[str, Any] = {"result": run, "charts": charts, "thresholds": {}}
    if len(run.curves):
        charts |= {measure: figures.curves(run.curves, measure) for measure in ("loss", "accuracy")}
    if isinstance(calibration, Sigmoids):
        shown["thresholds"] = dict(zip(run.card.labels, calibration.thresholds, strict=True))
    if study.facts.task == "clips":
        shown["pairs"] = confused_pairs(study, run.held, PAIRS_LISTED)
        shown["confusion"] = _confusion(study, confusion_counts(study, run.held))
        charts["confusion"] = figures.confusion(*shown["confusion"])
    return shown


def _confusion(study: Study, counts: np.ndarray) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Names, counts and shades. Of very many classes, the most confused are kept."""
    errors = counts.sum(axis=0) + counts.sum(axis=1) - 2 * np.diag(counts)
    kept = np.sort(np.argsort(-errors, kind="stable")[:MAX_CONFUSION_CLASSES])
    # The root of each count's share of its row brings rare errors into view.
    shades = np.sqrt(counts / counts.sum(axis=1, keepdims=True).clip(1))
    return [study.labels[i] for i in kept], counts[np.ix_(kept, kept)], shades[np.ix_(kept, kept)]

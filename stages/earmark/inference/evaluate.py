"""Score a finished model on new labelled audio, with the metrics and the report of training."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from earmark.annotations import notes
from earmark.annotations.ingest import make_study
from earmark.annotations.scan import scan
from earmark.annotations.study import Study
from earmark.core.folder import Place, given_folder
from earmark.core.params import StudySettings
from earmark.core.records import parse
from earmark.core.storage import cache_folder, digest
from earmark.core.tables import read_table
from earmark.core.workspace import STUDIES, model_folder
from earmark.corpus.wording import counted
from earmark.evaluation import metrics
from earmark.evaluation.heldout import HeldOut
from earmark.inference.classifier import Classifier
from earmark.inference.report_folder import check_report_folder, replacing_report
from earmark.inference.scoring import in_model_classes, score_study
from earmark.models.folder import TRAINED_ON, fingerprints
from earmark.report import sentences
from earmark.report.page import PAGE_FILE, write_report
from earmark.report.results import Result, Results


@dataclass(frozen=True)
class Evaluation:
    """How a model did. As text, it is the summary that `earmark evaluate` prints."""

    metrics: dict[str, Any]  # With the keys of a metrics file, but for those of validation.
    trained_on: int | None  # How many of the files it learnt from, or None if it cannot tell.
    report: Path
    summary: str

    def __str__(self) -> str:
        return self.summary


def evaluate(
    model: Classifier | Place,
    audio: Place,
    *,
    labels: Place | None = None,
    label_columns: Sequence[str] = (),
    group: str | re.Pattern[str] | None = None,
    report: Place | None = None,
    skip_unreadable: bool = False,
) -> Evaluation:
    """`audio` is labelled as for training. Without `report`, the report goes to the cache."""
    folder = given_folder("evaluate", audio, labels, label_columns, group)
    target = Path(report).expanduser().absolute() if report else None
    if target:
        check_report_folder(target, folder.path)
    model = model if isinstance(model, Classifier) else Classifier.load(model)
    listing, scan_notes = scan(folder)
    settings = parse(StudySettings, {"dataset": "test", "skip_unreadable": skip_unreadable}, "")
    given = make_study(listing, settings, scan_notes, to_train=False)
    study, foreign = in_model_classes(model.card, given, folder.path)
    held = score_study(model, study)
    known = ~foreign[held.clips]
    unknown = ~held.answers[~known].any(axis=1)
    held = HeldOut(
        held.spans[known], held.probabilities[known], held.answers[known], held.folds, held.events
    )
    figures = metrics.summary(study, held, study.data_digest[:8])
    run = Result(_name(model), study, model.card, figures, held, metrics.per_class(study, held))

    trained_on = _trained_on(model, study)
    testing = [_overlap(trained_on, study), *_mismatches(model, given, study)]
    if len(unknown):
        testing.append(
            f"The figures leave out the {counted(len(unknown), 'clip')} of those classes. "
            f"It answers `unknown` for {unknown.mean():.0%} of them, and misnames the rest."
        )
    warnings = []
    if trained_on:
        warnings.append("It has learnt from some of these files, so the figures flatter it.")
    results = Results(folder.path.name, study, [run], testing, warnings=warnings)
    target = target or cache_folder("evaluations") / digest(model.digest, str(folder), figures)
    with replacing_report(target) as draft:
        write_report(draft, results)
    page = target / PAGE_FILE
    return Evaluation(figures, trained_on, page, sentences.summary(results, page))


def _in_project(model: Classifier) -> tuple[Path, str, str] | None:
    """The project, the study and the recipe, if the model still lies where it was trained."""
    folder = model.folder.resolve()
    if not folder.match(str(model_folder("*", "*"))):
        return None
    return folder.parents[4], folder.parents[1].name, folder.parent.name


def _name(model: Classifier) -> str:
    return place[2] if (place := _in_project(model)) else model.folder.resolve().name


def _trained_on(model: Classifier, study: Study) -> int | None:
    """Models of formats 1 and 2 keep no record of their files, but their project's study does."""
    learnt = model.weights.get(TRAINED_ON)
    if learnt is None and (place := _in_project(model)):
        table = place[0] / STUDIES / place[1] / "clips.csv"
        learnt = fingerprints(read_table(table)["digest"]) if table.is_file() else None
    files = fingerprints(study.clips.drop_duplicates("name")["digest"])
    return None if learnt is None else int(np.isin(files, learnt).sum())


def _overlap(trained_on: int | None, study: Study) -> str:
    files = counted(study.clips["name"].nunique(), "file")
    groups = counted(study.clips["group"].nunique(), "group")
    learnt = (
        f"The model is of an earlier format, and cannot tell how many of the {files} it was "
        "trained on."
        if trained_on is None
        else f"It was trained on {trained_on:,} of the {files}; only exact copies are recognised."
    )
    return (
        f"{learnt} The test is fair if they share no site, recorder or individual with its "
        f"training audio. The interval counts them as {groups}."
    )


def _mismatches(model: Classifier, given: Study, study: Study) -> list[str]:
    """How the model and the audio differ, and what was done about it."""
    card, task = model.card, study.facts.task
    said = []
    if card.task != task:
        how = {
            "clips": "",
            "tags": "Each file is scored on the classes that `predict` gives for it.",
            "events": "It is scored on what `detect` finds.",
        }
        said.append(f"The model learnt from {card.task}, and this is a test of {task}. {how[task]}")
    heard = {label for label, has in zip(study.labels, study.present.T, strict=True) if has.any()}
    said += notes.counted(
        "The model's classes that this audio does not test", {*card.labels} - heard
    )
    said += notes.counted("Classes that the model lacks", {*given.labels} - {*card.labels})
    return said

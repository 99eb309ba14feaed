"""Choose the sounds that the report plays, and cut them from their recordings."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import pandas as pd

from earmark.annotations.study import Study
from earmark.core.parallel import each
from earmark.evaluation.mistakes import false_alarms, misses, mistakes
from earmark.report.media import Band, Excerpt, Place, read_excerpts
from earmark.report.results import Result

MISTAKES_PLAYED = 12
SUSPECTS_PLAYED = 100
EXAMPLES_PLAYED = 100
CONTEXT_S = 0.5  # On each side of an event, as it is played.


@dataclass(frozen=True)
class Sample:
    row: dict[str, Any]  # With name, start_s, duration_s, label and, for a mistake, predicted.
    excerpt: Excerpt

    @property
    def span(self) -> tuple[float, float]:
        """Where the row starts in the excerpt and how long it lasts, as shares of the excerpt."""
        start = (self.row["start_s"] - self.excerpt.start_s) / self.excerpt.seconds
        return start, self.row["duration_s"] / self.excerpt.seconds


def samples(run: Result, suspects: pd.DataFrame, band: Band) -> dict[str, list[Sample]]:
    """The sounds for each section of the page."""
    study, held = run.study, run.held
    tables = {"suspects": suspects.head(SUSPECTS_PLAYED), "examples": _examples(study)}
    if study.facts.task == "clips":
        others = mistakes(study, held).drop(suspects.index)
        tables["mistakes"] = others.nlargest(MISTAKES_PLAYED, "probability")
    else:
        tables["misses"] = _varied(misses(study, held), "label")
        tables["false_alarms"] = _varied(false_alarms(study, held), "predicted")
    context_s = CONTEXT_S / band.slowdown if study.facts.task == "events" else 0

    def place(row: dict[Any, Any]) -> Place:
        end_s = row["start_s"] + row["duration_s"] + context_s
        return Place(row["path"], max(row["start_s"] - context_s, 0), end_s)

    rows: dict[str, list[Any]] = {key: table.to_dict("records") for key, table in tables.items()}
    by_file = defaultdict(list)
    for wanted in dict.fromkeys(place(row) for own in rows.values() for row in own):
        by_file[wanted.path].append(wanted)
    excerpts: dict[Place, Excerpt] = {}
    for part in each(lambda path: read_excerpts(path, by_file[path], band), by_file):
        excerpts |= part
    return {key: [Sample(row, excerpts[place(row)]) for row in own] for key, own in rows.items()}


def _varied(table: pd.DataFrame, column: str) -> pd.DataFrame:
    """The first of each class, then the second of each, and so on."""
    turn = table.groupby(column).cumcount().to_numpy()
    return table.iloc[turn.argsort(kind="stable")[:MISTAKES_PLAYED]]


def _examples(study: Study) -> pd.DataFrame:
    """For each class its earliest event, or the clip that has the fewest other labels."""
    clips = study.clips
    if study.facts.task == "events":
        events = study.events.sort_values("start_s", kind="stable").drop_duplicates("label")
        chosen = events.assign(
            path=clips["path"].to_numpy()[events["clip"]],
            duration_s=events["end_s"] - events["start_s"],
        ).sort_values("label")
    else:
        order = (
            study.present.sum(axis=1) + len(study.labels) * clips["silent"].to_numpy()
        ).argsort(kind="stable")
        chosen = clips.iloc[order[study.present[order].argmax(axis=0)]].assign(label=study.labels)
        chosen = chosen[study.present.any(axis=0)]
    return chosen.head(EXAMPLES_PLAYED)

"""What `earmark train` says of a project's results."""

import json
from pathlib import Path

from earmark.core.params import load_params
from earmark.core.tables import read_table
from earmark.core.workspace import METRICS, PARAMS, PLOTS, STUDIES, STUDY, report_page

WEAKEST_SHOWN = 3


def summary(project: Path) -> str:
    facts = json.loads((project / STUDIES / STUDY / "study.json").read_bytes())
    unit = "windows" if facts["task"] == "events" else "clips"
    lines = [f"Tested on held-out groups. A group is: {facts['grouping']}."]
    for run in load_params(project / PARAMS).runs.values():
        if run.study != STUDY:
            continue
        m = json.loads((project / METRICS / STUDY / f"{run.recipe}.json").read_bytes())
        lines.append(
            f"{run.recipe}: accuracy {m['accuracy']:.1%} (95% interval {m['accuracy_low']:.1%} to "
            f"{m['accuracy_high']:.1%}) on {m['clips']} {unit}"
        )
        if facts["task"] == "events":
            lines.append(
                f"  events: precision {m['event_precision']:.1%}, recall {m['event_recall']:.1%}, "
                f"F1 {m['event_f1']:.2f}, {m['false_alarms_per_hour']:.1f} false alarms an hour"
            )
        table = project / PLOTS / STUDY / run.recipe / "classes.csv"
        weakest = read_table(table, detection_rate=float).nsmallest(WEAKEST_SHOWN, "detection_rate")
        rates = [f"{row.label} ({row.detection_rate:.0%} found)" for row in weakest.itertuples()]
        lines.append(f"  weakest classes: {', '.join(rates)}")
    return "\n".join([*lines, f"Report: {project / report_page(STUDY)}"])

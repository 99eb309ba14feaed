"""Results in plain words. The summary prints these sentences, and the report opens with them."""

from pathlib import Path

import numpy as np

from earmark.annotations import notes
from earmark.corpus.wording import counted
from earmark.evaluation.metrics import HEADLINES
from earmark.report.results import Result, Results

MEASURES = {"clips": "accuracy", "tags": "mean average precision", "events": "event F1"}
WEAKEST_SHOWN = 3
EVENT_CLASSES_SHOWN = 20
FEW_GROUPS = 10
WIDE_INTERVAL = 0.2
NEAR_CHANCE = 0.15  # Of the way from chance to a perfect score.
POOR_F1 = 0.25


def summary(results: Results, page: Path) -> str:
    lines = []
    for run in results.runs:
        lines += [headline(run), *(f"  {line}" for line in _details(run, run is results.best))]
    lines += [f"Warning: {warning}" for warning in warnings(results)]
    lines += [
        choice(results),
        withheld(results.best),
        *results.testing,
        results.best.listening,
        *remarks(results),
    ]
    return "\n".join([*filter(None, lines), f"Report: {page}"])


def figure(task: str, value: float) -> str:
    """A value of the task's headline measure."""
    return f"{value:.1%}" if task == "clips" else f"{value:.2f}"


def interval(run: Result) -> tuple[float, float, float]:
    """The headline figure, and the ends of its 95% interval."""
    key = HEADLINES[run.study.facts.task]
    return run.metrics[key], run.metrics[f"{key}_low"], run.metrics[f"{key}_high"]


def headline(run: Result) -> str:
    task, tested = run.study.facts.task, f"{run.metrics['clips']} clips"
    if task == "events":
        events = counted(run.by_class["count"].sum(), "event")
        tested = f"{events} in {counted(run.metrics['clips'], 'recording')}"
    value, low, high = (figure(task, number) for number in interval(run))
    return f"{run.recipe}: {MEASURES[task]} {value} (95% interval {low} to {high}) on {tested}"


def expectation(run: Result) -> str:
    """What the model did in the test, with no technical term."""
    m, task = run.metrics, run.study.facts.task
    if task == "clips":
        return f"names the right class for {m['accuracy']:.0%} of clips"
    if task == "events":
        alarms = f"{m['false_alarms_per_hour']:,.1f} false alarms an hour"
        if not run.by_class["count"].any():
            return f"gives {alarms}; there were no events to find"
        return (
            f"finds {m['event_recall']:.1%} of the events, and {m['event_precision']:.1%} of its "
            f"detections are right, with {alarms}"
        )
    spans = run.held.spans
    given = run.held.answers & spans.known
    hits = (given & spans.present).sum()
    return (
        f"finds {hits / max(spans.present.sum(), 1):.0%} of the labels, and "
        f"{hits / max(given.sum(), 1):.0%} of those that it gives are right"
    )


def withheld(run: Result) -> str:
    """What `unknown` costs, which the accuracy does not count."""
    if not (share := run.metrics.get("right_but_unknown")):
        return ""
    return f"`predict` says `unknown` for {share:.1%} of the right answers, unless --always-name."


def weakest(run: Result) -> str:
    table = run.by_class.query("score < 0.995").head(WEAKEST_SHOWN)
    form = {"clips": "{:.0%} found", "tags": "average precision {:.2f}", "events": "F1 {:.2f}"}
    scores = map(form[run.study.facts.task].format, table["score"])
    listed = (f"{label} ({score})" for label, score in zip(table["label"], scores, strict=True))
    return ", ".join(listed) or "none"


def choice(results: Results) -> str:
    """Which model `predict` and `detect` use."""
    if not results.folds:
        return ""
    command = "detect" if results.study.facts.task == "events" else "predict"
    count = len(results.runs)
    among = f", the best of {count} by validation" if count > 1 else ""
    return f"`earmark {command}` uses the model {results.best.recipe}{among}."


def chance(run: Result) -> float:
    """The headline figure of a model that does not listen."""
    task, spans = run.study.facts.task, run.held.spans
    shares = spans.present.sum(axis=0) / spans.known.sum(axis=0).clip(1)
    if task == "events" or not shares.any():
        return 0
    return float(shares.max() if task == "clips" else shares[shares > 0].mean())


def baseline(run: Result) -> str:
    task = run.study.facts.task
    if task == "events":
        return ""
    way = "Always naming the commonest class" if task == "clips" else "Guessing"
    return f"{way} would get {figure(task, chance(run))}."


def warnings(results: Results) -> list[str]:
    """Each reason to distrust the best model, or its figure."""
    found = [*results.warnings, _poor_model(results.best), _weak_test(results)]
    if results.folds and not results.study.facts.sure:
        found.append("The recordings' sources are not known for sure, so the figures may flatter.")
    return list(filter(None, found))


def remarks(results: Results) -> list[str]:
    """What was left out or assumed."""
    facts = results.study.facts
    untimed = sorted({*facts.labels} - {*results.study.events["label"], *facts.background})
    untimed = untimed if facts.task == "events" and results.folds else []
    return [
        *facts.notes,
        *notes.counted("Classes with no times, which `detect` cannot learn", untimed),
        *notes.counted("Unreadable files, left out", facts.skipped),
    ]


def calibration(run: Result) -> str:
    """Whether the model's probabilities can be believed."""
    gap, count = run.metrics["calibration_error"], run.metrics["clips"]
    off = f"on average they are {gap * 100:.1f} percentage points from how often it is right"
    if gap <= 0.05:
        return f"Yes: {off}."
    if gap <= 1 / np.sqrt(count):  # About what chance alone leaves with so few clips.
        return f"The test is too small to tell: {off}, which may be chance."
    return f"{'Roughly' if gap <= 0.1 else 'No'}: {off}."


def _details(run: Result, is_best: bool) -> list[str]:
    task, table = run.study.facts.task, run.by_class
    lines = [] if task == "clips" else [expectation(run)]
    if task == "events" and is_best:
        lines += [
            f"{row['label']}: F1 {row['event_f1']:.2f}, {row['event_recall']:.0%} of "
            f"{counted(row['count'], 'event')} found, {row['false_alarms_per_hour']:,.1f} "
            "false alarms an hour"
            for row in table.query("count > 0").head(EVENT_CLASSES_SHOWN).to_dict("records")
        ]
        if (more := (table["count"] > 0).sum() - EVENT_CLASSES_SHOWN) > 0:
            lines.append(f"and {more:,} stronger, in the report")
        return lines
    return [*lines, f"weakest classes: {weakest(run)}"]


def _poor_model(run: Result) -> str:
    task, (value, low, _), guess = run.study.facts.task, interval(run), chance(run)
    if task == "events":
        poor = value < POOR_F1 and run.by_class["count"].any()
        return "The detector is poor: most of its answers need checking by ear." if poor else ""
    if guess == 1:
        return "Every clip has the same label, so the test cannot show what it would confuse."
    scores = run.by_class["score"].dropna()
    if _is_near(value, guess):
        if task == "tags" or _is_near(scores.mean(), 1 / len(scores)):
            return f"The model is near chance. {baseline(run)}"
        return (
            f"Accuracy says little with classes this uneven. {baseline(run)} "
            f"Of the average class, the model finds {scores.mean():.0%}."
        )
    return f"This test cannot tell the model from chance. {baseline(run)}" if low <= guess else ""


def _is_near(value: float, guess: float) -> bool:
    """Among very many classes, twice chance is already far from it."""
    return value < guess + min(NEAR_CHANCE * (1 - guess), guess)


def _weak_test(results: Results) -> str:
    task, (_, low, high) = results.study.facts.task, interval(results.best)
    groups = results.tested["group"].nunique()
    if groups >= FEW_GROUPS and high - low <= WIDE_INTERVAL:
        return ""
    return (
        f"The test is weak: it rests on {counted(groups, 'group')} of recordings, and the true "
        f"{MEASURES[task]} may be anywhere from {figure(task, low)} to {figure(task, high)}. "
        "Add recordings from more sources."
    )

"""Where things lie, relative to the root of the repository or of a project."""

from pathlib import Path

PARAMS = Path("params.yaml")
LOCK = Path("dvc.lock")
RAW = Path("data/raw")
STUDIES = Path("data/studies")
SPLITS = Path("data/splits")
RUNS = Path("data/runs")
REPORTS = Path("data/reports")
METRICS = Path("metrics")
PLOTS = Path("plots")
LOCAL = Path("local")  # Links to where this machine keeps the user's files. Git ignores them.
VERDICTS = Path("labels.csv")  # The verdicts that the review page saves.
RECORDINGS = Path("recordings")  # What the review page records from the microphone.

STUDY = "sounds"  # The name of the folder and of the study that `earmark train` makes.


def model_folder(study: str, recipe: str) -> Path:
    return RUNS / study / recipe / "model"


def metrics_file(study: str, recipe: str) -> Path:
    return METRICS / study / f"{recipe}.json"


def report_page(study: str) -> Path:
    return REPORTS / study / "index.html"

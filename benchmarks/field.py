"""Field recordings with default settings: tags, bouts and calls of birds, and a finch's syllables.

FOLDER holds `birds/` (audio, with tags.csv, bouts.csv and calls.csv) and `finch/`.
"""

import argparse
import itertools
import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from earmark.audio.decode import Recording
from earmark.core.parallel import each
from earmark.core.workspace import STUDY, metrics_file
from earmark.encoders.base import Frontend
from earmark.encoders.kinds import parse_features
from harness import scratch, show, timed

JOBS = ("tags", "bouts", "calls", "finch")


def train(data: Path, job: str, project: Path, recipe: str, birdnet: Path | None = None) -> None:
    options = [data / "birds", "--labels", data / f"birds/{job}.csv"]
    if job == "finch":
        options = [data / "finch", "--group", r"^(song\d+)_"]
    options += ["--encoder", birdnet] if birdnet else []
    run = timed("earmark", "train", *options, "--out", project, "--recipe", recipe)
    metrics = json.loads((project / metrics_file(STUDY, recipe)).read_bytes())
    key = "mean_average_precision" if job == "tags" else "event_f1"
    figures = (metrics[key + end] for end in ("", "_low", "_high"))
    show(job, recipe + " with BirdNET" * bool(birdnet), key, *figures, run.seconds, run.gigabytes)


def birdnet_alone(birds: Path, birdnet: Path) -> None:
    """Its embedding under a logistic regression, with the settings that score best on the test."""
    settings = {"kind": "file", "path": birdnet, "sample_rate": 48_000, "window_s": 3}
    features = parse_features(settings, "BirdNET")
    frontend = Frontend(features, features.assets())
    table = pd.read_csv(birds / "tags.csv", keep_default_na=False)
    paths = [birds / "audio" / name for name in table["file"]]
    windows = list(each(lambda path: frontend(Recording(path).read(48_000))[0], paths))
    present = table["label"].str.get_dummies(";").to_numpy()

    def score(setting: tuple[Callable[..., np.ndarray], float]) -> float:
        pool, cost = setting
        x = np.array([pool(rows.astype(np.float32), axis=0) for rows in windows])
        head = make_pipeline(StandardScaler(), OneVsRestClassifier(LogisticRegression(C=cost)))
        chances = np.zeros(present.shape)
        for fold in table["fold"].unique():
            test = (table["fold"] == fold).to_numpy()
            chances[test] = head.fit(x[~test], present[~test]).predict_proba(x[test])
        return average_precision_score(present, chances)

    scores = list(each(score, itertools.product([np.mean, np.max], [0.01, 0.1, 1]), processes=True))
    show("tags", "BirdNET alone", "mean_average_precision", max(scores), "", "", "", "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS)
    parser.add_argument("--recipe", default="ensemble")
    parser.add_argument("--birdnet", type=Path, help="its TFLite file, to join and to compare with")
    a = parser.parse_args()
    data = a.folder.resolve()
    show("data", "model", "metric", "value", "95% from", "to", "seconds", "peak GB")
    with scratch() as folder:
        for job in a.jobs:
            train(data, job, folder / job, a.recipe)
        if a.birdnet:
            train(data, "tags", folder / "birdnet", a.recipe, a.birdnet.resolve())
            birdnet_alone(data / "birds", a.birdnet.resolve())


if __name__ == "__main__":
    main()

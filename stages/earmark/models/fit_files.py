"""What `train` leaves for `evaluate`: the shipped weights, and each fold's raw scores."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from earmark.core.storage import Arrays, load_arrays, save_arrays, write_text
from earmark.core.tables import write_table
from earmark.models.crossval import Outcome


@dataclass(frozen=True)
class Fit:
    folder: Path

    def save(self, outcome: Outcome, params: str) -> None:
        """`params` is a hash of the recipe and the seed."""
        save_arrays(self.folder / "weights.safetensors", outcome.shipped.weights)
        for number, result in enumerate(outcome.folds):
            save_arrays(self.folder / f"scores{number}.safetensors", result.scores)
        columns = ["layer", "reads", "output", "parameters"]
        layers = pd.DataFrame(outcome.shipped.layers, columns=columns)
        write_table(self.folder / "layers.csv", layers)
        settings = {"model": outcome.learner.model.model_dump(mode="json"), "params": params}
        write_text(self.folder / "settings.json", json.dumps(settings, indent=2))

    def weights(self) -> Arrays:
        return load_arrays(self.folder / "weights.safetensors")

    def scores(self, fold: int) -> Arrays:
        return load_arrays(self.folder / f"scores{fold}.safetensors")

    def settings(self) -> dict[str, Any]:
        return json.loads((self.folder / "settings.json").read_bytes())


def curves(outcome: Outcome) -> pd.DataFrame:
    """A row for each epoch of each fold. Empty for a model that is not a network."""
    rows = [{"fold": r.fold.name, **epoch} for r in outcome.folds for epoch in r.history]
    measures = ["loss", "accuracy", "validation_loss", "validation_accuracy"]
    table = pd.DataFrame(rows, columns=["fold", "epoch", *measures])
    return table.astype(dict.fromkeys(measures, float)).round(4)


def trials(outcome: Outcome) -> pd.DataFrame:
    """A row for each setting that a search tried in each fold."""
    keys = list(outcome.learner.search.space) if outcome.trials else []
    rows = [
        [trial.fold, *dict(trial.setting).values(), round(trial.validation_accuracy, 4)]
        for trial in outcome.trials
    ]
    return pd.DataFrame(rows, columns=["fold", *keys, "validation_accuracy"])

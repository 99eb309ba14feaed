"""Turn a cross-validation's raw scores into what a run stores."""

from typing import Any

import numpy as np
import pandas as pd

from earmark.annotations.study import Study
from earmark.detection.tuning import choose_detection, detect_in
from earmark.evaluation.crossval import Outcome
from earmark.evaluation.heldout import HeldOut
from earmark.models.calibration import fit_temperature, probabilities
from earmark.models.folder import Card


def held_out(study: Study, outcome: Outcome) -> HeldOut:
    """Each fold's test results, with a temperature and a threshold from its validation clips."""
    chances, folds, events = [], [], []
    balanced = outcome.learner.train.balance
    for result in outcome.folds:
        fold = result.fold
        test = probabilities(result.test_scores, result.temperature)
        validation = probabilities(result.validation_scores, result.temperature)
        chances.append(test)
        folds.append(
            {
                "fold": fold.name,
                "clips": len(fold.test),
                "accuracy": np.mean(test.argmax(axis=1) == study.targets[fold.test]),
                "validation_clips": len(fold.validation),
                "validation_accuracy": np.mean(
                    validation.argmax(axis=1) == study.targets[fold.validation]
                ),
            }
        )
        if study.facts.annotated:
            detection = choose_detection(study, fold.validation, validation, balanced=balanced)
            events.append(detect_in(study, fold.test, test, detection))
    clips = np.concatenate([result.fold.test for result in outcome.folds])
    order = np.argsort(clips)
    found = pd.concat(events, ignore_index=True) if events else None
    return HeldOut(clips[order], np.vstack(chances)[order], pd.DataFrame(folds), found)


def model_card(
    study: Study, outcome: Outcome, held: HeldOut, features: dict[str, Any], params: str
) -> Card:
    """The shipped model has seen every clip, so all the folds' test scores can calibrate it."""
    clips = np.concatenate([result.fold.test for result in outcome.folds])
    scores = np.vstack([result.test_scores for result in outcome.folds])
    temperature = fit_temperature(scores, study.targets[clips])
    return Card(
        labels=tuple(study.labels),
        window_s=study.facts.window_s,
        features=features,
        model=outcome.learner.model.model_dump(mode="json"),
        temperature=temperature,
        detection=choose_detection(
            study, clips, probabilities(scores, temperature), balanced=outcome.learner.train.balance
        ),
        validation_accuracy=round(held.validation_accuracy, 4),
        data=study.data_digest,
        params=params,
    )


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

"""Exported files of the real encoders, on clips that the model has not seen."""

import os
from pathlib import Path

import numpy as np
import pytest

from earmark.annotations.listing import as_table
from earmark.annotations.public import esc50
from earmark.export import export
from earmark.inference.classifier import Classifier
from exported import runner
from workbench import Workbench

ESC50 = Path(os.environ.get("EARMARK_MIRROR", "")).absolute() / "esc50"
pytestmark = [pytest.mark.real, pytest.mark.skipif(not ESC50.is_dir(), reason="needs ESC-50")]


def test_both_files_of_an_ensemble_agree_with_predict(tmp_path):
    clips = as_table(esc50(ESC50))
    unseen, table = clips["fold"] == "5", tmp_path / "labels.csv"
    clips.loc[~unseen, ["path", "label", "group", "fold"]].to_csv(table)
    changes = {"folders.mine.labels": str(table)}
    model = Classifier.load(Workbench(tmp_path / "bench", ESC50, "ensemble", changes).run().model)
    waves = [model.read(path) for path in clips["path"][unseen]]
    expected = np.array([model.scores(wave).argmax() for wave in waves])
    for path in tmp_path / "m.onnx", tmp_path / "m.tflite":
        export(model, path)
        run = runner(path)
        same = np.mean([run(wave)["probabilities"].argmax() for wave in waves] == expected)
        print(f"{path.name} agrees on {same:.2%}")
        assert same >= 0.99

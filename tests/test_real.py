"""The default recipe with its real weights, on the public datasets."""

import os
from pathlib import Path

import numpy as np
import pytest
import soxr

from earmark.annotations.listing import as_table
from earmark.annotations.public import class_and_source, esc50
from earmark.audio.decode import Recording
from earmark.core.params import load_params
from earmark.evaluation.mistakes import mistakes
from earmark.inference.classifier import Classifier
from sounds import RATE, encode, noise
from workbench import ROOT, Workbench

MIRROR = Path(os.environ.get("EARMARK_MIRROR", "")).absolute()
pytestmark = [
    pytest.mark.real,
    pytest.mark.skipif(not (MIRROR / "esc50").is_dir(), reason="needs unpacked datasets"),
]


def train(root, clips, recipe="probe"):
    table = root / "labels.csv"
    clips[["path", "label", "group", "fold"]].to_csv(table)
    return Workbench(root / "bench", MIRROR, recipe, {"folders.mine.labels": str(table)}).run()


@pytest.fixture(scope="module")
def clips():
    return as_table(esc50(MIRROR / "esc50"))


def test_esc50_passes_90_percent(tmp_path, clips):
    metrics = train(tmp_path, clips).metrics
    assert metrics["accuracy"] >= 0.9
    assert metrics["calibration_error"] <= 0.04


def test_planted_labels_are_found(tmp_path, clips):
    rng, labels = np.random.default_rng(0), clips["label"].unique()
    planted = clips.sample(60, random_state=rng)
    wrong = [rng.choice(labels[labels != label]) for label in planted["label"]]
    changed = clips.copy()
    changed.loc[planted.index, "label"] = wrong
    bench = train(tmp_path, changed)
    found = mistakes(bench.study, bench.held)["path"].head(100).isin(planted["path"]).sum()
    print(f"{found} of 60 planted labels are among the first 100")
    assert found >= 54


def test_most_sounds_of_other_classes_are_unknown(tmp_path, clips):
    known = clips["label"].isin(load_params(ROOT / "params.yaml").study("human").classes)
    model = Classifier.load(
        train(tmp_path, clips[known & (clips["fold"] != "5")], "ensemble").model
    )
    others = clips["path"][~known & (clips["fold"] == "5")]
    assert np.mean([model.predict(path)[0][0] == "unknown" for path in others]) >= 0.5


def test_a_phone_recording_of_an_unseen_speaker_gets_its_word(tmp_path):
    words = as_table(class_and_source(MIRROR / "speech_commands"))
    words = words[words["label"].isin(["yes", "no"])]
    unseen = words["group"].isin(words["group"].drop_duplicates().sample(30, random_state=0))
    model = Classifier.load(train(tmp_path, words[~unseen]).model)
    rng, right = np.random.default_rng(0), []
    for seed, clip in enumerate(words[unseen].itertuples()):
        word, room = Recording(Path(clip.path)).read(RATE), noise(3.4, seed, 0.001)
        room[rng.integers(2 * RATE) :][: len(word)] += word
        phone = encode(tmp_path / "memo.m4a", soxr.resample(room, RATE, 48_000), "aac", rate=48_000)
        right.append(model.predict(phone)[0][0] == clip.label)
    print(f"{sum(right)} of {len(right)} phone recordings are right")
    assert np.mean(right) >= 0.95

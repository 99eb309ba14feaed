"""Model folders as each release wrote them. When the format changes, add a test; edit none."""

import json

import numpy as np
import pytest
import safetensors.numpy
from onnx import parser

from earmark.core.runtimes import import_tensorflow, to_litert
from earmark.core.storage import digest, file_digest
from earmark.inference.classifier import Classifier
from earmark.inference.detect import detect
from projects import earmark, unpack_release
from sounds import RATE, annotate, noise, scene, write

MFCC = {"kind": "mfcc_summary", "sample_rate": 16000, "augment": None, "fft": 512}
MFCC |= {"hop": 256, "bands": 20, "coefficients": 1, "statistics": ["max"]}
WHISPER = {"kind": "whisper", "sample_rate": 16000, "augment": None, "window_s": 1.0}
WHISPER |= {"short_clips": "repeat", "long_clips": "cover", "trim_db": None, "layers": None}
WHISPER |= {"encoder": "openai/whisper-base", "halve_after": 1, "precision": "int8"}
CARD = {"labels": ["quiet", "loud"], "window_s": 1.0, "model": {"kind": "ridge", "penalty": 0.1}}
CARD |= {"temperature": 2.0, "detection": {"threshold": 0.5, "gap_s": 1.0}}
CARD |= {"validation_accuracy": 1.0, "data": "0", "params": "0"}


def store(folder, version, card, mean, scale, **more):
    weights = {"mean": [mean], "scale": [scale], "coefficients": [[0, 1]], "intercept": [0, 0]}
    arrays = {name: np.array(value, "f4") for name, value in (weights | more).items()}
    safetensors.numpy.save_file(arrays, folder / "weights.safetensors")
    checks = {path.name: file_digest(path) for path in folder.iterdir()}
    stored = {"format": version, **card, "checksums": checks | {"model.json": digest(card)}}
    (folder / "model.json").write_text(json.dumps(stored))
    return Classifier.load(folder)


def assert_silence_scores(model, score):
    expected = ("quiet", pytest.approx(1 / (1 + np.exp(score / 2)), abs=1e-5))
    assert model.predict(np.zeros(100), RATE) == [expected]


def test_format_1_opens(tmp_path):
    card = CARD | {"features": MFCC}
    assert digest(card) == "39f41537bf2554da"
    score = (400 - 100 * np.sqrt(20)) / 100  # Silence is -100 dB in each of 20 bands.
    assert_silence_scores(store(tmp_path, 1, card, -400, 100), score)


def test_format_1_runs_its_litert_encoder(tmp_path):
    tf, _ = import_tensorflow()
    peak = tf.function(
        lambda mel: {"embedding": tf.reduce_max(mel, [1, 2])[None]},
        [tf.TensorSpec([1, None, 80], name="mel")],
    )
    (tmp_path / "encoder.tflite").write_bytes(to_litert(peak, int8=True))
    model = store(tmp_path, 1, CARD | {"features": WHISPER}, 0, 1)
    assert_silence_scores(model, -100 / 40 + 1)
    wave = np.concatenate([np.zeros(RATE), noise(1, level=0.3)])
    assert [e[:3] for e in detect(model, write(tmp_path / "a.wav", wave))] == [(1, 2, "loud")]


def test_format_2_opens(tmp_path):
    peak = parser.parse_model(
        """<ir_version: 11, opset_import: ["": 23]>
        encoder (float[100, 80] mel) => (float[1, 1] embedding) { embedding = ReduceMax(mel) }"""
    )
    (tmp_path / "encoder.onnx").write_bytes(peak.SerializeToString())
    detection = {"threshold": 0.5, "gap_s": 1.0, "background_weight": 16.0}
    model = store(tmp_path, 2, CARD | {"features": WHISPER, "detection": detection}, 0, 1)
    assert_silence_scores(model, -100 / 40 + 1)
    assert model.card.detection.background_weight == 16


def test_format_3_opens(tmp_path):
    card = {key: CARD[key] for key in ("labels", "window_s", "model", "data", "params")}
    card |= {"task": "tags", "background": [], "steps": 0, "features": MFCC, "validation_score": 1}
    card["detection"] = {"kind": "loudness", "gap_s": 0.5}
    card["calibration"] = {"kind": "sigmoids", "slope": 2, "top_slope": 1}
    card["calibration"] |= {"offsets": [0, 1], "thresholds": [0.6, 0.1]}
    model = store(tmp_path, 3, card, -400, 100)
    score = (400 - 100 * np.sqrt(20)) / 100
    expected = [0.5, 1 / (1 + np.exp(-2 * score - 1))]
    assert model.probabilities(np.zeros(100), RATE) == pytest.approx(expected, abs=1e-5)
    assert model.predict(np.zeros(100), RATE) == [("unknown", 0)]


def test_format_3_detects_as_it_did(tmp_path):
    events = [(start, start + 0.9, ("low", "high")[start % 2]) for start in range(0, 21, 3)]
    for night in range(4):
        annotate(tmp_path / f"audio/{night}.wav", scene(21, events, night), events)
    old, project = unpack_release("0.3.0", tmp_path / "old"), tmp_path / "project"
    options = "--out", project, "--recipe=svm", "--group=(.+)"
    earmark("train", tmp_path / "audio", *options, checkout=old)
    new = write(tmp_path / "new.wav", scene(21, events, 9) + noise(21, 5))
    then = earmark("detect", project, new, "--threshold=0.01", checkout=old).stdout
    assert then.count("high") >= 3
    assert earmark("detect", project, new, "--threshold=0.01").stdout == then


def test_format_4_opens(tmp_path):
    card = {key: CARD[key] for key in ("labels", "window_s", "model", "data", "params")}
    card |= {"task": "clips", "background": [], "steps": 0, "features": MFCC, "validation_score": 1}
    card["detection"] = {"kind": "loudness", "gap_s": 0.5}
    card["calibration"] = {"kind": "softmax", "temperature": 2}
    model = store(tmp_path, 4, card, -400, 100, shortest=2, offset=[0, -1])
    expected = 1 / (1 + np.exp(((400 - 100 * np.sqrt(20)) / 100 / 2 - 1) / 2))
    assert model.probabilities(np.zeros(100), RATE)[0] == pytest.approx(expected, abs=1e-5)

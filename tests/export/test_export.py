import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

from checkpoints import ensemble, write_dinov2
from earmark.encoders.kinds import parse_features
from earmark.encoders.pretrained.graph import Graph, Value
from earmark.errors import EarmarkError
from earmark.export import export
from earmark.export.features import row
from earmark.inference.classifier import Classifier
from exported import runner
from sounds import PITCHES, call, noise, write
from workbench import ROOT, Workbench

FEW = {"studies.mine.folds": 2}
MLP = {"kind": "mlp", "width": 16, "depth": 1, "dropout": 0}
TRAINING = {"balance": True, "epochs": 8, "batch_size": 8, "learning_rate": 0.003}


def assert_agrees(folder, path, tolerance):
    """On silence, scraps, one window, and on many windows of different sounds and loudness."""
    model = Classifier.load(folder)
    export(folder, path)
    run, rate, window_s = runner(path), model.features.rate, model.card.window_s
    waves = [call(hertz, 9, share * window_s, rate) for hertz, share in [(550, 0.4), (2400, 1)]]
    for shares in [1.2, 0.9, 0.3], [3.7, 3, 4.6]:
        sounds = zip((300, 2400, 900), shares, (1, 0.6, 0.8), strict=True)
        parts = [gain * call(hertz, 8, share * window_s, rate) for hertz, share, gain in sounds]
        waves.append(np.pad(np.concatenate(parts), 200))
    for wave in *waves, np.zeros(5000, "f4"), np.full(1, 0.1, "f4"):
        result = run(wave)
        expected = model.probabilities(wave, rate)
        assert result["probabilities"] == pytest.approx(expected, abs=tolerance)
    assert [np.asarray(label).astype(str) for label in result["labels"]] == model.labels
    assert result["sample_rate"] == rate
    return model, result


@pytest.fixture(scope="module")
def pair(tmp_path_factory, tiny_whisper):
    dinov2 = write_dinov2(tmp_path_factory.mktemp("dinov2"))
    return FEW | {"recipes.ensemble.features": ensemble(tiny_whisper, dinov2)}


def two_calls(tmp_path, timed):
    """Recordings at two high rates, so that the parts' rates differ and a low-pass is needed."""
    rows, labels = [], list(PITCHES)
    for number in range(18):
        rate = (22_050, 44_100)[number % 2]
        wave = noise(2, number, rate=rate)
        for start, label in (0.2, labels[number % 3]), (1.1, labels[number // 3 % 3]):
            sound = call(PITCHES[label], number, 0.5, rate)
            wave[round(start * rate) :][: len(sound)] += sound
            rows.append(
                {"file": f"{number}.wav", "label": label, "start": start, "end": start + 0.5}
            )
        write(tmp_path / f"audio/{number}.wav", wave, rate)
    table = pd.DataFrame(rows)
    table = table if timed else table[["file", "label"]].drop_duplicates()
    table.to_csv(tmp_path / "labels.csv", index=False)
    return tmp_path / "audio", {"folders.mine.labels": str(tmp_path / "labels.csv")}


@pytest.mark.parametrize("task", ["clips", "tags", "events"])
def test_an_ensemble_exports_what_predict_computes(task, tmp_path, clips, pair):
    audio, table = (clips, {}) if task == "clips" else two_calls(tmp_path, task == "events")
    bench = Workbench(tmp_path / "bench", audio, "ensemble", pair | table).run()
    model, result = assert_agrees(bench.model, tmp_path / "m.onnx", 0.01)
    assert model.card.task == task
    if task != "clips":
        assert result["thresholds"] == pytest.approx(model.card.calibration.thresholds)
        assert (model.features.rate, model.features.max_hz) == (22_050, pytest.approx(9922.5))
    if task != "events":
        assert_agrees(bench.model, tmp_path / "m.tflite", 0.01)


@pytest.mark.parametrize("task", ["tags", "events"])
def test_rows_that_are_not_embeddings_give_their_highest_score(task, tmp_path):
    audio, table = two_calls(tmp_path, task == "events")
    ridge = {"recipes.resnet.model": {"kind": "ridge", "penalty": 1}}
    ridge |= {"recipes.resnet.train": {"balance": True}}
    bench = Workbench(tmp_path / "bench", audio, "resnet", FEW | ridge | table).run()
    assert_agrees(bench.model, tmp_path / "m.onnx", 0.01)


def test_a_network_on_whisper_scores_the_pooled_embedding(tmp_path, clips, tiny_probe):
    changes = {"recipes.probe.model": MLP, "recipes.probe.train": TRAINING}
    changes |= {"recipes.probe.features.precision": "float32"}
    bench = Workbench(tmp_path / "bench", clips, "probe", tiny_probe | FEW | changes).run()
    assert_agrees(bench.model, tmp_path / "m.tflite", 0.005)
    with pytest.raises(EarmarkError, match=r"exports to \.tflite only"):
        export(bench.model, tmp_path / "m.onnx")


def test_a_resnet_exports_to_litert(tmp_path, clips):
    quick = {"recipes.resnet.train.epochs": 4, "recipes.resnet.train.batch_size": 8}
    bench = Workbench(tmp_path / "bench", clips, "resnet", FEW | quick).run()
    assert_agrees(bench.model, tmp_path / "m.tflite", 0.005)


def test_onnx_needs_neither_tensorflow_nor_the_original_weights(tmp_path, clips, tiny_probe):
    weights = shutil.copytree(tiny_probe["recipes.probe.features.encoder"], tmp_path / "weights")
    changes = tiny_probe | FEW | {"recipes.probe.features.encoder": str(weights)}
    bench = Workbench(tmp_path / "bench", clips, "probe", changes).run()
    arrays = safetensors.numpy.load_file(weights / "model.safetensors")
    safetensors.numpy.save_file({k: -v for k, v in arrays.items()}, weights / "model.safetensors")
    assert_agrees(bench.model, tmp_path / "m.onnx", 0.01)
    script = "import sys; sys.modules['tensorflow'] = None; from earmark.cli import main; main()"
    command = [sys.executable, "-c", script, "export", bench.model, tmp_path / "again.onnx"]
    subprocess.run(command, cwd=ROOT / "stages", check=True)
    assert (tmp_path / "again.onnx").read_bytes() == (tmp_path / "m.onnx").read_bytes()


def test_an_encoder_is_rebuilt_only_from_the_weights_that_training_used(tmp_path, tiny_whisper):
    """Format 1 has no encoder.onnx, so its graph cannot be copied."""
    weights = shutil.copytree(tiny_whisper, tmp_path / "weights")
    values = ensemble(weights, "")["parts"]["whisper"] | {"sample_rate": 16_000, "window_s": 1}
    features = parse_features(values, "features")
    stored = {"encoder.tflite": features.assets()["encoder.onnx"]}
    graph = Graph()
    row(Value(graph, "window"), features, stored)
    assert sum(node.op_type == "Attention" for node in graph.nodes) == 2

    arrays = safetensors.numpy.load_file(weights / "model.safetensors")
    arrays["model.encoder.layers.1.fc1.weight"] *= -1
    safetensors.numpy.save_file(arrays, weights / "model.safetensors")
    with pytest.raises(EarmarkError, match="not the weights that the model was trained with"):
        row(Value(Graph(), "window"), features, stored)


@pytest.mark.parametrize(
    ("name", "message"),
    [("m.pt", r"should end in \.onnx or \.tflite"), ("m.onnx", r"svm model on .*mfcc_summary")],
)
def test_what_cannot_be_exported_is_refused(svm_bench, tmp_path, name, message):
    with pytest.raises(EarmarkError, match=message):
        export(svm_bench.model, tmp_path / name)
    with pytest.raises(EarmarkError, match="outside any model folder"):
        export(svm_bench.model, svm_bench.model / "encoder.onnx")
    assert not list(tmp_path.iterdir())

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from checkpoints import filter_bank, levels, write_encoder
from earmark.core.runtimes import import_tensorflow, to_litert
from earmark.encoders.band import fit_to_study
from earmark.encoders.base import Frontend
from earmark.encoders.kinds import parse_features
from earmark.errors import EarmarkError
from sounds import call

BIRDNET = os.environ.get("EARMARK_TEST_BIRDNET")


def frontend(values):
    recordings = pd.DataFrame({"sample_rate": [48_000]})
    features, _ = fit_to_study(parse_features(values, "f"), recordings, pd.DataFrame(), "tags", 1)
    return Frontend(features, features.assets())


def own(path, **settings):
    return {"kind": "file", "path": str(path), **settings}


@pytest.mark.parametrize(
    ("takes", "window_s"),
    [("8000", 0.5), ("batch, 8000", 0.5), ("1, 8000, 1", 0.5), ("n", 1), ("batch, 1, n", 1)],
)
def test_an_onnx_file_needs_only_its_path(tmp_path, takes, window_s):
    ours = frontend(own(write_encoder(tmp_path / "a.model", takes)))
    wave = call(700, seconds=window_s)
    assert (ours.features.rate, ours.features.window_s) == (16_000, window_s)
    assert list(ours.assets) == ["encoder.onnx"]
    assert ours(wave)[0][0] == pytest.approx(levels(wave), rel=1e-4)


def test_a_joined_file_covers_the_longer_window_with_its_own(tmp_path):
    ours = frontend({"kind": "joined", "parts": {"own": own(write_encoder(tmp_path / "a.onnx"))}})
    wave = np.concatenate([call(700), call(2000)])
    loudness = [half.std() for half in np.split(wave, 2)]
    expected = np.average([levels(half) for half in np.split(wave, 2)], 0, loudness)
    assert ours(wave)[0][0] == pytest.approx(expected, rel=1e-3)


def test_a_tflite_file_shaped_like_birdnet_gives_the_tensor_before_its_scores(tmp_path):
    tf, _ = import_tensorflow()

    def scores(audio):
        filtered = tf.reshape(audio, (-1, 100)) @ filter_bank()
        return tf.reduce_mean(tf.abs(filtered), 0, keepdims=True) @ np.ones((32, 6522), "f4")

    path = tmp_path / "birds.tflite"
    path.write_bytes(to_litert(tf.function(scores, [tf.TensorSpec([1, 144_000])]), int8=False))
    ours, wave = frontend(own(path)), call(700, seconds=3, rate=48_000)
    assert (ours.features.rate, list(ours.assets)) == (48_000, ["encoder.tflite"])
    assert ours(wave)[0][0] == pytest.approx(levels(wave), rel=1e-3)


@pytest.mark.skipif(not BIRDNET, reason="needs BirdNET 2.4's file in EARMARK_TEST_BIRDNET")
@pytest.mark.filterwarnings("ignore:.*experimental_preserve_all_tensors")
def test_birdnet_gives_its_own_embedding():
    from ai_edge_litert.interpreter import Interpreter

    wave = call(3000, seconds=3, rate=48_000)
    plain = Interpreter(BIRDNET, experimental_preserve_all_tensors=True)
    plain.allocate_tensors()
    plain.set_tensor(plain.get_input_details()[0]["index"], wave[None])
    plain.invoke()
    expected = plain.get_tensor(plain.get_output_details()[0]["index"] - 1)
    assert expected.shape == (1, 1024)
    assert frontend(own(Path(BIRDNET)))(wave)[0] == pytest.approx(expected, abs=5e-3)


def test_one_of_several_outputs_is_chosen_by_name(tmp_path):
    path, wave = write_encoder(tmp_path / "a.onnx", outputs=("a", "b")), call(700)
    assert frontend(own(path, output="a"))(wave)[0][0] == pytest.approx(levels(wave), rel=1e-4)


@pytest.mark.parametrize(
    ("file", "settings", "cause"),
    [
        ({"takes": "1, 3, 200, 200"}, {}, "one input, a float32 waveform"),
        ({"takes": "1, n, 100"}, {}, "one input, a float32 waveform"),
        ({"outputs": ("a", "b")}, {}, "set `output`"),
        ({}, {"output": "logits"}, "no output named 'logits'"),
        ({}, {"window_s": 2}, "window_s should be 0.5"),
        ({"takes": "n"}, {"window_s": 0.501}, "fails on 0.501 s"),
    ],
)
def test_a_file_that_does_not_fit_is_refused_with_its_ports(tmp_path, file, settings, cause):
    with pytest.raises(EarmarkError, match=cause) as refusal:
        frontend(own(write_encoder(tmp_path / "a.onnx", **file), **settings))
    assert "inputs: audio (float32, [" in str(refusal.value)
    assert str(refusal.value).endswith("32])")


def test_a_missing_broken_or_changed_file_is_refused(tmp_path):
    path = tmp_path / "a.onnx"
    with pytest.raises(EarmarkError, match="no such encoder file"):
        frontend(own(path))
    for content in b"", b"text", b"\x1c\0\0\0TFL3 cut short":
        path.write_bytes(content)
        with pytest.raises(EarmarkError, match="is not an ONNX or TFLite model"):
            frontend(own(path))
    trained = frontend(own(write_encoder(path))).features
    write_encoder(path, seed=1)
    with pytest.raises(EarmarkError, match="is not the encoder that the recipe names"):
        trained.assets()

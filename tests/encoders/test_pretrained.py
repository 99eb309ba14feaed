import os
import subprocess
import sys

import librosa
import numpy as np
import pytest

from checkpoints import ensemble
from earmark.audio.spectra import unit_scale
from earmark.encoders.base import Frontend
from earmark.encoders.kinds import parse_features
from earmark.errors import EarmarkError
from sounds import call
from workbench import ROOT

WINDOWS = {"sample_rate": 16_000, "window_s": 1, "short_clips": "repeat", "long_clips": "tile"}


@pytest.fixture
def features(tiny_whisper, tiny_dinov2):
    parts = ensemble(tiny_whisper, tiny_dinov2)["parts"]
    parts["dinov2"] |= {"columns": 112, "slowdown": 1}
    return lambda kind, **changes: parse_features(parts[kind] | WINDOWS | changes, kind)


def embed(features, wave):
    return Frontend(features, features.assets())(wave)[0][0]


def test_whispers_input_is_its_log_mel(features):
    wave = call(700, seconds=1)
    options = {"n_fft": 400, "hop_length": 160, "n_mels": 80, "pad_mode": "reflect"}
    level = np.log10(librosa.feature.melspectrogram(y=wave, sr=16_000, **options)[:, :-1])
    ours = unit_scale(features("whisper").spectrogram(80)(wave))
    assert pytest.approx((level.clip(level.max() - 8) + 4) / 4, abs=1e-4) == ours.T


def test_dinov2s_input_is_librosas_log_mel(features):
    wave = call(700, seconds=1)
    options = {"n_fft": 640, "hop_length": 16_000 // 112, "n_mels": 126, "fmin": 30}
    level = librosa.power_to_db(librosa.feature.melspectrogram(y=wave, sr=16_000, **options))
    assert pytest.approx(level[:, :112], abs=1e-2) == features("dinov2").spectrogram(126)(wave).T


@pytest.mark.parametrize("kind", ["whisper", "dinov2"])
@pytest.mark.parametrize("seconds", [0.25, 1.31])
def test_8_bits_stay_close(features, kind, seconds):
    wave = call(700, seconds=seconds)
    rounded, exact = (
        embed(features(kind, window_s=seconds, precision=p), wave) for p in ("int8", "float32")
    )
    assert 0.99 < np.corrcoef(rounded, exact)[0, 1] < 1


def test_half_speed_hands_the_samples_over_as_they_are(features):
    wave = call(700, seconds=1)
    slowed = features("whisper", sample_rate=32_000, window_s=0.5)
    assert embed(slowed, wave).tolist() == embed(features("whisper"), wave).tolist()
    with pytest.raises(EarmarkError, match=r"window_s should be 0\.125 to 15 at a sample_rate"):
        features("whisper", sample_rate=32_000, window_s=20)


def test_a_cut_cached_encoder_is_rebuilt(features):
    [path] = features("whisper").assets().values()
    whole = path.read_bytes()
    path.write_bytes(whole[:1000])
    assert features("whisper").assets()["encoder.onnx"].read_bytes() == whole


def test_the_weights_of_another_encoder_are_refused(features, tiny_whisper, tiny_dinov2):
    with pytest.raises(EarmarkError, match="cannot be read as dinov2 weights"):
        features("dinov2", encoder=str(tiny_whisper)).assets()
    with pytest.raises(EarmarkError, match="cannot be read as whisper weights"):
        features("whisper", encoder=str(tiny_dinov2)).assets()


def test_the_hubs_client_sends_no_telemetry(features, tmp_path):
    values = features("whisper", encoder="openai/whisper-base").model_dump(mode="json")
    script = f"""
from earmark.encoders.kinds import parse_features
try:
    parse_features({values}, "").assets()
except Exception as error:
    from huggingface_hub import constants
    print(constants.HF_HUB_DISABLE_TELEMETRY, error)"""
    changes = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "0", "EARMARK_CACHE": tmp_path}
    environment = os.environ | changes | {"PYTHONPATH": ROOT / "stages"}
    said = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert said.startswith("True cannot download")

"""The real encoders against transformers, in the Python that EARMARK_TEST_PEERS names."""

import json
import os
import subprocess

import numpy as np
import pytest

from earmark.encoders.base import Frontend
from earmark.encoders.kinds import parse_features
from sounds import call, noise
from workbench import ROOT

PEERS = os.environ.get("EARMARK_TEST_PEERS")
WHISPER = {"kind": "whisper", "encoder": "openai/whisper-base", "layers": None, "halve_after": -2}
DINOV2 = {"kind": "dinov2", "encoder": "facebook/dinov2-small", "layers": 9, "first_layer": 6}
DINOV2 |= {"columns": 224, "slowdown": 2}

pytestmark = [pytest.mark.real, pytest.mark.skipif(not PEERS, reason="needs EARMARK_TEST_PEERS")]


def cosines(a, b):
    return (a * b).sum(axis=1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)


@pytest.mark.parametrize("settings", [WHISPER, DINOV2], ids=["whisper", "dinov2"])
def test_an_encoder_computes_what_transformers_does(settings, tmp_path):
    settings = settings | {"sample_rate": 32_000, "window_s": 1.5}
    waves = [call(hertz, 1, 1.5, 32_000) for hertz in (300, 2000, 7000)]
    waves.append(noise(1.5, level=0.1, rate=32_000) * np.linspace(0, 1, 48_000, dtype="f4"))

    def ours(precision):
        features = parse_features(settings | {"precision": precision}, "features")
        frontend = Frontend(features, features.assets())
        return np.vstack([frontend(wave)[0] for wave in waves]).astype(float)

    np.save(tmp_path / "waves.npy", waves)
    arguments = tmp_path / "waves.npy", json.dumps(settings), tmp_path / "theirs.npy"
    subprocess.run([PEERS, ROOT / "benchmarks/peers/networks.py", *arguments], check=True)
    theirs, exact = np.load(tmp_path / "theirs.npy"), ours("float32")
    assert cosines(exact, theirs).min() > 0.9999
    # All values are positive, so any two embeddings are alike until their mean is taken off.
    mean = theirs.mean(axis=0)
    assert cosines(exact - mean, theirs - mean).min() > 0.9999
    assert cosines(ours("int8") - mean, theirs - mean).min() > 0.9

import shutil

import librosa
import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
import scipy.stats

from earmark.audio.decode import Recording
from earmark.core.params import load_params
from earmark.encoders.band import fit_to_study
from earmark.encoders.base import Frontend
from earmark.encoders.kinds import parse_features
from earmark.encoders.whisper.settings import log_mel
from sounds import SHARED, call, write
from workbench import ROOT, Workbench

RECIPES = load_params(ROOT / "params.yaml").recipes


def frontend(recipe, **changes):
    features = parse_features(RECIPES[recipe].features | changes, recipe)
    features, _ = fit_to_study(features, pd.DataFrame(), pd.DataFrame(), "clips", 1)
    return Frontend(features, features.assets())


def test_study_a_has_librosas_mfccs():
    wave = call(700, seconds=3, rate=44_100)
    padded = librosa.util.fix_length(wave, size=220_500)
    [values], _ = frontend("cnn")(wave)
    assert values.shape == (431, 13)
    assert pytest.approx(librosa.feature.mfcc(y=padded, sr=44_100, n_mfcc=13), abs=2e-3) == values.T


def test_study_b_has_scipys_statistics_in_order():
    wave = call(700, seconds=2, rate=22_050)
    stats = scipy.stats.describe(librosa.feature.mfcc(y=wave, n_mfcc=30).astype(float), axis=1)
    expected = np.concatenate(
        [*stats.minmax, stats.mean, stats.variance, stats.skewness, stats.kurtosis]
    )
    assert frontend("mlp_stats")(wave)[0][0] == pytest.approx(expected, rel=1e-3, abs=1e-3)
    assert frontend("mlp_frames")(wave)[0].shape == (2, 44, 13)


@pytest.mark.skipif(not (SHARED / "urbansound8k_tables").is_dir(), reason="needs Study B's tables")
def test_study_b_agrees_with_its_own_table():
    table = pd.read_csv(SHARED / "urbansound8k_tables/mfcc30_stats.csv.gz", index_col="slice_fn")
    paths = list((SHARED / "urbansound8k_tables/originals").iterdir())
    ours = [frontend("mlp_stats")(Recording(path).read(22_050))[0][0] for path in paths]
    theirs = table.loc[[path.name for path in paths]].filter(like="mfcc").to_numpy()
    assert min(np.corrcoef(a, b)[0, 1] for a, b in zip(ours, theirs, strict=True)) > 0.999


def test_study_c_centres_the_peak_and_pads():
    features = frontend("cnn_lstm")
    wave = call(700, seconds=5, rate=22_050)
    wave[10] = -0.8
    assert features.features.prepare(wave)[len(wave) // 2] == -1
    [values], _ = features(wave)
    assert values[:216].std(axis=0) == pytest.approx(np.ones(13), abs=0.01)
    assert values[216:].tolist() == np.zeros((40, 13)).tolist()


def test_study_d_has_tensorflows_spectrogram():
    from earmark.core.runtimes import import_tensorflow

    wave = call(700, seconds=1)
    [values], _ = frontend("small_cnn")(wave)
    expected = np.abs(import_tensorflow()[0].signal.stft(wave, 255, 128, 256))
    assert values.shape == (124, 129)
    assert values == pytest.approx(expected, abs=1e-3)


def test_whispers_input_is_its_log_mel():
    wave = call(700, seconds=1)
    options = {"n_fft": 400, "hop_length": 160, "n_mels": 80, "pad_mode": "reflect"}
    level = np.log10(librosa.feature.melspectrogram(y=wave, sr=16_000, **options)[:, :-1])
    assert pytest.approx((level.clip(level.max() - 8) + 4) / 4, abs=1e-4) == log_mel(wave, 80).T


@pytest.mark.parametrize("seconds", [0.25, 1.31])
def test_both_runtimes_compute_one_encoder_and_8_bits_stay_close(tiny_whisper, seconds):
    from earmark.export.tensor_ops import TensorOps, tf

    wave, settings = call(700, seconds=seconds), {"encoder": str(tiny_whisper), "layers": 2}
    exact = frontend("probe", **settings, window_s=seconds, precision="float32")
    mel = tf.constant(log_mel(wave, 80))
    [expected] = exact.features.network().embed(TensorOps(), mel, len(mel))[0].numpy()
    assert exact(wave)[0][0] == pytest.approx(expected, abs=2e-3)
    [rounded], _ = frontend("probe", **settings, window_s=seconds)(wave)
    assert np.corrcoef(rounded, expected)[0, 1] > 0.99


def test_slimming_drops_idle_work_and_keeps_the_embedding(tiny_whisper, tmp_path):
    from earmark.export.tensor_ops import TensorOps, tf

    weights = safetensors.numpy.load_file(tiny_whisper / "model.safetensors")
    layer = "model.encoder.layers.0"
    for norm in ("self_attn", "final"):
        weights[f"{layer}.{norm}_layer_norm.weight"][::4] = 0
    keys = weights[f"{layer}.self_attn.k_proj.weight"].reshape(2, 64, -1)
    keys[:] = np.random.default_rng(0).normal(0, 0.3, (2, 64, 16)) @ keys[:, :16]
    safetensors.numpy.save_file(weights, tmp_path / "model.safetensors")
    ours, wave = frontend("probe", encoder=str(tmp_path), layers=2), call(700, seconds=1)
    whole, slim = ours.features.network(), ours.features.network(slimmed=True)

    assert slim.weights["layers.0.self_attn.q_proj.weight"].shape == (2 * 16, 96)
    assert slim.weights["layers.0.fc1.weight"].shape == (256, 96)
    assert slim.weights["layers.1.self_attn.q_proj.weight"].shape == (128, 128)
    mel = tf.constant(log_mel(wave, 80))
    [expected], [slimmed] = (e.embed(TensorOps(), mel, len(mel))[0].numpy() for e in (whole, slim))
    assert slimmed == pytest.approx(expected, abs=2e-3)
    assert np.corrcoef(ours(wave)[0][0], expected)[0, 1] > 0.99


@pytest.mark.parametrize("recipe", RECIPES)
def test_silence_and_scraps_give_finite_features(recipe, tiny_whisper):
    tiny = {"encoder": str(tiny_whisper), "layers": 2} if recipe == "probe" else {}
    features = frontend(recipe, **tiny)
    for wave in (np.zeros(9000, "f4"), call(700, seconds=0.05), np.full(1, 0.5, "f4")):
        values, shares = features(wave)
        assert np.isfinite(values).all()
        assert shares.sum() == pytest.approx(1)


def test_only_changed_clips_are_computed_and_the_bytes_match_a_rebuild(
    tmp_path, clips, monkeypatch
):
    def values(cache):
        monkeypatch.setenv("EARMARK_CACHE", str(tmp_path / cache))
        bench = Workbench(tmp_path / "bench", audio).run("features")
        return (bench.model.with_name("features") / "values.npy").read_bytes()

    audio = shutil.copytree(clips, tmp_path / "audio")
    before = values("used")
    write(audio / "low/3.wav", 4 * call(300, 4242))
    write(audio / "low/new.wav", call(300, 4243))
    computed, rows = [], Frontend.rows
    monkeypatch.setattr(Frontend, "rows", lambda *a: computed.append(1) or rows(*a))
    after = values("used")
    assert len(computed) == 2
    assert before != after == values("empty")


@pytest.mark.parametrize(("recipe", "width"), [("probe", 3 * 128), ("resnet", 200), ("svm", 200)])
def test_frames_come_with_the_same_row_and_keep_their_times(recipe, width, tiny_whisper):
    tiny = {"encoder": str(tiny_whisper), "layers": 2, "frames": True, "sample_rate": 32_000}
    ours = frontend(recipe, **(tiny if recipe == "probe" else {}))
    rate = ours.features.rate
    wave = np.zeros(rate, "f4")
    wave[rate // 2 : rate * 6 // 10] = np.random.default_rng(0).normal(0, 0.3, rate // 10)
    row, frames = ours.describe(wave, 10)
    assert row.tolist() == ours.rows(wave)[0][0].tolist()
    assert (frames.shape, frames.dtype) == ((10, width), np.float16)
    own = frames[:, :128] if recipe == "probe" else frames[:, 80:120]
    assert np.abs(own - np.median(own, axis=0)).sum(axis=1).argmax() == 5

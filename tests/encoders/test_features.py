import shutil

import librosa
import numpy as np
import pandas as pd
import pytest
import scipy.stats
import soundfile

from earmark.audio.decode import Recording
from earmark.core.params import load_params
from earmark.core.storage import file_digest
from earmark.encoders.band import fit_to_study
from earmark.encoders.base import Frontend
from earmark.encoders.kinds import parse_features
from earmark.encoders.store import Store
from sounds import SHARED, call, write
from workbench import ROOT, Workbench

RECIPES = load_params(ROOT / "params.yaml").recipes


def frontend(recipe, **changes):
    values = RECIPES[recipe].features
    features = parse_features(
        values | {"sample_rate": values["sample_rate"] or 16_000} | changes, recipe
    )
    recordings = pd.DataFrame({"sample_rate": [48_000]})
    features, _ = fit_to_study(features, recordings, pd.DataFrame(), "clips", 1)
    return Frontend(features, features.assets())


def test_training_mixes_a_clips_channels_as_prediction_does(tmp_path):
    """The channels are mostly in opposite phase, which a stream is slower to believe."""
    path, left = tmp_path / "stereo.wav", call(700, seconds=1)
    soundfile.write(path, np.column_stack([left, 0.7 * call(1100, 1, 1) - left]), 16_000)
    own = frontend("resnet", long_clips="tile", trim_db=None)
    [part] = Store(own.features).parts((path, file_digest(path)))
    assert part["values"] == pytest.approx(own(Recording(path).read(16_000))[0], abs=1e-4)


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


@pytest.mark.parametrize("recipe", sorted(set(RECIPES) - {"ensemble"}))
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

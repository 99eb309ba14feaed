import shutil
import subprocess
import sys

import numpy as np
import pytest
import soxr

from earmark.cli import main
from earmark.errors import EarmarkError
from earmark.inference.classifier import Classifier
from earmark.models.examples import Examples
from sounds import PITCHES, RATE, call, noise, write
from workbench import ROOT, Workbench


@pytest.fixture(scope="module", params=["probe", "resnet"])
def bench(request, tmp_path_factory, clips, tiny_probe):
    quick = {"recipes.resnet.train.epochs": 12, "recipes.resnet.train.batch_size": 8}
    changes = tiny_probe | quick | {"studies.mine.folds": 2}
    return Workbench(tmp_path_factory.mktemp("bench"), clips, request.param, changes).run("report")


def test_predict_gives_the_pipelines_scores(bench):
    model, study = Classifier.load(bench.model), bench.study
    examples = Examples.load(bench.model.with_name("features"))
    scores = examples.score(model.model.scorer(model.weights))
    predicted = np.array([model.probabilities(path) for path in study.clips["path"]])
    assert predicted == pytest.approx(model.card.calibration.probabilities(scores), abs=1e-4)
    assert list(predicted.argmax(axis=1)) == list(study.present.argmax(axis=1))


@pytest.mark.parametrize("rate", [44_100, 48_000])
def test_rate_channels_and_type_make_no_difference(bench, tmp_path, rate):
    model, wave = Classifier.load(bench.model), call(900, 555)
    stereo = (soxr.resample(wave, RATE, rate)[:, None] * [32767, -32767]).astype("i2")
    expected = pytest.approx(model.probabilities(wave, RATE), abs=0.03)
    assert model.probabilities(write(tmp_path / "a.wav", stereo, rate)) == expected
    assert model.probabilities(stereo, rate) == expected
    assert model.probabilities(stereo.T, rate) == expected


def test_a_sound_at_the_end_of_a_quiet_file_is_named(bench):
    model = Classifier.load(bench.model)
    for label, hertz in PITCHES.items():
        assert model.predict(np.append(noise(2, level=0.002), call(hertz, 7)), RATE)[0][0] == label


@pytest.mark.parametrize("wave", [np.zeros(RATE), np.full(RATE, 0.2), np.full(1, 0.5)])
def test_silence_and_scraps_are_unknown_unless_a_name_is_asked_for(bench, wave):
    model = Classifier.load(bench.model)
    assert model.predict(wave, RATE, top=3) == [("unknown", 0)]
    assert model.predict(wave, RATE, always_name=True)[0][0] in PITCHES


def test_embeddings_are_the_rows_that_training_read(bench):
    rows = Classifier.load(bench.model).embed(bench.study.clips["path"][5])
    assert np.array_equal(rows, Examples.load(bench.model.with_name("features")).of([5]).values())


def test_audio_that_lacks_the_band_is_told_of_once(bench, tmp_path, capsys):
    model, path = (
        Classifier.load(bench.model),
        write(tmp_path / "a.wav", call(900, rate=8000), 8000),
    )
    for _ in range(2):
        model.predict(path)
    assert capsys.readouterr().err.count("holds nothing above 4 kHz") == 1


def test_a_copied_probe_needs_nothing_and_leaves_nothing(tmp_path, clips, tiny_probe, monkeypatch):
    bench = Workbench(tmp_path / "bench", clips, "probe", tiny_probe).run()
    copy = shutil.move(bench.model, tmp_path / "copy")
    for name in "EARMARK_CACHE", "HOME", "XDG_CACHE_HOME":
        monkeypatch.setenv(name, str(tmp_path / "home"))
    (tmp_path / "home").mkdir()
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    slow = "tensorflow", "librosa", "pandas", "sklearn", "huggingface_hub"
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({slow})); import earmark.cli as c; c.main()"
    )
    command = [sys.executable, "-c", script, "predict", copy, clips / "low/1.wav"]
    done = subprocess.run(command, cwd=ROOT / "stages", capture_output=True, text=True)
    assert (done.stderr, done.stdout.splitlines()[1].split(",")[1]) == ("", "low")
    assert not list((tmp_path / "home").iterdir())  # Telemetry would keep its identifier there.


def test_one_bad_file_costs_no_other_its_result(svm_bench, tmp_path, capsys):
    (tmp_path / "a.wav").touch()
    write(tmp_path / "b, c.wav", call(2400))
    with pytest.raises(SystemExit, match=r"a\.wav: the file is empty"):
        main(["predict", str(svm_bench.root), str(tmp_path), "--top", "2"])
    header, first, second = capsys.readouterr().out.splitlines()
    assert header == "path,label,probability"
    assert first.startswith(f'"{tmp_path}/b, c.wav",high,')
    assert float(first.split(",")[-1]) > float(second.split(",")[-1])


@pytest.mark.parametrize(
    ("samples", "rate", "cause"),
    [
        (np.zeros(9), None, "needs its rate"),
        (np.zeros(0), RATE, "non-empty"),
        (np.zeros(9, "i8"), RATE, "not int64"),
        (np.full(9, np.nan), RATE, "NaN"),
        (np.zeros((100, 900)), RATE, "batch"),
    ],
)
def test_a_bad_array_is_refused(svm_bench, samples, rate, cause):
    with pytest.raises(EarmarkError, match=cause):
        Classifier.load(svm_bench.model).predict(samples, rate)


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("model.json", b'"format": ', b'"format": 9', "needs a newer Earmark"),
        ("model.json", b'"low"', b'"lo"', "damaged"),
        ("model.json", b"{", b"[", "damaged"),
        ("weights.safetensors", b"\0", b"\1", "damaged"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(svm_bench, tmp_path, name, old, new, cause):
    copy = shutil.copytree(svm_bench.model, tmp_path / "model")
    (copy / name).write_bytes((copy / name).read_bytes().replace(old, new))
    with pytest.raises(EarmarkError, match=f"{name}: .*{cause}"):
        Classifier.load(copy)


def test_a_run_taken_out_of_the_project_is_not_used(tmp_path, clips):
    Workbench(tmp_path, clips, "svm").run()
    kept = Workbench(tmp_path, clips, "svm_unscaled").run()
    assert Classifier.load(tmp_path).folder == kept.model

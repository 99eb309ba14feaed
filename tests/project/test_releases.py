"""Projects and models that each released commit really makes, with the real encoder."""

import csv
import io
import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from earmark.export import export
from earmark.inference.classifier import Classifier
from earmark.models.folder import FORMAT
from earmark.project.version import VERSION
from exported import runner
from projects import RELEASES, earmark, python, unpack_release
from sounds import PITCHES, RATE, call, scene, write, write_classes
from workbench import ROOT

# What docs/models.md has told users to write, in every release.
DOCUMENTED_PROGRAM = """
import sys
from earmark.errors import EarmarkError
from earmark.inference.classifier import Classifier
from earmark.inference.detect import detect

model = Classifier.load(sys.argv[1])
[(label, probability)] = model.predict(sys.argv[2])
print(label, probability, *model.labels, *model.probabilities(sys.argv[2]), sep=",")
for start_s, end_s, label, probability in detect(model, sys.argv[3]):
    print(start_s, end_s, label, probability, sep=",")
"""

pytestmark = pytest.mark.real


def cells(text):
    def value(cell):
        try:
            return float(cell)
        except ValueError:
            return cell

    return [value(cell) for row in csv.reader(io.StringIO(text)) for cell in row]


@dataclass
class Release:
    checkout: Path
    audio: Path
    project: Path
    new: Path

    def answers(self, checkout):
        night = self.new / "night.wav"
        runs = [
            earmark("predict", self.project, self.new, "--top", "3", checkout=checkout),
            earmark("detect", self.project, night, checkout=checkout),
            python(
                DOCUMENTED_PROGRAM, self.project, self.new / "low.wav", night, checkout=checkout
            ),
        ]
        return cells("".join(run.stdout for run in runs))


@pytest.fixture(scope="module", params=RELEASES)
def release(request, tmp_path_factory):
    root = tmp_path_factory.mktemp("release")
    checkout = unpack_release(request.param, root / "checkout")
    made = Release(checkout, write_classes(root / "audio"), root / "project", root / "new")
    for label, hertz in PITCHES.items():
        write(made.new / f"{label}.wav", call(hertz, 777))
    write(made.new / "silence.wav", 0 * call(300))
    write(made.new / "night.wav", scene(20, [(3, 4, "low"), (11, 12.5, "high")]))
    earmark("train", made.audio, "--out", made.project, "--recipe=probe", checkout=made.checkout)
    return made


def test_a_stored_project_answers_as_it_did(release):
    then = release.answers(release.checkout)
    assert then.count("high") > 5
    assert release.answers(ROOT) == pytest.approx(then, abs=2e-3)


@pytest.mark.parametrize("name", ["model.onnx", "model.tflite"])
def test_a_stored_project_exports(release, tmp_path, name):
    model = Classifier.load(release.project)
    export(model, tmp_path / name)
    run = runner(tmp_path / name)
    for wave in call(300, 777), call(600, 777), scene(3, [(1, 2, "high")]):
        expected = model.probabilities(wave, RATE)
        assert run(wave)["probabilities"] == pytest.approx(expected, abs=0.02)


def test_a_stored_project_is_brought_up_to_date_with_the_users_edit(release, tmp_path):
    project = shutil.copytree(release.project, tmp_path / "project", symlinks=True)
    moved = shutil.copytree(release.audio, tmp_path / "moved")
    with (project / "stages/split.py").open("a") as script:
        script.write('    open("edit-ran", "w")\n')
    said = earmark("train", moved, "--out", project).stderr
    assert f"to {VERSION}\n  stages/split.py: your edit has been merged in" in said
    assert (project / "edit-ran").exists()

    model = project / "data/runs/sounds/probe/model"
    assert json.loads((model / "model.json").read_bytes())["format"] == FORMAT
    for label in PITCHES:
        done = earmark("predict", project, release.new / f"{label}.wav")
        assert (cells(done.stdout)[4], done.stderr) == (label, f"using the model probe: {model}\n")

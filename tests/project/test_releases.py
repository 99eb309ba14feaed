"""Projects and models that each released commit really makes, with the real encoder."""

import csv
import io
import os
import subprocess
import sys
import tarfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from sounds import PITCHES, call, scene, write, write_classes
from workbench import ROOT

RELEASES = {"0.1.0": "9fb7826", "0.2.0": "cf25e68"}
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


def python(code, *arguments, checkout=ROOT):
    done = subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": str(checkout / "stages")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def earmark(*arguments, checkout=ROOT):
    return python("import earmark.cli; earmark.cli.main()", *arguments, checkout=checkout)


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
    archive = subprocess.check_output(["git", "archive", RELEASES[request.param]], cwd=ROOT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(root / "checkout", filter="data")
    made = Release(root / "checkout", write_classes(root / "audio"), root / "project", root / "new")
    for label, hertz in PITCHES.items():
        write(made.new / f"{label}.wav", call(hertz, 777))
    write(made.new / "silence.wav", 0 * call(300))
    write(made.new / "night.wav", scene(20, [(3, 4, "low"), (11, 12.5, "high")]))
    earmark("train", made.audio, "--out", made.project, checkout=made.checkout)
    return made


def test_a_stored_project_answers_as_it_did(release):
    then = release.answers(release.checkout)
    assert then.count("high") > 5
    assert release.answers(ROOT) == pytest.approx(then, abs=2e-3)

import csv
import io
import os
import select
import shutil
import signal
import subprocess
import sys

import pytest

from earmark.cli import main
from earmark.inference import batch
from earmark.inference.classifier import Classifier
from sounds import PITCHES, RATE, call, scene, write
from workbench import ROOT, Workbench

NIGHTS = {
    "a.flac": [(2, 3, "low"), (8, 10, "low"), (15, 16, "high")],
    "b.flac": [],
    "site/c.flac": [(15, 16, "middle")],
}


@pytest.fixture
def detect(svm_bench, tmp_path, monkeypatch):
    """Run the command on three recordings, and give the names of those that it searched."""
    monkeypatch.chdir(tmp_path)
    for seed, (name, events) in enumerate(NIGHTS.items()):
        write(tmp_path / "nights" / name, scene(20, events, seed))
    real = batch.detect

    def detect(*options, model=svm_bench.model, stop_at=None):
        searched = []

        def spy(model, recording, **settings):
            if recording.path.name == stop_at:
                raise KeyboardInterrupt
            searched.append(recording.path.name)
            return real(model, recording, **settings)

        monkeypatch.setattr(batch, "detect", spy)
        main(["detect", str(model), "nights", *options])
        return searched

    return detect


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("[!.]*.*")}


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.mark.parametrize("style", ["csv", "raven", "audacity"])
def test_a_stopped_batch_does_only_the_rest_and_ends_the_same(detect, tmp_path, style):
    detect("--format", style, "--out=whole", "--summary=whole/all.csv")
    options = "--format", style, "--out=resumed", "--summary=resumed/all.csv"
    with pytest.raises(SystemExit):
        detect(*options, stop_at="b.flac")
    assert detect(*options) == ["b.flac", "c.flac"]
    assert detect(*options) == []
    assert contents(tmp_path / "resumed") == contents(tmp_path / "whole")
    assert len(contents(tmp_path / "whole")) == 4


def test_a_missing_table_or_picture_is_made_again(detect, tmp_path):
    detect("--out=out")
    (tmp_path / "out/b.csv").unlink()
    assert detect("--out=out", "--plot=out") == ["b.flac"]
    assert len(list(tmp_path.glob("out/**/*.png"))) == 3


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda root: None, ["--gap=3"], "other options"),
        (lambda root: (root / "out/a.csv").write_text("checked by ear"), [], "has been changed"),
        (lambda root: shutil.rmtree(root / "out/.earmark"), [], "no record"),
        (lambda root: write(root / "nights/a.flac", scene(20, [])), [], "other audio"),
    ],
)
def test_a_table_of_other_work_is_neither_trusted_nor_overwritten(
    detect, tmp_path, change, options, cause
):
    detect("--out=out")
    change(tmp_path)
    before = contents(tmp_path / "out")
    with pytest.raises(SystemExit, match=rf"a\.csv: .*{cause}"):
        detect("--out=out", *options)
    assert contents(tmp_path / "out") == before


def test_a_table_of_another_model_is_refused(detect, tmp_path, clips):
    other = Workbench(tmp_path / "other", clips, changes={"recipes.svm.model.cost": 0.5}).run()
    detect("--out=out")
    with pytest.raises(SystemExit, match="another model"):
        detect("--out=out", model=other.model)


def test_the_summary_has_every_recording_and_class(detect, tmp_path):
    (tmp_path / "nights/broken.wav").write_text("no")
    with pytest.raises(SystemExit, match=r"broken\.wav"):
        detect("--summary=all.csv")
    table = rows((tmp_path / "all.csv").read_text())
    assert [row["path"] for row in table] == [f"nights/{name}" for name in NIGHTS]
    for row, events in zip(table, NIGHTS.values(), strict=True):
        assert float(row["duration_s"]) == 20
        for label in ("high", "low", "middle"):
            lengths = [end - start for start, end, name in events if name == label]
            assert int(row[f"{label}_count"]) == len(lengths)
            assert float(row[f"{label}_seconds"]) == pytest.approx(sum(lengths), rel=0.3)


@pytest.mark.parametrize("options", [[], ["--out=out"]])
def test_the_summary_overwrites_no_file_of_the_users(detect, tmp_path, options):
    (tmp_path / "all.csv").write_text("a day's work")
    with pytest.raises(SystemExit, match=r"all\.csv"):
        detect("--summary=all.csv", *options, stop_at="a.flac")
    assert (tmp_path / "all.csv").read_text() == "a day's work"


def test_the_summary_cannot_take_the_place_of_a_table(detect):
    with pytest.raises(SystemExit, match="would both be written"):
        detect("--out=out", "--summary=out/a.csv")


def test_damage_is_told_once_in_each_run_and_moves_no_event(detect, tmp_path, capsys):
    content = (night := tmp_path / "nights/site/c.flac").read_bytes()
    night.write_bytes(content[:40_000] + bytes(160_000) + content[200_000:])
    for _ in range(2):
        detect("--out=out", "--plot=out")
        assert capsys.readouterr().err.count("c.flac: the sound from") == 1
    events = rows((tmp_path / "out/site/c.csv").read_text())
    assert [(round(float(row["start_s"])), row["label"]) for row in events] == [(15, "middle")]


def test_wide_gives_a_row_a_file_and_a_column_a_class(svm_bench, tmp_path, capsys):
    paths = [write(tmp_path / f"{hertz}.wav", call(hertz)) for hertz in (300, 900)]
    main(["predict", str(svm_bench.model), *map(str, paths), "--wide"])
    model = Classifier.load(svm_bench.model)
    for path, row in zip(paths, rows(capsys.readouterr().out), strict=True):
        assert (row.pop("path"), list(row)) == (str(path), model.labels)
        assert list(map(float, row.values())) == pytest.approx(model.probabilities(path), abs=1e-4)


def test_live_events_come_at_once_and_ctrl_c_gives_the_last(svm_bench, tmp_path, capsys):
    path = write(tmp_path / "a.wav", scene(14, [(5, 6, "low"), (13, 14, "high")]))
    main(["detect", str(svm_bench.model), str(path)])
    expected = capsys.readouterr().out.replace(str(path), "-").encode().splitlines(keepends=True)
    content, first = path.read_bytes(), 44 + 2 * 9 * RATE
    with subprocess.Popen(
        [sys.executable, "-c", "import earmark.cli as c; c.main()", "detect", svm_bench.model, "-"],
        env=os.environ | {"PYTHONPATH": str(ROOT / "stages")},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
    ) as live:
        live.stdin.write(content[:first])
        for line in expected[:2]:
            assert select.select([live.stdout], [], [], 30)[0]
            assert live.stdout.readline() == line
        live.stdin.write(content[first:])
        live.send_signal(signal.SIGINT)
        assert (live.wait(30), live.stdout.readlines()) == (0, expected[2:])
    assert len(expected) == 3


def test_raven_tables_carry_each_events_band(detect, tmp_path):
    detect("--format=raven", "--out=out")
    with (tmp_path / "out/a.Table.1.selections.txt").open() as file:
        selections = list(csv.DictReader(file, delimiter="\t"))
    assert len(selections) == 3
    for row in selections:
        hertz = PITCHES[row["Annotation"]]
        assert hertz / 4 < float(row["Low Freq (Hz)"]) < 1.1 * hertz
        assert 0.9 * hertz < float(row["High Freq (Hz)"]) < 3 * hertz

import io
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from earmark.annotations.scan import scan
from earmark.annotations.verdicts import Verdict, read_verdicts
from earmark.core.folder import Folder
from earmark.errors import EarmarkError
from earmark.review.examples import Examples
from earmark.review.excerpts import as_wav
from earmark.review.exports import export
from earmark.review.head import PENALTY, Head
from earmark.review.ledger import Change, Ledger
from earmark.review.session import Review, _spelled
from sounds import RATE, call, scene, write, write_classes
from workbench import edit_params

NIGHT = "night a.wav"
HIGH = Verdict(NIGHT, 6.2, 7.8, "high")


def answer(review, heard, queue, count):
    cards = []
    for _ in range(count):
        cards += review.cards(queue, 1)
        file, start_s, end_s, chosen_by, *_ = cards[-1]
        review.change(Change([Verdict(file, start_s, end_s, heard(start_s), "present", chosen_by)]))
    return cards


def test_the_head_is_a_ridge_regression_on_the_rows_known_for_each_class():
    rng = np.random.default_rng(0)
    x, present = rng.normal(size=(40, 8)).astype("f4"), rng.random((40, 3)) < 0.3
    known = (rng.random((40, 3)) < 0.4) | present.any(axis=1, keepdims=True)
    groups = np.arange(40) // 8
    head = Head(Examples(list("abc"), [None] * 40, [], x, present, known, known[:, 0], groups))

    def expected(used, column):
        rows = used & known[:, column]
        return Ridge(PENALTY, fit_intercept=False).fit(x[rows], present[rows, column]).coef_

    for column in range(3):
        assert head.weights[:, column] == pytest.approx(expected(groups >= 0, column), abs=1e-4)
        held_out = x[:8] @ expected(groups != 0, column)
        assert head.held_out[:8, column] == pytest.approx(held_out, abs=1e-4)


def test_one_example_finds_more_and_no_question_comes_twice(review, heard):
    assert review.cards("similar") == []
    review.change(Change([HIGH]))
    cards = answer(review, heard, "similar", 8)
    assert [heard(card.start_s) for card in cards] == ["high"] * 8
    assert len({card[:2] for card in cards} | {(NIGHT, 6)}) == 9
    assert {heard(card.start_s) for card in review.cards("detections", 3)} == {"high"}


def test_not_this_speaks_of_one_class(review):
    review.change(Change([HIGH, Verdict(NIGHT, 2.2, 3.8, "low")]))
    span = review.cards("similar", 1, "low")[0][:3]
    review.change(Change([Verdict(*span, "high", "absent", "model")]))
    assert span not in [card[:3] for card in review.cards("similar", 99, "high")]
    assert review.cards("similar", 1, "low")[0][:3] == span


def test_teaching_sends_every_tenth_verdict_to_the_fair_test(review, heard):
    review.change(Change([HIGH]))
    cards = answer(review, heard, "teach", 20)
    assert [n for n, card in enumerate(cards, 2) if card.chosen_by == "random"] == [10, 20]
    assert all((card.label is None) == (card.chosen_by == "random") for card in cards)


def test_the_figures_rest_on_fair_examples_alone(review, heard):
    review.change(Change([HIGH]))
    answer(review, heard, "similar", 8)
    assert review.known.qualities["high"][:3] == (1, 1, 0)
    assert review.known.advice() == [
        "To test high, mark an example yourself from 2 more recordings."
    ]
    assert len(answer(review, heard, "fair", 59)) == 59  # The model's picks can be drawn too.
    examples, groups, others, found, false_alarms = review.known.qualities["high"]
    assert (examples, groups, others, false_alarms) == (12, 6, 48, 0)
    assert found > examples / 2
    assert review.known.advice() == review.cards("fair") == []


def test_no_example_is_judged_by_a_head_that_heard_its_recording(review):
    """Each night's calls get a class of their own, which only a leak could find."""
    spans = [(name, start, start + 2) for name in review.analysis.index.names for start in (6, 16)]
    review.change(Change([Verdict(*span, label=span[0][:-4]) for span in spans]))
    assert [quality.found for quality in review.known.qualities.values()] == [0] * 6


def test_the_page_knows_the_sources_that_training_will_find(project, tmp_path):
    for seed, name in enumerate(["marsh/a.wav", "marsh/b.wav", "wood/c.wav", "wood/d.wav"]):
        write(tmp_path / "sites" / name, call(300, seed))
    edit_params(*[project / "params.yaml"] * 2, {"folders.sounds.path": f"{tmp_path}/sites"})
    review = Review(project)
    review.analysis.finished.wait()
    review.change(
        Change([Verdict(name, None, None, "low") for name in review.analysis.index.names])
    )
    assert review.known.qualities["low"][:2] == (4, 2)
    assert "this is all from marsh, wood" in review.known.advice()[0]


def test_a_wrong_label_is_doubted_and_overridden_with_the_folder_untouched(tmp_path, project):
    audio = write_classes(tmp_path / "clips", {"low": 300, "high": 2400})
    write(audio / "low/odd.wav", call(2400, 7))
    edit_params(*[project / "params.yaml"] * 2, {"folders.sounds": {"path": str(audio)}})
    before, review = sorted(audio.rglob("*")), Review(project)
    review.analysis.finished.wait()
    (card,) = review.cards("suspects")
    assert (card.file, card.label, card.guesses[0]) == ("low/odd.wav", "low", "high")
    assert review.cards("teach") == []
    review.change(Change([Verdict(*card[:3], "high", chosen_by="model")]))
    listing = scan(Folder(path=audio), project).listing.set_index("name")
    assert listing.loc["low/odd.wav", ["label", "fold"]].tolist() == ["high", ""]
    assert (review.cards("suspects"), sorted(audio.rglob("*"))) == ([], before)
    for label in ("low", "high"):
        review.change(Change([Verdict(*card[:3], label)]))
        assert [mark["label"] for mark in review.known.marks(card.file)] == [label]


def test_a_slip_of_the_key_is_asked_about_once_and_stays_in_the_fair_test(review, heard):
    review.change(Change([HIGH]))
    answer(review, heard, "fair", 59)
    span = ("night b.wav", 2.0, 4.0)
    slip = Verdict(*span, "high", chosen_by="random")
    review.change(Change([slip], [slip._replace(label="low")]))
    assert review.cards("suspects")[0][:5] == (*span, "random", "high")
    review.change(Change([slip]))
    assert span not in [card[:3] for card in review.cards("suspects")]


def test_the_reports_suspects_come_first(review, project):
    review.change(Change([HIGH, Verdict(NIGHT, 2.2, 3.8, "low")]))
    (project / "data/reports/sounds").mkdir(parents=True)
    table = f"name,start_s,label,predicted\ngone.wav,0,low,high\n{NIGHT},6.2,high,low"
    (project / "data/reports/sounds/suspects.csv").write_text(table)
    assert review.cards("suspects")[0][:6] == (NIGHT, 6.2, 7.8, "user", "high", ["low"])


def test_undo_restores_what_was_replaced_with_the_users_notes(review, project):
    table = project / "labels.csv"
    table.write_text(f"file,start_s,end_s,label,verdict,chosen_by,note\n{NIGHT},1,2,a,present,,far")
    before = read_verdicts(table)
    undo = review.change(Change([before[0]._replace(end_s=3, remarks=())], before))
    assert read_verdicts(table) == [before[0]._replace(end_s=3)]
    review.change(undo)
    assert read_verdicts(table) == before


def test_a_table_that_cannot_be_read_is_never_overwritten(review, project):
    (project / "labels.csv").write_text("my own notes")
    with pytest.raises(EarmarkError, match="needs a header"):
        review.change(Change([HIGH]))
    assert (project / "labels.csv").read_text() == "my own notes"


def test_a_label_table_under_the_same_name_is_not_taken_for_verdicts(project):
    (project / "labels.csv").write_text(f"file,label\n{NIGHT},owl")
    edit_params(*[project / "params.yaml"] * 2, {"folders.sounds.labels": f"{project}/labels.csv"})
    with pytest.raises(EarmarkError, match="Rename your table"):
        Review(project)


def test_several_writers_lose_no_verdict(tmp_path):
    ledgers = [Ledger(tmp_path) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(lambda n: ledgers[n % 4].apply(Change([HIGH._replace(end_s=n)])), range(8, 68))
        )
    assert sorted(v.end_s for v in read_verdicts(tmp_path / "labels.csv")) == list(range(8, 68))


def test_a_kill_loses_no_verdict_that_was_acknowledged(tmp_path):
    script = (
        "import itertools, pathlib; from earmark.review.ledger import *\n"
        "for n in itertools.count():\n"
        "    Ledger(pathlib.Path()).apply(Change([Verdict('a.wav', 0, n, 'owl')]))\n"
        "    print(n, flush=True)"
    )
    path = {"PYTHONPATH": ":".join(sys.path)}
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, env=path, stdout=-1) as run:
        acknowledged = {int(run.stdout.readline()) for _ in range(30)}
        run.kill()
    Ledger(tmp_path).apply(Change([HIGH]))
    assert acknowledged <= {v.end_s for v in read_verdicts(tmp_path / "labels.csv")}


def test_a_class_keeps_one_spelling(review):
    review.change(Change([HIGH._replace(label="Tawny owl"), HIGH._replace(label=" tawny\xa0OWL")]))
    assert [verdict.label for verdict in review.known.verdicts] == ["Tawny owl"]
    with pytest.raises(EarmarkError, match="a final period"):
        review.change(Change([HIGH._replace(label="Tawny owl.")]))


def test_a_class_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr("earmark.review.session.MAX_CLASSES", 2)
    assert [_spelled(label, {"a", "b"}) for label in ("A", "")] == ["a", ""]
    with pytest.raises(EarmarkError, match="at most 2 classes"):
        _spelled("c", {"a", "b"})


def test_an_example_from_the_microphone_starts_a_class_and_can_be_deleted(review, project, heard):
    review.add_example("low", as_wav(scene(2, [(0.2, 1.8, "low")], 30), RATE))
    review.analysis.finished.wait()
    assert [heard(card.start_s) for card in review.cards("similar", 4)] == ["low"] * 4
    (take,) = (project / "recordings").iterdir()
    with pytest.raises(EarmarkError, match="only what was recorded"):
        review.delete_example(NIGHT)
    review.delete_example(f"../recordings/{take.name}")
    assert (take.exists(), review.known.verdicts) == (False, [])


def test_more_audio_is_taken_in_under_its_folders_name(project, tmp_path):
    write(tmp_path / "june/a.wav", call(300))
    Review(project, tmp_path / "june").analysis.finished.wait()
    review = Review(project)
    review.analysis.finished.wait()
    assert review.recordings("JUNE")["recordings"] == [{"file": "../june/a.wav", "labels": []}]
    with pytest.raises(EarmarkError, match="add --audio"):
        Review(tmp_path / "nothing")


@pytest.mark.parametrize("style", ["raven", "audacity"])
def test_an_export_is_read_back_as_the_same_spans(review, tmp_path, style):
    denied = Verdict(NIGHT, 0, 2, "high", "absent")
    review.change(Change([HIGH, denied, Verdict(NIGHT, None, None, "=сова")]))
    zipfile.ZipFile(io.BytesIO(export(review.known.entries, style))).extractall(tmp_path / "out")
    (tmp_path / "out" / NIGHT).symlink_to(review.path(NIGHT))
    listing = scan(Folder(path=tmp_path / "out")).listing
    spans = listing[["start_s", "end_s", "label"]].to_numpy().tolist()
    assert spans == [[0, 20, "=сова"], [6.2, 7.8, "high"]]

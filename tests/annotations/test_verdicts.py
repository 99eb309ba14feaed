from math import isnan
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.annotations.listing import Entry
from earmark.annotations.scan import scan
from earmark.annotations.verdicts import Verdict, read_verdicts, with_verdicts, write_verdicts
from earmark.core.folder import Folder
from earmark.errors import EarmarkError
from sounds import noise, write

HEADER = "file,start_s,end_s,label,verdict,chosen_by\n"
LABELS = st.sampled_from(["", "owl", "NA", "001", "=1+1", 'a "b", c', "сова", "-", "'=x"])
TIMES = st.integers(0, 10**8).map(lambda n: (n / 10**4, round(n / 10**4 + 2, 4)))


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
    return read_verdicts(tmp_path / "labels.csv")


def clip(name, label, *times):
    return Entry(name, Path(name), label, "site", "2", *times)


def merged(entries, *verdicts):
    return [
        (e.name, e.label, *([] if isnan(e.start_s) else [e.start_s]))
        for e in with_verdicts(entries, list(verdicts), {"": Path()})
    ]


@given(st.dictionaries(st.tuples(TIMES | st.just((None, None)), LABELS), LABELS, max_size=6))
def test_what_is_written_is_read_back(tmp_path_factory, rows):
    verdicts = [
        Verdict("=a/b, c.wav", *times, label, "unsure", "model", 0, 9.5, (("note", n),) * bool(n))
        for (times, label), n in rows.items()
    ]
    path = tmp_path_factory.getbasetemp() / "labels.csv"
    write_verdicts(path, verdicts)
    assert read_verdicts(path) == verdicts
    assert "\n=" not in path.read_text("utf-8")


def test_a_spreadsheets_save_reads_alike(tmp_path):
    text = (
        "My labels\r\nLabel;File;start_s;end_s;Verdict;chosen_by;Note\r\n;;;;;;\r\n"
        "tawny\xa0owl;night\\1.wav;1,5;3,25;Present;;far off\r\n"
    )
    expected = Verdict("night/1.wav", 1.5, 3.25, "tawny owl", remarks=(("Note", "far off"),))
    assert read(tmp_path, text, "utf-16") == [expected]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEADER + "a.wav,1,2,owl,maybe,user", "row 2: verdict should be one of"),
        (HEADER + "a.wav,1,,owl,present,user", "row 2: the end time"),
        (HEADER + "a.wav,3,2,owl,present,user", "row 2: ends at 2 s"),
        (HEADER + "<<<<<<< HEAD\n", "row 2"),
        ("file,label\na.wav,owl", "needs a header"),
    ],
)
def test_a_bad_row_is_refused_by_its_number(tmp_path, text, cause):
    with pytest.raises(EarmarkError, match=cause):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("label", "answer", "expected"),
    [
        ("fox", "present", [("a", "fox")]),
        ("", "present", [("a", "background")]),
        ("owl", "absent", []),
        ("owl", "unsure", []),
        ("fox", "absent", [("a", "owl")]),
    ],
)
def test_a_verdict_overrides_a_clips_one_label(label, answer, expected):
    entries = [clip("a", "owl"), clip("b", "fox")]
    assert merged(entries, Verdict("a", None, None, label, answer)) == [*expected, ("b", "fox")]


def test_among_several_labels_a_verdict_adds_or_removes_one():
    entries = [clip("a", "owl"), clip("a", "fox"), clip("b", "fox")]
    verdicts = [Verdict(name, None, None, "fox", "absent") for name in "ab"]
    found = merged(entries, *verdicts, Verdict("a", None, None, "bat"))
    assert found == [("a", "owl"), ("a", "bat"), ("b", "")]


def test_an_event_that_is_shortened_is_not_removed_by_its_old_span():
    entries = [clip("a", "owl", 1.00001, 3), clip("a", "fox", 1, 2), clip("a", "owl", 5, 6)]
    found = merged(entries, Verdict("a", 2, 3, "owl"), Verdict("a", 1, 3, "owl", "absent"))
    assert found == [("a", "fox", 1), ("a", "owl", 5), ("a", "owl", 2)]


def test_only_unlabelled_audio_that_the_model_chose_is_kept_from_the_test():
    verdicts = [
        Verdict("a", None, None, "fox", chosen_by="model"),
        Verdict("n", 0, 2, "owl", chosen_by="model"),
        Verdict("n", 2, 4, "owl", "absent", "random"),
        Verdict("n", 4, 6, "owl", "unsure", "random"),
    ]
    entries = with_verdicts([clip("a", "owl")], verdicts, {"": Path()})
    found = [(e.name, e.fold, e.present, e.partial) for e in entries]
    assert found == [("a", "2", True, False), ("n", "", False, True), ("n", "train", True, True)]


def test_the_scan_finds_verdicts_in_every_folder_and_reads_no_label_from_subfolders(tmp_path):
    names = ["audio/site/1.wav", "audio/site/2.wav", "june/1.wav", "project/recordings/1.wav"]
    paths = [write(tmp_path / name, noise(0.1, seed)) for seed, name in enumerate(names)]
    folder = Folder(path=tmp_path / "audio", labelled=False, more={"june": tmp_path / "june"})
    with pytest.raises(EarmarkError, match="mark some in `earmark review`"):
        scan(folder, tmp_path / "project")
    files = ["../june/1.wav", "../recordings/1.wav", "site/1.wav"]
    write_verdicts(tmp_path / "project/labels.csv", [Verdict(f, None, None, "owl") for f in files])
    listing = scan(folder, tmp_path / "project").listing
    assert listing["name"].tolist() == files
    assert listing["path"].tolist() == [str(paths[i]) for i in (2, 3, 0)]
    assert set(listing["label"]) == {"owl"}


def test_a_span_in_a_file_with_no_tags_leaves_the_study_one_of_tags():
    entries = [clip("a.wav", "owl"), clip("a.wav", "fox"), clip("c.wav", "")]
    found = with_verdicts(entries, [Verdict("c.wav", 1, 2, "owl")], {"": Path()})
    assert [entry.partial for entry in found if not isnan(entry.start_s)] == [True]


@pytest.mark.parametrize("answer", ["unsure", "absent"])
def test_doubting_none_of_the_classes_deletes_no_event(answer):
    entries = [clip("a.wav", "owl", 1, 2), clip("a.wav", "fox", 3, 4)]
    assert merged(entries, Verdict("a.wav", 0, 5, "", answer)) == merged(entries)

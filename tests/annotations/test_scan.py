import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.annotations import scan as scanning
from earmark.annotations.sidecars import read_annotations
from earmark.core.params import Folder
from earmark.errors import EarmarkError

RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\t{}\n"


def scan(root, files, columns=("name", "label"), **options):
    """Scanning never decodes, so the audio may be empty."""
    for name, content in (files if isinstance(files, dict) else dict.fromkeys(files, "")).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return scanning.scan(Folder(path=root, **options))[list(columns)].to_numpy().tolist()


def test_clutter_is_ignored(tmp_path):
    clutter = ["a/._1.wav", ".DS_Store", "__MACOSX/a/1.wav", "a/Thumbs.db", "a/photo.jpg"]
    files = dict.fromkeys(["a/1.wav", "b/2.Mp3", *clutter], "")
    files |= {
        "a/1.txt": "heard at dawn\n51.5, 0.12",
        "b/2.txt": "",
        "out.csv": "path,label,probability\na/1.wav,b,1",
    }
    assert scan(tmp_path, files) == [["a/1.wav", "a"], ["b/2.Mp3", "b"]]


def test_odd_names_subfolders_and_links_work(tmp_path):
    name = "é, \"$x\" @'y'/deep/a b.wav"
    scan(tmp_path / "elsewhere", ["b/1.wav"])
    (root := tmp_path / "audio").mkdir()
    (root / "linked").symlink_to(tmp_path / "elsewhere/b")
    (root / "loop").symlink_to(root)
    assert scan(root, [name]) == [["linked/1.wav", "linked"], [name, name.split("/")[0]]]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            ["Test/a/1.wav", "train/b/1.wav", "val/b/2.wav"],
            ["a", "test", "b", "train", "b", "train"],
        ),
        (["fold1/a/1.wav", "fold_02/b/1.wav"], ["a", "1", "b", "2"]),
        (["car/1.wav", "train/1.wav"], ["car", "", "train", ""]),
    ],
)
def test_split_folders_are_folds_and_not_classes(tmp_path, files, expected):
    assert [cell for row in scan(tmp_path, files, ["label", "fold"]) for cell in row] == expected


@pytest.mark.parametrize(
    "table",
    [
        "file,label\nx/1.wav,NA\nx/2.wav,café\n",
        "\ufeff File Name ;LABEL\r\n\r\nx\\1.wav;NA\r\n;\r\nx\\2.WAV; café \r\n",
        "My recordings, 2024\n\nclass\tpath\tnote\nNA\t1\t\ncafé\t2.wav\ta, b\nNA\t1\n".encode(
            "utf-16"
        ),
        'sep=,\n"file","label"\n"./x/1.wav","NA"\n"x/2.wav","café"'.encode("cp1252"),
    ],
)
def test_tables_as_people_save_them(tmp_path, table):
    files = {"x/1.wav": "", "x/2.wav": "", "labels.csv": table}
    assert scan(tmp_path, files) == [["x/1.wav", "NA"], ["x/2.wav", "café"]]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("file,label\n1.wav,a\n\n9.wav,b", "row 4: there is no file '9.wav'"),
        ("file,label\n1.wav,a\n1.wav,b", "row 3: 1.wav is 'b', but 'a' further up"),
        ("file,label\n1.wav,a\n2.wav,", "row 3: the label is empty"),
        ("file,label,group\n1.wav,a,x\n2.wav,b,", "row 3: the group is empty"),
        ("file,label\n1.wav,Dog\n2.wav,dog", "'Dog' and 'dog'"),
        ("file,label,start,end\n1.wav,a,1,5,2,5", "row 2: has more cells"),
        ('file,label,start,end\n1.wav,a,"1,234",2000', "decimals or thousands"),
        ("file,label,start,end\n1.wav,a,3,2", "row 2: ends at 2 s, before"),
        ("file,label,start,end\n1.wav,a,soon,2", "row 2: the start time"),
        ('file,label,note\n1.wav,a,"faint\n2.wav,b,', "quotation mark left open"),
        ("file,label,start,until\n1.wav,a,1,2\n1.wav,a,5,6", "no column named 'end'"),
        ("file,label,from,end\n1.wav,a,1,2\n1.wav,a,5,6", "no column named 'start'"),
        ("what,where\n1.wav,a", "needs a header"),
    ],
)
def test_a_bad_row_is_named(tmp_path, table, message):
    with pytest.raises(EarmarkError, match=re.escape(message)):
        scan(tmp_path, {"1.wav": "", "2.wav": "", "t.csv": table}, labels=tmp_path / "t.csv")


def test_times_may_have_decimal_commas_or_minutes(tmp_path):
    files = {"1.wav": "", "t.csv": "file;start;end;label\n1.wav;1,250;1:02,5;a\n1.wav;70;71;b"}
    assert scan(tmp_path, files, ["start_s", "end_s"]) == [[1.25, 62.5], [70, 71]]


def test_other_columns_are_not_mistaken_for_labels_or_times(tmp_path):
    table = 'file,class,species,start time,note\n1.wav,,owl,05:10,"a\nb"\n2.wav,odd,fox,06:00,'
    found = scan(tmp_path, {"1.wav": "", "2.wav": "", "t.csv": table})
    assert found == [["1.wav", "owl"], ["2.wav", "fox"]]


def test_groups_come_from_a_pattern(tmp_path):
    files, pattern = ["a/ann_1.wav", "b/bo_1.wav"], re.compile("^([a-z]+)_")
    assert scan(tmp_path, files, ["group"], group=pattern) == [["ann"], ["bo"]]
    with pytest.raises(EarmarkError, match=r"b/7\.wav"):
        scan(tmp_path, ["b/7.wav"], group=pattern)


@pytest.mark.parametrize("column", ["Annotation", "Species", "Common Name"])
def test_each_raven_selection_is_read_once(tmp_path, column):
    rows = "1\tWaveform 1\t1\t1.5\t2\t0\t\n1\tSpectrogram 1\t1\t1.5\t2\t0\towl\n"
    rows += "2\tWaveform 1\t1\t3,5\t4\t0\tfox\n2\tSpectrogram 1\t1\t3,5\t4\t0\tfox\n"
    files = {"night.wav": "", "night.Table.1.selections.txt": RAVEN.format(column) + rows}
    found = scan(tmp_path, files, ["start_s", "end_s", "label"])
    assert found == [[1.5, 2, "owl"], [3.5, 4, "fox"]]


def test_audacity_labels_may_have_frequencies_and_points(tmp_path):
    labels = "1.0\t2.5\tbarn owl\r\n\\\t100.0\t900.0\r\n4,0\t4,0\tclick\r\n"
    found = scan(tmp_path, {"a.wav": "", "a.txt": labels}, ["start_s", "end_s", "label"])
    assert found == [[1, 2.5, "barn owl"], [4, 4, "click"]]


def test_an_audacity_file_may_have_a_title_but_no_broken_first_row(tmp_path):
    files = {"a.wav": "", "a.txt": "My labels\n1,5;2;owl\n3;4;fox"}
    assert scan(tmp_path, files, ["start_s", "label"]) == [[1.5, "owl"], [3, "fox"]]
    with pytest.raises(EarmarkError, match="row 1: the start time"):
        scan(tmp_path, {"a.txt": "n/a\t2\towl\n3\t4\tfox"})


def test_a_recording_with_no_annotations_is_not_taken_for_background(tmp_path):
    with pytest.raises(EarmarkError, match=r"have none: b\.wav"):
        scan(tmp_path, {"a.wav": "", "a.txt": "1\t2\towl", "b.wav": ""})


@given(
    st.lists(
        st.tuples(st.integers(0, 10**7), st.integers(0, 999), st.sampled_from(["a b", "001"]))
    ),
    st.sampled_from([".", ","]),
    st.sampled_from(["\n", "\r\n", "\n\n"]),
    st.booleans(),
)
def test_annotations_read_back(tmp_path_factory, events, decimal, newline, raven):
    events = [(start / 100, (start + length) / 100, label) for start, length, label in events]
    lines = [RAVEN.format("Species").strip()] * raven
    for number, (start, end, label) in enumerate(events):
        times = f"{start}\t{end}".replace(".", decimal)
        lines.append(f"{number}\tS\t1\t{times}\t0\t{label}" if raven else f"{times}\t{label}")
    path = tmp_path_factory.mktemp("annotations") / "a.txt"
    path.write_bytes(newline.join(lines).encode())
    assert [(*row.times(), row.label()) for row in read_annotations(path)] == events


def test_too_many_files_are_refused_before_any_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr("earmark.annotations.listing.MAX_CLIPS", 2)
    with pytest.raises(EarmarkError, match="at most 2 clips"):
        scan(tmp_path, ["a/1.wav", "a/2.wav", "b/1.wav"])

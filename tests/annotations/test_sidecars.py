import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from earmark.annotations import audacity, raven
from earmark.annotations.spans import Span
from earmark.errors import EarmarkError
from sounds import noise, write

TIMED = ["name", "label", "start_s", "end_s"]
BOXES = ["start_s", "end_s", "label", "low_hz", "high_hz"]


def selections(columns, *rows):
    """A Raven table. Each row gives its times, and then the further columns."""
    header = ["Selection", "View", "Begin Time (s)", "End Time (s)", *columns]
    lines = [header, *([number, "Spectrogram 1", *row] for number, row in enumerate(rows, 1))]
    return "".join("\t".join(map(str, line)) + "\n" for line in lines)


@pytest.mark.parametrize("column", ["Annotation", "Species", "Common Name"])
def test_each_raven_selection_is_read_once(scan, column):
    table = f"Selection\tView\tBegin Time (s)\tEnd Time (s)\t{column}\n"
    table += "1\tWaveform 1\t1.5\t2\t\n1\tSpectrogram 1\t1.5\t2\towl\n"
    table += "2\tWaveform 1\t3,5\t4\tfox\n2\tSpectrogram 1\t3,5\t4\tfox\n"
    found = scan({"night.wav": "", "night.Table.1.selections.txt": table}, BOXES[:3])
    assert (found, scan.notes) == ([[1.5, 2, "owl"], [3.5, 4, "fox"]], "")


def test_a_raven_column_of_any_name_can_hold_the_labels(scan):
    with pytest.raises(EarmarkError, match=r"a\.txt: has no label column .* 'Sound'"):
        scan({"a.wav": "", "a.txt": selections(["Sound"], (1, 2, "owl"))})
    assert scan([], label_columns=("sound",)) == [["a.wav", "owl"]]


@pytest.mark.parametrize(
    "name",
    [
        "north/night.1.BirdNET.selection.table.txt",
        "north/Night.1.wav.txt",
        "north/night.1_labels.txt",
        "north/night.1.csv",
        "tables/night.1.Table.2.selections.txt",
        "tables/north/night.1.txt",
    ],
)
def test_an_annotation_file_finds_its_recording(scan, name):
    files = {"north/night.1.wav": "", "north/night.wav": "", "south/day.wav": ""}
    files[name] = selections(["Common Name"], (1, 2, "owl"))
    assert scan(files, TIMED) == [["north/night.1.wav", "owl", 1, 2]]
    assert "left out: 2 (north/night.wav, south/day.wav)" in scan.notes


def test_annotations_of_a_missing_recording_are_named_and_go_to_no_other(scan):
    files = {"x/a.wav": "", "x/a.txt": "1\t2\towl", "y/b.wav": ""}
    files |= dict.fromkeys(["x/a_2.txt", "x/a.2.txt", "y/a.txt"], "3\t4\tfox")
    assert scan(files) == [["x/a.wav", "owl"]]
    assert "not used: 3 (x/a.2.txt, x/a_2.txt, y/a.txt)" in scan.notes


def test_detections_saved_in_the_folder_are_not_taken_for_labels(scan):
    raven.write(table := io.StringIO(), [Span(1, 2, "owl", 0.9)], 8000)
    files = {"owl/a.wav": "", "found/a.Table.1.selections.txt": table.getvalue()}
    assert scan(files, TIMED) == [["owl/a.wav", "owl", None, None]]
    assert "not used: 1 (found/a.Table.1.selections.txt)" in scan.notes
    assert scan({"owl/a.TXT": table.getvalue()}, TIMED) == [["owl/a.wav", "owl", 1, 2]]


def test_files_kept_apart_do_not_add_to_those_beside_the_recordings(scan):
    files = {"a.wav": "", "a.txt": "1\t2\towl", "found/a.txt": "3\t4\tfox"}
    assert scan(files) == [["a.wav", "owl"]]
    assert "not used: 1 (found/a.txt)" in scan.notes


def test_selection_tables_joined_under_a_file_column_are_a_label_table(scan):
    table = selections(["Species", "sound.files", "group"], (1, 2, "owl", "a.wav", "north"))
    assert scan({"a.wav": "", "all.tsv": table}, ["label", "group"]) == [["owl", "north"]]


def test_two_tables_for_one_recording_are_joined(scan):
    files = {
        "a.wav": "",
        "a.Table.1.selections.txt": selections(["Species"], (1, 2, "owl"), (3, 4, "fox")),
        "a.BirdNET.selection.table.txt": selections(["Common Name"], (3, 4, "fox"), (5, 6, "bat")),
        "a.BirdNET.results.csv": "Start (s),End (s),Scientific name,Common name,Confidence,File\n"
        "7,8,Canis,dog,0.4,a.wav",
    }
    assert scan(files, ["label"]) == [["owl"], ["fox"], ["bat"]]
    assert "not used: 1 (a.BirdNET.results.csv)" in scan.notes


@pytest.mark.parametrize(
    "text", ["", selections(["Species"]), selections(["Common Name"], (0, 3, "nocall")), "1\t2\t\n"]
)
def test_a_recording_with_no_calls_has_one_empty_label(scan, text):
    files = {"a.wav": "", "a.txt": "1\t2\towl", "b.wav": "", "b.txt": text, "c.wav": ""}
    assert scan(files, TIMED) == [["a.wav", "owl", 1, 2], ["b.wav", "", None, None]]
    assert "left out: 1 (c.wav)" in scan.notes


def test_an_unnamed_label_is_counted(scan):
    assert scan({"a.wav": "", "a.txt": "1\t2\towl\n3\t4\t\n"}) == [["a.wav", "owl"]]
    assert "empty label, read as none of the classes: 1 (a.txt, row 2)" in scan.notes


def test_a_table_over_several_files_with_offsets(scan):
    table = selections(
        ["Begin Path", "File Offset (s)", "Species"],
        (1, 2, r"D:\may\x\a.wav", 1, "owl"),
        (61.5, 63, r"D:\may\y\a.wav", 1.5, "fox"),
        (120, 123, r"D:\may\y\b.wav", 0, "nocall"),
    )
    found = scan({"x/a.wav": "", "y/a.wav": "", "y/b.wav": "", "all.txt": table}, TIMED)
    assert found == [
        ["x/a.wav", "owl", 1, 2],
        ["y/a.wav", "fox", 1.5, 3],
        ["y/b.wav", "", None, None],
    ]
    with pytest.raises(EarmarkError, match=r"all\.txt, row 3: .* names no one recording"):
        scan({"all.txt": table.replace(r"y\a", r"z\a")})


@pytest.mark.parametrize(("written", "expected"), [(0.5, 0.5), (2.5, 2.5), (9.5, 2.5), (7.5, None)])
def test_a_table_over_several_files_with_no_offsets(scan, tmp_path, written, expected):
    for name, seconds in {"a": 4, "b": 3, "c": 8}.items():
        write(tmp_path / f"{name}.wav", noise(seconds))
    rows = (1, 2, "a.wav", "owl"), (written, written + 0.25, "c.wav", "fox")
    files = {"a.Table.1.selections.txt": selections(["Begin File", "Species"], *rows)}
    if expected is None:  # It fits both a clock for each file and one that runs on.
        with pytest.raises(EarmarkError, match="File Offset"):
            scan(files)
    else:
        found = scan(files, TIMED)
        assert found == [["a.wav", "owl", 1, 2], ["c.wav", "fox", expected, expected + 0.25]]


def test_offsets_with_no_file_are_refused(scan):
    table = selections(["File Offset (s)", "Species"], (61, 62, 1, "owl"))
    with pytest.raises(EarmarkError, match="row 2: the table spans several sound files"):
        scan({"a.wav": "", "a.txt": table})


def test_a_recording_may_be_renamed_with_its_table(scan):
    table = selections(["Begin File", "Species"], (1, 2, "old.wav", "owl"))
    assert scan({"new.flac": "", "new.txt": table}) == [["new.flac", "owl"]]


def test_a_selection_table_may_be_given_as_the_labels(scan, tmp_path):
    (table := tmp_path / "all.txt").write_text(
        selections(["Begin File", "Species"], (1, 2, "a.wav", "owl"))
    )
    assert scan(["x/a.wav"], root=tmp_path / "audio", labels=table) == [["x/a.wav", "owl"]]


def test_audacity_labels_may_have_frequencies_points_quotes_and_scores(scan):
    labels = "1.0\t2.5\tbarn owl\r\n\\\t100.0\t900.0\r\n4,0\t4,0\tclick\r\n\\\t-1.000000\t50\r\n"
    labels += '5\t6\t"kee-wick" call\t0.91\n7\t8\t"open\n9\t10\t5" gap\n'
    assert scan({"a.wav": "", "a.txt": labels}, BOXES) == [
        [1, 2.5, "barn owl", 100, 900],
        [4, 4, "click", None, 50],
        [5, 6, '"kee-wick" call', None, None],
        [7, 8, '"open', None, None],
        [9, 10, '5" gap', None, None],
    ]


def test_an_audacity_file_may_have_a_title_but_no_broken_first_row(scan):
    files = {"a.wav": "", "a.txt": "My labels\n1,5;2;owl\n3;4;fox"}
    assert scan(files, ["start_s", "label"]) == [[1.5, "owl"], [3, "fox"]]
    with pytest.raises(EarmarkError, match="row 1: the start time"):
        scan({"a.txt": "n/a\t2\towl\n3\t4\tfox"})


@settings(deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.dictionaries(
        st.integers(0, 10**7),
        st.tuples(st.integers(0, 999), st.sampled_from(["a b", "001", "=1+1", '"x', "сова"])),
        min_size=1,
    ),
    st.sampled_from([".", ","]),
    st.sampled_from(["\n", "\r\n", "\n\n"]),
    st.booleans(),
)
def test_what_is_written_reads_back(scan, events, decimal, newline, as_raven):
    boxes = [
        [start / 100, (start + length) / 100, label, length, length + 0.5]
        for start, (length, label) in sorted(events.items())
    ]
    spans, file = [Span(*box[:3], None, *box[3:]) for box in boxes], io.StringIO()
    raven.write(file, spans, 8000) if as_raven else audacity.write(file, spans)
    text = file.getvalue().replace(".", decimal).replace("\n", newline)
    assert scan({"a.wav": "", "a.txt": text}, BOXES) == boxes


def test_a_span_with_no_band_covers_every_frequency():
    spans, table, labels = [Span(1, 2, "owl", 0.5)], io.StringIO(), io.StringIO()
    raven.write(table, spans, 8000)
    audacity.write(labels, spans)
    assert table.getvalue().endswith(
        "\n1\tSpectrogram 1\t1\t1.000\t2.000\t0.0\t8000.0\towl\t0.5000\n"
    )
    assert labels.getvalue() == "1.000\t2.000\towl\n"

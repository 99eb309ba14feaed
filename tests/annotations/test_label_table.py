import csv
import io
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from earmark.errors import EarmarkError
from sounds import SHARED

AUDIO = {"1.wav": "", "2.wav": "", "3.wav": ""}
TIMED = ["name", "label", "start_s", "end_s"]
REUSE_FOLDER = settings(deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.mark.parametrize(
    "table",
    [
        "file,label\nx/1.wav,NA\nx/2.wav,café\n",
        "file,label\rx/1.wav,NA\rx/2.wav,cafe\u0301",
        "\ufeff File Name ;LABEL\r\n\r\nx\\1.wav;NA\r\n;\r\nx\\2.WAV; café \r\n",
        "Recording,,\n\nclass\tpath\tnote\nNA\t1\t\ncafé\t2.wav\ta, b\nNA\t1\n".encode("utf-16"),
        'sep=,\n"file","label"\n"./x/1.wav","NA"\n"x/2.wav","café"',
        "file,label\nD:\\sounds\\x\\1.wav,NA\n/home/ann/sounds/x/2.wav,café",
    ],
)
def test_tables_as_people_save_them(scan, table):
    files = {"x/1.wav": "", "x/2.wav": "", "labels.csv": table}
    assert scan(files) == [["x/1.wav", "NA"], ["x/2.wav", "café"]]


@pytest.mark.parametrize(
    ("word", "encoding"),
    [("сова", "cp1251"), ("výr", "cp1250"), ("梟", "shift_jis"), ("café", "cp1252")],
)
def test_a_legacy_code_page_is_never_misread(scan, word, encoding):
    with pytest.raises(EarmarkError, match=r"labels\.csv, row 2: .* save it as UTF-8"):
        scan(AUDIO | {"labels.csv": f"file,label\n1.wav,{word}\n".encode(encoding)})
    table = f"file,label,note\n1.wav,owl,{word}\n".encode(encoding)
    assert scan({"labels.csv": table}) == [["1.wav", "owl"]]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("file,label\n1.wav,a\n\n9.wav,b", "row 4: there is no file '9.wav'"),
        ("file,label\n1.wav,a\nelsewhere/2.wav,b", "row 3: there is no file 'elsewhere/2.wav'"),
        ("file,label\n1.wav,a\n,b", "row 3: names no file"),
        ("file,label,group\n1.wav,a,x\n2.wav,b,", "row 3: the group is empty"),
        ("file,label,fold\n1.wav,a,1\n1.wav,b,2", "row 3: the fold of 1.wav is '2', but '1'"),
        ("file,label\n1.wav,Dog\n2.wav,dog", "'Dog' and 'dog'"),
        ("file,label\n1.wav,dog.\n2.wav,dog", "'dog' and 'dog.'"),
        ('file,label\n1.wav,a\n2.wav,b\n3.wav,"a, b"', "one class or several"),
        ("file,label,start,end\n1.wav,a,1,5,2,5", "row 2: has more cells"),
        ('file,label,start,end\n1.wav,a,"1,234",2000', "decimals or thousands"),
        ("file,label,start,end\n1.wav,a,3,2", "row 2: ends at 2 s, before"),
        ("file,label,start,end\n1.wav,a,soon,2", "row 2: the start time"),
        ('file,label,note\n1.wav,a,"faint\n2.wav,b,', "row 2: a cell runs over several lines"),
        ("file,label,beg,end\n1.wav,a,1,2\n1.wav,a,5,6", "no column named 'start'"),
        ("file,label,start_ms,end_ms\n1.wav,a,1,2", "give 'start_ms' in seconds"),
        ("file,label,start\n1.wav,a,5:10\n2.wav,b,6:00", "may be a time of day"),
        ("file,a,b\n1.wav,1,0\n2.wav,0,1\n3.wav,1,0\n3.wav,?,0", "row 5: the class column 'a'"),
        ("file,bird,site\n1.wav,a,x", "no label column (label, class, category) among its colu"),
        ("file,label\n1.wav,", "none of the recordings has a label"),
        ("what,where\n1.wav,a", "needs a header"),
    ],
)
def test_what_is_wrong_with_a_table_is_named(scan, table, message):
    with pytest.raises(EarmarkError, match=re.escape(message)):
        scan(AUDIO | {"labels.csv": table})


@pytest.mark.parametrize(("audio", "table"), [("north/1.wav", "labels.csv"), ("1.wav", "b.csv")])
def test_a_table_with_no_label_column_is_blamed_and_not_the_folders(scan, audio, table):
    with pytest.raises(EarmarkError, match=r"'file', 'bird'.*--label-column"):
        scan({audio: "", table: "file,bird\n1.wav,owl"})
    assert scan([], label_columns=("Bird",)) == [[audio, "owl"]]
    with pytest.raises(EarmarkError, match="--label-column 'brid' is not among"):
        scan([], label_columns=("brid",))


@pytest.mark.parametrize(
    ("table", "columns"),
    [
        ("file,label\n1,owl\n1,fox\n2,fox\n3,", ()),
        ("file,labels\n1,owl; fox\n2,fox;\n3,", ()),
        ("file;tags\n1;owl|fox\n2;fox\n3;", ()),
        ('file;label\n1;"owl;fox"\n2;fox\n3;', ()),
        ("file,label,label\n1,owl,fox\n2,,fox\n3,,", ()),
        ("file,species 1,Species_2,note\n1,owl,fox,far\n2,fox,\n3", ()),
        ("file,primary_label,secondary_labels\n1,owl,['fox']\n2,fox,[]\n3,,[]", ()),
        ("file,site,owl,fox,bat\n1,north,1E+00,1,0\n2,north,0,1.0,0.0e+00\n3,south,0,0,0", ()),
        ("file,owl,fox\n1,x,TRUE\n2,,TRUE\n3,,FALSE", ()),
        ("file,bird,mammal,label\n1,owl,fox,a\n2,,fox,b\n3,,,c", ("bird", "mammal")),
        ("file,owl,fox,checked\n1,1,1,1\n2,0,1,0\n3,0,0,1", ("owl", "fox")),
    ],
)
def test_several_labels_a_file(scan, table, columns):
    found = scan(AUDIO | {"t.csv": table}, label_columns=columns)
    assert found == [["1.wav", "fox"], ["1.wav", "owl"], ["2.wav", "fox"], ["3.wav", ""]]
    assert "none of the classes: 1 (3.wav)" in scan.notes


def test_with_one_label_a_file_an_empty_one_is_unlabelled(scan):
    found = scan(AUDIO | {"t.csv": "file,label,fold\n1.wav,0,1\n2.wav,1,2\n3.wav,,"})
    assert found == [["1.wav", "0"], ["2.wav", "1"]]
    assert "left out: 1 (3.wav)" in scan.notes


@pytest.mark.parametrize(
    "table",
    [
        "file;start;end;label\n1.wav;1,250;1:02,5;a\n2.wav;;;\n1.wav;70;71;",
        "file,label,start,length\n1.wav,a,1.25,61.25\n2.wav,,,",
        "file,label,Start Time (s),duration_s\n1.wav,a,0:01.25,61.25\n2.wav,nocall,0,3",
        "file,start_time,end_time,a,b\n1.wav,1.25,62.5,1,0\n2.wav,0,3,0,0",
    ],
)
def test_tables_of_times(scan, table):
    found = scan(AUDIO | {"t.csv": table}, TIMED)
    assert found == [["1.wav", "a", 1.25, 62.5], ["2.wav", "", None, None]]


@pytest.mark.parametrize("start", ["1,234.5", "1.234,5", "1\xa0234,5", "1234.5 s", "20:34.5"])
def test_numbers_as_spreadsheets_show_them(scan, start):
    table = f"file;label;start;end;low freq\n1;a;{start};2000;4 000 Hz"
    assert scan(AUDIO | {"t.csv": table}, ["start_s", "low_hz"]) == [[1234.5, 4000]]


@pytest.mark.parametrize("times", [("2", "3.5"), ("0:02", "0:03.5"), ("00:00:02", "00:00:03.5")])
def test_a_start_with_no_end_is_an_instant(scan, times):
    found = scan(AUDIO | {"t.csv": "file,label,start\n1,a,{}\n2,b,{}".format(*times)}, TIMED)
    assert found == [["1.wav", "a", 2, 2], ["2.wav", "b", 3.5, 3.5]]
    assert "each row is an instant" in scan.notes


@pytest.mark.parametrize(
    "table",
    [
        'file,class,species,start time,note\n1.wav,,owl,05:10,"a\nb"\n2.wav,odd,fox,06:00,',
        "file,label,start,duration\n1.wav,owl,2024-05-01 05:10,60\n2.wav,fox,5:10 PM,60",
        "file,label,duration,class_id\n1.wav,owl,60,1\n2.wav,fox,60,2",
    ],
)
def test_other_columns_are_not_mistaken_for_labels_or_times(scan, table):
    found = scan(AUDIO | {"t.csv": table}, TIMED)
    assert found == [["1.wav", "owl", None, None], ["2.wav", "fox", None, None]]


def test_of_several_tables_one_is_chosen_and_the_others_are_named(scan, tmp_path):
    files = AUDIO | {"a.csv": "file,label\n1,a", "b.csv": "file,label\n1,b"}
    with pytest.raises(EarmarkError, match=r"\(a\.csv, b\.csv\); choose with --labels"):
        scan(files)
    assert scan([], labels=tmp_path / "b.csv") == [["1.wav", "b"]]
    assert "not used: 1 (a.csv)" in scan.notes


LABEL = st.text("abя0\"' <$=", min_size=1).map(lambda text: f"<{' '.join(text.split())}>")


@REUSE_FOLDER
@given(
    st.lists(st.tuples(st.sampled_from(list(AUDIO)), LABEL), min_size=1),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_the_csv_module_writes_reads_back(scan, rows, separator, encoding, quoting):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([("file", "label"), *rows])
    found = scan(AUDIO | {"t.csv": text.getvalue().encode(encoding)})
    assert found == sorted(map(list, set(rows)))


@REUSE_FOLDER
@given(
    st.sampled_from(["labels.csv", "1.txt"]),
    st.sampled_from(
        ["", "file,label\n", "file,label,start,end\n", "file,label,start\n", "file,a,b\n"]
    ),
    st.lists(st.sampled_from([*',,,\t\t\n\n\r";:\\\0.01a', "1.wav", "1e99", "nocall"])),
)
def test_any_text_is_read_or_refused_with_a_message(scan, name, header, pieces):
    files = AUDIO | {"labels.csv": "", "1.txt": "", name: header + "".join(pieces)}
    try:
        found = scan(files, TIMED)
    except EarmarkError:
        return
    assert all(name in AUDIO and (start is None or start <= end) for name, _, start, end in found)


@pytest.mark.skipif(not (SHARED / "birds").exists(), reason="needs the bird recordings")
@pytest.mark.parametrize(("table", "events"), [("tags", 0), ("bouts", 1871), ("calls", 5481)])
def test_the_tables_of_the_birds(scan, table, events):
    root = SHARED / "birds"
    found = scan([], TIMED, root=root, labels=root / f"{table}.csv")
    assert sum(start is not None for _, _, start, _ in found) == events
    assert found[0][:2] == ["audio/001.ogg", "Butbut_call"]


@pytest.mark.parametrize(
    ("table", "groups"),
    [
        ("file,label,Speaker ID,site\n1.wav,a,p,x\n2.wav,b,q,y\n3.wav,b,r,", ["x", "y", ""]),
        ("file,label,speaker,site\n1.wav,a,p,x\n2.wav,b,q,x", ["p", "q"]),
        ("file,label,site,group\n1.wav,a,x,g\n2.wav,b,y,h", ["g", "h"]),
        ("file,label,speaker\n1.wav,a,p\n1.wav,b,q", ["", ""]),
        ("file,speaker,dog\n1.wav,1,0\n2.wav,0,1", ["", ""]),
    ],
)
def test_a_column_of_sources_gives_the_groups(scan, table, groups):
    assert scan(AUDIO | {"labels.csv": table}, ["group"]) == [[group] for group in groups]


@pytest.mark.parametrize(
    "times",
    [
        "from,to",
        "tmin,tmax",
        "t_min,t_max",
        "t_start,t_end",
        "time_start,time_end",
        "offset,length",
    ],
)
def test_other_names_for_times_do_not_make_labels_for_whole_files(scan, times):
    table = f"file,{times},label\n1.wav,1,{2 if 'length' in times else 3},owl"
    assert scan(AUDIO | {"labels.csv": table}, TIMED) == [["1.wav", "owl", 1, 3]]


def test_a_time_column_marks_instants_only_if_a_file_has_several(scan):
    table = "file,time,label\n1.wav,1.5,owl\n1.wav,7,fox"
    assert scan(AUDIO | {"labels.csv": table}, ["start_s"]) == [[1.5], [7]]
    table = "file,time,label\n1.wav,0412,owl\n2.wav,0500,fox"
    assert scan(AUDIO | {"labels.csv": table}, ["start_s"]) == [[None], [None]]


def test_a_length_in_another_unit_is_not_dropped(scan):
    with pytest.raises(EarmarkError, match="'duration_ms' in seconds"):
        scan(AUDIO | {"labels.csv": "file,start,duration_ms,label\n1.wav,1,900,owl"})


def test_a_row_that_says_absent_gives_no_label(scan):
    table = "file,species,present\n1.wav,owl,1\n1.wav,fox,0\n2.wav,owl,0\n3.wav,fox,1\n"
    assert scan(AUDIO | {"labels.csv": table}) == [
        ["1.wav", "owl"],
        ["2.wav", ""],
        ["3.wav", "fox"],
    ]
    with pytest.raises(EarmarkError, match="row 6: 'present' should hold 0 or 1"):
        scan(AUDIO | {"labels.csv": table + "3.wav,owl,"})


def test_empty_cells_as_r_saves_them(scan):
    table = "file,label1,label2\n1.wav,owl,NA\n2.wav,fox,owl"
    assert scan(AUDIO | {"labels.csv": table}, ["label"]) == [["owl"], ["fox"], ["owl"]]
    table = "file,start,end,low_hz,label\n1.wav,1,2,NA,owl\n2.wav,NA,NA,NA,NA\n3.wav,1,2,9,No call"
    assert scan(AUDIO | {"labels.csv": table}, ["label"]) == [["owl"], [""], [""]]


def test_a_recording_column_groups_only_if_clips_share_one(scan):
    table = "clip,recording,label\n1.wav,x,owl\n2.wav,{},fox\n3.wav,z,fox"
    assert scan(AUDIO | {"labels.csv": table.format("x")}, ["group"]) == [["x"], ["x"], ["z"]]
    assert scan(AUDIO | {"labels.csv": table.format("y")}, ["group"]) == [[""]] * 3


def test_a_table_of_sites_groups_class_folders(scan):
    files = {"owl/1.wav": "", "fox/2.wav": "", "meta.csv": "file,site\n1.wav,x\n2.wav,y\n9.wav,z"}
    assert scan(files, ["label", "group"]) == [["fox", "y"], ["owl", "x"]]
    assert "not used" not in scan.notes


def test_each_site_may_have_its_own_table(scan):
    files = {"a/1.wav": "", "a/labels.csv": "file,label\n1.wav,owl"}
    files |= {"b/1.wav": "", "b/labels.txt": "file\tlabel\n1.wav\tfox"}
    assert scan(files) == [["a/1.wav", "owl"], ["b/1.wav", "fox"]]

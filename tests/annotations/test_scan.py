import re
import shutil

import pytest

from earmark.errors import EarmarkError


def test_clutter_is_ignored(scan):
    clutter = ["a/._1.wav", ".DS_Store", "__MACOSX/a/1.wav", "a/Thumbs.db", "a/photo.jpg"]
    files = dict.fromkeys(["a/1.wav", "b/2.Mp3", *clutter], "")
    files |= {
        "a/1.txt": "heard at dawn\n51.5, 0.12",
        "b/2.txt": "",
        "labels.csv": "index,name\n0,a\n1,b",
        "b/binary.txt": bytes(range(256)),
        "out.csv": "path,label,probability\na/1.wav,b,1",
        "sites.csv": 'file,site,height\na/1.wav,"north,2,3,4',
    }
    assert scan(files) == [["a/1.wav", "a"], ["b/2.Mp3", "b"]]
    assert scan.notes == "Label files that are not used: 2 (out.csv, sites.csv)."


def test_odd_names_subfolders_and_links_work(scan, tmp_path):
    name = "é, \"$x\" @'y'/deep/a b.wav"
    scan(["b/1.wav"], root=tmp_path / "elsewhere")
    (root := tmp_path / "audio").mkdir()
    (root / "linked").symlink_to(tmp_path / "elsewhere/b")
    (root / "loop").symlink_to(root)
    assert scan([name], root=root) == [["linked/1.wav", "linked"], [name, name.split("/")[0]]]


def test_a_carriage_return_in_a_name_is_refused_by_name(scan):
    with pytest.raises(EarmarkError, match=re.escape(r"'a/1\r.wav'")):
        scan(["a/1\r.wav", "b/2.wav"])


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
def test_split_folders_are_folds_and_not_classes(scan, files, expected):
    assert [cell for row in scan(files, ["label", "fold"]) for cell in row] == expected


def test_classes_that_look_alike_are_one(scan):
    names = ["barn\xa0 owl/1.wav", "barn owl/2.wav", "\u200bbarn owl/3.wav", "BackGround/4.wav"]
    assert sorted(scan(names, ["label"])) == [["background"], *[["barn owl"]] * 3]


def test_groups_come_from_a_pattern(scan):
    files, pattern = ["a/ann_1.wav", "b/bo_1.wav"], re.compile("^([a-z]+)_")
    assert scan(files, ["group"], group=pattern) == [["ann"], ["bo"]]
    with pytest.raises(EarmarkError, match=r"b/7\.wav"):
        scan(["b/7.wav"], group=pattern)


def test_a_table_and_annotation_files_are_both_used(scan):
    files = dict.fromkeys(["a.wav", "b.wav", "c.wav", "d.wav"], "")
    files["t.csv"] = "file,label,start,end,group,fold\na,owl,1,2,g,1\nb,,,,h,2"
    files |= {"b.txt": "3\t4\tfox", "c.txt": "5\t6\towl"}
    assert scan(files, ["name", "label", "start_s", "group", "fold"]) == [
        ["a.wav", "owl", 1, "g", "1"],
        ["b.wav", "fox", 3, "h", "2"],
        ["c.wav", "owl", 5, "", "train"],
    ]
    assert "left out: 1 (d.wav)" in scan.notes
    assert "only trained on: 1 (c.wav)" in scan.notes


def test_a_copy_elsewhere_gives_the_same_origins_and_notes(scan, tmp_path):
    files = {"audio/a.wav": "", "audio/b.wav": "", "audio/c.wav": "", "audio/b.txt": "1\t2\t"}
    files |= {"audio/gone.txt": "1\t2\tfox", "t.csv": "file,label,start\na.wav,owl,1"}
    for name, text in files.items():
        (tmp_path / "one" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "one" / name).write_text(text)
    shutil.copytree(tmp_path / "one", tmp_path / "two")
    first, second = (
        (scan([], ["origin"], root=top / "audio", labels=top / "t.csv"), scan.notes)
        for top in (tmp_path / "one", tmp_path / "two")
    )
    assert first == second
    assert first[0] == [["t.csv, row 2"], ["b.txt, row 1"]]


def test_a_folder_that_is_not_labelled_gives_no_labels(scan):
    assert scan(["north/1.wav", "south/1.wav", "loose.wav"], labelled=False) == []


def test_too_many_files_or_annotations_are_refused(scan, monkeypatch):
    monkeypatch.setattr("earmark.annotations.listing.MAX_ANNOTATIONS", 2)
    with pytest.raises(EarmarkError, match="at most 2 annotations"):
        scan({"a.wav": "", "a.txt": "1\t2\ta\n3\t4\tb\n5\t6\tc"})
    monkeypatch.setattr("earmark.annotations.listing.MAX_RECORDINGS", 2)
    with pytest.raises(EarmarkError, match="at most 2 recordings"):
        scan(["b.wav", "c.wav"])


@pytest.mark.parametrize(
    ("tops", "inners", "classes"),
    [
        (["site1", "Site B"], ["fox", "owl"], {"fox", "owl"}),
        (["2024-05-01", "20240502"], ["fox", "owl"], {"fox", "owl"}),
        (["audio"], ["fox", "owl"], {"fox", "owl"}),
        (["owl"], ["north", "south"], {"owl"}),
        (["speaker1", "speaker2"], ["no", "yes"], {"speaker1", "speaker2"}),
        (["site1", "site2"], ["day1", "day2"], {"site1", "site2"}),
        (["site1", "site2"], ["20240501", "20240502"], {"site1", "site2"}),
    ],
)
def test_sites_above_the_class_folders_are_not_classes(scan, tops, inners, classes):
    files = [f"{top}/{inner}/1.wav" for top in tops for inner in inners]
    assert {label for _, label in scan(files)} == classes
    assert ("folders inside" in scan.notes) == (classes == set(inners))


def test_labels_in_other_formats_are_named(scan):
    others = {"a/1.TextGrid": "", "b/2.txt": "1.0 2.0 owl\n", "calls.xlsx": ""}
    scan({"a/1.wav": "", "b/2.wav": "", "a/1.txt": "A windy night."} | others)
    assert "not used: 3 (a/1.TextGrid, b/2.txt, calls.xlsx)" in scan.notes


@pytest.mark.parametrize("tops", [["site1", "site2"], ["audio"]])
@pytest.mark.parametrize("classes", [["dog", "voice"], ["car", "train"], ["rain", "waves"]])
def test_a_class_may_be_named_like_any_folder(scan, tops, classes):
    found = scan([f"{top}/{label}/1.wav" for top in tops for label in classes], ["label"])
    assert found == [[label] for label in classes] * len(tops)


@pytest.mark.parametrize("ending", ["", "_labels", "-annotations", ".Table.1.selections"])
def test_an_empty_label_file_means_none_under_any_usual_name(scan, ending):
    files = {"a.wav": "", "a.txt": "1\t2\towl", "b.wav": "", f"b{ending}.txt": ""}
    assert scan(files) == [["a.wav", "owl"], ["b.wav", ""]]


def test_rs_missing_value_names_no_fold(scan):
    table = "file,label,fold\na.wav,x,NA\nb.wav,y,1"
    with pytest.raises(EarmarkError, match="row 2: the fold is empty"):
        scan({"a.wav": "", "b.wav": "", "labels.csv": table})

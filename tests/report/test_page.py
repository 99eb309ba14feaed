import shutil
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

from earmark.evaluation.mistakes import suspects
from earmark.report.page import write_report
from workbench import ROOT, Workbench

NAMES = ["<script>alert(1)</script>", "ウグイスのさえずり", "a very long name " * 6, "`x` & $y$"]


def test_the_page_does_not_depend_on_where_the_project_lies(svm_bench, tmp_path):
    files = []
    for name in ("one", "another"):
        root = shutil.copytree(svm_bench.root, tmp_path / name)
        subprocess.run([sys.executable, ROOT / "stages/report.py", "mine"], cwd=root, check=True)
        files.append({p.name: p.read_bytes() for p in root.glob("data/reports/mine/**/*.*")})
    assert files[0] == files[1]
    assert {"ranking.svg", "svm-confusion.svg", "class-00-high.jpg"} < set(files[0])
    page = files[0]["index.html"].decode()
    assert str(tmp_path.parent) not in page
    assert "Ranking" not in page
    assert "<code>earmark predict</code> uses the model svm" in page


def test_a_note_stays_text(made_up, tmp_path):
    write_report(tmp_path, made_up([0, 1], [0, 1], notes=["`<i>` <b>.wav"]))
    assert "<code>&lt;i&gt;</code> &lt;b&gt;.wav" in (tmp_path / "index.html").read_text()


def test_only_a_firm_disagreement_is_a_suspect(made_up):
    true, predicted = [0, 1] * 20, [1, 1] + [0, 1] * 19
    for sureness, expected in ((0.85, []), (0.96, [0])):
        results = made_up(true, predicted, sureness=sureness)
        assert suspects(results.study, results.best.held).index.tolist() == expected


def test_one_wrong_label_in_a_small_study_is_played(tmp_path, clips):
    audio = shutil.copytree(clips, tmp_path / "audio")
    (audio / "low/5.wav").rename(audio / "high/planted.wav")
    bench = Workbench(tmp_path / "bench", audio).run("report")
    section = bench.page.split('<h2 id="suspects">')[1].split("<h2")[0]
    assert section.count("<audio") == 1
    assert "high/planted.wav" in section
    assert "earmark review" in section


def test_a_class_that_was_never_learnt_is_no_suspect(made_up):
    results = made_up([0, 1, 2] * 10, [0, 1, 1] * 10, sureness=0.999)
    assert suspects(results.study, results.best.held).empty


@pytest.mark.parametrize("classes", [1, 1000])
def test_any_number_of_classes(made_up, tmp_path, classes):
    true = np.arange(2 * classes) % classes
    write_report(tmp_path, made_up(true, np.where(true % 7, true, 0)))
    page = (tmp_path / "index.html").read_text()
    assert f"<td>c{classes - 1}</td>" in page
    assert len(page) < 4_000_000


def test_in_a_browser(made_up, tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    folder = tmp_path / "夜の 鳥/data/reports/mine"
    write_report(
        folder, made_up([0, 1, 2, 3] * 9, [1, 2, 2, 3] + [0, 1, 2, 3] * 8, NAMES, sureness=0.999)
    )
    assert set(NAMES) < set(
        ElementTree.parse(folder / "figures/svm-confusion.svg").getroot().itertext()
    )
    with playwright.sync_playwright() as tools:
        page = tools.chromium.launch(executable_path=chromium).new_page()
        page.set_viewport_size({"width": 375, "height": 700})
        asked = []
        page.on("request", lambda request: asked.append(request.url.split(":")[0]))
        page.goto((folder / "index.html").as_uri())
        assert page.inner_text("h1") == "夜の 鳥 / mine"
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        table = page.locator(".scroll").first
        assert table.evaluate("table => (table.scrollLeft = 999, table.scrollLeft)") > 100
        names = table.locator("td:first-child")
        assert set(names.all_text_contents()) == set(NAMES)
        assert names.first.bounding_box()["x"] >= 0
        page.click("h1")
        first, second = page.locator("audio").all()[:2]
        for player in (first, second):
            player.evaluate("player => (player.loop = true, player.play())")
        assert [player.evaluate("player => player.paused") for player in (first, second)] == [
            True,
            False,
        ]
    assert set(asked) - {"data"} == {"file"}

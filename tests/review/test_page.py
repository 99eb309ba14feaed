"""The page in Chromium, with a file as the microphone."""

import shutil
import threading
import zipfile

import pytest
from playwright.sync_api import expect, sync_playwright

from earmark.annotations.verdicts import Verdict, read_verdicts
from earmark.review.ledger import Change
from earmark.review.server import Server
from sounds import call, write

expect.set_options(timeout=20_000)
DRAWN = ".plot[aria-busy=false]"
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    assert chromium, "these tests need Chromium: apt-get install chromium"
    sound = write(tmp_path_factory.mktemp("microphone") / "high.wav", call(2400, 5, seconds=9))
    flags = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
    with sync_playwright() as playwright:
        args = [*flags, f"--use-file-for-fake-audio-capture={sound}"]
        yield playwright.chromium.launch(executable_path=chromium, args=args)


@pytest.fixture
def server(project):
    server = Server(project)
    thread = threading.Thread(target=server.run)
    thread.start()
    server.review.analysis.finished.wait()
    yield server
    server.stop()
    thread.join()
    server.review.analysis.finished.wait()


@pytest.fixture
def page(browser, server):
    """The open page. A script's error, a breach of policy or a call elsewhere is a failure."""
    faults = []
    with browser.new_context(viewport={"width": 1366, "height": 768}) as context:
        own = (server.address, "blob:", "data:")
        context.on("request", lambda r: r.url.startswith(own) or faults.append(r.url))
        context.on("weberror", lambda event: faults.append(event.error))
        context.on("console", lambda m: "Content Security" in m.text and faults.append(m.text))
        page = context.new_page()
        page.goto(server.link)
        page.wait_for_selector(DRAWN)
        yield page
    assert faults == []


def saved(page, project, count):
    expect(page.locator("#saved")).to_have_text(f"{count} verdict{'s' * (count != 1)} saved")
    return read_verdicts(project / "labels.csv")


def drag(page, from_s, to_s):
    """Drag across a view of twenty seconds."""
    box = page.locator(".plot").bounding_box()
    from_x, to_x = (box["x"] + box["width"] * seconds / 20 for seconds in (from_s, to_s))
    page.mouse.move(from_x, box["y"] + 99)
    page.mouse.down()
    page.mouse.move(to_x, box["y"] + 99, steps=2)
    page.mouse.up()


def mark(page, from_s, to_s, label):
    drag(page, from_s, to_s)
    page.get_by_role("textbox", name="Class").fill(label)
    page.keyboard.press("Enter")
    expect(page.locator(".span.selected")).to_have_text(label)


def question(page):
    """The file and the second of the card on show."""
    file, time = page.inner_text(".question .link").split(" at 0:")
    return file, int(time)


def press(page, key):
    place = page.locator(".question .link")
    before = place.inner_text()
    page.keyboard.press(key)
    expect(place).not_to_have_text(before)


def test_spans_are_marked_moved_resized_deleted_and_restored(page, project):
    def expect_span(start_s, end_s):
        expect(page.locator(".selection")).to_contain_text(f"to 0:{end_s:04.1f}"[:-1])
        (verdict,) = saved(page, project, 1)
        assert verdict[1:4] == (
            pytest.approx(start_s, abs=0.05),
            pytest.approx(end_s, abs=0.05),
            MARKUP,
        )

    mark(page, 2, 4.5, MARKUP)
    expect_span(2, 4.5)
    drag(page, 3, 7)
    expect_span(6, 8.5)
    drag(page, 8.5, 11.5)
    expect_span(6, 11.5)
    page.keyboard.press("Delete")
    assert saved(page, project, 0) == []
    page.keyboard.press("z")
    saved(page, project, 1)
    page.reload()
    expect(page.locator(".span")).to_have_text(MARKUP)
    expect(page.locator(".classes .name")).to_have_text(MARKUP)
    assert page.locator("img[src=x]").count() == 0


def test_the_spectrogram_shows_the_sound_and_zooms_and_plays(page):
    brightness = """([x, y]) => { const c = document.querySelector('.plot canvas');
        const {data} = c.getContext('2d').getImageData(x * c.width, (1 - y) * c.height - 20, 1, 40);
        return Math.max(...data.filter((_, i) => i % 4 === 1)); }"""
    assert page.evaluate(brightness, [7 / 20, 2400 / 8000]) > 170
    assert page.evaluate(brightness, [14 / 20, 2400 / 8000]) < 90
    page.keyboard.press("+")
    expect(page.locator(".times span").nth(0)).to_have_text("0:06")
    page.get_by_label("Up to").select_option("4 kHz")
    expect(page.locator(".frequencies span").last).to_have_text("3.5")
    page.get_by_role("button", name="Play").click()
    page.wait_for_selector(".playhead:not([hidden])")
    at = page.locator(".playhead").bounding_box()["x"]
    page.wait_for_timeout(700)
    assert page.locator(".playhead").bounding_box()["x"] > at


def test_a_queue_takes_one_key_a_verdict_and_a_second_tab_loses_none(page, project, server, heard):
    mark(page, 6.2, 7.8, "high")
    page.get_by_role("button", name="Find more like this").click()
    asked = []
    for key in "ynu":
        asked.append(question(page))
        press(page, key)
    assert heard(asked[0][1]) == "high"
    verdicts = saved(page, project, 4)[1:]
    assert [v[:2] for v in verdicts] == asked
    assert [v[4:6] for v in verdicts] == [(a, "model") for a in ("present", "absent", "unsure")]

    other = page.context.new_page()
    other.goto(server.address)
    other.wait_for_selector(DRAWN)
    mark(other, 2.2, 3.8, "low")
    press(page, "z")
    assert question(page) == asked[2]
    expect(page.locator(".classes .name")).to_have_text(["high", "low"])
    assert [v.label for v in saved(page, project, 4)] == ["high", "high", "high", "low"]


def test_a_verdict_that_cannot_be_saved_is_asked_again(page, server):
    mark(page, 6.2, 7.8, "high")
    page.get_by_role("button", name="Find more like this").click()
    before = question(page)
    page.route("**/api/verdicts*", lambda route: route.abort())
    page.keyboard.press("y")
    expect(page.locator("#toast")).to_contain_text("Earmark has stopped")
    assert question(page) == before


def test_without_the_token_the_page_says_what_to_do(browser, server):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(server.address)
        expect(page.locator("main")).to_contain_text("Open the link that “earmark review” printed")


def test_from_no_labels_to_a_trained_model_that_hears_the_microphone(page, project, server, heard):
    page.get_by_role("link", name="Microphone").click()
    expect(page.locator("main")).to_contain_text("No model to try yet")
    page.get_by_label("Class", exact=True).fill("high")
    page.keyboard.press("Enter")
    (take,) = saved(page, project, 1)
    assert server.review.path(take.file).parent == project / "recordings"

    page.get_by_role("link", name="Model").click()
    expect(page.locator(".note")).to_contain_text("To test high, mark an example yourself")
    page.get_by_role("link", name="Review").click()
    page.get_by_role("button", name="Fair test").click()
    expect(page.locator(".badge")).to_be_visible()
    for _ in range(3):
        press(page, "y" if heard(question(page)[1]) == "high" else "n")
    saved(page, project, 4)
    rest = server.review.cards("fair", 40)
    labels = ("high" * (heard(card.start_s) == "high") for card in rest)
    verdicts = [
        Verdict(*c[:3], label, chosen_by="random") for c, label in zip(rest, labels, strict=True)
    ]
    server.review.change(Change(verdicts))

    page.get_by_role("link", name="Model").click()
    expect(page.locator(".classes")).to_contain_text("Finds")
    with page.expect_download() as download:
        page.get_by_role("button", name="Export for Raven").click()
    assert all(
        n.endswith(".selections.txt") for n in zipfile.ZipFile(download.value.path()).namelist()
    )
    page.get_by_role("button", name="Train the model").click()
    expect(page.get_by_role("progressbar", name="Training")).to_be_visible()
    steps = set()
    while (status := server.review.training.status())["state"] == "running":
        steps.add(status["step"])
        page.wait_for_timeout(50)
    assert status["state"] == "done", status["output"]
    assert len(steps) > 3
    expect(page.locator(".note.good")).to_contain_text("Trained")
    with page.context.expect_page() as report:
        page.get_by_role("link", name="Open the report").click()
    expect(report.value.locator("body")).to_contain_text("high")

    page.get_by_role("link", name="Microphone").click()
    page.get_by_role("button", name="Listen").click()
    expect(page.locator(".heard")).to_have_text("high")

"""How much labelling the review page saves, and how quickly it answers.

A simulated labeller, who knows the true labels, makes the page's own calls.
Usage: python benchmarks/labelling.py [search] [birds] [teach] [speed] [--birds FOLDER]
"""

import argparse
import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
import soundfile
from playwright.sync_api import Page, sync_playwright
from starlette.testclient import TestClient
from threadpoolctl import threadpool_limits

from earmark.audio.decode import Recording
from earmark.review.hearing import features_for
from earmark.review.ledger import Change
from earmark.review.routes import make_app
from earmark.review.search import embed_clips
from earmark.review.session import Review
from harness import ROOT, esc50_clips, scratch, show, timed

FOLDS = ("3", "4", "5")  # The settings were chosen on the other two.
DRAWS, RANDOM_DRAWS = 2, 10  # Of the first examples; and of labels at random, which are quick.
BATCH = 10  # Verdicts between two refits. The page refits after each.
RATE = 16_000
DRAWN = ".plot[aria-busy=false]"


class Labeller:
    def __init__(self, project: Path, audio: Path) -> None:
        self.review = Review(project, audio)
        self.review.analysis.finished.wait()
        app, headers = make_app(self.review, "token"), {"Authorization": "Bearer token"}
        self.client = TestClient(app, "http://127.0.0.1", headers=headers)

    def cards(self, queue: str, count: int) -> list[dict[str, Any]]:
        response = self.client.get("/api/cards", params={"queue": queue, "count": count})
        return response.raise_for_status().json()

    def say(self, verdicts: list[dict[str, Any]]) -> None:
        for first in range(0, len(verdicts), 1000):
            add = [{"start_s": None, "end_s": None} | v for v in verdicts[first : first + 1000]]
            self.client.post("/api/verdicts", json={"add": add}).raise_for_status()

    def forget(self) -> None:
        self.review.change(Change(remove=self.review.known.verdicts))


def linked(folder: Path, clips: pd.DataFrame) -> Path:
    folder.mkdir()
    for file, path in clips["path"].items():
        (folder / str(file)).symlink_to(Path(path).absolute())
    return folder


def esc50() -> pd.DataFrame:
    clips = esc50_clips()
    return clips.set_index(clips["path"].map(lambda path: Path(path).name))


def search(work: Path) -> None:
    clips, rng, right = esc50(), np.random.default_rng(0), []
    labeller = Labeller(work / "all.project", linked(work / "all", clips))
    for (fold, label), own in clips[clips["fold"].isin(FOLDS)].groupby(["fold", "label"]):
        labeller.forget()
        labeller.say([{"file": f, "label": label} for f in rng.choice(own.index, 3, replace=False)])
        found = clips.loc[[card["file"] for card in labeller.cards("similar", 420)]]
        right.append((found[found["fold"] != fold]["label"][:10] == label).mean())
    show(
        "three examples, among ESC-50's other folds: right of the first ten",
        f"{np.mean(right):.1%}",
    )


def birds(work: Path, folder: Path) -> None:
    calls = pd.read_csv(folder / "calls.csv").dropna().assign(end=lambda c: c.start + c.length)
    labeller, rng, right = Labeller(work / "birds", folder / "audio"), np.random.default_rng(0), []
    classes = [own for _, own in calls.groupby("label") if own["file"].nunique() >= 13]
    for own in classes * DRAWS:
        three = own.sample(frac=1, random_state=rng).drop_duplicates("file")[:3]
        labeller.forget()
        marks = three.rename(columns={"start": "start_s", "end": "end_s"})
        labeller.say(marks[["file", "start_s", "end_s", "label"]].to_dict("records"))
        cards = [c for c in labeller.cards("similar", 50) if c["file"] not in set(three["file"])]
        for card in cards[:10]:
            inside = (own["end"] > (card["start_s"] or 0)) & (own["start"] < (card["end_s"] or 1e9))
            right.append((inside & (own["file"] == card["file"])).any())
    show(
        f"three calls, among the birds' other files ({len(classes)} classes)",
        f"{np.mean(right):.1%}",
    )


def teach(work: Path) -> None:
    results = pd.DataFrame([row for fold in FOLDS for row in teach_for(work, fold)]).mean()
    for name, accuracy in results.items():
        show(f"ESC-50 from one clip a class: {name}", f"{accuracy:.1%}")


def teach_for(work: Path, fold: str) -> Iterator[dict[str, float]]:
    """Accuracy on a fold that the project has never seen."""
    clips = esc50()
    pool, test = clips[clips["fold"] != fold], clips[clips["fold"] == fold]
    audio = linked(work / f"without-{fold}", pool)
    labeller = Labeller(audio.with_suffix(".project"), audio)
    index, features = (
        labeller.review.analysis.index,
        features_for(audio, [], labeller.review.project),
    )
    assert index
    vectors = index.projection(embed_clips(features, map(Path, test["path"])))

    def tell(cards: list[dict[str, Any]]) -> None:
        picked = [(card["file"], card.get("chosen_by", "user")) for card in cards]
        labeller.say(
            [{"file": f, "label": pool.at[f, "label"], "chosen_by": by} for f, by in picked]
        )

    def accuracy() -> float:
        queues = labeller.review.known.queues
        assert queues
        said = np.array(queues.labels)[(vectors @ queues.head.weights).argmax(axis=1)]
        return float((said == test["label"]).mean())

    def accuracy_from(files: pd.Index) -> float:
        labeller.forget()
        tell([{"file": file} for file in files])
        return accuracy()

    for seed in range(RANDOM_DRAWS):
        first = pool.groupby("label").sample(1, random_state=seed).index
        order = first.append(pool.drop(first).sample(frac=1, random_state=seed).index)
        yield {f"{n} labels at random": accuracy_from(order[:n]) for n in (400, 800)}
        if seed < DRAWS:
            accuracy_from(first)
            for total in range(len(first) + BATCH, 801, BATCH):
                tell(labeller.cards("teach", BATCH))
                if total in (400, 800):
                    yield {f"{total} labels by Teach": accuracy()}
    yield {"all 1,600 labels": accuracy_from(pool.index)}


@contextmanager
def opened(project: Path, audio: Path) -> Iterator[tuple[Page, str, psutil.Popen]]:
    """A blank page in Chromium, and the link and the process of `earmark review`."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        command = ["earmark", "review", project, "--audio", audio, "--no-browser"]
        server = psutil.Popen(command, stdout=subprocess.PIPE, text=True)
        try:
            yield page, server.stdout.readline().strip(), server
        finally:
            server.kill()


def speed(work: Path, hours: int) -> None:
    """The hours are one hour of ESC-50 under many names, so that it is analysed only once."""
    clips = esc50()["path"].sample(720, random_state=0).map(Path).tolist()
    hour = np.concatenate([Recording(path).read(RATE) for path in clips])
    (audio := work / "hours").mkdir()
    soundfile.write(audio / "0.wav", hour, RATE)
    command = ["earmark", "search", audio, "--like", *clips[:3]]
    timed(*command)
    for number in range(1, hours):
        (audio / f"{number}.wav").hardlink_to(audio / "0.wav")
    timed(*command)
    again = timed(*command)
    show(f"a search of {hours} hours", f"{again.seconds:.2f} s, {again.gigabytes:.2f} GB")

    with opened(work / "hours.project", audio) as (page, link, server):
        rows = [f"0.wav,{10 * n},{10 * n + 2},class {n % 10},present,user" for n in range(300)]
        header = "file,start_s,end_s,label,verdict,chosen_by"
        (work / "hours.project/labels.csv").write_text("\n".join([header, *rows]))
        page.goto(link)
        page.goto(link.replace(link.partition("#")[2], "review?queue=teach"))
        page.wait_for_selector(f".card {DRAWN}")
        waits, gigabytes = [verdict_waits(page) for _ in range(10)], server.memory_info().rss / 1e9
    next_s, fresh_s = map(statistics.median, zip(*waits, strict=True))
    show("after a verdict, with 300 before it: the next clip", f"{next_s:.2f} s")
    show("after a verdict: fresh suggestions", f"{fresh_s:.2f} s, {gigabytes:.2f} GB")

    (audio := work / "night").mkdir()
    with soundfile.SoundFile(audio / "night.wav", "w", RATE, 1) as file:
        for _ in range(10):
            file.write(hour)
    with opened(work / "night.project", audio) as (page, link, _):
        start = time.perf_counter()
        page.goto(link)
        page.wait_for_selector(DRAWN)
        seconds = time.perf_counter() - start
    show("a 10-hour recording's first spectrogram, while it is analysed", f"{seconds:.2f} s")


def verdict_waits(page: Page) -> tuple[float, float]:
    """Seconds from a key to the next clip's spectrogram, and to the queue's new cards."""
    page.wait_for_timeout(1000)  # A listener hears the clip first.
    before, start = page.inner_text(".question .link"), time.perf_counter()
    with page.expect_response("**/api/cards*") as cards:
        page.keyboard.press("0")
        page.wait_for_function(
            "([was, drawn]) => document.querySelector('.question .link').innerText !== was"
            " && document.querySelector(drawn)",
            arg=[before, DRAWN],
        )
        next_s = time.perf_counter() - start
    cards.value.body()
    return next_s, time.perf_counter() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("parts", nargs="*", default=["search", "birds", "teach", "speed"])
    parser.add_argument("--birds", type=Path, default=ROOT.parent / "shared/data/birds")
    parser.add_argument("--hours", type=int, default=20)
    given = parser.parse_args()
    jobs = {"search": search, "teach": teach}
    jobs |= {"birds": lambda w: birds(w, given.birds), "speed": lambda w: speed(w, given.hours)}
    # The labeller's many small solves take longer on several threads than on one.
    with scratch() as folder, threadpool_limits(1):
        for part in given.parts:
            jobs[part](folder)

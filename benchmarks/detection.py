"""How well and how fast `earmark detect` finds ESC-50's human sounds in steady backgrounds."""

import argparse
import io
import itertools
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
import pandas as pd
import soundfile

from earmark.audio.decode import Recording
from earmark.detection.events import Annotated, Event, event_f1, match
from harness import PARAMS, esc50_clips, scratch, show, timed

RATE = 16_000
HUMAN = PARAMS.studies["human"].classes
BACKGROUNDS = ["rain", "wind", "engine", "sea_waves", "washing_machine", "vacuum_cleaner"]
BACKGROUNDS += ["airplane", "helicopter"]
BACKGROUND_RMS = 0.01
EVENTS_A_RECORDING = 8
FADE = RATE // 4
# Each case's signal-to-noise ratio in decibels, and whether half of its events overlap another.
CASES = {"10dB": (10, False), "overlap": (10, True), "0dB": (0, False)}


def frame_levels(wave: np.ndarray) -> np.ndarray:
    return np.sqrt((wave[: len(wave) // 320 * 320].reshape(-1, 320) ** 2).mean(axis=1))


def sound_of(path: str) -> np.ndarray:
    """A clip from its first to its last frame within 30 dB of the loudest, at unit power."""
    wave = Recording(Path(path)).read(RATE)
    levels = frame_levels(wave)
    loud = np.flatnonzero(levels >= levels.max() * 10 ** (-30 / 20))
    sound = wave[loud[0] * 320 : (loud[-1] + 1) * 320]
    return sound / sound.std()


def backgrounds(clips: pd.DataFrame) -> list[list[np.ndarray]]:
    """For each kind, its clips that sound for all their five seconds."""
    kinds = [map(sound_of, clips["path"][clips["label"] == kind]) for kind in BACKGROUNDS]
    return [[wave for wave in kind if len(wave) > 4.9 * RATE] for kind in kinds]


def backdrop(waves: list[np.ndarray], samples: int, rng: np.random.Generator) -> np.ndarray:
    """Random clips, each faded into the next."""
    out, position = np.zeros(samples + 6 * RATE, np.float32), 0
    while position < samples:
        wave = waves[rng.integers(len(waves))]
        ramp = np.minimum(np.arange(len(wave)), np.arange(len(wave))[::-1]) / FADE
        out[position : position + len(wave)] += wave * np.sqrt(ramp.clip(max=1))
        position += len(wave) - FADE
    return BACKGROUND_RMS * out[:samples]


def mixtures(
    clips: pd.DataFrame, snr_db: float, repeats: int, overlap: bool, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, list[Annotated]]]:
    """Recordings of events 4 to 10 s apart. All uses of one source are in one recording."""
    kinds = backgrounds(clips)
    sources = [group for _, group in clips[clips["label"].isin(HUMAN)].groupby("group")]
    order = rng.permutation(len(sources))
    for number, chosen in enumerate(np.array_split(order, len(order) // EVENTS_A_RECORDING)):
        parts, events, position = [], [], 0
        for repeat in range(repeats):
            rows = pd.concat([sources[i] for i in chosen]).sample(frac=1, random_state=rng)
            sounds = [sound_of(path) for path in rows["path"]]
            pauses = rng.integers(4 * RATE, 10 * RATE, len(sounds))
            ends = np.cumsum(pauses + [len(sound) for sound in sounds])
            if overlap:
                ends = overlapped(ends, [len(sound) for sound in sounds], list(rows["label"]), rng)
            kind = kinds[(number * repeats + repeat) % len(kinds)]
            wave = backdrop(kind, ends.max() + 2 * RATE, rng)
            for sound, end, label in zip(sounds, ends, rows["label"], strict=True):
                wave[end - len(sound) : end] += BACKGROUND_RMS * 10 ** (snr_db / 20) * sound
                events.append(
                    ((position + end - len(sound)) / RATE, (position + end) / RATE, label)
                )
            parts.append(wave)
            position += len(wave)
        yield np.concatenate(parts), events


def overlapped(
    ends: np.ndarray, lengths: list[int], labels: list[str], rng: np.random.Generator
) -> np.ndarray:
    """Move events back to start inside one of another class, until half of them are in pairs."""
    ends, paired = ends.copy(), set()
    for i in range(1, len(ends)):
        if len(paired) < (i + 1) / 2 and i - 1 not in paired and labels[i] != labels[i - 1]:
            start = ends[i - 1] - round(lengths[i - 1] * rng.uniform(0.25, 1))
            ends[i] = start + lengths[i]
            paired |= {i - 1, i}
    return ends


def write(folder: Path, recordings: Iterator[tuple[np.ndarray, list[Annotated]]]) -> None:
    """Each recording with its Audacity labels beside it."""
    folder.mkdir(parents=True)
    for number, (wave, events) in enumerate(recordings):
        path = folder / f"recording{number}.wav"
        soundfile.write(path, wave, RATE, "FLOAT")
        path.with_suffix(".txt").write_text("".join(f"{a}\t{b}\t{c}\n" for a, b, c in events))


def annotations(path: Path) -> list[Annotated]:
    rows = [line.split("\t") for line in path.with_suffix(".txt").read_text().splitlines()]
    return [(float(start), float(end), label) for start, end, label in rows]


def accuracy(folder: Path, snr_db: float, overlap: bool, test_fold: int, recipe: str) -> Path:
    clips, rng = esc50_clips(), np.random.default_rng(0)
    fold = clips["fold"].astype(int)
    write(folder / "train", mixtures(clips[fold < test_fold], snr_db, 2, overlap, rng))
    write(folder / "test", mixtures(clips[fold == test_fold], snr_db, 4, overlap, rng))
    kinds = backgrounds(clips[fold == test_fold])
    write(folder / "quiet", ((backdrop(k, 3600 * RATE // len(kinds), rng), []) for k in kinds))
    run = timed(
        "earmark", "train", folder / "train", "--out", folder / "project", "--recipe", recipe
    )
    show(recipe, snr_db, "half" if overlap else "none", *score(folder), run.seconds, run.gigabytes)
    return folder / "project"


def score(folder: Path) -> tuple[float, float, float, int]:
    def detect(part: str) -> pd.DataFrame:
        run = timed("earmark", "detect", folder / "project", folder / part)
        return pd.read_csv(io.StringIO(run.output))

    found, hits, wanted = detect("test"), 0, 0
    for path in (folder / "test").glob("*.wav"):
        true = annotations(path)
        own = found.loc[found["path"] == str(path), list(Event._fields)]
        hits += sum(match([Event(*row) for row in own.to_numpy()], true))
        wanted += len(true)
    return (
        hits / len(found),
        hits / wanted,
        event_f1(hits, len(found), wanted),
        len(detect("quiet")),
    )


def speed(folder: Path, project: Path, hours: list[int]) -> None:
    """On 44.1 kHz MP3s that repeat ten minutes of the test recordings."""
    paths = sorted((project.parent / "test").glob("*.wav"))
    wave = np.concatenate([Recording(path).read(44_100) for path in paths])[: 600 * 44_100]
    frame = av.AudioFrame.from_ndarray(wave[None], format="fltp", layout="mono")
    frame.sample_rate = 44_100
    with av.open(io.BytesIO(), "w", format="mp3") as container:
        stream = container.add_stream("mp3", 44_100, layout="mono", bit_rate=64_000)
        part = b"".join(map(bytes, [*stream.encode(frame), *stream.encode(None)]))
    show("hours", "seconds", "times real time", "peak GB", "events", "the last ends at, s")
    for length in hours:
        with (folder / "long.mp3").open("wb") as file:
            file.writelines(itertools.repeat(part, 6 * length))
        run = timed("earmark", "detect", project, folder / "long.mp3")
        found = pd.read_csv(io.StringIO(run.output))
        last = round(found["end_s"].max())
        show(length, run.seconds, 3600 * length / run.seconds, run.gigabytes, len(found), last)


def long_training(folder: Path, source: Path, hours: int, recipe: str) -> None:
    """Recordings of an hour that repeat `source`'s, each in a fresh faint noise."""
    rng, paths = np.random.default_rng(0), itertools.cycle(sorted(source.glob("*.wav")))

    def hour() -> tuple[np.ndarray, list[Annotated]]:
        waves, events, offset_s = [], [], 0.0
        while offset_s < 3600:
            waves.append(Recording(path := next(paths)).read(RATE))
            events += [(offset_s + a, offset_s + b, label) for a, b, label in annotations(path)]
            offset_s += len(waves[-1]) / RATE
        wave = np.concatenate(waves)
        return wave + BACKGROUND_RMS * rng.standard_normal(len(wave), np.float32) / 3, events

    write(folder / "hours", (hour() for _ in range(hours)))
    options = "--out", folder / "hours-project", "--recipe", recipe, "--group", "(.+)"
    run = timed("earmark", "train", folder / "hours", *options)
    show(f"training on {hours} hours", run.seconds, run.gigabytes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--recipe", default="ensemble")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--hours", type=int, nargs="*", default=[1, 15], help="MP3s to time")
    parser.add_argument("--train-hours", type=int, help="also time a training on this much")
    parser.add_argument("--test-fold", type=int, default=5, help="use 4 to choose settings")
    arguments = parser.parse_args()
    with scratch() as folder:
        columns = ["precision", "recall", "F1", "false alarms an hour of background"]
        show("recipe", "SNR, dB", "overlapping", *columns, "training, s", "peak GB")
        projects = [
            accuracy(folder / case, *CASES[case], arguments.test_fold, arguments.recipe)
            for case in arguments.cases
        ]
        speed(folder, projects[0], arguments.hours)
        if arguments.train_hours:
            source = projects[0].with_name("train")
            long_training(folder, source, arguments.train_hours, arguments.recipe)


if __name__ == "__main__":
    main()

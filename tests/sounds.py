"""Seeded sounds and audio files for the tests."""

import os
from pathlib import Path

import av
import numpy as np
import soundfile

RATE = 16_000
PITCHES = {"low": 300, "middle": 900, "high": 2400}
SHARED = Path(os.environ.get("EARMARK_TEST_DATA") or Path(__file__).parents[2] / "shared/data")


def noise(seconds, seed=0, level=0.01, rate=RATE):
    return np.random.default_rng(seed).normal(0, level, round(seconds * rate)).astype("f4")


def call(hertz, seed=0, seconds=0.5, rate=RATE):
    """A wavering tone over faint noise. Each seed is another voice."""
    rng = np.random.default_rng(seed)
    time = np.arange(round(seconds * rate)) / rate
    waver = 1 + 0.04 * np.sin(2 * np.pi * rng.uniform(3, 9) * time + rng.uniform(0, 6))
    phase = 2 * np.pi * np.cumsum(hertz * rng.uniform(0.9, 1.1) * waver) / rate
    tone = rng.uniform(0.1, 0.3) * (np.sin(phase) + 0.3 * np.sin(2 * phase))
    return tone.astype("f4") + noise(seconds, [seed, hertz], rate=rate)


def write(path, wave, rate=RATE, subtype=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, wave, rate, subtype, **options)
    return path


def encode(path, wave, codec, container=None, rate=RATE):
    frame = av.AudioFrame.from_ndarray(wave[None], format="fltp", layout="mono")
    frame.sample_rate = rate
    with av.open(str(path), "w", format=container) as file:
        stream = file.add_stream(codec, rate, layout="mono", bit_rate=48_000)
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def write_classes(folder, pitches=PITCHES, count=12, seconds=0.5):
    for number, (label, hertz) in enumerate(pitches.items()):
        for i in range(count):
            write(folder / label / f"{i}.wav", call(hertz, 100 * number + i, seconds))
    return folder


def scene(seconds, events, seed=0):
    """Noise with a call for each (start, end, label)."""
    wave = noise(seconds, seed)
    for number, (start, end, label) in enumerate(events):
        sound = call(PITCHES[label], 1000 * seed + number, end - start)
        wave[round(start * RATE) :][: len(sound)] = sound
    return wave


def annotate(path, wave, events):
    """Write a recording, with its Audacity labels beside it."""
    labels = "".join(f"{start}\t{end}\t{label}\n" for start, end, label in events)
    write(path, wave).with_suffix(".txt").write_text(labels)

"""A small dataset synthesised from a seed: six sounds in noise, at many pitches and speeds."""

import wave
from collections.abc import Callable
from pathlib import Path

import numpy as np

from earmark.core.storage import atomic

SAMPLE_RATE = 16_000
SOURCES_A_CLASS = 15
TAKES_A_SOURCE = 3

# Pitch in octaves and loudness, by position (0 to 1) in a repeating call.
SOUNDS: dict[str, Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]] = {
    "rising": lambda t: (t - 0.5, np.sin(np.pi * t)),
    "falling": lambda t: (0.5 - t, np.sin(np.pi * t)),
    "warble": lambda t: (0.15 * np.sin(6 * np.pi * t), np.ones_like(t)),
    "beeps": lambda t: (0 * t, 1.0 * (t < 0.5)),
    "knocks": lambda t: (0 * t - 0.5, np.exp(-10 * t)),
    "hum": lambda t: (0 * t - 1, np.ones_like(t)),
}


def synthesise(target: Path, seed: int = 0) -> None:
    """Write `<class>/<source>_<take>.wav`. One source's takes share a pitch, speed and timbre."""
    rng = np.random.default_rng(seed)
    with atomic(target) as draft:
        for label in SOUNDS:
            (draft / label).mkdir(parents=True)
            for source in range(SOURCES_A_CLASS):
                voice = 2 ** rng.uniform(8.5, 10), rng.uniform(2, 5), rng.uniform(0.1, 0.7)
                for take in range(TAKES_A_SOURCE):
                    path = draft / label / f"{label}{source:02}_{take}.wav"
                    _write(path, _take(label, *voice, rng))


def _take(
    label: str, hertz: float, calls_a_second: float, brightness: float, rng: np.random.Generator
) -> np.ndarray:
    seconds = np.arange(SAMPLE_RATE) / SAMPLE_RATE
    octaves, loudness = SOUNDS[label]((calls_a_second * seconds + rng.random()) % 1)
    phase = 2 * np.pi * np.cumsum(hertz * rng.uniform(0.95, 1.05) * 2**octaves) / SAMPLE_RATE
    sound = loudness * sum(brightness**n * np.sin((n + 1) * phase) for n in range(4))
    mix = sound / sound.std() + rng.normal(0, 10 ** rng.uniform(-0.5, 0.5), SAMPLE_RATE)
    return mix / np.abs(mix).max() * rng.uniform(0.1, 0.9)


def _write(path: Path, samples: np.ndarray) -> None:
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes((samples * 32767).astype("<i2").tobytes())

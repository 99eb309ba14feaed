"""What every kind of feature provides, and the one path from samples to a model's input."""

from collections.abc import Callable
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field, PositiveFloat

from earmark.audio.windows import cover, trim
from earmark.core.records import Record
from earmark.encoders.augment import Augment

Transform = Callable[[np.ndarray], np.ndarray]
FLOOR_RMS = 1e-6


class Features(Record):
    """Settings for one array a clip."""

    kind: str
    sample_rate: int = Field(ge=4_000, le=384_000)
    augment: Augment | None = None

    dtype: ClassVar[type] = np.float32
    # Average a clip's windows into one row. For a linear model that is the same as averaging
    # their scores, and it keeps a long clip from taking more memory than a short one.
    pooled: ClassVar[bool] = False

    def asset(self) -> Path | None:
        """A file that `transform` needs and a model folder must carry, built on first use."""
        return None

    def prepare(self, wave: np.ndarray) -> np.ndarray:
        """Changes to the whole clip, made before it is augmented or cut."""
        return wave

    def cut(self, wave: np.ndarray) -> list[np.ndarray]:
        return [wave]

    def transform(self, asset: Path | None) -> Transform:
        """The function from one window to its array. Several threads may call it at once."""
        raise NotImplementedError


class Windowed(Features):
    """Settings for one array a window."""

    window_s: float | None = Field(ge=0.25, le=30)  # None takes the study's.
    short_clips: Literal["pad", "repeat"]
    long_clips: Literal["cut", "cover"]
    trim_db: PositiveFloat | None = None

    @property
    def window_samples(self) -> int:
        assert self.window_s, "the study's window is filled in before any use"
        return round(self.window_s * self.sample_rate)

    def prepare(self, wave: np.ndarray) -> np.ndarray:
        return trim(wave, self.trim_db) if self.trim_db else wave

    def cut(self, wave: np.ndarray) -> list[np.ndarray]:
        size = self.window_samples
        if len(wave) >= size:
            return [wave[:size]] if self.long_clips == "cut" else cover(wave, size)
        if self.short_clips == "repeat":
            return [np.resize(wave, size)]
        return [np.pad(wave, (0, size - len(wave)))]


class Frontend:
    """Samples in, rows out, for training and prediction alike."""

    def __init__(self, features: Features, asset: Path | None) -> None:
        self.features = features
        self._transform = features.transform(asset)

    def __call__(self, wave: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.rows(self.features.prepare(wave))

    def rows(self, prepared: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """An array for each window, and each window's share of the say on the clip.

        Shares follow loudness, so that the quiet around one word does not outvote the word.
        """
        windows = self.features.cut(prepared)
        values = np.stack([self._transform(window) for window in windows])
        loudness = np.ones(1)
        if len(windows) > 1:
            loudness = np.array([window.std(dtype=np.float64) for window in windows]) + FLOOR_RMS
        shares = (loudness / loudness.sum()).astype(np.float32)
        if self.features.pooled:
            values, shares = np.tensordot(shares, values, 1)[None], np.ones(1, np.float32)
        return values.astype(self.features.dtype), shares

"""What every kind of feature provides, and the one path from samples to a model's input."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from earmark.audio import spectra
from earmark.audio.filters import Polyphase, polyphase
from earmark.audio.levels import step_levels
from earmark.audio.windows import average_into, cover, shares_of, tile, trim
from earmark.core.records import Record
from earmark.encoders.augment import Augment

Assets = Mapping[str, Path]  # Files, by their name in a model folder.
Transform = Callable[[np.ndarray], np.ndarray]  # From one window to its array.
# From one window and a number of steps to its array and its (steps, width) frames.
Describe = Callable[[np.ndarray, int], tuple[np.ndarray, np.ndarray]]

NORMAL_RATE = 16_000  # An encoder that is handed a higher rate hears the sound slowed down.
MIN_RATE, MAX_RATE = 1_000, 1_000_000
MIN_WINDOW_SAMPLES = 1_000
FRAME_SAMPLES = 320
CLEAR_SHARE = 0.9  # Of a recording's band. Resampling and recorders' filters colour the rest.
# Embeddings up to this wide are scaled to a length of about one. Wider ones come from larger
# encoders, and validate better when they are not shrunk further.
UNIT_WIDTH = 2**14


class Features(Record):
    """Settings for one array a clip."""

    kind: str
    sample_rate: int | None = Field(
        default=None, ge=MIN_RATE, le=MAX_RATE
    )  # None is left to the study.
    max_hz: float | None = Field(default=None, ge=100)  # Nothing above it is heard.
    augment: Augment | None = None
    weight: PositiveFloat = 1  # Beside the other parts of joined features.

    # Whether rows are embeddings, which may be pooled over a clip's windows before they are scored.
    pooled: ClassVar[bool] = False

    @property
    def rate(self) -> int:
        """`sample_rate`, once it is known."""
        assert self.sample_rate, "the study's rate is filled in before any use"
        return self.sample_rate

    @property
    def dtype(self) -> type:
        """The type that rows are kept in."""
        return np.float32

    @property
    def has_frames(self) -> bool:
        """Whether `describer` gives an encoder's own frames."""
        return False

    @property
    def top_hz(self) -> float:
        """The highest frequency that is heard."""
        return min(self.rate / 2, self.max_hz or self.rate)

    @property
    def low_pass(self) -> Polyphase | None:
        return polyphase(self.rate, self.rate, self.top_hz) if self.top_hz < self.rate / 2 else None

    @property
    def frame_s(self) -> float:
        """The finest step at which frames are worth asking for, in real seconds."""
        return FRAME_SAMPLES / self.rate

    def missing_band(self, sample_rate: float) -> str | None:
        """What to tell the user about audio at `sample_rate`, if it lacks part of the band."""
        if sample_rate / 2 >= CLEAR_SHARE * self.top_hz:
            return None
        return (
            f"holds nothing above {khz(sample_rate / 2)}, and the model listens up to "
            f"{khz(self.top_hz)}, so its answers are less reliable"
        )

    def assets(self) -> dict[str, Path]:
        """The files that `transform` needs and a model folder must carry, built on first use."""
        return {}

    def prepare(self, wave: np.ndarray) -> np.ndarray:
        """Changes to the whole clip, made before it is augmented or cut."""
        return wave

    def cut(self, wave: np.ndarray) -> list[np.ndarray]:
        return [wave]

    def pad(self, window: np.ndarray) -> np.ndarray:
        """Fill a short window with silence, so that times in it hold."""
        return window

    def transform(self, assets: Assets) -> Transform:
        """The function from one window to its array. Several threads may call it at once."""
        raise NotImplementedError

    def describer(self, assets: Assets) -> Describe:
        """As `transform`, with frames. Where a kind has none of its own, they are a log-mel's."""
        transform = self.transform(assets)
        return lambda window, steps: (transform(window), mel_frames(window, steps))

    def emphasis(self, assets: Assets) -> np.ndarray | None:
        """A factor for each standardised value of an embedding, which gives it unit length."""
        return None


class Windowed(Features):
    """Settings for one array a window."""

    window_s: float | None = Field(
        default=None, gt=0, le=60
    )  # Real seconds. None is left to the study.
    short_clips: Literal["pad", "repeat"] = "repeat"
    long_clips: Literal["cut", "cover", "tile"] = "tile"
    trim_db: PositiveFloat | None = None

    @model_validator(mode="after")
    def _check_window(self) -> Self:
        if self.window_s and self.sample_rate and self.window_samples < MIN_WINDOW_SAMPLES:
            raise ValueError(f"window_s should hold at least {MIN_WINDOW_SAMPLES:,} samples")
        return self

    @property
    def window_samples(self) -> int:
        assert self.window_s, "the study's window is filled in before any use"
        return round(self.window_s * self.rate)

    def prepare(self, wave: np.ndarray) -> np.ndarray:
        return trim(wave, self.trim_db) if self.trim_db else wave

    def cut(self, wave: np.ndarray) -> list[np.ndarray]:
        size = self.window_samples
        if len(wave) < size:
            return [np.resize(wave, size) if self.short_clips == "repeat" else self.pad(wave)]
        if self.long_clips == "tile":
            return [window for _, window in tile([wave], size)]
        return cover(wave, size) if self.long_clips == "cover" else [wave[:size]]

    def pad(self, window: np.ndarray) -> np.ndarray:
        size = self.window_samples
        return np.pad(window[:size], (0, max(size - len(window), 0)))


class Embedding(Windowed):
    """Settings for one vector a window, from a pretrained encoder."""

    frames: bool = False  # Whether the encoder also gives its own frames, where it has any.

    pooled: ClassVar[bool] = True

    @property
    def dtype(self) -> type:
        return np.float16

    def emphasis(self, assets: Assets) -> np.ndarray:
        return unit_length(self.transform(assets)(np.zeros(self.window_samples, np.float32)).size)


class Frontend:
    """Samples in, rows out, for training and prediction alike."""

    def __init__(self, features: Features, assets: Assets) -> None:
        self.features, self.assets = features, assets
        self._transform, self._describe = features.transform(assets), features.describer(assets)

    def __call__(self, wave: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.rows(self.features.prepare(wave))

    def rows(self, prepared: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """An array for each window, and each window's weight in the clip. They sum to 1."""
        windows = self.features.cut(prepared)
        values = np.stack([self._transform(self._filtered(window)) for window in windows])
        loudness = np.ones(1)
        if len(windows) > 1:
            loudness = np.array([window.std(dtype=np.float64) for window in windows])
        return values.astype(self.features.dtype), shares_of(loudness)

    def describe(self, window: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
        """One window's row, and its (steps, width) frames, from one pass of the encoder.

        With no steps, a short window is filled as in `rows`. With some, it is filled with silence.
        """
        if steps:
            row, frames = self._describe(self._filtered(self.features.pad(window)), steps)
        else:
            row, frames = (
                self._transform(self._filtered(self.features.cut(window)[0])),
                np.zeros((0, 0)),
            )
        return row.astype(self.features.dtype), frames.astype(np.float16)

    def levels(self, window: np.ndarray, steps: int) -> np.ndarray:
        """Each step's level. A short window is repeated: padding would pass for the noise floor."""
        if not steps:
            return np.zeros(0, np.float16)
        filled = np.resize(window, len(self.features.pad(window)))
        return step_levels(self._filtered(filled), steps)

    def _filtered(self, window: np.ndarray) -> np.ndarray:
        low_pass = self.features.low_pass
        return low_pass(window, len(window)) if low_pass else window


def khz(hertz: float, digits: int = 4) -> str:
    rounded = float(f"{hertz:.{digits}g}")
    return f"{rounded / 1000:g} kHz"


def unit_length(width: int) -> np.ndarray:
    return np.full(width, min(width, UNIT_WIDTH) ** -0.5, np.float32)


def mel_frames(window: np.ndarray, steps: int) -> np.ndarray:
    """A log-mel of 40 bands in equal steps, each beside the two before and the two after it."""
    bank = spectra.mel_bank(NORMAL_RATE, 512, 40)
    levels = spectra.unit_scale(spectra.Spectrogram(512, FRAME_SAMPLES // 2, bank)(window))
    padded = np.pad(average_into(levels, steps), [(2, 2), (0, 0)], "edge")
    return np.hstack([padded[i : i + steps] for i in range(5)])

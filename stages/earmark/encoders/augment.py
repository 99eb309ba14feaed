"""Altered copies of a training clip."""

import itertools
from collections.abc import Iterator

import numpy as np
from pydantic import Field, NonNegativeFloat

from earmark.core.records import Record


class Augment(Record):
    """Each copy gets one change, in turn: noise, a shift in time, in pitch, or in speed."""

    copies: int = Field(ge=0, le=100)
    min_snr_db: float
    max_shift_s: NonNegativeFloat
    max_pitch_semitones: float = Field(ge=0, le=24)
    max_stretch: float = Field(ge=1, le=4)

    def apply(self, wave: np.ndarray, rate: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
        import librosa

        def noise(amount: float) -> np.ndarray:
            snr_db = self.min_snr_db + 20 * abs(amount)
            return wave + rng.normal(0, wave.std() * 10 ** (-snr_db / 20), len(wave))

        def shift(amount: float) -> np.ndarray:
            return np.roll(wave, round(amount * self.max_shift_s * rate))

        def pitch(amount: float) -> np.ndarray:
            steps = amount * self.max_pitch_semitones
            return librosa.effects.pitch_shift(whole_frame, sr=rate, n_steps=steps)

        def stretch(amount: float) -> np.ndarray:
            return librosa.effects.time_stretch(whole_frame, rate=self.max_stretch**amount)

        whole_frame = librosa.util.fix_length(wave, size=max(len(wave), 2048))
        for change in itertools.islice(
            itertools.cycle([noise, shift, pitch, stretch]), self.copies
        ):
            yield change(rng.uniform(-1, 1)).astype(np.float32)

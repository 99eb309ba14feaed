"""The three ways in which the published studies use MFCCs."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, PositiveInt, model_validator

from earmark.audio import spectra
from earmark.encoders.base import Assets, Features, Transform, Windowed


class _Mfcc(Features):
    fft: int = Field(ge=16, le=2**16, multiple_of=2)
    hop: PositiveInt
    bands: int = Field(ge=1, le=1024)
    coefficients: PositiveInt

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.coefficients > self.bands:
            raise ValueError("there cannot be more coefficients than bands")
        return self

    def mfcc(self, wave: np.ndarray) -> np.ndarray:
        """(frames, coefficients), as `librosa.feature.mfcc` gives them."""
        bank = spectra.mel_bank(self.rate, self.fft, self.bands)
        level = spectra.Spectrogram(self.fft, self.hop, bank)(wave)
        return level @ spectra.cosine_basis(self.bands, self.coefficients)


class MfccFrames(_Mfcc, Windowed):
    """Every frame of each window."""

    def transform(self, assets: Assets) -> Transform:
        return self.mfcc


class MfccSummary(_Mfcc):
    """Statistics over the whole clip, with all the coefficients' values of one before the next."""

    statistics: tuple[Literal["min", "max", "mean", "variance", "skew", "kurtosis"], ...] = Field(
        min_length=1
    )

    def transform(self, assets: Assets) -> Transform:
        return self._summarise

    def _summarise(self, wave: np.ndarray) -> np.ndarray:
        frames = self.mfcc(wave).astype(float)
        centred = frames - frames.mean(axis=0)
        squared = centred * centred
        spread = np.maximum(squared.mean(axis=0), 1e-8)
        values = {
            "min": frames.min(axis=0),
            "max": frames.max(axis=0),
            "mean": frames.mean(axis=0),
            "variance": squared.sum(axis=0) / max(len(frames) - 1, 1),
            "skew": (squared * centred).mean(axis=0) / spread**1.5,
            "kurtosis": (squared * squared).mean(axis=0) / spread**2 - 3,
        }
        return np.concatenate([values[name] for name in self.statistics])


class MfccCentred(_Mfcc):
    """A fixed number of standardised frames, with the loudest sample rolled to the middle."""

    frames: int = Field(ge=1, le=10_000)

    def prepare(self, wave: np.ndarray) -> np.ndarray:
        peak = np.abs(wave).argmax()
        return np.roll(wave / max(abs(wave[peak]), np.float32(1e-9)), len(wave) // 2 - peak)

    def transform(self, assets: Assets) -> Transform:
        return self._standardised

    def _standardised(self, wave: np.ndarray) -> np.ndarray:
        frames = self.mfcc(wave)
        frames = frames[max(len(frames) - self.frames, 0) // 2 :][: self.frames]
        frames = (frames - frames.mean(axis=0)) / (frames.std(axis=0) + 1e-3)
        return np.pad(frames, [(0, self.frames - len(frames)), (0, 0)])

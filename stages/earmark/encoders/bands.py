"""Spectrograms of one size on three scales, so that they can be compared fairly."""

from typing import Literal

import numpy as np
from pydantic import Field, PositiveInt

from earmark.audio import spectra
from earmark.encoders.base import Assets, Transform, Windowed


class Bands(Windowed):
    scale: Literal["linear", "mel", "mfcc"]
    fft: int = Field(ge=16, le=2**16, multiple_of=2)
    hop: PositiveInt
    bands: int = Field(ge=1, le=1024)

    @property
    def dtype(self) -> type:
        return np.float16

    @property
    def spectrogram(self) -> spectra.Spectrogram:
        make = spectra.linear_bank if self.scale == "linear" else spectra.mel_bank
        return spectra.Spectrogram(self.fft, self.hop, make(self.rate, self.fft, self.bands))

    @property
    def basis(self) -> np.ndarray:
        """What the levels in decibels are multiplied by."""
        if self.scale == "mfcc":
            return spectra.cosine_basis(self.bands, self.bands)
        return np.eye(self.bands, dtype=np.float32)

    def transform(self, assets: Assets) -> Transform:
        return lambda window: self.spectrogram(window) @ self.basis

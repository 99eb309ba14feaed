"""Study D's spectrogram: plain STFT magnitudes, without centring."""

from typing import Self

import numpy as np
from pydantic import Field, PositiveInt, model_validator

from earmark.audio import spectra
from earmark.encoders.base import Assets, Transform, Windowed


class Magnitude(Windowed):
    frame: int = Field(ge=2, le=1000)
    hop: PositiveInt
    fft: int = Field(le=2**16)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.fft < self.frame:
            raise ValueError("fft should be at least as long as frame")
        return self

    def transform(self, assets: Assets) -> Transform:
        return lambda w: np.sqrt(spectra.power(w, frame=self.frame, hop=self.hop, fft=self.fft))

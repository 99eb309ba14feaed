"""A trained model, ready to name sounds."""

import os
from pathlib import Path
from typing import Self

import numpy as np

from earmark.audio import decode
from earmark.core.records import parse_kind
from earmark.encoders.base import Frontend
from earmark.encoders.kinds import parse_features
from earmark.errors import EarmarkError
from earmark.inference.choice import find_model
from earmark.models.calibration import probabilities
from earmark.models.folder import CARD_FILE, load_model
from earmark.models.kinds import MODELS

Audio = str | os.PathLike[str] | np.ndarray
MAX_CHANNELS = 64


class Classifier:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.card, self.weights, asset = load_model(self.folder)
        self.assets = {asset.name: asset} if asset else {}
        self.labels = list(self.card.labels)
        where = folder / CARD_FILE
        self.features = parse_features(self.card.features, f"{where}: features")
        self.model = parse_kind(MODELS, self.card.model, f"{where}: model")
        self._frontend = Frontend(self.features, self.assets)
        self._scorer = self.model.scorer(self.weights)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a model folder, or the best model of a project that has one study."""
        return cls(find_model(Path(path)))

    def probabilities(self, audio: Audio, sample_rate: float | None = None) -> np.ndarray:
        """A probability for each of `labels`, for a file or for samples at `sample_rate`.

        Samples may be floats or PCM integers, as (samples,), (samples, channels) or
        (channels, samples).
        """
        rate = self.features.rate
        if isinstance(audio, str | os.PathLike):
            return self.score(decode.Recording(Path(audio)).read(rate))
        return self.score(_as_wave(np.asarray(audio), sample_rate, rate))

    def predict(
        self, audio: Audio, sample_rate: float | None = None, *, top: int = 1
    ) -> list[tuple[str, float]]:
        """The likeliest labels with their probabilities, best first."""
        chances = self.probabilities(audio, sample_rate)
        best = np.argsort(-chances, kind="stable")[:top]
        return [(self.labels[i], float(chances[i])) for i in best]

    def score(self, wave: np.ndarray) -> np.ndarray:
        """Probabilities for mono float32 samples that are at the model's own rate."""
        values, shares = self._frontend(wave)
        scores = shares.astype(float) @ self._scorer(values.astype(np.float32))
        return probabilities(scores, self.card.temperature)


def _as_wave(samples: np.ndarray, source: float | None, target: int) -> np.ndarray:
    if not source or not source > 0:
        raise EarmarkError("sample_rate: an array of samples needs its rate, in hertz")
    known = samples.dtype.kind == "f" or samples.dtype in (np.uint8, np.int16, np.int32)
    if not (known and samples.size and samples.ndim in (1, 2)):
        raise EarmarkError(
            "audio: should be a non-empty array of floats, int16 or int32 with one or two axes, "
            f"not {samples.dtype} of shape {samples.shape}"
        )
    block = np.atleast_2d(decode.as_float(samples))
    block = block.T if len(block) > block.shape[1] else block
    if len(block) > MAX_CHANNELS:
        raise EarmarkError(f"audio: shape {samples.shape} looks like a batch; pass one clip a call")
    decode.check_samples(block, "audio")
    decode.check_length(block.shape[1] / source, "audio")
    return np.concatenate(list(decode.resample(decode.downmix([block]), source, target)))

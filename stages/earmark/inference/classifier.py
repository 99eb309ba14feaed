"""A trained model, ready to name sounds."""

import os
from collections.abc import Iterator
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from earmark.audio.decode import Recording
from earmark.audio.levels import SILENT_RMS
from earmark.audio.sources import Audio, mono_blocks, mono_clip
from earmark.audio.windows import tile
from earmark.core.labels import UNKNOWN
from earmark.core.records import parse_kind
from earmark.core.storage import file_digest
from earmark.encoders.base import MIN_WINDOW_SAMPLES, Frontend
from earmark.encoders.kinds import parse_features
from earmark.errors import tell
from earmark.inference.choice import find_model
from earmark.models.card import FromWindows
from earmark.models.folder import CARD_FILE, FRAME_HEAD, load_model
from earmark.models.kinds import MODELS
from earmark.models.pooling import combine, pool

SHORTEST_SAMPLES = MIN_WINDOW_SAMPLES // 10  # Fewer hold no sound that a model could know.


class Classifier:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.card, self.weights, self.assets = load_model(self.folder)
        self.labels = list(self.card.labels)
        where = folder / CARD_FILE
        self.features = parse_features(self.card.features, f"{where}: features")
        self.model = parse_kind(MODELS, self.card.model, f"{where}: model")
        self.frontend = Frontend(self.features, self.assets)
        self.scorer = self.model.scorer(self.weights)
        self._rates_met: set[float] = set()

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process, such as a cluster's worker, is sent the folder and opens it there."""
        return _reopened, (self.folder, self.digest)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a model folder, or the best model of a project that has one study."""
        return cls(find_model(Path(path)))

    @property
    def event_labels(self) -> list[str]:
        """The classes that `detect` can give."""
        return [label for label in self.labels if label not in self.card.background]

    @cached_property
    def digest(self) -> str:
        """Tells this model from any other: its card holds the checksums of its other files."""
        return file_digest(self.folder / CARD_FILE)[:16]

    @cached_property
    def frame_head(self) -> dict[str, np.ndarray]:
        heads = (name for name in self.weights if name.startswith(FRAME_HEAD))
        return {name.removeprefix(FRAME_HEAD): self.weights[name] for name in heads}

    def probabilities(self, audio: Audio, sample_rate: float | None = None) -> np.ndarray:
        """A probability for each of `labels`, for a file or for samples at `sample_rate`.

        Samples may be floats or PCM integers, as (samples,), (samples, channels) or
        (channels, samples).
        """
        return self.card.calibration.probabilities(self.scores(self.read(audio, sample_rate)))

    def predict(
        self,
        audio: Audio,
        sample_rate: float | None = None,
        *,
        top: int | None = None,
        always_name: bool = False,
    ) -> list[tuple[str, float]]:
        """The labels that are heard with their probabilities, best first, or the `top` likeliest.

        Silence, and a sound unlike any class, give `[("unknown", 0.0)]` unless `always_name`.
        """
        chances, answers = self.judge(self.read(audio, sample_rate))
        if not (answers.any() or always_name):
            return [(UNKNOWN, 0.0)]
        ranked = np.argsort(-chances, kind="stable")
        best = ranked[answers[ranked]] if answers.any() and not top else ranked[: top or 1]
        return [(self.labels[i], float(chances[i])) for i in best]

    def embed(self, audio: Audio, sample_rate: float | None = None) -> np.ndarray:
        """What the model's head reads: a row for each window of the sound."""
        return self._windows(self.read(audio, sample_rate))[0].astype(np.float32)

    def read(self, audio: Audio, sample_rate: float | None = None) -> np.ndarray:
        """Mono float32 samples at the model's own rate, as the calls below take them."""
        audio = opened(audio)
        wave = mono_clip(audio, sample_rate, to=self.features.rate)
        self._check_band(audio, sample_rate)
        return wave

    def stream(self, audio: Audio, sample_rate: float | None = None) -> Iterator[np.ndarray]:
        """As `read`, in blocks."""
        audio = opened(audio)
        for number, block in enumerate(mono_blocks(audio, sample_rate, to=self.features.rate)):
            if not number:
                self._check_band(audio, sample_rate)
            yield block

    def judge(self, wave: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each class's probability, and whether it is one of the answers."""
        calibration, (values, shares) = self.card.calibration, self._windows(wave)
        scores = self._pooled_scores(values, shares)
        answers = calibration.answers(scores)
        if self.card.task == "clips" and len(values) > 1 and not answers.any():
            # A long clip's mean is diluted by all else in it: one familiar window is enough.
            familiar = calibration.answers(self.scorer(values.astype(np.float32))).any(axis=0)
            answers = familiar & (scores == scores.max())
        # The models of formats 1 and 2 name a class whatever they hear.
        answerable = is_sound(wave) or isinstance(self.card.detection, FromWindows)
        return calibration.probabilities(scores), answers & answerable

    def scores(self, wave: np.ndarray) -> np.ndarray:
        """Each class's raw score, just as training computed it."""
        return self._pooled_scores(*self._windows(wave))

    def _windows(self, wave: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A row for each window, and its weight in the clip."""
        if not (steps := self.card.steps):
            return self.frontend(wave)
        windows = tile([wave], round(self.card.window_s * self.features.rate))
        values = np.stack([self.frontend.describe(window, steps)[0] for _, window in windows])
        return values, np.ones(len(values), np.float32)

    def _pooled_scores(self, values: np.ndarray, shares: np.ndarray) -> np.ndarray:
        if self.features.pooled:
            values, shares = pool(values, shares, self.card.task)
        rows = self.scorer(values.astype(np.float32))
        return combine(rows, shares, np.zeros(1, int), self.card.task)[0]

    def _check_band(self, audio: Audio, sample_rate: float | None) -> None:
        """Say so, once for each sample rate, if audio lacks part of what the model listens to."""
        name, rate = (
            (audio.path, audio.sample_rate)
            if isinstance(audio, Recording)
            else ("audio", sample_rate)
        )
        if rate and rate not in self._rates_met:
            self._rates_met.add(rate)
            if lack := self.features.missing_band(rate):
                tell(f"warning: {name}, and all other audio at {rate:,g} Hz, {lack}")


@lru_cache(1)
def _reopened(folder: Path, digest: str) -> Classifier:
    """Once, and again when training has changed the model's digest."""
    return Classifier(folder)


def opened(audio: Audio) -> Audio:
    """A path as a recording, which can be asked for its rate once it has been read."""
    return Recording(Path(audio), warn=True) if isinstance(audio, str | os.PathLike) else audio


def is_sound(wave: np.ndarray) -> bool:
    return len(wave) >= SHORTEST_SAMPLES and wave.std(dtype=np.float64) > SILENT_RMS

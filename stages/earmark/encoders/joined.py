"""Several kinds of features side by side, each at its own sample rate."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pydantic import Field, SerializeAsAny

from earmark.audio.filters import polyphase
from earmark.core.params import Name
from earmark.encoders.base import (
    Assets,
    Describe,
    Embedding,
    Features,
    Frontend,
    Transform,
    Windowed,
    mel_frames,
    unit_length,
)


class Joined(Embedding):
    """A part with another window than this one cuts each window again, and averages its rows.

    A null `sample_rate` takes the highest of the parts'.
    """

    parts: dict[Name, SerializeAsAny[Features]] = Field(min_length=1, max_length=16)

    def __hash__(self) -> int:
        return hash(self.model_dump_json())

    @property
    def dtype(self) -> type:
        return np.result_type(*(part.dtype for part in self.parts.values())).type

    @property
    def has_frames(self) -> bool:
        return any(map(self._gives_frames, self.parts.values()))

    @property
    def frame_s(self) -> float:
        framed = filter(self._gives_frames, self.parts.values())
        return min((part.frame_s for part in framed), default=super().frame_s)

    def assets(self) -> dict[str, Path]:
        return {
            f"{name}.{file}": path
            for name, part in self.parts.items()
            for file, path in part.assets().items()
        }

    def members(self, assets: Assets) -> Iterator[tuple[Features, Assets]]:
        """Each part with its own assets, in the order of their values in a row: by name."""
        for name, part in sorted(self.parts.items()):
            own = {file: path for file, path in assets.items() if file.startswith(f"{name}.")}
            yield part, {file.removeprefix(f"{name}."): path for file, path in own.items()}

    def transform(self, assets: Assets) -> Transform:
        frontends = [Frontend(*member) for member in self.members(assets)]
        return lambda window: np.concatenate([self._row(part, window) for part in frontends])

    def describer(self, assets: Assets) -> Describe:
        frontends = [Frontend(*member) for member in self.members(assets)]

        def describe(window: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
            rows, frames = [], []
            for part in frontends:
                if self._gives_frames(part.features):
                    row, own = part.describe(self._resampled(window, part.features), steps)
                    frames.append(own)
                else:
                    row = self._row(part, window)
                rows.append(row)
            return np.concatenate(rows), np.hstack(frames or [mel_frames(window, steps)])

        return describe

    def emphasis(self, assets: Assets) -> np.ndarray:
        """Each part's `weight` is its share of a row's squared length."""
        total, factors = sum(part.weight for part in self.parts.values()), []
        for part, own in self.members(assets):
            row = self._row(Frontend(part, own), np.zeros(self.window_samples, np.float32))
            factors.append(unit_length(row.size) * (part.weight / total) ** 0.5)
        return np.concatenate(factors)

    def _gives_frames(self, part: Features) -> bool:
        return isinstance(part, Windowed) and part.has_frames and part.window_s == self.window_s

    def _row(self, part: Frontend, window: np.ndarray) -> np.ndarray:
        values, shares = part(self._resampled(window, part.features))
        return (shares @ values.reshape(len(values), -1) if len(values) > 1 else values).ravel()

    def _resampled(self, window: np.ndarray, part: Features) -> np.ndarray:
        if part.rate == self.rate:
            return window
        assert self.window_s
        return polyphase(self.rate, part.rate)(window, round(self.window_s * part.rate))

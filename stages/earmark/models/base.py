"""The small contract between a model and everything that trains, scores or stores it."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import ClassVar, Literal

import numpy as np

from earmark.core.records import Record
from earmark.core.storage import Arrays
from earmark.models.examples import Examples, Scorer

Scaling = Literal["each", "bands", "together", "none"]


class Training(Record):
    balance: bool  # Weight the classes equally, however many clips each has.


@dataclass(frozen=True)
class Fitted:
    weights: Arrays
    history: list[dict[str, float]] = field(default_factory=list)  # A network's, by epoch.
    epochs: int | None = None  # How long the weights that were kept had trained.
    layers: list[dict[str, object]] = field(default_factory=list)


class Model(Record):
    kind: str

    training: ClassVar[type[Training]] = Training
    # Whether folds need processes to run side by side. Linear algebra frees Python's lock.
    holds_lock: ClassVar[bool] = False

    def check_installed(self) -> None:
        """Refuse at once if a library that training needs is missing."""

    def fit(
        self, train: Examples, validation: Examples | None, training: Training, seed: int
    ) -> Fitted:
        raise NotImplementedError

    def fit_fold(
        self, train: Examples, validation: Examples, training: Training, seed: int
    ) -> tuple[Fitted, Fitted]:
        """The model that scores the validation clips, and the one that scores the test clips."""
        both = train.followed_by(validation)
        return self.fit(train, None, training, seed), self.fit(both, None, training, seed)

    def scorer(self, weights: Arrays) -> Scorer:
        raise NotImplementedError


def fit_scaler(chunks: Iterable[np.ndarray], scaling: Scaling) -> Arrays:
    """A mean and a scale for each value of a row, shared by a band or by all of them if asked."""
    chunks = iter(chunks)
    opening = next(chunks)
    shape = opening.shape[1:]
    mean, variance = np.zeros(shape), np.ones(shape)
    if scaling != "none":
        origin = opening[0].copy()  # Keeps the sums of squares small.
        count, first, second = 0, np.zeros(shape), np.zeros(shape)
        for values in itertools.chain([opening], chunks):
            values -= origin
            count += len(values)
            first += values.sum(axis=0)
            second += np.einsum("i...,i...->...", values, values)
        mean, variance = origin + first / count, second / count - (first / count) ** 2
        axes = {"each": (), "bands": (0,), "together": None}[scaling]
        variance = variance.mean(axes, keepdims=True) + mean.var(axes, keepdims=True)
        mean = mean.mean(axes, keepdims=True)
    scale = np.sqrt(np.where(variance > 1e-12, variance, 1))
    both = {"mean": mean, "scale": scale}
    return {name: np.broadcast_to(value, shape).astype(np.float32) for name, value in both.items()}


def scaled(values: np.ndarray, scaler: Arrays, out: np.ndarray | None = None) -> np.ndarray:
    """Standardised and flattened."""
    centred = np.subtract(values.reshape(len(values), -1), scaler["mean"].ravel(), out)
    centred /= scaler["scale"].ravel()
    return centred

"""Embeddings made short: a folder's principal components, partly whitened, at unit length.

Whitening shrinks what the folder's sounds have in common, such as wind and the recorder's hiss.
A ridge regression on a few examples then acts as if the rest of the folder were counter-examples.
"""

from typing import NamedTuple, Self

import numpy as np

COMPONENTS = 1024
SAMPLE = 2048  # The windows that the components are found from.
SHRINKAGE = 8  # Components with less variance than this many windows are hardly whitened.


class Projection(NamedTuple):
    mean: np.ndarray
    matrix: np.ndarray  # (width, components)

    @classmethod
    def fit(cls, sample: np.ndarray, emphasis: np.ndarray) -> Self:
        """`emphasis` weighs each standardised column of the (windows, width) sample."""
        x = sample.astype(np.float32)
        mean, spread = x.mean(axis=0), x.std(axis=0)
        # A value that hardly varies in the sample must not swamp the others where it does.
        weight = emphasis / np.maximum(spread, max(0.1 * np.median(spread), 1e-4))
        x -= mean
        x *= weight
        variance, loadings = np.linalg.eigh(x @ x.T)
        total = max(variance.sum(), 1e-12)
        kept = np.flatnonzero(variance > 1e-6 * total)[::-1][:COMPONENTS]
        scale = (variance[kept] * (variance[kept] / total + SHRINKAGE / len(x))) ** -0.5
        matrix = x.T @ (loadings[:, kept] * scale)
        matrix *= weight[:, None]
        return cls(mean, matrix.astype(np.float32, copy=False))

    def __call__(self, embeddings: np.ndarray) -> np.ndarray:
        return unit((embeddings.astype(np.float32) - self.mean) @ self.matrix)


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)

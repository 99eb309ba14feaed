"""From a clip's windows to one score for each class, in training and in prediction alike."""

import numpy as np

# Of a tagged clip's embeddings, the maximum is taken over at most this many windows at a time.
# Over minutes of sound, every unit would be at its peak.
WINDOWS_POOLED = 5


def pool(values: np.ndarray, shares: np.ndarray, task: str) -> tuple[np.ndarray, np.ndarray]:
    """Fewer rows, and their shares, for the embeddings of one clip.

    A clip with one label is the loudness-weighted mean of its windows. A tag says that a sound is
    somewhere in the clip, so tags take the maximum.
    """
    if task == "events" or len(values) == 1:
        return values, shares
    if task == "clips":
        return np.tensordot(shares, values, 1)[None].astype(values.dtype), np.ones(1, np.float32)
    count = -(-len(values) // WINDOWS_POOLED)
    starts = np.arange(count) * len(values) // count
    return np.maximum.reduceat(values, starts), np.add.reduceat(shares, starts)


def combine(scores: np.ndarray, shares: np.ndarray, starts: np.ndarray, task: str) -> np.ndarray:
    """One row of scores for each run of rows. `starts` has the first row of each run."""
    if task == "clips":
        return np.add.reduceat(scores * shares[:, None].astype(float), starts)
    return np.maximum.reduceat(scores.astype(float), starts)

"""One temperature, which turns a model's raw scores into probabilities that can be believed."""

import numpy as np


def probabilities(scores: np.ndarray, temperature: float) -> np.ndarray:
    odds = np.exp((scores - scores.max(axis=-1, keepdims=True)) / temperature)
    return odds / odds.sum(axis=-1, keepdims=True)


def fit_temperature(scores: np.ndarray, targets: np.ndarray) -> float:
    """The temperature with the least log loss on held-out scores.

    As in Platt's method, the labels are doubted by one clip's worth, so that a handful of clips
    that all came out right does not lead to certainty.
    """
    doubt = 1 / (len(scores) + 2)
    wanted = (1 - doubt) * scores[np.arange(len(scores)), targets] + doubt * scores.mean(axis=1)
    low, high = np.log((scores.std() or 1) * np.array([1e-3, 1e3]))
    for _ in range(30):  # The loss is convex in 1 / temperature: bisect on its slope.
        middle = (low + high) / 2
        too_sure = (probabilities(scores, np.exp(middle)) * scores).sum() > wanted.sum()
        low, high = (middle, high) if too_sure else (low, middle)
    return float(np.exp(high))


def level_classes(scores: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Offsets that have each class named as often as its share of the weights says it occurs."""
    wanted = np.bincount(targets, weights, scores.shape[1])
    temperature = fit_temperature(scores, targets)
    offsets = np.zeros(len(wanted))
    for _ in range(50):
        named = weights @ probabilities(scores + offsets, temperature)
        excess = np.divide(named, wanted, out=np.ones_like(wanted), where=wanted > 0)
        offsets -= temperature * np.log(np.maximum(excess, 1e-3))
    return offsets.astype(np.float32)

"""Detect with a model that learnt from clips or tags: loudness says when, and the model what."""

from collections.abc import Iterable, Iterator

import numpy as np

from earmark.detection.decoder import Decoder, Run
from earmark.detection.events import Event
from earmark.detection.sounds import Sound
from earmark.models.calibration import Sigmoids
from earmark.models.card import Card

LIKELY = 0.5
CERTAIN = 0.9

Named = tuple[Sound, np.ndarray | None]  # With the model's scores for it, or None if it is silent.


def find_events(
    sounds: Iterable[Named], card: Card, gap_s: float, threshold: float | None
) -> Iterator[Event]:
    """Each event as soon as it has ended. A `threshold` takes the place of the model's own."""
    decoder = Decoder(np.full(len(card.labels), gap_s))

    def runs() -> Iterator[Run]:
        active, level = np.zeros(len(card.labels)), 0.0
        for sound, scores in sounds:
            # A sound of minutes becomes the floor itself, and goes on while its level holds.
            goes_on = (active > 0) & (sound.wave.std() > level / 2)
            active, level = 0 * active, sound.wave.std()
            if scores is not None:
                active = _active(card, scores, sound, goes_on, threshold)
            times = np.array([[sound.start_s, sound.end_s]])
            yield from decoder.push(times, active[None], np.zeros((1, 0)))
        yield from decoder.close()

    for run in runs():
        yield Event(float(run.start_s), float(run.end_s), card.labels[run.column], run.peak)


def _active(
    card: Card, scores: np.ndarray, sound: Sound, goes_on: np.ndarray, threshold: float | None
) -> np.ndarray:
    """The probability of each class that is heard, and 0 for the others."""
    calibration = card.calibration
    chances = calibration.probabilities(scores)
    if isinstance(calibration, Sigmoids):
        heard = calibration.answers(scores) if threshold is None else chances >= threshold
        steady = chances >= LIKELY
    else:
        is_best = scores == scores.max()
        heard = calibration.answers(scores) & (chances >= LIKELY)
        heard = heard if threshold is None else is_best & (chances >= threshold)
        steady = (chances >= CERTAIN) & (scores >= (calibration.typical or 0))
        if sound.floor_known and not card.background:  # The model must name even the floor.
            steady &= goes_on
    # What does not stand out is nearly always background, so it needs stronger evidence.
    return chances * (heard & (sound.loud | steady))

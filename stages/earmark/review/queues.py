"""What to listen to next."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from earmark.annotations.verdicts import Chooser, FileSpan, Verdict
from earmark.review.head import THRESHOLD, Head
from earmark.review.index import Index
from earmark.review.suspects import Suspect

Queue = Literal["teach", "detections", "similar", "suspects", "fair"]
RANDOM_EVERY = 10  # Every tenth verdict while teaching goes to the fair test.


class Card(NamedTuple):
    """A question for the listener."""

    file: str
    start_s: float | None
    end_s: float | None
    chosen_by: Chooser
    label: str | None  # "Is it this?" A random draw has none, so as not to lead the listener.
    guesses: list[str]  # The likeliest classes, best first.
    score: float | None = None


class Queues:
    """Every queue, for one state of the labels."""

    def __init__(self, index: Index, head: Head, verdicts: list[Verdict], labelled: set[str]):
        """`labelled` names the recordings that the folder labels completely."""
        self.index, self.head, self.labels = index, head, head.examples.labels
        self.verdicts = [verdict for verdict in verdicts if verdict.file in index.rows]
        self._labelled, self._open = labelled, index.audible.copy()
        for name in labelled & index.rows.keys():
            self._open[index.rows[name]] = False

    @cached_property
    def scores(self) -> np.ndarray:
        """(windows, classes)"""
        return self.index.vectors @ self.head.weights

    def cards(
        self, queue: Queue, count: int, label: str | None, suspects: Iterable[Suspect]
    ) -> list[Card]:
        """The first of a queue. With a label, those that concern that class."""
        if not self.labels or (label is not None and label not in self.labels):
            return []
        columns = [self.labels.index(label)] if label else list(range(len(self.labels)))
        cards = {
            "teach": self._teaching(columns),
            "detections": self._best(columns, THRESHOLD),
            "similar": self._best(columns, -np.inf),
            "suspects": self._suspects(suspects, columns),
            "fair": self._drawn(),
        }[queue]
        return list(itertools.islice(_once_each(cards), count))

    def _teaching(self, columns: list[int]) -> Iterator[Card]:
        """The closest calls (margin sampling), with random draws between them."""
        scores, examples = self.scores, self.head.examples
        # "None of them" is a rival too, once the audio is known to hold such sounds.
        open_set = len(self.labels) == 1 or not examples.present.any(axis=1).all()
        rival = np.full((len(scores), 1), THRESHOLD if open_set else -np.inf, np.float32)
        second, best = np.partition(np.hstack([scores, rival]), -2, axis=1)[:, -2:].T
        own = scores[:, columns].max(axis=1)
        margin = np.where(own >= best, best - second, best - own)
        windows = _ranked(-margin, self.unanswered(self.verdicts))
        drawn = self._drawn()
        turns = itertools.count(len({verdict.span for verdict in self.verdicts}) + 1)
        for window in windows:
            if next(turns) % RANDOM_EVERY == 0:
                yield from itertools.islice(drawn, 1)
                next(turns)
            yield self._card(window, columns[scores[window, columns].argmax()])

    def _best(self, columns: list[int], threshold: float) -> Iterator[Card]:
        """Each class's highest scores, the classes in turn."""

        def of_class(column: int) -> Iterator[Card]:
            label, scores = self.labels[column], self.scores[:, column]
            settled = [v for v in self.verdicts if v.answer != "absent" or v.label == label]
            for window in _ranked(scores, self.unanswered(settled) & (scores > threshold)):
                yield self._card(window, column)

        turn = len(self.verdicts) % len(columns)
        rounds = itertools.zip_longest(*map(of_class, columns[turn:] + columns[:turn]))
        return (card for cards in rounds for card in cards if card)

    def _suspects(self, suspects: Iterable[Suspect], columns: list[int]) -> Iterator[Card]:
        """A second verdict keeps the first's `chosen_by`, which decides if it is test data."""
        choosers = {verdict.span: verdict.chosen_by for verdict in self.verdicts}
        wanted = {self.labels[column] for column in columns}
        for span, label, guesses in suspects:
            # A verdict on a folder's label is a second opinion already.
            if label in wanted and not (span in choosers and span[0] in self._labelled):
                yield Card(*span, choosers.get(span, "model"), label, guesses)

    def _drawn(self) -> Iterator[Card]:
        """Windows in a fixed random order.

        One that the model has brought up is asked again: to skip it would leave only easy ones.
        """
        fair = [verdict for verdict in self.verdicts if verdict.chosen_by != "model"]
        for window in _ranked(self.index.lots, self.unanswered(fair, self.index.holding)):
            yield Card(
                *self.index.span(window), "random", None, self.head.guesses(self.scores[window])
            )

    def unanswered(
        self, verdicts: list[Verdict], windows_of: Callable[[FileSpan], range] | None = None
    ) -> np.ndarray:
        """The audible windows that neither the folder nor these verdicts touch."""
        unanswered = self._open.copy()
        for verdict in verdicts:
            windows = (windows_of or self.index.touching)(verdict.span)
            unanswered[windows.start : windows.stop] = False
        return unanswered

    def _card(self, window: int, column: int) -> Card:
        scores, span = self.scores[window], self.index.span(window)
        return Card(
            *span, "model", self.labels[column], self.head.guesses(scores), float(scores[column])
        )


def _ranked(scores: np.ndarray, among: np.ndarray) -> np.ndarray:
    positions = np.flatnonzero(among)
    return positions[np.argsort(-scores[positions], kind="stable")]


def _once_each(cards: Iterator[Card]) -> Iterator[Card]:
    seen = set()
    for card in cards:
        if card[:3] not in seen:
            seen.add(card[:3])
            yield card

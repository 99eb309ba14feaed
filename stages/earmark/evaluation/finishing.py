"""From a run's raw scores to its held-out results, and to the card of the model that ships.

Each fold is calibrated, and its detector tuned, on its validation clips. The shipped model has
seen every clip, so it takes all the folds' test scores for the same steps.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from earmark.annotations.study import Study
from earmark.annotations.targets import Events, events_by_clip
from earmark.core.storage import digest
from earmark.detection.from_frames import WindowScores, find_events
from earmark.detection.tuning import Scored, class_timings, tune
from earmark.evaluation.heldout import HeldOut, found_table, is_right, marked, scored_answers
from earmark.models.calibration import Calibration, Sigmoids, Softmax
from earmark.models.card import Card, FromFrames, FromLoudness
from earmark.models.examples import Examples, Spans
from earmark.models.fit_files import Fit
from earmark.models.ranking import validation_score
from earmark.splits.folds import Fold, folds_digest


@dataclass(frozen=True)
class _Part:
    """The spans of some clips with their scores and, if they are timed, as recordings."""

    positions: np.ndarray
    spans: Spans
    scores: np.ndarray
    recordings: list[Scored]


@dataclass
class Finisher:
    study: Study
    examples: Examples
    folds: list[Fold]
    fit: Fit

    def finish(self) -> tuple[HeldOut, Card]:
        study, setup = self.study, self.examples.setup
        tests, chances, answers, rows, found = [], [], [], [], []
        for number, fold in enumerate(self.folds):
            validation, test = self._parts(number, fold)
            calibration = self._calibrate(validation.spans, validation.scores)
            score = validation_score(
                validation.scores, validation.spans, single=self.examples.single
            )
            if setup.steps:
                detector, score = self._tune(validation.recordings, [*fold.train, *fold.validation])
                found += [self._detect(recording, detector) for recording in test.recordings]
            tests.append(test)
            chances.append(calibration.probabilities(test.scores))
            answers.append(calibration.answers(test.scores) & (test.spans.loudness[:, None] > 0))
            rows.append(
                {
                    "fold": fold.name,
                    "clips": len(fold.test),
                    "accuracy": self._accuracy(calibration, test),
                    "validation_clips": len(fold.validation),
                    "validation_accuracy": self._accuracy(calibration, validation),
                    "validation_score": score,
                }
            )
        positions = np.concatenate([test.positions for test in tests])
        order = np.argsort(positions)
        spans = self.examples.all_spans[positions[order]]
        events = found_table(found) if setup.steps else None
        held = HeldOut(
            spans, np.vstack(chances)[order], np.vstack(answers)[order], pd.DataFrame(rows), events
        )
        detection: FromFrames | FromLoudness = FromLoudness()
        if setup.steps:
            recordings = [recording for test in tests for recording in test.recordings]
            detection, _ = self._tune(recordings, list(range(len(study.clips))))
        return held, Card(
            task=setup.task,
            labels=study.facts.labels,
            background=study.facts.background,
            window_s=setup.window_s,
            steps=setup.steps,
            features=setup.features,
            calibration=self._calibrate(spans, np.vstack([test.scores for test in tests])[order]),
            detection=detection,
            validation_score=round(held.validation("validation_score"), 4),
            data=digest(study.data_digest, folds_digest(self.folds))[:8],
            **self.fit.settings(),
        )

    @cached_property
    def _events(self) -> list[Events]:
        return events_by_clip(self.study.events, self.study.labels, len(self.study.clips))

    def _parts(self, number: int, fold: Fold) -> list[_Part]:
        stored, parts = self.fit.scores(number), []
        for role in ("validation", "test"):
            examples = self.examples.of(getattr(fold, role))
            positions = np.unique(examples.span)
            spans, scores = self.examples.all_spans[positions], stored[role]
            recordings = []
            if (frames := stored.get(f"{role}_frames")) is not None:
                timed = self.study.clips["timed"].to_numpy()[spans.clip]
                own, levels = spans[timed], examples.levels()[timed]
                heard = WindowScores(
                    own.start_s, own.length_s, own.loudness, levels, scores[timed], frames
                )
                clips, starts, counts = np.unique(own.clip, return_index=True, return_counts=True)
                recordings = [
                    Scored(clip, heard[start : start + count], self._events[clip])
                    for clip, start, count in zip(clips, starts, counts, strict=True)
                ]
            parts.append(_Part(positions, spans, scores, recordings))
        return parts

    def _calibrate(self, spans: Spans, scores: np.ndarray) -> Calibration:
        if self.examples.single:
            return Softmax.fit(scores, spans.present, self.study.groups[spans.clip])
        return Sigmoids.fit(scores, spans.present, spans.known)

    def _accuracy(self, calibration: Calibration, part: _Part) -> float:
        chances, answers = calibration.probabilities(part.scores), calibration.answers(part.scores)
        return is_right(scored_answers(chances, answers, self.study.facts.task), part.spans).mean()

    def _tune(self, recordings: list[Scored], learnt: list[int]) -> tuple[FromFrames, float]:
        events, labels = self.study.events, self.study.labels
        timings = class_timings(events[events["clip"].isin(learnt)], labels)
        background, window_s = self.study.facts.background, self.examples.setup.window_s
        return tune(recordings, labels, background, window_s, timings)

    def _detect(self, recording: Scored, detector: FromFrames) -> list[tuple]:
        labels, background = self.study.labels, self.study.facts.background
        events = find_events(recording.parts(), labels, self.examples.setup.window_s, detector)
        found = [event for event in events if event.label not in background]
        return marked(recording.clip, found, recording.events.labelled(labels))

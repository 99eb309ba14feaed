"""Find when each sound happens, in a recording of any length or in live sound."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from earmark.audio.decode import Recording
from earmark.audio.levels import FRAME_S, band_levels
from earmark.audio.sources import Audio, is_live
from earmark.audio.windows import tile
from earmark.core.parallel import each, on_one_thread, progress
from earmark.detection import from_frames, from_loudness, from_windows
from earmark.detection.bands import BandMeter
from earmark.detection.events import Event
from earmark.detection.sounds import HasHole, Sound, cut_sounds
from earmark.encoders.store import describe_tile
from earmark.errors import EarmarkError, tell
from earmark.inference.classifier import Classifier, is_sound, opened
from earmark.models.card import FromFrames, FromLoudness, FromWindows
from earmark.models.frames import score_frames

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]
FASTEST_RATE = 48_000  # Above it, sounds are taken to be briefer in proportion.


def detect(
    model: Classifier,
    path: Audio,
    sample_rate: float | None = None,
    *,
    threshold: float | None = None,
    gap_s: float | None = None,
) -> list[Event]:
    """The events in a file, or in samples at `sample_rate`, in order of their starts.

    The settings default to those chosen in training.
    """
    return sorted(listen(model, path, sample_rate, threshold=threshold, gap_s=gap_s))


def listen(
    model: Classifier,
    audio: Audio,
    sample_rate: float | None = None,
    *,
    threshold: float | None = None,
    gap_s: float | None = None,
) -> Iterator[Event]:
    """Each event soon after it ends. `audio` may be a pipe, or an iterator of sample blocks."""
    if not (0 <= (threshold or 0) <= 1 and (gap_s or 0) >= 0):
        raise EarmarkError(
            "the threshold should be from 0 to 1, and the gap should not be negative"
        )
    audio = opened(audio)
    has_hole: HasHole = audio.has_hole if isinstance(audio, Recording) else lambda *_: False
    blocks = model.stream(audio, sample_rate)
    mapper: Mapper = _as_it_comes if is_live(audio) else _on_every_core
    settings = model.card.detection
    if isinstance(settings, FromWindows):
        if is_live(audio):
            tell(
                f"warning: {model.folder} gives its events only when the sound ends: train it again"
            )
        events = _by_windows(model, blocks, has_hole, mapper, settings, threshold, gap_s)
    elif isinstance(settings, FromLoudness):
        events = _by_loudness(model, blocks, has_hole, mapper, settings, threshold, gap_s)
    else:
        events = _by_frames(model, blocks, mapper, settings, threshold, gap_s)
    return (event for event in events if event.label not in model.card.background)


def _as_it_comes(work: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    return map(on_one_thread(work), items)


def _on_every_core(work: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    return progress(each(work, items), "windows")


def _by_frames(
    model: Classifier,
    blocks: Iterator[np.ndarray],
    mapper: Mapper,
    settings: FromFrames,
    threshold: float | None,
    gap_s: float | None,
) -> Iterator[Event]:
    card, meter = model.card, BandMeter(model.features.rate)
    if threshold is not None:
        settings = settings.model_copy(update={"threshold": threshold})
    if gap_s is not None:
        classes = tuple(timing.model_copy(update={"gap_s": gap_s}) for timing in settings.classes)
        settings = settings.model_copy(update={"classes": classes})

    def score(placed: tuple[int, np.ndarray]) -> tuple[np.ndarray, from_frames.WindowScores]:
        row = {k: v[None] for k, v in describe_tile(model.frontend, card.steps, placed).items()}
        windows = model.scorer(row.pop("values").astype(np.float32)).astype(float)
        frames = score_frames(model.frame_head, row.pop("frames"))
        return placed[1], from_frames.WindowScores(**row, windows=windows, frames=frames)

    def heard() -> Iterator[from_frames.WindowScores]:
        for window, scores in mapper(
            score, tile(blocks, round(card.window_s * model.features.rate))
        ):
            meter.hear(window, scores.start_s[0])
            yield scores

    limits = {label: own.band_hz for label, own in zip(card.labels, settings.classes, strict=True)}
    for event in from_frames.find_events(heard(), card.labels, card.window_s, settings):
        yield meter.measure(event, limits[event.label])


def _by_loudness(
    model: Classifier,
    blocks: Iterator[np.ndarray],
    has_hole: HasHole,
    mapper: Mapper,
    settings: FromLoudness,
    threshold: float | None,
    gap_s: float | None,
) -> Iterator[Event]:
    rate = model.features.rate
    meter, pace = BandMeter(rate), min(FASTEST_RATE / rate, 1)

    def score(sound: Sound) -> from_loudness.Named:
        return sound, model.scores(sound.wave) if is_sound(sound.wave) else None

    def named() -> Iterator[from_loudness.Named]:
        sounds = cut_sounds(blocks, rate, model.card.window_s, FRAME_S * pace, has_hole)
        for sound, scores in mapper(score, sounds):
            meter.hear(sound.wave, sound.end_s - len(sound.wave) / rate)
            yield sound, scores

    gap_s = settings.gap_s * pace if gap_s is None else gap_s
    for event in from_loudness.find_events(named(), model.card, gap_s, threshold):
        yield meter.measure(event, None)


def _by_windows(
    model: Classifier,
    blocks: Iterator[np.ndarray],
    has_hole: HasHole,
    mapper: Mapper,
    settings: FromWindows,
    threshold: float | None,
    gap_s: float | None,
) -> Iterator[Event]:
    """These models need the whole recording before they give any event."""
    rate, window_s = model.features.rate, model.card.window_s

    def score(placed: tuple[int, np.ndarray]) -> tuple[float, np.ndarray, np.ndarray, float]:
        start, window = placed
        levels = band_levels(window, rate, window_s)
        return start / rate, model.judge(window)[0], levels, (start + len(window)) / rate

    heard = mapper(score, tile(blocks, round(window_s * rate)))
    starts_s, chances, levels, ends_s = map(np.array, zip(*heard, strict=True))
    damaged = np.array(list(map(has_hole, starts_s, ends_s)))
    for start, end, label, probability in from_windows.find_events(
        from_windows.Track(model.labels, window_s, starts_s, chances, levels, damaged),
        settings.gap_s if gap_s is None else gap_s,
        settings.threshold if threshold is None else threshold,
        settings.background_weight,
    ):
        if start < ends_s[-1]:  # A recording shorter than a window is repeated to fill it.
            yield Event(start, min(end, float(ends_s[-1])), label, probability).within(0, rate / 2)

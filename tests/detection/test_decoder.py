from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import scipy.ndimage
from hypothesis import given
from hypothesis import strategies as st

from earmark.detection import from_loudness
from earmark.detection.decoder import Decoder
from earmark.detection.events import Event, match
from earmark.detection.from_windows import Track, find_events, weigh_background
from earmark.detection.sounds import Sound, cut_sounds
from earmark.detection.tuning import class_timings
from earmark.models.calibration import Softmax
from sounds import RATE, noise, scene


@given(
    st.lists(st.sampled_from([0, 0, 0.4, 0.9]), min_size=1),
    st.integers(0, 3),
    st.lists(st.integers(0, 40)),
)
def test_runs_are_the_closed_mask_however_the_steps_arrive(chances, gap, cuts):
    active, decoder, runs = np.array(chances)[:, None], Decoder(np.array([gap])), []
    times = np.arange(len(active))[:, None] + np.array([0.0, 1])
    for part in np.split(np.arange(len(active)), sorted(cuts)):
        runs += decoder.push(times[part], active[part], active[part])
    runs += decoder.close()
    closed = scipy.ndimage.binary_closing(np.pad(active[:, 0] > 0, 9), np.ones(gap + 1))[9:-9]
    spans = [span for [span] in scipy.ndimage.find_objects(scipy.ndimage.label(closed)[0])]
    assert [slice(run.start_s, run.end_s) for run in runs] == spans
    assert [run.peak for run in runs] == [active[span].max() for span in spans]
    assert [run.means[0] for run in runs] == pytest.approx([active[span].mean() for span in spans])


@given(st.integers(1, 6 * RATE), st.integers(500, 3 * RATE))
def test_sounds_cover_a_stream_whatever_its_blocks(length, block):
    wave = scene(6, [(1, 1.4, "low"), (2, 5.2, "high")])[:length]
    whole = list(cut_sounds([wave], RATE, 1))
    split = list(cut_sounds(np.split(wave, range(block, length, block)), RATE, 1))
    assert [(s.start_s, s.end_s, s.loud) for s in split] == [
        (s.start_s, s.end_s, s.loud) for s in whole
    ]
    assert [0, *(s.end_s for s in whole)] == [*(s.start_s for s in whole), length / RATE]
    assert all(len(sound.wave) for sound in whole)


def test_an_event_counts_once_and_by_its_overlap():
    found = [(0, 10, "a", 0.6), (0, 9, "a", 0.9), (20, 22.9, "a", 1), (37, 40, "a", 1)]
    found += [(50, 60, "b", 1)]
    true = [(start, start + 10, "a") for start in (0, 20, 30, 50)]
    assert match([Event(*event) for event in found], true) == [False, True, False, True, False]


def test_earlier_formats_weigh_their_background():
    weighed = weigh_background(np.array([0.2, 0.8]), ["background", "owl"], 12)
    assert weighed == pytest.approx([0.75, 0.25])


def test_earlier_formats_part_two_sounds_at_a_pause():
    levels = np.full((8, 20, 8), -60)
    levels[5:7, :10] = -20
    probabilities = np.eye(3)[[2, 2, 2, 2, 2, 0, 1, 2]] * 0.985 + 0.005
    track = Track(["cat", "dog", "background"], 1, np.arange(8.0), probabilities, levels)
    assert [e[:3] for e in find_events(track, 1, 0.5)] == [(5, 5.5, "cat"), (6, 6.5, "dog")]


def test_earlier_formats_keep_a_label_through_a_flicker():
    chances = np.array([0.99, 0.3, 0.99, 0.99, 0.01, 0.01, 0.01])
    probabilities = np.column_stack([chances, 1 - chances, 0 * chances])
    track = Track(["a", "b", "background"], 1, np.arange(7.0), probabilities, np.zeros((7, 20, 8)))
    assert [event[:3] for event in find_events(track, 0.5, 0.5)] == [(0, 4, "a"), (4, 7, "b")]


def test_each_class_gets_its_gap_from_its_pauses_and_overlaps_do_not_count():
    starts = np.arange(20.0)
    owls = pd.DataFrame({"start_s": 10 * starts, "end_s": 10 * starts + 1, "label": "owl"})
    owls.loc[[3, 9], "end_s"] += 10
    clicks = pd.DataFrame({"start_s": starts / 10, "end_s": starts / 10 + 0.06, "label": "click"})
    events = pd.concat([owls, clicks], ignore_index=True).assign(clip=0, low_hz=200, high_hz=900)
    click, owl = class_timings(events, ["click", "owl"])
    assert (click.gap_s, owl.gap_s, owl.typical_s) == pytest.approx((0.02, 0.9, 1))


@pytest.mark.parametrize(("floor_known", "labels"), [(True, ["b"]), (False, ["a", "b", "a"])])
def test_what_does_not_stand_out_counts_only_until_something_does(floor_known, labels):
    calibration = Softmax(temperature=0.1, unknown_below=(0.5, 0.5), typical=0.8)
    card = SimpleNamespace(labels=["a", "b"], background=[], calibration=calibration)
    sounds = [
        (Sound(2 * i, 2 * i + 2, noise(1), bool(loud), floor_known), np.eye(2)[loud])
        for i, loud in enumerate([0, 1, 0])
    ]
    assert [event.label for event in from_loudness.find_events(sounds, card, 0.5, None)] == labels


def test_an_instant_is_found_by_the_event_that_covers_it():
    found = [Event(1, 3, "a", 0.9), Event(4, 4.4, "a", 0.9), Event(1.5, 2.5, "a", 0.5)]
    assert match(found, [(2, 2, "a"), (4.5, 4.5, "a"), (0.5, 0.5, "a")]) == [True, False, False]

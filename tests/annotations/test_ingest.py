import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.annotations.ingest import make_study
from earmark.annotations.listing import Entry, as_table
from earmark.annotations.targets import Events, step_targets, window_targets
from earmark.core.params import StudySettings
from earmark.errors import EarmarkError
from sounds import RATE, noise, write


@pytest.fixture
def study_of(tmp_path):
    def study_of(*rows, **settings):
        entries = []
        for name, label, fields in ((*row, {})[:3] for row in rows):
            path = write(tmp_path / f"{name}.wav", noise(6.5, ord(name)))
            entries.append(Entry(name, path, label, group=name, **fields))
        return make_study(as_table(entries), StudySettings(dataset="any", **settings))

    return study_of


def span(start_s, end_s, **fields):
    return {"start_s": start_s, "end_s": end_s} | fields


def test_one_label_each_makes_clips_and_any_other_number_makes_tags(study_of):
    assert study_of(("a", "owl"), ("b", "fox")).facts.task == "clips"
    study = study_of(("a", "owl"), ("a", "fox"), ("b", "fox"), ("c", ""))
    assert (study.facts.task, study.labels) == ("tags", ["fox", "owl"])
    assert study.present.tolist() == [[True, True], [True, False], [False, False]]
    assert study.known.all()
    assert list(study.clips["label"]) == ["fox;owl", "fox", ""]


def test_events_may_overlap_and_stay_inside_their_recording(study_of):
    rows = [
        ("a", "owl", span(0.9, 3)),
        ("a", "click", span(2 + 1e-15, 2)),
        ("a", "owl", span(6.3, 9)),
    ]
    study = study_of(*rows, ("a", "background", span(4, 5)), ("b", ""), ("c", "owl"))
    found = study.events[["start_s", "end_s", "label"]].round(6).to_numpy().tolist()
    assert found == [[0.9, 3, "owl"], [1.6, 2.4, "click"], [6.3, 6.5, "owl"]]
    assert list(study.clips["timed"]) == [True, True, False]
    with pytest.raises(EarmarkError, match=r"row 2: it lasts 6\.5 s"):
        study_of(("a", "owl", span(70, 71, origin="a.txt, row 2")))


def test_a_verdict_speaks_of_its_own_span_and_not_this_of_one_class(study_of):
    study = study_of(
        ("a", "owl", span(0, 1, partial=True)),
        ("a", "owl", span(2, 3, partial=True, present=False)),
        ("a", "fox", span(4, 5, partial=True)),
        ("b", "", span(0, 2, partial=True)),
    )
    assert study.facts.task == "tags"
    assert study.clips[["start_s", "duration_s"]].to_numpy().tolist() == [
        [0, 1],
        [2, 1],
        [4, 1],
        [0, 2],
    ]
    assert study.present.astype(int).tolist() == [[0, 1], [0, 0], [1, 0], [0, 0]]
    assert study.known.astype(int).tolist() == [[1, 1], [0, 1], [1, 1], [1, 1]]


def test_the_usual_names_are_background_unless_a_parameter_says_otherwise(study_of):
    rows = ("a", "owl"), ("b", "Noise"), ("c", "Other")
    assert study_of(*rows).facts.background == ("Noise", "Other")
    assert "Noise, Other" in study_of(*rows).facts.notes[-1]
    assert study_of(*rows, background=()).facts.background == ()
    with pytest.raises(EarmarkError, match="background: the study has no 'wind'"):
        study_of(*rows, background=("wind",))


def test_a_window_holds_every_class_that_fills_more_than_a_sliver():
    events = Events(np.array([0.9, 1.5, 4.45]), np.array([3, 1.52, 4.55]), np.array([0, 1, 1]))
    expected = [[0, 1, 1, 0, 0], [0, 1, 0, 0, 1]]
    assert window_targets(np.arange(5.0), 1, events, 2).T.astype(int).tolist() == expected


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(40, 90)), min_size=1, max_size=9))
def test_steps_keep_touching_events_apart(milliseconds):
    edges = np.cumsum(milliseconds) / 1000
    events = Events(edges[::2], edges[1::2], np.zeros(len(milliseconds), int))
    filled = step_targets(np.arange(120) / 100, 0.01, events, 1)[:, 0] >= 0.5
    assert np.sum(np.diff(filled, prepend=False) & filled) == len(milliseconds)


def test_an_event_inside_another_of_its_class_takes_nothing_from_it():
    events = Events(np.array([0.0, 5]), np.array([60.0, 6]), np.zeros(2, int))
    assert step_targets(np.arange(70.0), 1, events, 1).sum() == 60


def test_a_verdict_does_not_stop_clips_from_being_grouped_by_ear(tmp_path):
    def entry(name, label, hertz, seed, **fields):
        times = np.arange(RATE) / RATE
        hum = sum(np.sin(2 * np.pi * hertz * n * times) for n in range(1, 20)) / 50
        return Entry(name, write(tmp_path / name, hum + noise(1, seed)), label, **fields)

    hums = dict(zip("abcdefgh", [211, 211, 277, 277, 331, 331, 367, 367], strict=True))
    entries = [entry(f"{n}.wav", "owl", hertz, ord(n)) for n, hertz in hums.items()]
    entries.append(entry("night.wav", "fox", 211, 0, **span(0, 0.5, partial=True)))
    study = make_study(as_table(entries), StudySettings(dataset="any"))
    assert "8 by ear" in study.facts.grouping
    assert study.clips["group"].nunique() == 5

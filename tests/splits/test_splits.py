import time
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from earmark.core.params import StudySettings
from earmark.errors import EarmarkError
from earmark.splits.dealing import deal, hold_out
from earmark.splits.description import describe, untested
from earmark.splits.folds import ROLES, folds_digest, load_folds, save_folds, split


def study_of(labels, groups, folds="", official=False):
    """As much of a study as a split reads. Each clip's labels are the letters of a string."""
    classes = sorted(set("".join(labels)))
    groups = np.array(list(groups))
    single = all(len(own) == 1 for own in labels)
    return SimpleNamespace(
        clips=pd.DataFrame(
            {"name": range(len(groups)), "group": groups.astype(str), "fold": folds}
        ),
        groups=pd.factorize(groups)[0],
        labels=classes,
        present=np.array([[label in own for label in classes] for own in labels]),
        facts=SimpleNamespace(
            official_folds=official, grouping="", task="clips" if single else "tags"
        ),
    )


def folds_of(study, seed=0):
    return split(study, StudySettings(dataset="any"), seed)


def assert_honest(study, folds):
    for fold in folds:
        parts = [set(study.groups[getattr(fold, role)]) for role in ROLES]
        assert all(parts)
        assert sum(map(len, parts)) == len(set.union(*parts))
        learnt, validated = (study.present[part].any(0) for part in (fold.train, fold.validation))
        if (validated & ~learnt).any():  # Only where no group could be spared without that loss.
            rest = np.concatenate([fold.train, fold.validation])
            assert study.facts.task == "tags"
            assert (validated & learnt).any()
            assert not hold_out(study.present[rest], study.groups[rest], 0.125, 0).any()


@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 25)), min_size=20), st.integers(0, 9)
)
def test_each_clip_is_tested_once_and_no_group_has_two_roles(clips, seed):
    labels, groups = map(np.array, zip(*clips, strict=True))
    assume(len(set(labels)) > 1)
    assume(all(len(set(groups[labels == label])) >= 5 for label in set(labels)))
    study = study_of(labels, groups)
    folds = folds_of(study, seed)
    assert_honest(study, folds)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(clips)))
    for fold in folds:
        assert len(fold.train) + len(fold.validation) + len(fold.test) == len(clips)
        assert set(labels[fold.train]) == set(labels)


@given(
    st.lists(
        st.tuples(st.text("abcde", max_size=3), st.integers(0, 15), st.integers(0, 5)), min_size=1
    ),
    st.sampled_from([[""], ["", "", "train"], ["train", "train", "test"], ["1", "2", "", "train"]]),
)
def test_any_labels_and_folds_give_an_honest_split_or_a_refusal(clips, names):
    labels, groups, picks = zip(*clips, strict=True)
    assume(any(labels))
    study = study_of(labels, groups, [names[pick % len(names)] for pick in picks])
    try:
        folds = folds_of(study)
    except EarmarkError:
        return
    assert_honest(study, folds)
    tested = np.concatenate([fold.test for fold in folds])
    assert len(set(tested)) == len(tested)
    if "not used" not in describe(study, folds) and set(study.clips["fold"]) != {"train"}:
        assert "train" not in set(study.clips["fold"][tested])


def test_a_rare_class_is_spread_over_every_fold():
    labels = np.array(list("c" * 380 + "r" * 8))
    for fold in folds_of(study_of(labels, range(388))):
        assert (labels[fold.test] == "c").sum() == 76
        assert (labels[fold.test] == "r").sum() in (1, 2)
        assert (labels[fold.validation] == "c").sum() == 38
        assert (labels[fold.validation] == "r").sum() == 1


def test_a_class_with_two_groups_is_never_dealt_into_one_fold():
    present = np.array([[0, 1]] * 100 + [[1, 0]] * 100, bool)
    groups = np.repeat([0, 1, 2, 3], [99, 41, 45, 15])
    assert len(set(deal(present, groups, 2, 0)[:100])) == 2


@pytest.mark.parametrize("clips_a_group", [1, 5, 20])
def test_many_overlapping_classes_are_spread_and_validation_gets_its_share(clips_a_group):
    rng = np.random.default_rng(0)
    present = rng.random((700, 87)) < 0.4 / np.arange(1, 88)
    present[:, -1] = np.arange(700) == 3
    letters = np.array([chr(0x100 + number) for number in range(87)])
    study = study_of(["".join(letters[row]) for row in present], np.arange(700) // clips_a_group)
    folds = folds_of(study)
    assert_honest(study, folds)
    assert len(folds) == 5
    for fold in folds:
        assert 110 <= len(fold.test) <= 170
        assert 0.09 < len(fold.validation) / (700 - len(fold.test)) < 0.16
    sources = [len(set(study.groups[column])) for column in study.present.T]
    assert untested(study, folds) == [
        c for c, n in zip(study.labels, sources, strict=True) if n == 1
    ]
    assert letters[-1] in untested(study, folds)


def test_a_class_with_one_source_is_trained_and_named_as_untested():
    study = study_of("ab" * 10 + "cc", [*range(20), 20, 20])
    folds = folds_of(study)
    assert len(folds) == 5
    assert all({20, 21} <= set(fold.train) for fold in folds)
    assert describe(study, folds).endswith("another to test on: c.")


@pytest.mark.parametrize("species", [["abx", "aby", "abz"], ["abcv", "abw", "acx", "ay", "abz"]])
def test_a_few_recordings_that_each_have_a_species_of_their_own_are_split(species):
    study = study_of(species, range(len(species)))
    folds = folds_of(study)
    assert_honest(study, folds)
    assert sum(len(fold.test) for fold in folds) == len(species)
    assert untested(study, folds) == [own[-1] for own in species]


def test_a_detector_learns_and_is_tuned_on_recordings_with_times():
    study = study_of("a" * 3 + "b" * 20, range(23))
    study.facts.task, study.clips["timed"] = "events", np.arange(23) < 3
    for fold in folds_of(study):
        assert min(fold.train) < 3
        assert min(fold.validation) < 3
    study.clips["timed"] = np.arange(23) < 1
    with pytest.raises(EarmarkError, match="too few recordings are annotated with times"):
        folds_of(study)


def test_few_groups_give_fewer_folds_or_a_refusal_that_says_what_to_record():
    assert len(folds_of(study_of("a" * 9 + "bbb", range(12)))) == 3
    with pytest.raises(EarmarkError, match=r"(?s)'b' has one group: 9\n.*more sites.*--group"):
        folds_of(study_of("a" * 9 + "bbb", [*range(9), 9, 9, 9]))
    with pytest.raises(EarmarkError, match=r"(?s)too few groups.*'a' has 2 groups: 0, 1"):
        folds_of(study_of("aabb", range(4)))
    with pytest.raises(EarmarkError, match="'c' has one group"):
        folds_of(study_of("ab" * 5 + "c" * 30, [*range(10), *[10] * 30]))


def test_a_given_split_is_used_and_its_training_clips_sit_out_while_their_group_is_tested():
    labels, groups, names = "ab" * 6, [*range(11), 0], ["train"] * 8 + ["test"] * 4
    study = study_of(labels, groups, names)
    [fold] = folds_of(study)
    assert list(fold.test) == [8, 9, 10, 11]
    assert sorted([*fold.train, *fold.validation]) == list(range(1, 8))
    told = describe(study, [fold])
    assert "Your own train/test split was used" in told
    assert "shipped model has learnt from those too" in told
    assert "while their group was tested: 1 clip." in told


def test_given_folds_are_mended_unless_they_are_official():
    labels, groups, names = "ab" * 9, [*range(17), 0], list("111111222222333333")
    study = study_of(labels, groups, names)
    folds = folds_of(study)
    assert list(folds[0].test) == [0, 1, 2, 3, 4, 5, 17]
    assert "rest of their group: 1 clip." in describe(study, folds)
    study = study_of(labels, groups, names, official=True)
    folds = folds_of(study)
    assert list(folds[0].test) == [0, 1, 2, 3, 4, 5]
    assert "3 official folds" in describe(study, folds)


def test_a_given_split_that_parts_every_group_is_replaced():
    study = study_of("ab" * 10, [*range(10)] * 2, ["train"] * 10 + ["test"] * 10)
    folds = folds_of(study)
    assert sum(len(fold.test) for fold in folds) == 20
    assert "Your own split was not used" in describe(study, folds)


def test_never_tested_clips_train_unless_their_group_is_held_out(tmp_path):
    study = study_of("ab" * 11, [*range(20), 0, 99], [""] * 20 + ["train"] * 2)
    save_folds(tmp_path / "folds.csv", folds_of(study), 22)
    folds = load_folds(tmp_path / "folds.csv")
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(20))
    for fold in folds:
        assert 21 in fold.train
        assert (20 in fold.train) == (0 in fold.train)
        assert 20 not in fold.validation


def test_the_digest_follows_groups_and_folds():
    singly, in_pairs = study_of("aabb" * 10, range(40)), study_of("aabb" * 10, np.arange(40) // 2)
    digests = [folds_digest(folds_of(*how)) for how in [(singly,), (in_pairs,), (singly, 1)]]
    assert len(set(digests)) == 3
    assert folds_digest(folds_of(singly)) == digests[0]


def test_time_grows_in_step_with_the_clips():
    def seconds(clips):
        present, start = np.eye(50, dtype=bool)[np.arange(clips) % 50], time.process_time()
        deal(present, np.arange(clips), 5, 0)
        hold_out(present, np.arange(clips), 0.125, 0)
        return time.process_time() - start

    assert seconds(40_000) < 25 * seconds(4_000)

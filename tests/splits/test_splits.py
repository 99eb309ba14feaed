import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from earmark.annotations.study import Facts, Study
from earmark.core.params import StudySettings
from earmark.errors import EarmarkError
from earmark.splits.folds import split


def folds_of(labels, groups, given_folds="", official=False, seed=0):
    clips = pd.DataFrame({"label": list(labels), "group": list(groups), "fold": given_folds})
    facts = Facts(window_s=1, grouping="", annotated=False, official_folds=official)
    return split(Study(facts, clips), StudySettings(dataset="any"), seed)


@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 25)), min_size=20), st.integers(0, 9)
)
def test_each_clip_is_tested_once_and_no_group_has_two_roles(clips, seed):
    labels, groups = map(np.array, zip(*clips, strict=True))
    assume(all(len(set(groups[labels == label])) >= 5 for label in set(labels)))
    folds = folds_of(labels, groups, seed=seed)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(clips)))
    for fold in folds:
        parts = fold.train, fold.validation, fold.test
        assert sum(map(len, parts)) == len(clips)
        assert sum(len(set(groups[part])) for part in parts) == len(set(groups))
        assert set(labels[fold.train]) == set(labels)
        assert len(fold.validation)


def test_a_rare_class_is_spread_over_every_fold():
    labels = np.array(["common"] * 380 + ["rare"] * 8)
    for fold in folds_of(labels, range(388)):
        assert (labels[fold.test] == "common").sum() == 76
        assert (labels[fold.test] == "rare").sum() in (1, 2)
        assert (labels[fold.validation] == "common").sum() == 38
        assert (labels[fold.validation] == "rare").sum() == 1


def test_few_groups_give_fewer_folds_or_a_refusal():
    assert len(folds_of("a" * 9 + "bbb", range(12))) == 3
    with pytest.raises(EarmarkError, match="'b' has one"):
        folds_of("a" * 9 + "bbb", [*range(9), 9, 9, 9])
    with pytest.raises(EarmarkError, match="too few groups"):
        folds_of("aabb", range(4))


def test_a_given_split_is_used_and_mended_unless_it_is_official():
    labels, groups, given_folds = "ab" * 6, [*range(11), 0], ["train"] * 8 + ["test"] * 4
    [fold] = folds_of(labels, groups, given_folds)
    assert list(fold.test) == [8, 9, 10]
    [fold] = folds_of(labels, groups, given_folds, official=True)
    assert list(fold.test) == [8, 9, 10, 11]


def test_a_given_split_that_parts_every_group_is_replaced():
    assert len(folds_of("ab" * 10, [*range(10)] * 2, ["train"] * 10 + ["test"] * 10)) == 5

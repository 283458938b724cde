import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lesionlab as ll
from lesionlab.datasets.partition import partition
from lesionlab.training.holdout import choose_holdout


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 12)), min_size=1), st.integers(0, 9))
def test_groups_stay_whole(rows, seed):
    labels, groups = np.array(rows).T
    parts = partition(labels, groups, [0.5, 0.3, 0.2], seed)
    assert all(len(set(parts[groups == group])) == 1 for group in groups)


def test_rare_classes_keep_their_share():
    groups = np.repeat(np.arange(500), 2)
    labels = groups < 10
    held = partition(labels, groups, [0.8, 0.2], seed=1) == 1
    assert (held[labels].sum(), held[~labels].sum()) == (4, 196)


def test_outer_and_inner_splits_keep_patients_apart(halves):
    train, test = halves
    held = choose_holdout(train, seed=0)
    sides = [set(rows["patient"]) for rows in (test.table, train.table[held], train.table[~held])]
    assert all(sides) and sum(map(len, sides)) == len(set.union(*sides))


def test_a_class_of_one_patient_cannot_be_split(clinic):
    data = ll.load_dataset(clinic)
    data.table.loc[0, "label"] = "rare"
    with pytest.raises(ll.LesionlabError, match="class rare"):
        data.split()

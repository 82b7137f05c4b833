"""Held-out rows never take a common value away from training, and never hold a copy of a rare training row."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.model_selection import KFold

from rgm_sdrl import SDRL, RGMSampler, Trainer
from rgm_sdrl.datasets.records import with_test_rows
from rgm_sdrl.validation.copies import row_codes
from rgm_sdrl.validation.splits import folds, split

SEEDS = st.integers(0, 10**6)


@given(SEEDS, st.integers(2, 60), st.sampled_from([0.1, 0.5, 0.9]))
def test_common_rows_and_values_stay_in_training_and_rare_copies_stay_together(seed, levels, fraction):
    rng = np.random.default_rng(seed)
    table = np.column_stack([rng.zipf(1.5, 300) % levels, rng.integers(0, 3, 300)])
    training, held_out = split(row_codes(table), fraction, seed, categories=[table[:, 0]])

    assert sorted([*training, *held_out]) == list(range(300))
    rows = pd.Series(list(map(tuple, table)))
    for row, count in rows.value_counts().items():
        in_training = sum(other == row for other in rows[training])
        assert in_training > 0 if count >= 5 else in_training in (0, count)
    values, counts = np.unique(table[:, 0], return_counts=True)
    assert set(values[counts >= 5]) <= set(table[training, 0])


@given(SEEDS)
def test_rows_are_grouped_as_by_brute_force_in_any_container(seed):
    table = np.random.default_rng(seed).integers(0, 2, (40, 4)).astype(float)
    expected = pd.factorize(pd.Series(list(map(tuple, table))))[0]
    with_text = pd.DataFrame(table).astype({0: str})
    for x, y in ((table, None), (sparse.csr_array(table), None), (with_text, None), (table[:, :3], table[:, 3])):
        assert row_codes(x, y).tolist() == expected.tolist()


@pytest.mark.parametrize("seed", range(5))
def test_a_runs_split_trains_on_every_branch_and_class_and_tests_on_its_share(seed):
    branch = pd.DataFrame({"branch": np.repeat(list("abcdefgh"), 50)})
    y = pd.Series(["rare"] + ["yes", "no", "no"] * 133)
    data = with_test_rows(branch, y, 0.25, seed)
    assert data.x["branch"].nunique() == 8 and set(data.y) == {"rare", "yes", "no"}
    assert len(data.x_test) in (99, 100)


def test_sdrl_learns_every_level_of_a_table_with_few_distinct_rows():
    level = np.random.default_rng(0).integers(0, 9, 900)
    table = pd.DataFrame({"level": np.array(list("abcdefghi"))[level]})
    model = SDRL(2, trainer=Trainer(steps=100), random_state=0).fit(table, np.array(list("uvw"))[level % 3])
    assert (model.predict(table) == np.array(list("uvw"))[level % 3]).all()


@pytest.mark.slow
def test_adults_husbands_are_men(real_data):
    adult = pd.read_csv(real_data / "tables/adult.csv").rename(columns=lambda name: name.replace(".", "-"))
    table = adult[[name for name in adult if name.startswith(("marital", "relationship", "sex"))]]
    samples = RGMSampler(trainer=Trainer(steps=200), random_state=0).fit(table).sample(4000)
    husbands = samples[samples["relationship"].str.contains("Husband")]
    assert len(husbands) > 1000 and husbands["sex"].str.contains("Female").mean() < 0.005


def people_and_classes(seed):
    rng = np.random.default_rng(seed)
    people = rng.permutation(np.repeat(np.arange(40), rng.integers(1, 12, 40)))
    return people, rng.choice(3, len(people), p=[0.9, 0.08, 0.02])


@given(SEEDS, st.sampled_from([0.05, 0.3]), st.sampled_from([30, np.inf]))
def test_no_group_lies_on_both_sides_and_training_has_every_class(seed, fraction, at_most):
    people, classes = people_and_classes(seed)
    limits = {"at_least": 4, "at_most": at_most, "categories": [people], "classes": classes}
    training, held_out = split(row_codes(classes[:, None]), fraction, seed, groups=people, **limits)
    assert sorted([*training, *held_out]) == list(range(len(people)))
    assert not set(people[training]) & set(people[held_out])
    assert 4 <= len(held_out) <= at_most and set(classes[training]) == set(classes)


@given(SEEDS, st.integers(2, 7))
def test_folds_hold_each_group_out_once_and_share_the_rarest_class(seed, count):
    people, classes = people_and_classes(seed)
    found = folds(np.arange(len(people)), count, seed, groups=people, classes=classes)
    assert sorted(np.concatenate([fold.held_out for fold in found])) == list(range(len(people)))
    assert not any(set(people[training]) & set(people[held_out]) for training, held_out in found)
    rarest = pd.Series(classes).value_counts()
    if rarest.is_unique:
        holders = [len(set(people[rows][classes[rows] == rarest.index[-1]])) for _, rows in found]
        assert np.ptp(holders) <= 1


@given(SEEDS, st.integers(2, 7), st.integers(7, 50))
def test_folds_of_distinct_rows_are_scikit_learns(seed, count, rows):
    expected = KFold(count, shuffle=True, random_state=seed).split(np.arange(rows))
    for ours, theirs in zip(folds(np.arange(rows), count, seed), expected, strict=True):
        assert ours.held_out.tolist() == theirs[1].tolist()

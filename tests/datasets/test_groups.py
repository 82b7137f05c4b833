"""A run's test rows are of other people than its training rows."""

import logging

import numpy as np
import pandas as pd
import pytest

from rgm_sdrl.columns.groups import read_groups
from rgm_sdrl.datasets.user import arrays, table
from rgm_sdrl.errors import InputError

PEOPLE = np.tile(np.arange(60), 4)


def visits(path, name):
    """Each person's height is theirs alone."""
    ids = [f"P{person:04}" for person in PEOPLE]
    pd.DataFrame({name: ids, "height": 150 + PEOPLE / 2, "pulse": np.arange(240) * 0.37}).to_csv(path, index=False)
    return path


def people_on_both_sides(data):
    return set(data.x["height"]) & set(data.x_test["height"])


def test_a_persons_repeating_id_is_used_unaided_and_the_run_says_so(tmp_path, caplog):
    path = visits(tmp_path / "visits.csv", "patient_id")
    with caplog.at_level(logging.INFO, "rgm_sdrl.datasets.user"):
        data = table(path, "pulse")
    assert not people_on_both_sides(data) and len(data.x_test) == 48
    assert data.groups.tolist() == pd.factorize(data.x["height"])[0].tolist()
    assert "the same patient_id are one person's" in caplog.text
    assert people_on_both_sides(table(path, "pulse", group=None))


def test_a_named_group_is_no_feature(tmp_path):
    data = table(visits(tmp_path / "plots.csv", "plot"), "pulse", group="plot")
    assert not people_on_both_sides(data) and list(data.x) == ["height"] and "plot" in data.with_ids[0]


def test_an_array_of_groups_in_an_npz_holds_for_each_fold(tmp_path):
    np.savez(tmp_path / "rows.npz", x=np.column_stack([PEOPLE, np.arange(240)]), groups=PEOPLE)
    data = arrays(tmp_path / "rows.npz")
    assert not set(data.x[:, 0]) & set(data.x_test[:, 0])
    data.folds = 3
    for (x, _, x_test, _), groups in zip(data.splits(), data.training_groups(), strict=True):
        assert not set(x[:, 0]) & set(x_test[:, 0]) and len(groups) == len(x)


@pytest.mark.parametrize(
    ("groups", "cause"), [("ward", "must name one column"), ([1, 2], "one id for each row"), ([7] * 3, "one group")]
)
def test_bad_groups_are_refused_by_their_cause(groups, cause):
    with pytest.raises(InputError, match=cause):
        read_groups(pd.DataFrame({"pulse": [1.0, 2.0, 3.0]}), groups)

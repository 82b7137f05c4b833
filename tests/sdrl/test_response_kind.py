"""Small counts and scores are numbers, and numbered labels are classes."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_digits, load_iris, load_wine, make_blobs

from rgm_sdrl import SDRL, Trainer
from rgm_sdrl.estimators.response_kind import response_kind

pytestmark = pytest.mark.filterwarnings("ignore::rgm_sdrl.errors.LinearFeaturesWarning")
RNG = np.random.default_rng(0)
X = RNG.normal(size=(500, 3))
MEANS = np.exp(0.4 * X[:, 0] - 0.8)
VISITS = RNG.poisson(MEANS)
OTHER_COUNTS = {
    "overdispersed": RNG.negative_binomial(1, 1 / (1 + 2 * MEANS)),
    "with extra zeros": RNG.poisson(5 * MEANS) * (X[:, 1] > 0),
    "from 1": VISITS + 1,
    "with gaps": np.where(X[:, 2] > 2, np.nan, VISITS),
}


def are_numbers(x, y):
    return response_kind(x, y, "auto", groups=None, few_are_classes=False).winner == "numbers"


def test_the_prediction_of_a_count_is_its_mean():
    model = SDRL(trainer=Trainer(steps=2), random_state=0).fit(X, VISITS)
    assert np.abs(model.predict(X) - MEANS).mean() < 0.1 and "response: numbers (the evidence" in str(model.choices_)


@pytest.mark.parametrize("kind", OTHER_COUNTS)
def test_counts_need_not_be_poisson(kind):
    assert are_numbers(X, OTHER_COUNTS[kind])


@pytest.mark.parametrize("load", [load_wine, load_iris, load_digits])
def test_scikit_learns_labels_are_classes(load):
    assert not are_numbers(*load(return_X_y=True))


@pytest.mark.parametrize("sizes", [[300, 90, 15], [300, 150, 40, 10], [970, 20, 10]])
def test_labels_that_thin_out_like_counts_are_classes_if_x_tells_them_apart(sizes):
    assert not are_numbers(*make_blobs(sizes, 4, random_state=0))


def test_labels_around_a_common_middle_one_are_classes():
    assert not are_numbers(X, np.random.default_rng(0).choice(3, 500, p=[0.1, 0.8, 0.1]))


@pytest.mark.parametrize(
    ("y", "options"),
    [
        (VISITS, {"response": "classes"}),
        (VISITS, {"class_weight": "balanced"}),
        (VISITS, {"recipe": "stable"}),
        (pd.Series(VISITS, dtype="category"), {}),
        (VISITS.clip(max=1), {}),
    ],
)
def test_counts_are_classes_on_request_and_so_are_two_values(y, options):
    assert SDRL(**options).settings_for(X, y).classes


def test_a_few_rows_that_favour_classes_by_chance_do_not_make_counts_labels():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1400, 5))
    counts = rng.poisson(np.exp(0.6 * x[:, 0] - 0.7))
    assert are_numbers(x[:400], counts[:400])


def test_a_score_is_ordered_and_numbered_classes_are_not():
    grade = np.digitize(X[:, 0], [-1.2, -0.4, 0.4, 1.2])
    assert are_numbers(X, grade + 1) and are_numbers(X, grade + 3)
    assert not are_numbers(X, pd.Series(grade, dtype="category"))
    assert not are_numbers(*make_blobs(300, 5, centers=6, random_state=0))


@pytest.mark.parametrize("spelt", [int, float, str])
def test_fifty_numbered_classes_are_classes(spelt):
    x, labels = make_blobs(1000, 8, centers=50, random_state=0)
    assert not are_numbers(x, labels.astype(spelt))


def test_classes_that_are_numbered_group_by_group_are_classes():
    x, labels = make_blobs(1000, 4, centers=60, random_state=0)
    assert not are_numbers(np.column_stack([x, np.eye(4)[labels // 15], labels // 15]), labels)


@given(st.integers(0, 10**6), st.sampled_from([0, 0.3, 1]))
def test_counts_ranks_and_hours_stay_numbers(seed, signal):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(1000, 4))
    counts = rng.negative_binomial(3, 1 / (1 + 3 * np.exp(signal * x[:, 0]))).clip(max=40)
    ranks = np.argsort(np.argsort(signal * x[:, 0] + (1 - signal) * rng.normal(size=1000))) // 25
    hours = (12 + np.arctan2(x[:, 0], x[:, 1]) * 12 / np.pi).astype(int)
    assert all(are_numbers(x, y) for y in (counts, ranks, hours))

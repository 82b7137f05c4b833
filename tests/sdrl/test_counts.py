"""Small counts are numbers, and numbered labels are classes."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, load_iris, load_wine, make_blobs

from rgm_sdrl import SDRL, Trainer
from rgm_sdrl.sdrl.counts import is_a_count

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


def test_the_prediction_of_a_count_is_its_mean():
    predicted = SDRL(trainer=Trainer(steps=2), random_state=0).fit(X, VISITS).predict(X)
    assert np.abs(predicted - MEANS).mean() < 0.1


@pytest.mark.parametrize("kind", OTHER_COUNTS)
def test_counts_need_not_be_poisson(kind):
    assert is_a_count(X, OTHER_COUNTS[kind])


@pytest.mark.parametrize("load", [load_wine, load_iris, load_digits])
def test_scikit_learns_labels_are_classes(load):
    assert not is_a_count(*load(return_X_y=True))


@pytest.mark.parametrize("sizes", [[300, 90, 15], [300, 150, 40, 10], [970, 20, 10]])
def test_labels_that_thin_out_like_counts_are_classes_if_x_tells_them_apart(sizes):
    assert not is_a_count(*make_blobs(sizes, 4, random_state=0))


def test_labels_around_a_common_middle_one_are_classes():
    assert not is_a_count(X, np.random.default_rng(0).choice(3, 500, p=[0.1, 0.8, 0.1]))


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
    assert is_a_count(x[:400], counts[:400])

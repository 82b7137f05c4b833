"""The measures of independence and sufficiency, on features whose answers are known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from rgm_sdrl.metrics.independence import redundancy
from rgm_sdrl.metrics.sufficiency import Rows, information

ROWS = 3000
RNG = np.random.default_rng(0)
X = RNG.normal(size=(2 * ROWS, 5))
NOISE = RNG.normal(size=2 * ROWS)


def measured(features, y, x=X):
    return information(*(Rows(x[part], features[part], y[part]) for part in (slice(ROWS), slice(ROWS, None))))


@given(st.floats(0, 0.95))
def test_the_redundancy_of_two_gaussians_is_their_squared_correlation(correlation):
    second = correlation * X[:, 0] + (1 - correlation**2) ** 0.5 * X[:, 1]
    found, reference = redundancy(np.column_stack([X[:, 0], second]))
    assert found == pytest.approx(correlation**2, abs=0.04) and abs(reference) < 0.04


def test_uncorrelated_features_that_fix_each_other_are_redundant():
    angle = np.random.default_rng(0).uniform(0, 2 * np.pi, 2000)
    assert redundancy(np.column_stack([np.cos(angle), np.sin(angle), np.cos(2 * angle), np.sin(2 * angle)]))[0] > 0.99


def test_one_feature_or_a_constant_one_is_not_redundant():
    assert redundancy(X[:, :1]) == redundancy(np.column_stack([X[:, 0], np.ones(len(X))])) == (0, 0)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_one_bit_that_the_features_lack_is_counted_as_one_bit(form):
    signs = np.sign(X)
    found = measured(signs[:, :1], (2 * (signs[:, 0] > 0) + (signs[:, 1] > 0)), form(signs))
    assert found.kept == pytest.approx(np.log(2), abs=0.01) and found.residual == pytest.approx(np.log(2), abs=0.01)
    assert found.residual_reference < 0.005


def test_a_sufficient_feature_leaves_nothing_and_half_of_it_leaves_much():
    y = (X[:, 0] + X[:, 1] + NOISE)[:, None]
    assert measured(X[:, :1] + X[:, 1:2], y).residual < 0.005
    # The true value is log(2) / 2. Bins and a finite forest both lose some of it.
    assert 0.7 < measured(X[:, :1], y).residual / (np.log(2) / 2) < 1.05


def test_a_column_that_sets_only_the_spread_is_noticed():
    y = (X[:, 0] + np.exp(X[:, 1]) * NOISE)[:, None]
    assert measured(X[:, :1], y).residual > 0.1 > 10 * measured(X[:, :2], y).residual

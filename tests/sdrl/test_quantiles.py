"""`predict_quantiles` gives intervals that hold what they say, in y's own units."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import mean_pinball_loss

from rgm_sdrl import SDRL, Trainer, load
from rgm_sdrl.errors import InputError
from rgm_sdrl.metrics.prediction import quantile_losses
from rgm_sdrl.sdrl.readout.distribution import Distribution

pytestmark = pytest.mark.filterwarnings("ignore::rgm_sdrl.errors.LinearFeaturesWarning")
RNG = np.random.default_rng(0)
X = RNG.normal(size=(2000, 2))
NEW = RNG.normal(size=(1000, 2))
LEVELS = np.array([0.05, 0.5, 0.95])


def brief(**options):
    return SDRL(**{"trainer": Trainer(steps=2), "random_state": 0} | options)


@pytest.mark.parametrize(
    "truth",
    [
        lambda x: stats.norm(100 + 30 * x, 5 * np.exp(0.5 * x)),
        lambda x: stats.lognorm(1, scale=np.exp(x)),
        lambda x: stats.norm(x, 0.01),
    ],
    ids=["growing spread", "heavy tail", "nearly exact"],
)
def test_each_rows_quantiles_have_their_levels_under_its_true_distribution(truth, tmp_path):
    brief().fit(X, truth(X[:, 0]).rvs(random_state=0)).save(tmp_path / "model")
    levels = truth(NEW[:, :1]).cdf(load(tmp_path / "model").predict_quantiles(NEW, LEVELS))
    for third in np.array_split(NEW[:, 0].argsort(), 3):
        np.testing.assert_allclose(np.median(levels[third], 0), LEVELS, atol=0.06)
        assert np.mean(levels[third, 2] - levels[third, 0]) == pytest.approx(0.9, abs=0.04)


def test_the_quantiles_follow_a_skew_where_mean_and_variance_are_the_same():
    sides = np.sign(X[:, :1])
    y = sides * (np.random.default_rng(0).exponential(size=(2000, 1)) - 1)
    new = np.array([[1.0], [-1.0]])
    found = Distribution.fit(sides, 0 * y, y, None).quantiles(new, 0 * new, np.array([0.25, 0.5, 0.75]))[:, 0]
    expected = stats.expon(-1).ppf([0.25, 0.5, 0.75])
    np.testing.assert_allclose(found, [expected, -expected[::-1]], atol=0.1)


@given(st.integers(4, 200), st.integers(0, 100))
def test_quantiles_never_cross_even_far_from_the_rows(rows, seed):
    rng = np.random.default_rng(seed)
    basis, new = rng.normal(size=(rows, 3)), 100 * rng.normal(size=(20, 3))
    y = np.round(basis[:, :2] * rng.standard_cauchy((rows, 2)))
    found = Distribution.fit(basis, basis[:, :2], y, None).quantiles(new, new[:, :2], np.linspace(1e-9, 1 - 1e-9, 30))
    assert np.isfinite(found).all() and (np.diff(found) >= -1e-9).all()


def test_an_interval_includes_the_zeros_of_a_count():
    counts = np.random.default_rng(0).poisson(np.exp(0.3 * X[:, 0] - 0.5))
    assert (brief().fit(X, counts).predict_quantiles(NEW, [0.05]) == 0).all()


def test_an_interval_follows_the_prediction_beyond_the_training_rows():
    low, high = brief().fit(X, X[:, 0] + 0.5 * NEW.ravel()).predict_quantiles([[6, 0]], [0.01, 0.99])[0]
    assert low < 6 < high


def test_several_outputs_get_an_axis_and_dates_their_type():
    model = brief().fit(X[:300], X[:300] * [1, 1000])
    assert model.predict_quantiles(NEW, 0.5).shape == (1000, 2, 1)
    assert np.median(np.abs(model.predict_quantiles(NEW)[:, :, 1] / [1, 1000] - NEW)) < 0.02
    dates = pd.Series(pd.Timestamp("2024-05-01", tz="Asia/Tokyo") + pd.to_timedelta(9 * X[:300, 0] + NEW[:300, 0], "D"))
    low, high = brief().fit(X[:300], dates).predict_quantiles(X[:300], [0.05, 0.95]).T
    assert ((low < dates) & (dates < high)).mean() == pytest.approx(0.9, abs=0.05)


def test_a_single_network_has_quantiles_if_it_held_rows_out():
    y = X[:, 0] + NEW.ravel()
    low, high = brief(recipe="stable", validation_fraction=0.3).fit(X, y).predict_quantiles(X, [0.1, 0.9]).T
    assert np.mean((low < y) & (y < high)) == pytest.approx(0.8, abs=0.05)
    with pytest.raises(InputError, match="validation_fraction above 0"):
        brief(recipe="stable").fit(X[:50], y[:50]).predict_quantiles(X)


def test_classes_bad_levels_and_older_models_are_refused():
    model = brief().fit(X[:50], X[:50, 0] > 0)
    for levels, words in (([0.5], "use predict_proba"), ([5, 95], "below 1"), ([], "empty")):
        with pytest.raises(InputError, match=words):
            model.predict_quantiles(X, levels)
    older = load(Path(__file__).parents[1] / "fixtures/release-0.3.0/models/sdrl-numbers")
    assert older.choices_["features"] in ("linear", "network")
    with pytest.raises(InputError, match="earlier version"):
        older.predict_quantiles(X)


@given(st.integers(0, 100))
def test_the_quantile_loss_of_normal_scores_is_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    y = rng.permutation(stats.norm.ppf(np.arange(1, 51) / 51))
    quantiles = rng.uniform(-2, 2, (50, 3))
    expected = np.mean([mean_pinball_loss(y, own, alpha=level) for own, level in zip(quantiles.T, LEVELS)])
    assert quantile_losses(quantiles[:, None], y[:, None], LEVELS).mean() == pytest.approx(expected)


def test_counts_are_not_predicted_far_above_their_mean_beyond_the_training_rows():
    rng = np.random.default_rng(1)
    x = rng.normal(size=(2600, 6))
    means = np.exp(-0.7 + 0.6 * x[:, 0] - 0.3 * x[:, 1])
    model = SDRL(trainer=Trainer(steps=30), random_state=0).fit(x[:600], rng.poisson(means)[:600])
    assert np.max(model.predict(x[600:]) - means[600:]) < 1

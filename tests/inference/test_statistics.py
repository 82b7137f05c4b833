"""Statistics that keep the noise of a curve, and the order and the volatility of a series."""

import numpy as np
import pytest
from scipy import stats
from scipy.signal import lfilter

from rgm_sdrl import Posterior, Trainer, load
from rgm_sdrl.inference.curves import Curves
from rgm_sdrl.inference.series import of_non_gaussian_series, of_stationary_series, of_volatile_series
from rgm_sdrl.inference.statistics import candidates

RNG = np.random.default_rng(0)
NOISE = RNG.normal(size=(500, 60))
DESIGN = np.vander(np.linspace(-1, 1, 60), 2)
COEFFICIENTS = RNG.normal(0, 100, (500, 2))
SPREADS = np.abs(RNG.standard_cauchy((500, 1)))
CURVES = COEFFICIENTS @ DESIGN.T + SPREADS * NOISE


@pytest.mark.parametrize("in_logs", [False, True])
def test_a_curves_statistics_hold_the_residual_variance_of_least_squares(in_logs):
    x = np.exp(CURVES / 1000) if in_logs else CURVES
    found = Curves.fit(x, 4, in_logs)(x)
    exact = np.log(np.linalg.lstsq(DESIGN, CURVES.T)[1])
    assert np.quantile(np.abs(found[:, 4] - exact - np.median(found[:, 4] - exact)), 0.9) < 0.05


def test_a_fit_chooses_them_for_a_curve_of_unknown_noise(untuned, tmp_path):
    theta = np.hstack([COEFFICIENTS, SPREADS])
    model = Posterior(bounds=([None, None, 0], None), trainer=Trainer(steps=1), random_state=0).fit(theta, CURVES)
    model.save(tmp_path / "model")
    model = load(tmp_path / "model")
    choice = model.choices_.made["statistics"]
    assert model.choices_["statistics"] == "curve" and choice.losses["curve"] < choice.losses["all"] - 1
    assert model.summarize(CURVES).shape == (500, 8)


def stormy(memories, rng):
    """The variance is a fifth of its usual value, and four fifths of a moving average of the squares."""
    average, steps = np.ones(len(memories)), []
    for _ in range(2000):
        steps.append(rng.normal(0, np.sqrt(0.2 + 0.8 * average)))
        average += (steps[-1] ** 2 - average) / memories
    return np.column_stack(steps)


def test_a_volatile_series_statistics_find_the_memory_of_its_variance():
    memories = np.geomspace(2, 16, 60)
    log_memories = of_volatile_series(stormy(memories, np.random.default_rng(0)))[:, 3]
    assert np.median(np.abs(log_memories - np.log(memories))) < 0.3


def test_a_non_gaussian_series_statistics_tell_tails_and_persistent_sizes_from_white_noise():
    white = NOISE.reshape(10, -1)
    in_stretches = white * np.tile(np.repeat([1, 4], 150), 10)
    shuffled = np.random.default_rng(0).permuted(in_stretches, axis=1)
    of_white, of_stretches, of_shuffled = (of_non_gaussian_series(x).mean(0) for x in (white, in_stretches, shuffled))
    mean_size, over_64_steps = 16, 24
    assert of_white[mean_size] == pytest.approx((2 / np.pi) ** 0.5, abs=0.01) and of_shuffled[mean_size] < 0.7
    assert of_shuffled[over_64_steps] == pytest.approx(-np.log(64), abs=0.3) and of_stretches[over_64_steps] > -2


def test_a_stationary_series_statistics_find_its_autocorrelation():
    x = lfilter([1], [1, -0.6], NOISE.reshape(10, -1))
    np.testing.assert_allclose(of_stationary_series(x)[:, 2:4].mean(0), [0.6, 0.36], atol=0.03)


@pytest.mark.parametrize(
    ("x", "has_order"),
    [
        (SPREADS * NOISE, False),
        (stats.poisson.ppf(stats.norm.cdf(NOISE), SPREADS.clip(0, 5)), False),
        (CURVES, True),
        (stormy(np.full(500, 3), RNG)[:, :60], True),
    ],
    ids=["trials", "counts", "curves", "volatile"],
)
def test_only_trials_may_lose_their_order(x, has_order):
    names = set(candidates(x, np.log(SPREADS)))
    assert ({"means", "trials"} <= names) != has_order and ("volatile series" in names) == has_order


def test_a_few_measurements_can_be_read_as_trials_but_a_few_different_numbers_cannot():
    rng = np.random.default_rng(0)
    theta = rng.normal(size=(500, 2))
    x = rng.normal(1000 * theta[:, :1], np.exp(theta[:, 1:]), (500, 6))
    assert "trials" in candidates(x, theta) and "trials" not in candidates(x * np.arange(1, 7), theta)

"""Rounds that close in on one observation."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from rgm_sdrl import Posterior, Trainer, load
from rgm_sdrl.errors import InputError
from rgm_sdrl.inference.conditioned import Bulk
from rgm_sdrl.inference.densities import Reweighting
from rgm_sdrl.inference.fitting import Fit, Simulations, _gains, fit_density
from rgm_sdrl.inference.priors import Prior
from rgm_sdrl.inference.stated_priors import StatedPrior
from rgm_sdrl.inference.truncation import topped_up, truncated_draws
from rgm_sdrl.training.seeds import Seeds
from rgm_sdrl.validation.ablation import without

pytestmark = pytest.mark.usefixtures("untuned")


@pytest.fixture(autouse=True)
def few_batches(monkeypatch):
    monkeypatch.setattr("rgm_sdrl.inference.simulating._BATCHES", 12)


def brief(prior, steps=1, random_state=0, **options):
    return Posterior(prior, trainer=Trainer(steps=steps, device="cpu"), random_state=random_state, **options)


def measured(theta, rng):
    return rng.normal(theta)


@pytest.fixture(scope="module")
def focused():
    with without("widening", "reweighting"):
        return brief({"mass": stats.norm(0, 300)}, 100).fit_simulator(measured, 1500, observed=[40], vectorized=True)


def test_the_later_rounds_are_spent_near_the_observation(focused):
    theta, _ = focused.simulations_
    assert len(theta) == 1500 and np.mean(np.abs(theta - 40) < 10) > 0.5
    samples = focused.sample(2000, [40], 0)["mass"]
    assert samples.mean() == pytest.approx(40, abs=0.3) and samples.std() == pytest.approx(1, abs=0.15)


def test_the_posterior_ends_where_the_last_rounds_simulations_do(focused):
    last = focused.simulations_.theta[-750:]
    inside, beyond = focused.log_prob([[last.max() - 0.2], [last.max() + 1]], [40])
    assert inside > -np.inf == beyond


def test_a_far_observation_is_refused_and_a_near_one_is_not(focused, tmp_path):
    focused.save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert model.sample(2000, [40.4], 0)["mass"].mean() == pytest.approx(40.4, abs=0.3)
    for far in (43, -500):
        with pytest.raises(InputError, match="far from it"):
            model.sample(5, [far])
        with pytest.raises(InputError, match="far from it"):
            model.log_prob([[far]], [far])
    with pytest.raises(InputError, match="predictive_check"):
        model.calibration(*focused.simulations_)


@pytest.mark.parametrize("noise", [0.5, 0.01], ids=["by rejection", "by chains"])
def test_a_round_draws_from_the_prior_within_the_bulk(noise):
    rng = np.random.default_rng(0)
    prior = stats.expon()
    theta = prior.rvs((500, 1), rng)
    model = brief(prior).fit(theta, rng.normal(np.log(theta), noise))
    bulk = Bulk(next(model.density_.given(np.array([[0.5]]))), 0.99, rng)
    many = prior.rvs((50_000, 1), rng)
    found = truncated_draws(StatedPrior.of(prior, None), bulk, 2000, rng)
    assert stats.ks_2samp(found[:, 0], many[bulk.holds_theta(many), 0]).statistic < 0.06
    assert bulk.holds_theta(model.sample(4000, [0.5], 1)).mean() == pytest.approx(0.99, abs=0.01)


@given(st.integers(0, 100), st.integers(0, 1000))
def test_new_and_spare_simulations_together_are_spread_as_the_new_draws_were(covered, spare):
    theta = np.arange(100.0)[:, None]
    new, reused = topped_up(theta, theta[:, 0] < covered, spare, np.random.default_rng(0))
    assert len(new) == 100 and reused <= spare and (reused == spare or (new < covered).sum() <= 1)
    assert (np.sum(new < covered) + reused) / (100 + reused) == pytest.approx(covered / 100, abs=0.011)


class Interrupted:
    def __init__(self, after=np.inf):
        self.rows = 0
        self.after = after

    def __call__(self, theta, rng):
        self.rows += len(theta)
        if self.rows > self.after:
            self.rows, self.after = 0, np.inf
            raise KeyboardInterrupt
        return measured(theta, rng)


@pytest.mark.parametrize(("on_disk", "seed"), [(False, 0), (True, 0), (True, 1)])
def test_interrupted_rounds_go_on(on_disk, seed, tmp_path, monkeypatch):
    monkeypatch.setattr("rgm_sdrl.inference.reuse._REPLAYED_BATCHES", 1)

    def fit(model, simulator, folder=None):
        return model.fit_simulator(simulator, 600, observed=[3], vectorized=True, folder=folder)

    model, simulator, folder = brief(stats.norm(0, 30)), Interrupted(after=560), tmp_path if on_disk else None
    with pytest.raises(KeyboardInterrupt):
        fit(model, simulator, folder)
    resumed = fit(brief(stats.norm(0, 30), random_state=seed) if on_disk else model, simulator, folder)
    assert simulator.rows < 300 and len(resumed.simulations_.x) == 600
    if seed == 0:
        whole = fit(brief(stats.norm(0, 30)), measured)
        np.testing.assert_array_equal(resumed.sample(5, [3], 0), whole.sample(5, [3], 0))


def test_a_folders_rounds_serve_only_their_own_observation(tmp_path):
    def simulated(count, observed):
        model = brief(stats.norm(0, 30))
        return model.fit_simulator(measured, count, observed=observed, vectorized=True, folder=tmp_path).simulations_

    first, second = simulated(300, [20]), simulated(300, [-20])
    assert np.array_equal(first.theta[:100], second.theta[:100]) and (second.theta[100:] < 0).all()
    assert stats.kstest(simulated(300, None).theta[:, 0], stats.norm(0, 30).cdf).pvalue > 0.01


@pytest.mark.parametrize(
    ("count", "observed", "words"),
    [(299, [1], "at least 300"), (300, [[1, 2]], "has the shape"), (300, [np.nan], "gap"), (300, [1, 2], "one obs")],
)
def test_a_wrong_call_is_refused_before_the_simulations(count, observed, words):
    simulator = Interrupted()
    with pytest.raises(InputError, match=words):
        brief(stats.norm()).fit_simulator(simulator, count, observed=observed)
    assert simulator.rows < 30


def test_failures_are_counted_in_every_round():
    def fragile(theta, rng):
        return np.where(rng.random(theta.shape) < 0.2, np.nan, measured(theta, rng))

    with pytest.warns(UserWarning, match="of 400 simulations gave NaN"):
        model = brief(stats.norm(0, 30)).fit_simulator(fragile, 400, observed=[3], vectorized=True)
    assert model.n_failed_ == np.isnan(model.simulations_.x).sum() > 50


@pytest.mark.slow
def test_two_modes_keep_the_weights_that_the_prior_gives_them():
    prior = stats.norm(2, 5)
    model = brief(prior, 300).fit_simulator(
        lambda theta, rng: rng.normal(np.abs(theta), 0.2), 3000, observed=[4], vectorized=True
    )
    samples = model.sample(4000, [4], 0)
    assert np.mean(samples > 0) == pytest.approx(prior.pdf(4) / prior.pdf([4, -4]).sum(), abs=0.08)
    assert np.abs(samples).mean() == pytest.approx(4, abs=0.1)
    assert np.quantile(np.abs(np.abs(samples) - 4), 0.9) == pytest.approx(0.2 * stats.norm.ppf(0.95), rel=0.3)


def test_reweighting_is_judged_within_the_region_that_was_simulated():
    """With the exact likelihood it cannot lose. It would seem to, if it were charged for its mass beyond the region."""
    rng = np.random.default_rng(0)
    theta = rng.uniform(-1, 1, (3000, 1))
    region = SimpleNamespace(holds_theta=lambda theta: np.abs(theta[:, 0]) < 1)
    prior = Prior.of_bounds((-9, 9), 1)
    fit = Fit(Simulations(theta, rng.normal(theta)), prior, Trainer(steps=1), Seeds(0), region=region)
    density = fit_density(fit, None).density

    def exact(z_scores, standard, _):
        x = z_scores * density.value_scale.spread + density.value_scale.centre
        return stats.norm.logpdf(x, fit.scale.inverse(standard))[:, 0]

    tried = replace(density, reweighting=Reweighting(SimpleNamespace(log_prob=exact), 1.0))
    within = _gains(tried, fit)[:, -1].mean()
    fit.region = None
    assert within > 0 > _gains(tried, fit)[:, -1].mean()

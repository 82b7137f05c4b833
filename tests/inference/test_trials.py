"""One fit for any number of independent trials."""

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit, logsumexp, softmax

from rgm_sdrl import SDRL, Posterior, Trainer, load
from rgm_sdrl.errors import InputError, UnlikeSimulationsWarning
from rgm_sdrl.flows.trial_mixtures import TrialArchitecture
from rgm_sdrl.inference.adaptation import adapted
from rgm_sdrl.inference.trials import Channels


def brief(steps, *prior, **options):
    return Posterior(*prior, trials=True, trainer=Trainer(steps=steps, device="cpu"), random_state=0, **options)


def choices(theta, rng, trials=20):
    """The first parameter sets the times, and the second the choices."""
    shape = len(theta), trials
    return {"time": rng.lognormal(theta[:, :1], 1, shape), "left": rng.random(shape) < theta[:, 1:]}


def observation(trials):
    columns = choices(np.array([[0.5, 0.7]]), np.random.default_rng(1), trials)
    return pd.DataFrame({name: columns[name][0] for name in ("left", "time")})


@pytest.fixture(scope="module")
def fitted():
    return brief(150, [stats.norm(), stats.uniform()]).fit_simulator(choices, 2000, vectorized=True)


@pytest.mark.parametrize("trials", [1, 7, 60])
def test_any_number_of_trials_gives_the_conjugate_posteriors(fitted, trials):
    x = observation(trials)
    left = x["left"].sum()
    truths = (
        stats.norm(np.log(x["time"]).sum() / (trials + 1), (trials + 1) ** -0.5),
        stats.beta(1 + left, 1 + trials - left),
    )
    samples = fitted.sample(1000, x, 0)
    assert max(stats.kstest(column, truth.cdf).statistic for column, truth in zip(samples.T, truths)) < 0.12


@pytest.mark.slow
def test_the_density_is_normalized_and_survives_saving(fitted, tmp_path):
    fitted.save(tmp_path / "model")
    x = observation(7)
    cells = (np.arange(40) + 0.5) / 40
    grid = np.stack(np.meshgrid(6 * cells - 3, cells), -1).reshape(-1, 2)
    assert np.exp(load(tmp_path / "model").log_prob(grid, x)).mean() * 6 == pytest.approx(1, abs=0.02)


def test_trials_unlike_the_simulated_ones_are_flagged_or_refused(fitted):
    x = observation(60)
    assert fitted.typicality(x) > 0.05
    with pytest.warns(UnlikeSimulationsWarning):
        fitted.sample(5, x.assign(time=x["time"] ** 0.01))
    with pytest.raises(InputError, match="value 2, but simulated ones only 0, 1"):
        fitted.sample(5, x.assign(left=x["left"] + 1))
    with pytest.raises(InputError, match="has the shape"):
        fitted.sample(5, x[:0])


def test_the_predictive_check_simulates_as_many_trials_as_were_observed(fitted):
    check = fitted.predictive_check(choices, observation(50), 20, vectorized=True)
    assert check.replicates.shape == (20, 50, 2) and [axes.get_ylabel() for axes in check.plot().axes] == check.names


@pytest.mark.slow
def test_counts_without_a_stated_prior_get_the_posterior_under_thetas_own_distribution():
    rng = np.random.default_rng(0)
    rates = rng.gamma(20, 1, (3000, 1))
    model = brief(300, bounds=(0, None)).fit(rates, rng.poisson(rates, (3000, 10)))
    assert stats.kstest(model.sample(2000, [30, 27], 0)[:, 0], stats.gamma(77, scale=1 / 3).cdf).statistic < 0.12


def test_a_series_or_summaries_do_not_go_with_trials():
    rng = np.random.default_rng(0)
    theta = rng.normal(size=(200, 1))
    with pytest.warns(UserWarning, match="ignores the order"):
        brief(1, stats.norm()).fit(theta, rng.normal(theta, 1, (200, 20)).cumsum(1))
    with pytest.raises(InputError, match="uses no summaries"):
        brief(1, summaries=SDRL(1)).fit(theta, theta)


@given(st.integers(0, 10**6))
def test_a_trials_density_has_the_same_total_in_every_context(seed):
    torch.manual_seed(seed)
    network = TrialArchitecture((2,), trunk=8, blocks=1, components=3).build((2,), (4,)).requires_grad_(False)
    network.exit.normal_(0, 0.03)
    cells = torch.linspace(-7, 7, 81)
    trials = torch.cartesian_prod(cells, cells, torch.tensor([0.0, 1]))
    trials = torch.column_stack([trials, 1 - trials[:, 2]])
    context = torch.randn(1, 2).expand(len(trials), 2)
    total = network.log_prob(trials[:, None], context).exp().sum() * (14 / 80) ** 2
    assert total.item() == pytest.approx(2 * np.pi, rel=0.02)


@pytest.mark.parametrize(("distance", "log_odds"), [(1, 0), (0.5, -1), (1.5, 1)])
def test_adaptation_finds_two_narrow_modes_and_their_masses(distance, log_odds):
    modes = np.array([[distance, 0.3], [-distance, 0.3]])
    shares = expit([log_odds, -log_odds])

    def log_prior(points):
        return stats.norm.logpdf(points).sum(1)

    def log_likelihood(points):
        return logsumexp(stats.norm.logpdf(points[:, None], modes, 0.01).sum(2), axis=1, b=shares)

    rng = np.random.default_rng(0)
    points, log_proposal = adapted(log_prior, log_likelihood, rng.normal(size=(1000, 2))).sample(4000, rng)
    weights = softmax(log_prior(points) + log_likelihood(points) - log_proposal)
    assert weights @ (points[:, 0] > 0) == pytest.approx(shares[0], abs=0.05) and weights @ weights < 1 / 1000


@given(st.integers(0, 10**6))
def test_the_probabilities_of_all_counts_sum_to_one(seed):
    counts = np.random.default_rng(seed).poisson(np.geomspace(0.1, 100, 50)[:, None, None], (50, 20, 1))
    channels = Channels.fit(counts.astype(float))
    torch.manual_seed(seed)
    network = TrialArchitecture(trunk=8, blocks=1, components=3).build((2,), (1,)).requires_grad_(False)
    network.spread.fill_(0.4)
    trials = torch.from_numpy(channels(np.arange(3000.0)[:, None, None]))
    assert network.log_prob(trials, torch.randn(1, 2).expand(3000, 2)).exp().sum() == pytest.approx(1, abs=0.01)


@pytest.mark.slow
def test_hundreds_of_counts_give_the_conjugate_posterior_at_both_ends_of_the_prior():
    rng = np.random.default_rng(0)
    model = brief(500, stats.gamma(0.5, scale=100))
    model.fit_simulator(lambda rate, rng: rng.poisson(rate, (len(rate), 128)), 2000, vectorized=True)
    for rate in (0.1, 200):
        counts = rng.poisson(rate, 300)
        truth = stats.gamma(0.5 + counts.sum(), scale=1 / 300.01)
        assert model.sample(1000, counts, 0).mean() == pytest.approx(truth.mean(), abs=1.5 * truth.std())

"""What keeps a posterior sharp and honest when x is wide or simulations are few."""

import numpy as np
import pytest
import torch
from scipy.linalg import subspace_angles
from scipy.special import expit

from rgm_sdrl import Posterior, Trainer
from rgm_sdrl.errors import UnlikeSimulationsWarning
from rgm_sdrl.flows.density_training import Examples
from rgm_sdrl.flows.mixtures import MixtureArchitecture
from rgm_sdrl.inference.projections import regression, score_compression
from rgm_sdrl.inference.widening import widening


def test_score_compression_finds_the_sufficient_statistics_of_a_logistic_model():
    rng = np.random.default_rng(0)
    design = rng.normal(size=(60, 3)) * rng.uniform(0.3, 3, (60, 1))
    theta = rng.normal(size=(20_000, 3))
    x = (rng.random((20_000, 60)) < expit(theta @ design.T)).astype(float)
    by_scores, by_regression = (subspace_angles(fit(x, theta), design).max() for fit in (score_compression, regression))
    assert by_scores < 0.06 < by_regression


def test_score_compression_takes_constant_repeated_and_exact_values():
    rng = np.random.default_rng(0)
    theta = rng.normal(size=(200, 1))
    noise = rng.normal(size=(200, 1))
    x = np.hstack([np.zeros((200, 1)), noise, noise, theta])
    assert np.corrcoef((x @ score_compression(x, theta))[:, 0], theta[:, 0])[0, 1] > 0.9999


@pytest.mark.parametrize(("true_spread", "expected"), [(0.7, 1), (1.3, 1.3)])
def test_widening_finds_the_true_spread_and_never_narrows(true_spread, expected):
    flow = MixtureArchitecture(components=1).skeleton((1,), (3,))
    with torch.no_grad():  # which leaves a standard Gaussian
        flow.exit.zero_()
        flow.exit_bias.zero_()
    held_out = Examples(np.random.default_rng(0).normal(0, true_spread, (1000, 3)), np.zeros((1000, 1)))
    assert np.exp(widening(flow, held_out, seed=0)) == pytest.approx(expected, abs=0.05)


@pytest.mark.slow
def test_overdispersed_counts_still_get_the_conjugate_posterior_of_their_sum():
    model = Posterior(torch.distributions.Gamma(2.0, 0.5), random_state=0)
    model.fit_simulator(lambda rate, rng: rng.poisson(rate, (len(rate), 100)), 2000, vectorized=True)
    counts = np.random.default_rng(0).negative_binomial(5, 5 / 8, 100)
    mean, deviation = (2 + counts.sum()) / 100.5, (2 + counts.sum()) ** 0.5 / 100.5
    assert model.sample(4000, counts, 0).mean() == pytest.approx(mean, abs=0.5 * deviation)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_counts_far_noisier_than_poissons_are_flagged_under_a_wide_prior(seed):
    rng = np.random.default_rng(seed)
    design = np.column_stack([np.ones(100), rng.random((100, 3)) < 0.5])
    theta = rng.normal([2, 0, 0, 0], 1, (4000, 4))
    counts = rng.poisson(np.exp(theta @ design.T))
    model = Posterior(trainer=Trainer(steps=2, device="cpu"), random_state=0).fit(theta[:3000], counts[:3000])
    assert np.mean(model.typicality(counts[3000:]) <= 0.005) < 0.015
    with pytest.warns(UnlikeSimulationsWarning):
        model.sample(5, rng.negative_binomial(1, 1 / 17, 100))


def test_a_stray_component_gives_no_absurd_draws_under_a_heavy_tailed_prior(untuned):
    rng = np.random.default_rng(0)
    theta = rng.standard_cauchy((500, 1))
    model = Posterior(trainer=Trainer(steps=1, device="cpu"), random_state=0).fit(theta, rng.normal(theta))
    logits, _, log_factors = model.density_.posterior.flow.exit_bias.detach().chunk(3, -1)
    logits[..., 0], log_factors[..., 0] = -2, 4
    unchecked = next(model.density_.given(np.zeros((1, 1)))).sample(4000, rng)
    assert np.abs(model.density_.parameter_scale.inverse(unchecked)).max() > 1e6
    assert np.abs(model.sample(4000, 0, 0)).max() < 100

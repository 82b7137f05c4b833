import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from rgm_sdrl import Trainer
from rgm_sdrl.columns.quantiles import QuantileTransform, normal_scores
from rgm_sdrl.errors import InputError
from rgm_sdrl.flows import fit_flow
from rgm_sdrl.flows.autoregressive import FlowArchitecture
from rgm_sdrl.flows.totals import heavy_means
from rgm_sdrl.flows.walk import from_gaussian


@given(st.integers(0, 10**6), st.lists(st.sampled_from([0, 2, 3]), min_size=1, max_size=4), st.integers(0, 2))
def test_the_map_inverts_and_the_density_is_the_jacobians(seed, levels, context_width):
    torch.manual_seed(seed)
    incomplete = [place for place, count in enumerate(levels) if not count and (seed >> place) % 2]
    architecture = FlowArchitecture(levels, 8, 8, context_width=context_width, incomplete=incomplete)
    flow = architecture.build().double().requires_grad_(False)
    for edges, count in zip(flow.edges, filter(None, levels)):
        edges[:count] = torch.arange(count) / count
    for tensor in (flow.to_logits, flow.to_spline, flow.regression, flow.tilts):
        tensor.normal_(0, 0.3)
    flow.regression.tril_(-1)
    if incomplete:
        flow.missing.shares.fill_(0.9 if seed % 3 else 0.2)  # the row below is missing, or is not
        flow.missing.to_logit.normal_(0, 0.05)
    context = None
    if context_width:
        flow.context_regression.normal_(0, 0.3)
        context = torch.randn(1, context_width, dtype=torch.float64)
    rows = torch.rand(1, len(levels), dtype=torch.float64).mul(0.2).add(0.05)

    image, log_ratio = flow.to_gaussian(rows, context)
    torch.testing.assert_close(from_gaussian(flow, image, context), rows)
    jacobian = torch.autograd.functional.jacobian(lambda row: flow.to_gaussian(row[None], context)[0][0], rows[0])
    by_hand = jacobian.slogdet()[1] - 0.5 * (image.square().sum() - rows.square().sum())
    torch.testing.assert_close(log_ratio[0], by_hand)
    torch.testing.assert_close(flow.log_ratios(rows, context), log_ratio)


def test_a_rotation_that_was_rounded_to_float32_is_undone_exactly():
    torch.manual_seed(0)
    flow = FlowArchitecture((0,) * 5).build()
    flow.rotation.copy_(torch.linalg.qr(torch.randn(5, 5))[0])
    rows = torch.randn(50, 5, dtype=torch.float64)
    torch.testing.assert_close(flow.double().unrotated(flow.rotated(rows)), rows, rtol=0, atol=1e-12)


def test_training_learns_a_curve_that_the_linear_start_cannot():
    x, noise = np.random.default_rng(0).normal(size=(2, 2000))
    rows = np.column_stack([x, x**2 + 0.3 * noise])
    samples = fit_flow(rows, trainer=Trainer(steps=80, device="cpu"), random_state=0).flow.sample(2000, seed=0)
    assert np.median(np.abs(samples[:, 1] - samples[:, 0] ** 2)) < 0.35  # truly 0.2, and untrained 0.8


def simulate(rows, seed):
    """The context sets the mean of one column, the spread of the next, and the chance of a level in the last."""
    rng = np.random.default_rng(seed)
    context = rng.uniform(-1, 1, (rows, 2))
    mean = 2 * context[:, 0] ** 2
    spread = np.exp(context[:, 1])
    chance = 0.5 + 0.4 * context[:, 0]
    y = np.column_stack([rng.normal(mean, 0.3), rng.normal(0, spread), rng.random(rows) < chance])
    truth = stats.norm.logpdf(y[:, 0], mean, 0.3) + stats.norm.logpdf(y[:, 1], 0, spread)
    return y, 1000 + 50 * context, truth + stats.bernoulli.logpmf(y[:, 2], chance)


@pytest.fixture(scope="module")
def flow():
    y, context, _ = simulate(12_000, 0)
    return fit_flow(y, context, trainer=Trainer(steps=600, device="cpu"), random_state=0).flow


@pytest.mark.slow
def test_log_prob_gains_over_independent_columns_what_the_true_density_does(flow):
    y, context, truth = simulate(2000, 1)
    grid = np.linspace(-1, 1, 400)
    true_marginals = (
        np.log(stats.norm.pdf(y[:, :1], 2 * grid**2, 0.3).mean(1))
        + np.log(stats.norm.pdf(y[:, 1:2], 0, np.exp(grid)).mean(1))
        + np.log(0.5)
    )
    marginals = sum(column.log_marginal(cells) for column, cells in zip(flow.columns, y.T))
    gain = np.mean(flow.log_prob(y, context) - marginals)
    assert gain == pytest.approx(np.mean(truth - true_marginals), abs=0.06)
    assert np.mean(truth - flow.log_prob(y, context[::-1])) > 1


@pytest.mark.slow
def test_values_that_go_missing_together_do_so_in_samples():
    rng = np.random.default_rng(0)
    y = rng.normal(size=(3000, 1)) + 0.3 * rng.normal(size=(3000, 3))
    y[rng.random(3000) < 0.05, :2] = np.nan
    flows = [fit_flow(y, trainer=Trainer(steps=300, device="cpu"), random_state=seed).flow for seed in range(3)]
    samples = np.vstack([flow.sample(5000, seed=0) for flow in flows])
    missing = np.isnan(samples)
    assert missing[:, 0].mean() == pytest.approx(0.05, abs=0.015)
    assert missing[:, :2].all(1).sum() / missing[:, :2].any(1).sum() > 0.9  # if independent, 0.03
    assert np.corrcoef(samples[~missing.any(1)].T)[0, 1:] == pytest.approx(1 / 1.09, abs=0.02)
    np.testing.assert_allclose(flows[0].from_gaussian(flows[0].to_gaussian(y)), y, atol=1e-4)


def test_samples_keep_the_totals_of_heavy_tails_although_the_extremes_are_hidden():
    rng = np.random.default_rng(3)
    y = np.exp(1.3 * rng.normal(size=(1800, 1)) + 1.3 * rng.normal(size=(1800, 2)))
    y = np.minimum(y, 2 * np.sort(y, axis=0)[-2])  # beyond that, one row would not count in full
    options = {"private": np.ones(2, bool), "trainer": Trainer(steps=3, device="cpu"), "random_state": 0}
    tilted, plain = (fit_flow(y, totals_of=real, **options).flow for real in (y, None))
    points = stats.qmc.MultivariateNormalQMC(np.zeros(2), seed=0).random(2**16)
    shares = [flow.from_gaussian(points, tilted=True).mean(0) / y.mean(0) for flow in (tilted, plain)]
    assert np.abs(shares[0] - 1).max() < 0.03 < 1 - shares[1].min()


def test_a_total_does_not_give_away_a_person_who_dominates_it():
    y = np.random.default_rng(0).lognormal(0, 2, (100, 1))
    columns, people = [QuantileTransform.fit(y[:, 0])], np.arange(100) // 4
    richer = [np.where(people[:, None] == 0, wealth, y) for wealth in (1e5, 1e9)]
    assert heavy_means(columns, richer[0], people) == heavy_means(columns, richer[1], people) != {}


@pytest.mark.slow
def test_samples_follow_their_context_and_rows_come_back_from_the_gaussian(flow):
    samples = flow.sample(3000, np.array([1040.0, 975.0]), seed=0)
    assert samples.mean(0) == pytest.approx([2 * 0.8**2, 0, 0.82], abs=0.1)
    low, high = np.quantile(samples[:, :2], stats.norm.cdf([-1, 1]), axis=0)
    assert (high - low) / 2 == pytest.approx([0.3, np.exp(-0.5)], rel=0.15)

    y, context, _ = simulate(12_000, 0)
    scores = normal_scores(flow.columns, y, np.random.default_rng(0))
    assert np.cov(flow.scores_to_gaussian(scores, context)[0].T) == pytest.approx(np.eye(3), abs=0.2)
    gaussian = flow.to_gaussian(y, context)
    np.testing.assert_allclose(flow.from_gaussian(gaussian, context), y, atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("context", [None, np.zeros(3), np.zeros((4, 2)), np.array([np.nan, 0])])
def test_a_wrong_context_is_refused(flow, context):
    with pytest.raises(InputError, match="context"):
        flow.sample(5, context)

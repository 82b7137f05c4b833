import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from rgm_sdrl.flows.mixtures import MixtureArchitecture


def random_flow(seed, replicas=1):
    torch.manual_seed(seed)
    flow = MixtureArchitecture(8, 8, 3).build((2,), (2,), replicas).double().requires_grad_(False)
    flow.exit.normal_(0, 0.05)
    flow.correction.normal_(0, 0.3)
    flow.regression[:3].normal_(0, 0.5)
    flow.regression[2, 0] = 0
    flow.bounds.copy_(torch.tensor([[-1, -0.5], [1, 2.5]]))
    return flow, torch.randn(1, 2, dtype=torch.float64)


@given(st.integers(0, 10**6))
def test_the_density_sums_to_one_within_its_bounds_and_samples_follow_it(seed):
    flow, context = random_flow(seed)
    cells = (torch.arange(60, dtype=torch.float64) + 0.5) / 60
    grid = torch.cartesian_prod(2 * cells - 1, 3 * cells - 0.5)
    masses = flow.log_prob(grid, context)[0].exp() * 6 / len(grid)
    assert masses.sum().item() == pytest.approx(1, abs=0.01)

    samples, log_prob = flow.sample(torch.rand(3000, 2, 2, dtype=torch.float64), context)
    torch.testing.assert_close(log_prob, flow.log_prob(samples, context)[0])
    assert ((samples >= flow.bounds[0]) & (samples <= flow.bounds[1])).all()
    np.testing.assert_allclose(samples.mean(0), masses @ grid, atol=0.07)
    assert samples.prod(1).mean().item() == pytest.approx((masses @ grid.prod(1)).item(), abs=0.07)


def test_replicas_are_independent():
    flow, context = random_flow(0, replicas=3)
    y = torch.rand(5, 2, dtype=torch.float64)
    torch.testing.assert_close(
        flow.replica(1).double().log_prob(y, context)[0], flow.log_prob(y, context)[1], atol=1e-5, rtol=0
    )

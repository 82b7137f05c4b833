import torch
from hypothesis import given
from hypothesis import strategies as st
from zuko.transforms import MonotonicRQSTransform

from rgm_sdrl.flows.splines import BOUND, Spline


@given(st.integers(0, 10**6), st.integers(2, 12), st.sampled_from([0.1, 1.0, 10.0]))
def test_values_slopes_gradients_and_inverses_are_zukos(seed, bins, spread):
    torch.manual_seed(seed)
    parameters = (spread * torch.randn(2, 3 * bins - 1, 30, dtype=torch.float64)).requires_grad_()
    x = 3 * torch.randn(2, 30, dtype=torch.float64)
    theirs = MonotonicRQSTransform(*parameters.mT.split([bins, bins, bins - 1], -1), bound=BOUND)
    found, expected = Spline(parameters)(x), theirs.call_and_ladj(x)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(*(torch.autograd.grad(sum(pair).sum(), parameters) for pair in (found, expected)))
    torch.testing.assert_close(Spline(parameters).inverse(x), theirs.inv(x))


def test_extreme_parameters_stay_finite_in_float32():
    torch.manual_seed(0)
    spline = Spline(1000 * torch.randn(1, 35, 20_000))
    for x in (spline.ends[:, 0, 5], torch.full((1, 20_000), BOUND), 3 * torch.randn(1, 20_000)):
        assert all(values.isfinite().all() for values in (*spline(x), spline.inverse(x)))

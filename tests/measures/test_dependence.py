import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from rgm_sdrl.errors import InputError
from rgm_sdrl.measures import distance_correlation, distance_covariance, rv_coefficient
from rgm_sdrl.measures.dependence import DEPENDENCES, bounded_correlation
from rgm_sdrl.shortcuts import dependence
from scripts.bench import plain


def sample(seed, n, d=2, q=1):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(n, d))
    return torch.from_numpy(z), torch.from_numpy(z[:, :1] ** 2 + rng.normal(size=(n, q)))


@given(st.integers(0, 10**6), st.integers(4, 8), st.integers(1, 5))
def test_distance_covariance_is_the_u_statistic_of_equation_5(seed, n, d):
    z, y = sample(seed, n, d)
    distances = cdist(z, z), cdist(y, y)

    def kernel(rows):
        a, b = (matrix[np.ix_(rows, rows)] for matrix in distances)
        return (a * b).sum() / 4 - a.sum(1) @ b.sum(1) / 4 + a.sum() * b.sum() / 24

    expected = np.mean([kernel(rows) for rows in itertools.combinations(range(n), 4)])
    assert distance_covariance(z, y) == pytest.approx(expected, abs=1e-10)


@pytest.mark.slow
@pytest.mark.parametrize("n", [64, 1200])
def test_the_three_statistics_match_dcor(n, device):
    dcor = pytest.importorskip("dcor")
    z, y = sample(0, n, 5, 2)
    ours = [f(z.to(device), y.to(device)).item() for f in (distance_covariance, distance_correlation, rv_coefficient)]
    z, y = z.numpy(), y.numpy()
    a, b = (dcor.u_centered(cdist(side, side, "sqeuclidean")) for side in (z, y))
    rv = np.sum(a * b) / np.linalg.norm(a) / np.linalg.norm(b)
    assert ours == pytest.approx([dcor.u_distance_covariance_sqr(z, y), dcor.u_distance_correlation_sqr(z, y), rv])


@given(st.integers(0, 10**6), st.integers(6, 30), st.integers(1, 20))
def test_the_bounded_correlation_is_normalized_hsic_with_a_laplace_kernel(seed, n, d):
    z, y = sample(seed, n, d)
    on_z, on_y = np.exp(-cdist(z, z) / (d**0.5 / 2)) - np.eye(n), -cdist(y, y)

    def hsic(a, b):  # Song et al. (2012), equation (5), less its constant factor
        return np.trace(a @ b) + a.sum() * b.sum() / (n - 1) / (n - 2) - 2 * (a @ b).sum() / (n - 2)

    expected = hsic(on_z, on_y) / np.sqrt(hsic(on_z, on_z) * hsic(on_y, on_y))
    assert bounded_correlation(z, y) == pytest.approx(expected, abs=1e-7)


def test_the_bounded_correlation_ignores_how_far_a_distant_class_lies():
    y = torch.eye(3).repeat(10, 1).double()
    near, far = (sample(0, 30)[0] + y[:, :1] * gap for gap in (20, 200))
    assert bounded_correlation(near, y) == pytest.approx(bounded_correlation(far, y).item(), abs=1e-6)
    assert distance_correlation(near, y) != pytest.approx(distance_correlation(far, y).item(), abs=1e-3)


@pytest.mark.parametrize("tile", [4, 512])
@pytest.mark.parametrize("statistic", DEPENDENCES.values())
def test_gradients_whole_and_in_tiles(statistic, tile, monkeypatch):
    monkeypatch.setattr(dependence, "_TILE", tile)
    z, y = map(torch.stack, zip(sample(0, 10, 4), sample(1, 10, 4)))
    assert torch.autograd.gradcheck(lambda z: statistic(z, y), (z.requires_grad_(),))


def test_the_gradient_matches_autograd_on_the_plain_formula():
    z, y = sample(0, 20)
    z.requires_grad_()
    torch.testing.assert_close(*(torch.autograd.grad(f(z, y), z)[0] for f in (distance_correlation, plain.dcor)))


@pytest.mark.parametrize("statistic", [distance_correlation, bounded_correlation])
@pytest.mark.parametrize("constant", [0, 1])
def test_a_constant_side_gives_zero_and_a_finite_gradient(constant, statistic):
    sides = list(sample(0, 16))
    sides[constant] = torch.ones_like(sides[constant])
    value = statistic(sides[0].requires_grad_(), sides[1])
    assert value == 0 and not torch.autograd.grad(value, sides[0])[0].any()


def test_three_rows_are_too_few():
    with pytest.raises(InputError, match="at least 4 rows"):
        distance_covariance(*sample(0, 3))

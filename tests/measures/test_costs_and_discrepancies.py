import itertools
import math

import numpy as np
import ot
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from rgm_sdrl.errors import InputError
from rgm_sdrl.measures import MMD, RBF, Bilinear, Distance, Energy, InnerProduct, Polynomial, Sinkhorn, Wasserstein
from rgm_sdrl.measures.joint_samples import JointSample, JointSamples
from rgm_sdrl.measures.names import DISCREPANCIES
from rgm_sdrl.measures.pairwise import squared_distances
from rgm_sdrl.shortcuts.distances import product

seeds, sizes, widths = st.integers(0, 10**6), st.integers(2, 12), st.integers(1, 6)


def normal(seed, *shapes):
    rng = np.random.default_rng(seed)
    return [torch.from_numpy(rng.normal(size=shape)) for shape in shapes]


@given(seeds, sizes, sizes, widths)
def test_costs_match_their_formulas(seed, m, n, width):
    x, y, root = normal(seed, (m, width), (n, width), (width, width))
    form = root @ root.T
    expected = {
        RBF(1.7): np.exp(-cdist(x, y, "sqeuclidean") / 1.7),
        Distance(1.5): cdist(x, y) ** 1.5,
        InnerProduct(): x @ y.T,
        Polynomial(3, 0.5): (x @ y.T + 0.5) ** 3,
        Bilinear(form.numpy()): x @ form @ y.T,
    }
    for cost, values in expected.items():
        np.testing.assert_allclose(cost(x, y), values, atol=1e-9)
        if cost.feature_width(width) < math.inf:
            np.testing.assert_allclose(cost.features(x) @ cost.features(y).T, values, atol=1e-9)


def test_a_standardized_cost_has_median_0_and_deviation_1():
    (x,) = normal(0, (101, 3))
    values = RBF(standardize=True).fit(x)(x)
    assert values.median() == pytest.approx(0, abs=1e-9) and values.std() == pytest.approx(1)


def test_an_indefinite_bilinear_form_is_refused():
    with pytest.raises(InputError, match="semi-definite"):
        Bilinear([[1, 0], [0, -1]]).fit(torch.randn(5, 2))


@pytest.mark.parametrize("width", [2, 7])
def test_distances_survive_an_offset_and_coinciding_points(width, device):
    x = (normal(0, (40, width))[0].float() + 1000).to(device)
    x[1] = x[0]
    distances = Distance()(x.requires_grad_())
    points = x.detach().cpu().double()
    np.testing.assert_allclose(distances.detach().cpu(), cdist(points, points), atol=3e-3)
    assert not distances.diagonal().any()
    assert torch.autograd.grad(distances.sum(), x)[0].isfinite().all()


@pytest.mark.parametrize("width", [2, 5])
def test_distance_gradients_with_broadcast_replicas(width):
    x, y = (part.requires_grad_() for part in normal(0, (3, 4, width), (1, 5, width)))
    assert torch.autograd.gradcheck(squared_distances, (x, y))
    assert torch.autograd.gradcheck(squared_distances, (y, x))
    assert torch.autograd.gradcheck(Distance(), (x,))


def test_the_large_product_matches_matmul(monkeypatch):
    monkeypatch.setattr("rgm_sdrl.shortcuts.distances.SLOW_MKL", True)
    rows, pairs = normal(0, (1, 256, 784), (1, 256, 256))
    for a, b in ((rows, rows), (pairs, rows.mT), (pairs.mT, rows.mT)):
        np.testing.assert_allclose(product(a.float(), b.float()), a @ b.mT, atol=2e-3)


@given(seeds, sizes, sizes, widths)
def test_weighted_discrepancies_match_their_oracles(seed, m, n, width):
    a, b, p, q = normal(seed, (m, width), (n, width), m, n)
    p, q = p.softmax(0), q.softmax(0)
    both, signed = np.vstack([a, b]), np.concatenate([p, -q])
    assert MMD(RBF(2.0))(a, b, p, q) == pytest.approx(signed @ np.exp(-(cdist(both, both) ** 2) / 2) @ signed)
    assert Energy()(a, b, p, q) == pytest.approx(-signed @ cdist(both, both) @ signed)
    assert Wasserstein()(a, b, p, q) == pytest.approx(ot.emd2(p.numpy(), q.numpy(), cdist(a, b) ** 2))


@given(seeds)
def test_wasserstein_is_the_best_permutation(seed):
    a, b = normal(seed, (5, 2), (5, 2))
    best = min((a - b[list(order)]).square().sum(1).mean() for order in itertools.permutations(range(5)))
    assert Wasserstein()(a, b) == pytest.approx(best.item())


def test_sinkhorn_uses_the_papers_epsilon():
    a, b = normal(0, (20, 2), (25, 2))

    def entropic(u, v):
        cost, p, q = cdist(u, v) ** 2, ot.unif(len(u)), ot.unif(len(v))
        plan = ot.sinkhorn(p, q, cost, 2.0)
        return np.sum(plan * (cost + 2.0 * np.log(plan / np.outer(p, q))))

    expected = entropic(a, b) - (entropic(a, a) + entropic(b, b)) / 2
    assert Sinkhorn(2.0, scaling=0.999)(a, b) == pytest.approx(expected, rel=0.01)
    assert Sinkhorn(1e-4, scaling=0.98)(a, b) == pytest.approx(Wasserstein()(a, b).item(), rel=0.01)


def test_sinkhorn_leaves_gradients_off_and_takes_identical_points():
    with torch.no_grad():
        assert Sinkhorn()(torch.ones(4, 2), torch.ones(5, 2)) == pytest.approx(0, abs=1e-6)
        assert not torch.is_grad_enabled()


@pytest.mark.parametrize("name", DISCREPANCIES)
@given(seed=seeds, m=sizes, n=sizes)
def test_every_discrepancy_keeps_the_contract(name, seed, m, n):
    x, fx, by, y = normal(seed, (1, m, 2), (2, m, 4), (2, n, 2), (1, n, 4))
    discrepancy = DISCREPANCIES[name]().fit(x[0], y[0])
    penalties = discrepancy.penalties(JointSamples(JointSample(x, fx), JointSample(by, y)))
    assert penalties.shape == (3, 2) and (penalties >= 0).all()
    torch.testing.assert_close(penalties[1], discrepancy(x, by))
    shuffled = JointSamples(JointSample(x.flip(1), fx[1:].flip(1)), JointSample(by[1:].roll(1, 1), y.roll(1, 1)))
    torch.testing.assert_close(discrepancy.penalties(shuffled), penalties[:, 1:])
    assert discrepancy(x, x.flip(1)) == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("discrepancy", [Energy(), Wasserstein()])
def test_the_joint_term_compares_joined_points(discrepancy):
    x, fx, by, y = normal(0, (6, 2), (6, 4), (7, 2), (7, 4))
    joint = discrepancy.penalties(JointSamples(JointSample(x, fx), JointSample(by, y)))[0]
    torch.testing.assert_close(joint, discrepancy(torch.cat([x, fx], 1), torch.cat([by, y], 1)))

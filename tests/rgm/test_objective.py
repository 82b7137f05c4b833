from functools import partial

import numpy as np
import pytest
import torch
from geomloss import SamplesLoss
from hypothesis import given
from hypothesis import strategies as st

from rgm_sdrl.measures import MMD, RBF, Bilinear, Energy, InnerProduct, Polynomial, Sinkhorn
from rgm_sdrl.measures.joint_samples import JointSample, JointSamples
from rgm_sdrl.rgm import Maps
from rgm_sdrl.rgm.objective import Objective
from scripts.bench import plain


def points(width_y=4, device="cpu"):
    rng = np.random.default_rng(0)
    return [
        torch.tensor(rng.normal(size=s), device=device) for s in ((250, 2), (250, width_y), (260, 2), (260, width_y))
    ]


def maps_of(x, fx, by, y, tile=None, weights=(None, None)):
    return Maps(lambda _: fx, lambda _: by, {"x": x, "y": y, "weights_x": weights[0], "weights_y": weights[1]}, tile)


def terms(objective, *arguments, **options):
    return objective(maps_of(*arguments, **options))


def fused_terms(objective, x, fx, by, y):
    values, loss = objective.for_training(maps_of(x[None], fx[None], by[None], y[None]))
    assert not values["cost"].requires_grad  # so it came from the closed form
    return values["lagrangian"][0], torch.autograd.grad(loss.sum(), (fx, by))


def general_terms(objective, x, fx, by, y):
    value = terms(objective, x, fx, by, y)["lagrangian"]
    return value, torch.autograd.grad(value, (fx, by))


@pytest.mark.parametrize("step", [fused_terms, general_terms])
def test_the_fast_step_has_the_plain_transcriptions_value_and_gradients(step, device):
    x, fx, by, y = points(784, device)
    costs = [RBF("dim", standardize=True).fit(cloud) for cloud in (x, y)]
    mapped = fx.requires_grad_(), by.requires_grad_()
    ours, gradients = step(Objective(*costs, MMD(RBF("dim")).fit(x, y), (100,) * 3), x, fx, by, y)
    moments = costs[0].shift, costs[0].scale, costs[1].shift, costs[1].scale
    theirs = plain.rgm_cost(x, fx, by, y, moments) + 100 * plain.mmd_penalties(x, fx, by, y)
    torch.testing.assert_close(ours, theirs, rtol=1e-11, atol=0)
    torch.testing.assert_close(gradients, torch.autograd.grad(theirs, mapped), rtol=1e-8, atol=1e-13)


@given(
    seed=st.integers(0, 10**6),
    sizes=st.tuples(*[st.integers(2, 9)] * 2, *[st.integers(1, 5)] * 3),
    weights=st.tuples(*[st.sampled_from([0, 0.5, 3, 100])] * 3),
    standardize=st.booleans(),
)
def test_the_closed_form_gives_each_replica_the_general_terms_and_gradients(seed, sizes, weights, standardize):
    (m, n, p, q, replicas), rng = sizes, np.random.default_rng(seed)
    shapes = (1, m, p), (replicas, m, q), (replicas, n, p), (1, n, q)
    x, fx, by, y = (torch.tensor(rng.normal(100, 1, shape)) for shape in shapes)
    costs = [RBF(standardize=standardize).fit(cloud[0]) for cloud in (x, y)]
    objective = Objective(*costs, MMD().fit(x[0], y[0]), weights)
    expected = terms(objective, x, fx.requires_grad_(), by.requires_grad_(), y)
    gradients = list(torch.autograd.grad(expected["lagrangian"].sum(), (fx, by)))
    torch.testing.assert_close(objective.closed_form(x, fx, by, y), (list(expected.values())[1:], gradients))


@pytest.mark.parametrize(
    ("step", "discrepancy"), [(fused_terms, MMD()), (general_terms, MMD()), (general_terms, Sinkhorn())]
)
def test_a_step_reads_no_value_and_leaves_no_tensor_on_the_host(step, discrepancy):
    """Meta tensors hold no values and do not mix with the CPU's, so this guards a GPU's step without one."""
    x, _, _, y = points()
    objective = Objective(*(RBF(standardize=True).fit(cloud) for cloud in (x, y)), discrepancy.fit(x, y), (1, 1, 1))
    x, fx, by, y = (cloud.to("meta") for cloud in points())
    value, gradients = step(objective, x, fx.requires_grad_(), by.requires_grad_(), y)
    assert value.is_meta and [gradient.shape for gradient in gradients] == [fx.shape, by.shape]


class Cauchy(RBF):
    def profile(self, base):
        return 1 / (1 + base)


@pytest.mark.parametrize(
    ("cost", "discrepancy"), [(RBF(1.0), MMD(RBF(2.0))), (RBF(1.0), Energy()), (Cauchy(1.0), MMD(Cauchy(1.0)))]
)
def test_other_objectives_do_not_take_the_closed_form(cost, discrepancy):
    x, _, _, y = points()
    assert Objective(cost, cost, discrepancy.fit(x, y), (1, 1, 1)).closed_form is None


@pytest.mark.parametrize("epsilon", [1e-4, 1.0])
def test_sinkhorn_on_shared_costs_has_the_values_and_gradients_of_three_geomloss_calls(epsilon, device):
    x, fx, by, y = points(5, device)
    mapped, loss = (fx.requires_grad_(), by.requires_grad_()), partial(SamplesLoss, blur=(epsilon / 2) ** 0.5)
    a, b = x[:, 0].softmax(0), y[:, 0].softmax(0)
    ours = Sinkhorn(epsilon, 0.5, 3, 4).penalties(JointSamples(JointSample(x, fx, a), JointSample(by, y, b)))
    spaces = (torch.cat([x, fx], 1), torch.cat([by, y], 1), 5), (x, by, 3), (fx, y, 4)
    theirs = 2 * torch.stack([loss(diameter=diameter)(a, u, b, v) for u, v, diameter in spaces])
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(value, mapped, x[:3, 0]) for value in (ours, theirs)))


@pytest.mark.parametrize("weighted", [False, True])
def test_feature_maps_give_the_matrices_values_and_gradients(weighted, monkeypatch):
    x, fx, by, y = points()
    weights = (x[:, 0].softmax(0), y[:, 0].softmax(0)) if weighted else (None, None)
    objective = Objective(InnerProduct(standardize=True).fit(x), Bilinear().fit(y), MMD(Polynomial()), (1, 2, 3))
    mapped, results = (fx.requires_grad_(), by.requires_grad_()), []
    for use_features in (True, False):
        monkeypatch.setattr(JointSamples, "prefers_features", lambda *_, answer=use_features: answer)
        values = terms(objective, x, fx, by, y, weights=weights)
        results.append((values, torch.autograd.grad(values["lagrangian"], mapped)))
    torch.testing.assert_close(*results)


def test_polynomial_kernels_build_no_pairwise_matrix():
    x, fx, by, y = points()
    maps = maps_of(x, fx, by, y)
    Objective(InnerProduct(), InnerProduct(), MMD(Polynomial()), (1, 1, 1))(maps)
    assert not maps.samples.across.x._bases and not maps.samples.within_forward.y._bases


@pytest.mark.parametrize("discrepancy", [MMD(RBF(1.0)), Energy(), Sinkhorn(0.1, 0.5, 8, 8)])
def test_tiles_and_weights_agree_with_whole_matrices_and_repeated_rows(discrepancy):
    x, fx, by, y = points()
    objective = Objective(RBF(1.0), RBF(2.0), discrepancy, (1, 2, 3))
    counts = torch.arange(len(x)) % 3
    repeated = terms(objective, x.repeat_interleave(counts, 0), fx.repeat_interleave(counts, 0), by, y)
    for tile in (None, 64):
        torch.testing.assert_close(
            terms(objective, x, fx, by, y, tile, (counts.double() / counts.sum(), None)), repeated
        )

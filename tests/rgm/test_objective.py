import numpy as np
import pytest
import torch

from rgm_sdrl.measures import MMD, RBF, Bilinear, Energy, InnerProduct, Polynomial
from rgm_sdrl.measures.coupling import Coupling, JoinedSample
from rgm_sdrl.rgm.objective import Objective
from scripts.bench import plain


def points(width_y=4, device="cpu"):
    rng = np.random.default_rng(0)
    return [
        torch.tensor(rng.normal(size=s), device=device) for s in ((250, 2), (250, width_y), (260, 2), (260, width_y))
    ]


def terms(objective, x, fx, by, y, tile=None, weights=(None, None)):
    return objective(Coupling(JoinedSample(x, fx, weights[0]), JoinedSample(by, y, weights[1]), tile))


def test_the_fast_step_has_the_plain_transcriptions_value_and_gradients(device):
    x, fx, by, y = points(784, device)
    costs = [RBF("dim", standardize=True).fit(cloud) for cloud in (x, y)]
    mapped = fx.requires_grad_(), by.requires_grad_()
    ours = terms(Objective(*costs, MMD(RBF("dim")).fit(x, y), (100,) * 3), x, fx, by, y)["lagrangian"]
    moments = costs[0].shift, costs[0].scale, costs[1].shift, costs[1].scale
    theirs = plain.rgm_cost(x, fx, by, y, moments) + 100 * plain.mmd_penalties(x, fx, by, y)
    torch.testing.assert_close(ours, theirs, rtol=1e-11, atol=0)
    torch.testing.assert_close(*(torch.autograd.grad(value, mapped) for value in (ours, theirs)), rtol=1e-8, atol=1e-13)


@pytest.mark.parametrize("weighted", [False, True])
def test_feature_maps_give_the_matrices_values_and_gradients(weighted, monkeypatch):
    x, fx, by, y = points()
    weights = (x[:, 0].softmax(0), y[:, 0].softmax(0)) if weighted else (None, None)
    objective = Objective(InnerProduct(standardize=True).fit(x), Bilinear().fit(y), MMD(Polynomial()), (1, 2, 3))
    mapped, results = (fx.requires_grad_(), by.requires_grad_()), []
    for use_features in (True, False):
        monkeypatch.setattr(Coupling, "prefers_features", lambda *_, answer=use_features: answer)
        values = terms(objective, x, fx, by, y, weights=weights)
        results.append((values, torch.autograd.grad(values["lagrangian"], mapped)))
    torch.testing.assert_close(*results)


def test_polynomial_kernels_build_no_pairwise_matrix():
    x, fx, by, y = points()
    coupling = Coupling(JoinedSample(x, fx), JoinedSample(by, y))
    Objective(InnerProduct(), InnerProduct(), MMD(Polynomial()), (1, 1, 1))(coupling)
    assert not coupling.across.x._bases and not coupling.within_forward.y._bases


@pytest.mark.parametrize("discrepancy", [MMD(RBF(1.0)), Energy()])
def test_tiles_and_weights_agree_with_whole_matrices_and_repeated_rows(discrepancy):
    x, fx, by, y = points()
    objective = Objective(RBF(1.0), RBF(2.0), discrepancy, (1, 2, 3))
    counts = torch.arange(len(x)) % 3
    repeated = terms(objective, x.repeat_interleave(counts, 0), fx.repeat_interleave(counts, 0), by, y)
    for tile in (None, 64):
        torch.testing.assert_close(
            terms(objective, x, fx, by, y, tile, (counts.double() / counts.sum(), None)), repeated
        )

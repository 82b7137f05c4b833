"""Training after the choice of a start: what it computes, what it gains, and when it is kept."""

import numpy as np
import ot
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from rgm_sdrl import RGMAligner, Trainer, load
from rgm_sdrl.measures.transport import entropic_cost
from rgm_sdrl.rgm import MapPair
from tests.align.starts import Given, mirror

pytestmark = pytest.mark.filterwarnings("ignore::rgm_sdrl.errors.AmbiguousAlignmentWarning")


def bent(points):
    return np.column_stack([points[:, 0], points[:, 1] + 0.8 * points[:, 0] ** 2])


def strip(rows, seed):
    return np.random.default_rng(seed).uniform(-1, 1, (rows, 2)) * [1, 0.1]


def from_identity(steps, **options):
    trainer = Trainer(steps=steps, batch_size=64, snapshots=(0, 1))
    return RGMAligner(init=Given(mirror(1, 1)), trainer=trainer, random_state=0, **options)


@given(st.integers(0, 999), st.integers(2, 6), st.integers(2, 6))
def test_the_entropic_cost_is_pots_and_its_gradient_is_the_coupling(seed, rows, columns):
    costs = torch.from_numpy(np.random.default_rng(seed).random((rows, columns))).requires_grad_()
    coupling = ot.sinkhorn(ot.unif(rows), ot.unif(columns), costs.detach().numpy(), 0.5)
    value = entropic_cost(costs, 0.5)
    assert value.item() == pytest.approx((coupling * costs.detach().numpy()).sum())
    np.testing.assert_allclose(torch.autograd.grad(value, costs)[0], coupling, atol=1e-7)


def test_training_bends_a_rotation_onto_a_curved_cloud_and_is_saved(tmp_path):
    aligner = from_identity(120).fit(strip(400, 0), bent(strip(400, 1)))
    new = strip(100, 2)
    before, after = (np.abs(each.transform(new) - bent(new)).mean() for each in aligner.snapshots_.values())
    assert after < before / 2 and aligner.choices_["maps"] == "refined" and aligner.origin_.endswith("refined")
    aligner.save(tmp_path / "model")
    np.testing.assert_allclose(load(tmp_path / "model").transform(new), aligner.snapshots_[120].transform(new))


@pytest.mark.parametrize("pairs", [0, 30])
def test_an_exact_start_is_kept_as_it_is(pairs):
    x = np.random.default_rng(0).exponential(size=(200, 2))
    aligner = from_identity(30).fit(x, x, pairs=[(row, row) for row in range(pairs)])
    assert aligner.choices_["maps"] == "start"
    np.testing.assert_allclose(aligner.transform(x), x, atol=1e-3)


def test_held_out_pairs_refuse_a_training_that_only_moves_a_surplus():
    """Y has every row of X's left half, and few of its right half."""
    x = np.random.default_rng(0).uniform(-1, 1, (400, 2))
    rows = np.flatnonzero((x[:, 0] < 0) | (np.arange(400) % 8 == 0))
    aligner = from_identity(60).fit(x, x[rows], pairs=np.column_stack([rows, np.arange(len(rows))])[:40])
    choice = aligner.choices_.made["maps"]
    assert choice.winner == "start" and choice.basis == "held-out FOSCTTM"


def test_training_starts_at_the_start_on_all_axes_though_it_sees_few():
    rng = np.random.default_rng(0)
    x, y = rng.normal(5, 3, (90, 70)), rng.normal(-2, 0.1, (90, 3))
    forward, backward = rng.normal(size=(70, 3)), rng.normal(size=(3, 70))
    start = Given(MapPair.affine(forward, backward))
    aligner = RGMAligner(init=start, scale=False, trainer=Trainer(steps=2, snapshots=(0,)), random_state=0).fit(x, y)
    np.testing.assert_allclose(aligner.snapshots_[0].transform(x), x @ forward, atol=1e-3)
    np.testing.assert_allclose(aligner.snapshots_[0].inverse_transform(y), y @ backward, atol=1e-3)


@pytest.mark.parametrize("option", [{"lam": 10}, {"discrepancy": "energy"}])
def test_a_loss_of_the_users_own_is_what_is_trained(option):
    aligner = from_identity(2, n_init=1, **option).fit(strip(30, 0), strip(30, 1))
    assert "lagrangian" in aligner.history_ and "restart" in aligner.choices_

import copy
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from sklearn.preprocessing import StandardScaler

from rgm_sdrl import SDRL, Posterior, RGMAligner, RGMSampler, Trainer
from rgm_sdrl.errors import DivergedError
from rgm_sdrl.networks import MLP, DenseNet
from rgm_sdrl.training import SGD, Adam, AdamW, acceleration
from rgm_sdrl.training.batches import Rows, crop_and_flip
from rgm_sdrl.training.learner import Learner
from rgm_sdrl.training.loop import train
from rgm_sdrl.training.optimizers import Optimizer
from scripts.bench.timing import OurStep

X = np.random.default_rng(0).normal(size=(200, 4))
TINY = {"network": MLP((8,)), "random_state": 0}


@pytest.mark.parametrize(
    ("spec", "peer"),
    [
        (Adam(1e-2, 1e-2), lambda weights: torch.optim.Adam(weights, 1e-2, eps=1e-8, weight_decay=1e-2)),
        (AdamW(1e-2, 0.5), lambda weights: torch.optim.AdamW(weights, 1e-2, weight_decay=0.5)),
        (SGD(1e-2, 1e-2), lambda weights: torch.optim.SGD(weights, 1e-2, momentum=0.9, weight_decay=1e-2)),
    ],
)
def test_optimizers_match_torchs_on_channels_last_weights(spec, peer, device):
    ours = DenseNet(10).build((3, 8, 8), (2,)).to(device)
    theirs, x = copy.deepcopy(ours), torch.randn(1, 16, 3, 8, 8, device=device)
    optimizer, reference = Optimizer(spec, [ours]), peer(theirs.parameters())
    slopes = [torch.randn(weight.shape, device=device) for weight in ours.parameters()]
    for _ in range(5):
        losses = [sum((w * slope + w**2).sum() for w, slope in zip(net.parameters(), slopes)) for net in (ours, theirs)]
        optimizer.descend(losses[0])
        reference.zero_grad()
        losses[1].backward()
        reference.step()
    torch.testing.assert_close(ours(x), theirs(x), atol=2e-3, rtol=2e-3)


def test_schedules_follow_fractions_of_the_run():
    halving = Adam(0.1, schedule="step", milestones=[0.5, 0.75])
    assert [halving.rate(progress) for progress in (0, 0.49, 0.5, 0.9)] == [0.1, 0.1, 0.05, 0.025]
    assert [Adam(1.0, schedule="cosine").rate(progress) for progress in (0, 0.5, 1)] == pytest.approx([1, 0.5, 0])


def test_steps_win_over_epochs():
    assert Trainer(epochs=1000, batch_size=256).planned(20_000, 1, 1).steps == 79_000
    assert Trainer(steps=7, epochs=1000).planned(20_000, 1, 1).steps == 7


def test_an_epoch_covers_each_fold_in_full_batches():
    rows = Rows({"x": torch.arange(19)}, [10, 9], 4, seed=0)
    epoch = torch.cat([rows(step)["x"] for step in range(3)], 1)
    assert epoch.shape == (2, 12)
    assert set(epoch[0].tolist()) == set(range(10)) and set(epoch[1].tolist()) == set(range(10, 19))
    assert torch.equal(Rows({"x": torch.arange(19)}, [10, 9], 4, seed=0)(7)["x"], rows(7)["x"])


def test_augmentation_shifts_and_mirrors(device):
    images = torch.randn(1, 2, 3, 6, 6, device=device)
    first, second = crop_and_flip(images, torch.tensor([[[0.5, 0.5, 0.1], [0.6, 0.5, 0.9]]], device=device))[0]
    assert torch.equal(first, images[0, 0].flip(-1))
    assert torch.equal(second[:, :5], images[0, 1, :, 1:]) and not second[:, 5].any()


class Exploding(Learner):
    """Replica r reports NaN from step `steps[r]` on."""

    def __init__(self, steps, needs_every_replica):
        super().__init__({}, {})
        self.steps, self.needs_every_replica = torch.tensor(steps), needs_every_replica

    def step(self, batch):
        return {"loss": torch.where(batch["step"] >= self.steps, torch.nan, 1.0)}


def explode(steps, needs_every_replica):
    plan = Trainer(device="cpu").planned(1, 3000, 2)
    return train(Exploding(steps, needs_every_replica), lambda step: {"step": torch.tensor(step + 1)}, plan, 0)


def test_divergence_names_its_exact_step_though_values_are_read_rarely():
    with pytest.raises(DivergedError, match="step 33;"):
        explode([9999, 33], needs_every_replica=True)
    assert explode([9999, 33], needs_every_replica=False).diverged == {1: 33}
    with pytest.raises(DivergedError, match="step 47;"):
        explode([47, 33], needs_every_replica=False)


@pytest.mark.parametrize("recipe", ["printed", "direct"])
def test_stacked_folds_do_not_influence_each_other(recipe, device):
    model = SDRL(recipe=recipe, trainer=Trainer(steps=60, batch_size=32, device=device), **TINY)
    first = X, X[:, 0] ** 2
    one, other = (model._fit_folds([first, (X * scale, X[:, column])]) for scale, column in ((1, 1), (3, 2)))
    np.testing.assert_array_equal(one[0].transform(X), other[0].transform(X))
    np.testing.assert_array_equal(one[0].history_, other[0].history_)
    assert not np.allclose(one[1].transform(X), other[1].transform(X))


def test_a_diverged_restart_is_dropped_and_counted(monkeypatch, device):
    def fit():
        return RGMAligner(n_init=3, init="random", trainer=Trainer(steps=60, device=device), **TINY).fit(X, X[:, :2])

    healthy, build = fit(), MLP.build

    def poisoned(spec, in_shape, out_shape, replicas=1):
        network = build(spec, in_shape, out_shape, replicas)
        if replicas > 1:
            network.replica_tensors(1)[0].fill_(torch.nan)
        return network

    monkeypatch.setattr(MLP, "build", poisoned)
    survivor = fit()
    assert survivor.n_diverged_ == 1 and np.isfinite(survivor.transform(X)).all()
    np.testing.assert_array_equal(survivor.restart_scores_[[0, 2]], healthy.restart_scores_[[0, 2]])


def test_a_fit_leaves_the_global_generators_alone():
    before = torch.get_rng_state(), np.random.get_state()[1].copy()
    SDRL(trainer=Trainer(steps=5), **TINY).fit(X, X[:, 0])
    assert torch.equal(before[0], torch.get_rng_state()) and (before[1] == np.random.get_state()[1]).all()


def test_a_snapshot_is_the_model_of_a_shorter_run():
    def fit(**length):
        return SDRL(recipe="printed", trainer=Trainer(device="cpu", **length), **TINY).fit(X, X[:, 0])

    snapshots = fit(steps=20, snapshots=[0, 0.5]).snapshots_
    assert list(snapshots) == [0, 10]
    np.testing.assert_array_equal(snapshots[10].transform(X), fit(steps=10).transform(X))


def flow_curves(**options):
    trainer = Trainer(steps=60, batch_size=32, **options)
    model = SDRL(recipe="stable", critic=MLP((8,)), step_size=[2, 1], step_milestones=[0.5], trainer=trainer, **TINY)
    return model.fit(X, X[:, 0]).history_


def sampler_curves(**options):
    wide = np.tile(X, 64)  # for the kernels that stand in for MKL
    return RGMSampler(2, lam=1, trainer=Trainer(steps=60, batch_size=64, **options), **TINY).fit(wide).history_


def table_flow_curves(**options):
    table = np.column_stack([X[:, 0], np.where(X[:, 0] > 0, X[:, 1], np.nan), X[:, 1] > 0])
    return RGMSampler(trainer=Trainer(steps=9, batch_size=32, **options), random_state=0).fit(table).history_


def posterior_curves(**options):
    posterior = Posterior(
        trainer=Trainer(steps=9, batch_size=32, **options), summaries=StandardScaler(), random_state=0
    )
    return posterior.fit(X[:, :1], X[:, 1:]).history_


@pytest.mark.slow
@pytest.mark.parametrize("curves", [flow_curves, sampler_curves, table_flow_curves, posterior_curves])
@pytest.mark.parametrize("way", ["_compiled", "_captured"])
def test_a_compiled_or_captured_step_follows_the_eager_one(curves, way, device, monkeypatch):
    if way == "_captured" and device != "cuda":
        pytest.skip("needs --device=cuda")
    monkeypatch.setattr("rgm_sdrl.shortcuts.distances.SLOW_MKL", True)
    eager = curves(compile=False, device="cpu")
    accelerate = getattr(acceleration, way)
    steps = []

    def spied(step, example):
        faster = accelerate(step, example)
        assert faster is not step
        steps.append(Mock(wraps=faster))
        return steps[-1]

    monkeypatch.setattr(acceleration, "CAPTURE_STEPS", 1)
    monkeypatch.setattr(acceleration, way, spied)
    np.testing.assert_allclose(curves(compile=way == "_compiled", device=device), eager, atol=1e-3)
    assert steps and all(step.called for step in steps)


def test_training_goes_on_when_compilation_fails(monkeypatch):
    def broken(*_, **__):
        raise RuntimeError("No working C++ compiler found")

    monkeypatch.setattr(torch, "compile", broken)
    np.testing.assert_array_equal(flow_curves(compile=True, device="cpu"), flow_curves(compile=False, device="cpu"))


def test_auto_compiles_long_runs_only_and_needs_a_compiler(monkeypatch):
    learner = Exploding([1], True)
    short, long = (Trainer(device="cpu").planned(1, steps, 2) for steps in (1000, 100_000))
    monkeypatch.setattr("shutil.which", lambda name: name)
    assert acceleration.wants_compilation(learner, long) and not acceleration.wants_compilation(learner, short)
    monkeypatch.setattr("shutil.which", lambda name: None)
    assert not acceleration.wants_compilation(learner, long)


@pytest.mark.parametrize(
    "model",
    [
        RGMSampler(),
        Posterior(),
        RGMSampler(discrepancy="mmd"),
        RGMSampler(discrepancy="sinkhorn"),
        SDRL(),
        SDRL(recipe="stable"),
    ],
    ids=repr,
)
@pytest.mark.parametrize("steps", [10, 1000], ids=["eager", "captured"])
def test_a_cuda_step_never_waits_for_the_host(model, steps, device):
    if device != "cuda":
        pytest.skip("needs --device=cuda")
    step = OurStep(lambda: model.set_params(trainer=Trainer(steps, batch_size=32, device="cuda")).fit(X, X[:, 0]))
    assert isinstance(step.step, acceleration.EagerStep) == (steps == 10)
    step()
    torch.cuda.set_sync_debug_mode("error")
    try:
        values = [step() for _ in range(9)]
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert torch.stack(values).isfinite().all()


def test_a_slow_part_waits_and_then_learns_at_its_share_of_a_one_cycle_rate():
    slow, head = torch.nn.Linear(1, 1, bias=False), torch.nn.Linear(1, 1, bias=False)
    slow.relative_rate = 0.1
    optimizer = Optimizer(SGD(1.0, schedule="one_cycle", momentum=0), [torch.nn.Sequential(slow, head)])
    for progress, moves in ((0, [0, 0.04]), (0.15, [0.1, 1]), (0.575, [0.05, 0.5])):
        before = slow.weight.item(), head.weight.item()
        optimizer.set_progress(progress)
        optimizer.descend(slow.weight + head.weight)
        assert np.subtract(before, (slow.weight.item(), head.weight.item())) == pytest.approx(moves, abs=1e-6)

"""Which device a name stands for, on machines with various GPUs."""

from contextlib import nullcontext

import pytest
import torch

from rgm_sdrl import Trainer
from rgm_sdrl.errors import InputError
from rgm_sdrl.networks.base import seeded
from rgm_sdrl.training import devices, loop
from rgm_sdrl.training.learner import Learner
from tests.devices.gpus import A100, RTX_3090, V100, plug_in


@pytest.mark.parametrize(
    ("gpus", "name", "expected"),
    [
        ([], "auto", "cpu"),
        ([V100], "auto", "cpu"),
        ([A100, A100], "auto", "cuda:0"),
        ([V100, A100], "auto", "cuda:1"),
        ([V100, A100], "cuda", "cuda:1"),
        ([A100, A100], "cuda:1", "cuda:1"),
        ([A100], "cpu", "cpu"),
    ],
)
def test_a_name_gives_a_device_that_works(gpus, name, expected, monkeypatch):
    plug_in(monkeypatch, *gpus)
    assert Trainer(device=name).torch_device() == torch.device(expected)


@pytest.mark.parametrize(
    ("gpus", "name", "words"),
    [
        ([], "cuda", "no such GPU; use trainer.device=cpu$"),
        ([A100], "cuda:1", "no such GPU; use trainer.device=cpu or cuda:0$"),
        ([V100], "cuda", r"no kernels for the V100 \(sm_70\)"),
        ([A100, V100], "cuda:1", "no kernels for the V100"),
        *(([A100], name, "must be one of") for name in ("gpu", "cuda:", "cuda:-1", "cpu:0", 0, None)),
    ],
)
def test_a_device_that_cannot_work_is_refused(gpus, name, words, monkeypatch):
    plug_in(monkeypatch, *gpus)
    with pytest.raises(InputError, match=words):
        Trainer(device=name).torch_device()


@pytest.mark.parametrize(
    ("architecture", "capability", "usable"),
    [
        ("sm_86", (8, 9), True),
        ("sm_86", (8, 0), False),
        ("sm_90", (12, 0), False),
        ("compute_90", (12, 0), True),
        ("compute_120", (7, 0), False),
        ("sm_100", (10, 3), True),
        ("sm_100a", (10, 3), False),
        ("compute_100f", (12, 0), False),
        ("gfx90a", (9, 0), True),
    ],
)
def test_which_kernels_run_on_which_gpu(architecture, capability, usable, monkeypatch):
    plug_in(monkeypatch, ("GPU", capability), architectures=[architecture])
    assert devices.usable_gpus() == ([0] if usable else [])


def test_auto_says_once_why_it_passes_a_gpu_over(monkeypatch, logged):
    plug_in(monkeypatch, ("P100", (6, 0)))
    for _ in range(2):
        Trainer().torch_device()
    assert len(logged) == 1 and "no kernels for the P100" in logged[0]


def test_auto_follows_torchs_current_gpu(monkeypatch):
    plug_in(monkeypatch, A100, A100).set_device(1)
    assert Trainer().torch_device() == torch.device("cuda:1")


def test_precision_is_that_of_the_chosen_gpu(monkeypatch):
    plug_in(monkeypatch, RTX_3090, ("T4", (7, 5)))
    assert Trainer(device="cuda:0").uses_bfloat16() and not Trainer(device="cuda:1").uses_bfloat16()


def test_the_chosen_gpu_is_seeded_and_is_current_while_it_trains(monkeypatch):
    machine = plug_in(monkeypatch, A100, A100)
    seen = []
    monkeypatch.setattr(torch.random, "fork_rng", lambda devices: nullcontext())
    monkeypatch.setattr(torch.cuda, "manual_seed", lambda _: seen.append(("seeded", machine.current)))
    monkeypatch.setattr(loop._Loop, "run", lambda _: seen.append(("trained", machine.current)))

    class Idle(Learner):
        step = None

    with seeded(0, torch.device("cuda:1")):
        pass
    loop.train(Idle({}, {}), None, Trainer(device="cuda:1").planned(2, 2, 2), 0)
    assert seen == [("seeded", 1), ("seeded", 1), ("trained", 1)] and machine.current == 0

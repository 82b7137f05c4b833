"""Which GPU each job of a sweep gets. The GPUs and Slurm are stand-ins."""

import os
import sys
import time
from collections import Counter
from importlib import import_module
from pathlib import Path

import joblib
import pytest

from rgm_sdrl import Trainer
from rgm_sdrl.errors import InputError
from rgm_sdrl.experiments.gpus import SharedGPUs
from tests.devices.gpus import A100, V100, plug_in

SWEEP = "-m dataset=model_a"


@pytest.fixture
def workers(monkeypatch):
    """The number that joblib is asked for. The jobs run in this process, and stop once they have their device."""
    counts = []

    def parallel(n_jobs, **_):
        counts.append(n_jobs)
        return joblib.Parallel(1)

    def run_job(job, sweep):
        raise InputError(f"on {Trainer(device=job.config['trainer']['device']).torch_device()}")

    monkeypatch.setattr(import_module("hydra_plugins.hydra_joblib_launcher._core"), "Parallel", parallel)
    monkeypatch.setattr("rgm_sdrl.experiments.runner.run_job", run_job)
    return counts


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("gpus", "words", "count", "device"),
    [
        ([V100, A100, A100], "method=sdrl", 2, "cuda:1"),
        slow([A100, A100, A100], "method=sir,sdrl", 3, "cuda:0"),
        slow([A100, A100, A100], "method=sdrl hydra.launcher.n_jobs=6", 6, "cuda:0"),
        slow([A100, A100, A100], "method=sdrl trainer.device=cuda:1", 1, "cuda:1"),
        slow([A100, A100, A100], "method=sdrl trainer.device=cpu", -1, "cpu"),
        slow([V100], "method=sdrl", -1, "cpu"),
    ],
)
def test_joblib_gets_a_worker_for_each_gpu_in_use(gpus, words, count, device, workers, command, monkeypatch):
    plug_in(monkeypatch, *gpus).set_device(len(gpus) - 1)  # so that a job must choose its own
    answer = command(f"{SWEEP} {words} hydra/launcher=joblib")
    assert workers == [count] and f"error: on {device}\n" in answer.err


@pytest.mark.slow
@pytest.mark.parametrize("count", [2, 4])
def test_workers_share_the_gpus_evenly_and_keep_them(count, tmp_path):
    shared = SharedGPUs([1, 3], tmp_path)

    def job(round_):
        """It waits for the others, so that every worker gets one."""
        gpu = shared.of_this_worker()
        (tmp_path / f"{round_}-{os.getpid()}").touch()
        while len(list(tmp_path.glob(f"{round_}-*"))) < count:
            time.sleep(0.01)
        return os.getpid(), gpu

    parallel = joblib.Parallel(count, batch_size=1, timeout=120)
    first, second = (dict(parallel(joblib.delayed(job)(round_) for _ in range(count))) for round_ in "ab")
    assert Counter(first.values()) == {1: count // 2, 3: count // 2} and second == first


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in for sbatch is a shell script")
@pytest.mark.parametrize(
    ("words", "requests"),
    [
        ("method=sdrl", ["--gres=gpu:1"]),
        slow("method=sdrl trainer.device=cpu", []),
        slow("method=sir,save", []),
        slow("method=sdrl hydra.launcher.gres=gpu:a100:1", ["--gres=gpu:a100:1"]),
        slow("method=sdrl hydra.launcher.gpus_per_node=1", ["--gpus-per-node=1"]),
        slow("method=sdrl +hydra.launcher.additional_parameters.gpus=1", ["--gpus=1"]),
    ],
)
def test_a_slurm_job_that_trains_asks_for_one_gpu(words, requests, command, tmp_path, monkeypatch):
    for name in ("sbatch", "srun"):
        (tmp_path / name).write_text('#!/bin/sh\ncp "$1" submitted.sh\nexit 1\n')
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    command(f"{SWEEP} {words} hydra/launcher=slurm")
    options = Path("submitted.sh").read_text().split()
    assert [option for option in options if option.startswith(("--gres", "--gpus"))] == requests

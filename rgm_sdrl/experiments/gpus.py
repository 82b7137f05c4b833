"""Gives a sweep's jobs their GPUs: one for each of joblib's workers, or one that each job asks Slurm for."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import hydra
from filelock import BaseFileLock, FileLock, Timeout
from hydra.errors import HydraException
from omegaconf import OmegaConf

_ANY_GPU = {"auto", "cuda"}
#: joblib's default, which it reads as a worker for each core.
_ALL_WORKERS = -1


@cache
def _folder_of_places() -> TemporaryDirectory[str]:
    """One for all sweeps of this process, since joblib keeps its workers from one sweep to the next."""
    return TemporaryDirectory(prefix="rgm-sdrl-", ignore_cleanup_errors=True)


@cache
def _own_place(folder: Path) -> tuple[int, BaseFileLock]:
    """The lowest number that no other living process holds. The cache keeps its lock until this one ends."""
    for place in count():
        lock = FileLock(folder / f"{place}.lock")
        with suppress(Timeout):
            lock.acquire(timeout=0)
            break
    return place, lock


@dataclass(frozen=True)
class SharedGPUs:
    """Deals GPUs out to worker processes in turn.

    A job's number could not decide, since jobs end in any order. A worker keeps its GPU, so that it leaves no memory
    behind on another.
    """

    gpus: Sequence[int]
    folder: Path

    def of_this_worker(self) -> int:
        place, _ = _own_place(self.folder)
        return self.gpus[place % len(self.gpus)]

    def select(self) -> None:
        """Make this worker's GPU the one that `auto` and `cuda` stand for."""
        import torch

        torch.cuda.set_device(self.of_this_worker())


def _gpus_named(jobs: Iterable[list[str]]) -> set[str]:
    """The values of `trainer.device` that may mean a CUDA GPU. A method without a trainer has none."""
    names = set()
    for overrides in jobs:
        with suppress(HydraException):  # Hydra reports it when it checks the jobs itself
            names.add(str(OmegaConf.select(hydra.compose("config", overrides), "method.trainer.device")))
    return {name for name in names if name.partition(":")[0] in _ANY_GPU}


def _ask_slurm(launcher: Any, jobs: Iterable[list[str]]) -> None:
    requests = [launcher.gres, launcher.gpus_per_node, launcher.gpus_per_task]
    requests += [value for key, value in launcher.additional_parameters.items() if key.startswith(("gres", "gpus"))]
    if all(request is None for request in requests) and _gpus_named(jobs):
        launcher.gres = "gpu:1"
        print("Each job asks Slurm for one GPU; with trainer.device=cpu it asks for none.", flush=True)


def _share_among_workers(launcher: Any, jobs: Iterable[list[str]]) -> SharedGPUs | None:
    from rgm_sdrl.training.devices import usable_gpus  # which imports torch

    gpus = usable_gpus()
    names = _gpus_named(jobs) if gpus else set()
    if not names:
        return None
    leaves_the_choice = bool(names & _ANY_GPU)
    if launcher.n_jobs == _ALL_WORKERS:
        launcher.n_jobs = len(gpus) if leaves_the_choice else len(names)
    return SharedGPUs(gpus, Path(_folder_of_places().name)) if leaves_the_choice else None


def provide_gpus(launcher: Any, jobs: Iterable[list[str]]) -> SharedGPUs | None:
    """Fill in what the user left open in the config of Hydra's launcher. `jobs` holds each job's overrides."""
    if launcher._target_.endswith(".SlurmLauncher"):
        _ask_slurm(launcher, jobs)
    if launcher._target_.endswith(".JoblibLauncher"):
        return _share_among_workers(launcher, jobs)
    return None

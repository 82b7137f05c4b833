"""The device that a name such as "auto" or "cuda:1" stands for."""

import logging
import re
from contextlib import AbstractContextManager, nullcontext
from functools import cache

import torch

from rgm_sdrl.errors import InputError

log = logging.getLogger(__name__)

_NAME = re.compile(r"auto|cpu|mps|cuda(:(?P<index>[0-9]+))?")
_ARCHITECTURE = re.compile(r"(?P<kind>sm|compute)_(?P<major>\d+)(?P<minor>\d)(?P<suffix>[af]?)")


def _runs_on(architecture: str, capability: tuple[int, int]) -> bool:
    """NVIDIA's rule: machine code runs on later GPUs of its generation, and PTX (`compute_`) on all later ones.

    >>> _runs_on("sm_80", (8, 6)), _runs_on("sm_80", (9, 0)), _runs_on("compute_80", (9, 0))
    (True, False, True)
    """
    parts = _ARCHITECTURE.fullmatch(architecture)
    if parts is None:  # one of AMD's, to which the rule does not apply
        return True
    built_for = int(parts["major"]), int(parts["minor"])
    if parts["suffix"] == "a":  # code for that one architecture
        return capability == built_for
    if parts["kind"] == "compute" and not parts["suffix"]:
        return capability >= built_for
    return capability[0] == built_for[0] and capability >= built_for


def _has_kernels(gpu: int) -> bool:
    capability = torch.cuda.get_device_capability(gpu)
    architectures = torch.cuda.get_arch_list()  # empty in a build that did not record them
    return not architectures or any(_runs_on(architecture, capability) for architecture in architectures)


def _visible_gpus() -> range:
    return range(torch.cuda.device_count() if torch.cuda.is_available() else 0)


def usable_gpus() -> list[int]:
    """The numbers of the CUDA GPUs that this build of torch can compute on."""
    return [gpu for gpu in _visible_gpus() if _has_kernels(gpu)]


def _lack_of_kernels(gpu: int) -> str:
    major, minor = torch.cuda.get_device_capability(gpu)
    name = torch.cuda.get_device_name(gpu)
    return f"this build of torch has no kernels for the {name} (sm_{major}{minor}); install one that has"


@cache
def _warn_once(message: str) -> None:
    log.warning(message)


def _any_usable_gpu() -> torch.device | None:
    """torch's current GPU if it will do, since that is how a user or a sweep chooses one."""
    usable = usable_gpus()
    if not usable:
        return None
    current = torch.cuda.current_device()
    return torch.device("cuda", current if current in usable else usable[0])


def device_named(name: str) -> torch.device:
    parts = _NAME.fullmatch(str(name))
    if parts is None:
        raise InputError(f"trainer.device must be one of auto, cpu, cuda, cuda:N, mps, not {name!r}")
    if parts[0] == "cpu" or (parts[0] == "mps" and torch.mps.is_available()):
        return torch.device(name)
    if parts[0] in ("auto", "cuda") and (device := _any_usable_gpu()):
        return device
    if parts[0] == "auto":
        if _visible_gpus():
            _warn_once(f"The CPU is used, since {_lack_of_kernels(0)}.")
        return torch.device("cpu")

    gpu = int(parts["index"] or 0)
    if parts[0] == "mps" or gpu not in _visible_gpus():
        others = ["cpu", *(f"cuda:{other}" for other in usable_gpus())]
        raise InputError(
            f"trainer.device={name}, but torch finds no such GPU; use trainer.device={' or '.join(others)}"
        )
    if not _has_kernels(gpu):
        raise InputError(f"trainer.device={name}, but {_lack_of_kernels(gpu)}, or use trainer.device=cpu")
    return torch.device("cuda", gpu)


def made_current(device: torch.device) -> AbstractContextManager[object]:
    """Streams, graphs and pinned memory belong to torch's current GPU, wherever the tensors lie."""
    return torch.cuda.device(device) if device.type == "cuda" else nullcontext()


def model_of(device: torch.device) -> str:
    """What follows a device's name where it is shown: a GPU's model in brackets, or nothing."""
    return f" ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else ""

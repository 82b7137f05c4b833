"""Optimizer specs and their schedules.

Unlike `torch.optim`'s, their state exists from the start, so that it can be captured and restored in place.
"""

import math
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, nn

from rgm_sdrl.errors import InputError, check_choice, check_number, component

_BETA1, _BETA2, _EPSILON = 0.9, 0.999, 1e-8


def stage_at(progress: float, milestones: Sequence[float]) -> int:
    """How many milestones, as fractions of the run, have been passed."""
    return bisect_right(milestones, progress + 1e-12)


def check_milestones(name: str, milestones: Any) -> tuple[float, ...]:
    if not isinstance(milestones, list | tuple):
        raise InputError(f"{name} must be a list of fractions of the run, not {milestones!r}")
    return tuple(sorted(check_number(f"each of {name}", fraction, below=1) for fraction in milestones))


@dataclass(frozen=True)
class OptimizerSpec(ABC):
    """`schedule` is "constant", "cosine", or "step", which multiplies the rate by `decay` at `milestones`.

    A rate or schedule left as None is the method's own choice.
    """

    lr: float | None = None
    weight_decay: float = 0.0
    schedule: str | None = None
    milestones: Sequence[float] = ()
    decay: float = 0.5

    def __post_init__(self) -> None:
        if self.lr is not None:
            check_number("optimizer.lr", self.lr, positive=True, below=1e30)
        check_number("optimizer.weight_decay", self.weight_decay)
        check_number("optimizer.decay", self.decay)
        check_choice("optimizer.schedule", self.schedule, (None, "constant", "cosine", "step"))
        object.__setattr__(self, "milestones", check_milestones("optimizer.milestones", self.milestones))

    def rate(self, progress: float) -> float:
        assert self.lr is not None
        if self.schedule == "cosine":
            return self.lr * (1 + math.cos(math.pi * progress)) / 2
        return self.lr * (self.decay ** stage_at(progress, self.milestones) if self.schedule == "step" else 1)

    @abstractmethod
    def initial_state(self, weights: list[Tensor]) -> dict[str, list[Tensor]]: ...

    @abstractmethod
    def update(
        self, weights: list[Tensor], grads: list[Tensor], state: dict[str, list[Tensor]], lr: Tensor
    ) -> None: ...


@dataclass(frozen=True)
class Adam(OptimizerSpec):
    def initial_state(self, weights: list[Tensor]) -> dict[str, list[Tensor]]:
        return {
            "mean": [torch.zeros_like(weight) for weight in weights],
            "square": [torch.zeros_like(weight) for weight in weights],
            "count": [torch.zeros((), device=weights[0].device)],
        }

    def update(self, weights: list[Tensor], grads: list[Tensor], state: dict[str, list[Tensor]], lr: Tensor) -> None:
        count, means, squares = state["count"][0].add_(1), state["mean"], state["square"]
        if self.weight_decay:
            grads = list(torch._foreach_add(grads, weights, alpha=self.weight_decay))
        rate, correction = lr / (_BETA1**count - 1), (1 - _BETA2**count).sqrt()
        torch._foreach_lerp_(means, grads, 1 - _BETA1)
        torch._foreach_lerp_(squares, torch._foreach_mul(grads, grads), 1 - _BETA2)
        sizes = torch._foreach_sqrt(squares)
        torch._foreach_div_(sizes, correction)
        torch._foreach_add_(sizes, _EPSILON)
        torch._foreach_addcdiv_(weights, torch._foreach_mul(means, rate), sizes)


@dataclass(frozen=True)
class SGD(OptimizerSpec):
    momentum: float = 0.9

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("optimizer.momentum", self.momentum, below=1)

    def initial_state(self, weights: list[Tensor]) -> dict[str, list[Tensor]]:
        return {"velocity": [torch.zeros_like(weight) for weight in weights]}

    def update(self, weights: list[Tensor], grads: list[Tensor], state: dict[str, list[Tensor]], lr: Tensor) -> None:
        torch._foreach_mul_(state["velocity"], self.momentum)
        torch._foreach_add_(state["velocity"], torch._foreach_add(grads, weights, alpha=self.weight_decay))
        torch._foreach_sub_(weights, torch._foreach_mul(state["velocity"], lr))


OptimizerLike = OptimizerSpec | str


def as_optimizer(name: str, value: OptimizerLike, lr: float, schedule: str) -> OptimizerSpec:
    """A spec whose blanks are filled with the method's `lr` and `schedule`."""
    spec: OptimizerSpec = component(name, value, OptimizerSpec, {"adam": Adam, "sgd": SGD})
    return replace(spec, lr=spec.lr or lr, schedule=spec.schedule or schedule)


class Optimizer:
    """A spec at work on some modules. Every update is elementwise, so replicas stay independent."""

    def __init__(self, spec: OptimizerSpec, modules: Iterable[nn.Module]) -> None:
        self.spec = spec
        self.weights: list[Tensor] = [w for module in modules for w in module.parameters() if w.requires_grad]
        if not self.weights:
            raise InputError("the network has no trainable weights")
        self.state = spec.initial_state(self.weights)
        self._rate = spec.rate(0)
        self._lr = torch.tensor(self._rate, device=self.weights[0].device)

    def set_progress(self, progress: float) -> None:
        if (rate := self.spec.rate(progress)) != self._rate:
            self._rate = rate
            self._lr.fill_(rate)

    def descend(self, loss: Tensor) -> None:
        """Take one step on `loss [replicas]`."""
        grads = torch.autograd.grad(loss.sum(), self.weights, materialize_grads=True)
        with torch.no_grad():
            self.spec.update(self.weights, list(grads), self.state, self._lr)

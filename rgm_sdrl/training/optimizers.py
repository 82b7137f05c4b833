"""Optimizer specs and their schedules.

A step calls torch's fused kernels directly. Beside networks this small, `torch.optim`'s bookkeeping
would cost more than the update, and state that exists from the start can be captured and restored in place.
"""

import math
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import is_in_torch_dispatch_mode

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
        count = state["count"][0].add_(1)
        if not is_in_torch_dispatch_mode():
            torch._fused_adam_(
                weights, grads, state["mean"], state["square"], [], [count] * len(weights), lr=lr, beta1=_BETA1,
                beta2=_BETA2, weight_decay=self.weight_decay, eps=_EPSILON, amsgrad=False, maximize=False,
            )  # fmt: skip
            return
        # The step is being traced, and the compiler cannot see into the fused kernel.
        rate, correction = lr / (1 - _BETA1**count), (1 - _BETA2**count).rsqrt()
        for weight, raw, mean, square in zip(weights, grads, state["mean"], state["square"]):
            grad = raw + self.weight_decay * weight
            mean.lerp_(grad, 1 - _BETA1)
            square.lerp_(grad * grad, 1 - _BETA2)
            weight.sub_(rate * mean / (square.sqrt() * correction + _EPSILON))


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


def as_optimizer(name: str, value: Any, lr: float, schedule: str) -> OptimizerSpec:
    """A spec whose blanks are filled with the method's `lr` and `schedule`."""
    spec: OptimizerSpec = component(name, value, OptimizerSpec, {"adam": Adam, "sgd": SGD})
    return replace(spec, lr=spec.lr or lr, schedule=spec.schedule or schedule)


def _in_layout_of(weight: Tensor, grad: Tensor) -> Tensor:
    # The fused kernel walks memory, so a gradient must be laid out as its weight is.
    return grad if grad.stride() == weight.stride() else torch.empty_like(weight).copy_(grad)


class _KnownGradients(torch.autograd.Function):
    """A stand-in loss. Handing autograd the gradients directly makes it import sympy, which is slow."""

    @staticmethod
    def forward(ctx: Any, gradients: Sequence[Tensor], *outputs: Tensor) -> Tensor:
        ctx.gradients = gradients
        return outputs[0].new_zeros(())

    @staticmethod
    def backward(ctx: Any, _: Tensor) -> tuple[Tensor | None, ...]:
        return None, *ctx.gradients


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
            self.spec.update(self.weights, list(map(_in_layout_of, self.weights, grads)), self.state, self._lr)

    def follow(self, outputs: Sequence[Tensor], gradients: Sequence[Tensor]) -> None:
        """Take one step on a loss whose gradients in `outputs` are known."""
        self.descend(_KnownGradients.apply(gradients, *outputs))

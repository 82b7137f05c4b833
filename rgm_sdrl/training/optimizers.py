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

_BETA2 = 0.999
# The shares of a run in which a one-cycle rate rises, and in which slow weights wait.
_RISE, _WAIT = 0.15, 0.1


def stage_at(progress: float, milestones: Sequence[float]) -> int:
    """How many milestones, as fractions of the run, have been passed."""
    return bisect_right(milestones, progress + 1e-12)


def check_milestones(name: str, milestones: Any) -> tuple[float, ...]:
    if not isinstance(milestones, list | tuple):
        raise InputError(f"{name} must be a list of fractions of the run, not {milestones!r}")
    return tuple(sorted(check_number(f"each of {name}", fraction, below=1) for fraction in milestones))


@dataclass(frozen=True)
class OptimizerSpec(ABC):
    """What the optimizers share. A rate or schedule left as None is the method's own choice.

    Parameters:
        lr: The highest rate.
        weight_decay: The pull of the weights toward zero.
        schedule: "constant", "cosine", "one_cycle" (a linear rise, then a cosine) or "step".
        milestones: The fractions of the run at which "step" lowers the rate.
        decay: The factor by which it does.
        momentum: SGD's, or Adam's first beta.

    Examples:
        >>> SGD(0.1, schedule="step", milestones=[0.5]).rate(progress=0.7)
        0.05
    """

    lr: float | None = None
    weight_decay: float = 0.0
    schedule: str | None = None
    milestones: Sequence[float] = ()
    decay: float = 0.5
    momentum: float = 0.9

    def __post_init__(self) -> None:
        if self.lr is not None:
            check_number("optimizer.lr", self.lr, positive=True, below=1e30)
        check_number("optimizer.weight_decay", self.weight_decay)
        check_number("optimizer.decay", self.decay)
        check_number("optimizer.momentum", self.momentum, below=1)
        check_choice("optimizer.schedule", self.schedule, (None, "constant", "cosine", "one_cycle", "step"))
        object.__setattr__(self, "milestones", check_milestones("optimizer.milestones", self.milestones))

    def rate(self, progress: float) -> float:
        assert self.lr is not None
        if self.schedule == "one_cycle" and progress < _RISE:
            return self.lr * (0.04 + 0.96 * progress / _RISE)
        if self.schedule in ("cosine", "one_cycle"):
            progress = (progress - _RISE) / (1 - _RISE) if self.schedule == "one_cycle" else progress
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
    """Kingma and Ba (2015), with the weight decay added to the gradient.

    Parameters:
        epsilon: What is added to a gradient's size before dividing by it. It scales with the loss.
    """

    epsilon: float = 1e-8

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("optimizer.epsilon", self.epsilon, positive=True)

    def _decayed(self, weights: list[Tensor], grads: list[Tensor], lr: Tensor) -> list[Tensor]:
        return list(torch._foreach_add(grads, weights, alpha=self.weight_decay))

    def initial_state(self, weights: list[Tensor]) -> dict[str, list[Tensor]]:
        return {
            "mean": [torch.zeros_like(weight) for weight in weights],
            "square": [torch.zeros_like(weight) for weight in weights],
            "count": [torch.zeros((), device=weights[0].device)],
        }

    def update(self, weights: list[Tensor], grads: list[Tensor], state: dict[str, list[Tensor]], lr: Tensor) -> None:
        count = state["count"][0].add_(1)
        means = state["mean"]
        squares = state["square"]
        if self.weight_decay:
            grads = self._decayed(weights, grads, lr)
        rate = lr / (self.momentum**count - 1)
        correction = (1 - _BETA2**count).sqrt()
        torch._foreach_lerp_(means, grads, 1 - self.momentum)
        torch._foreach_lerp_(squares, torch._foreach_mul(grads, grads), 1 - _BETA2)
        sizes = torch._foreach_sqrt(squares)
        torch._foreach_div_(sizes, correction)
        torch._foreach_add_(sizes, self.epsilon)
        torch._foreach_addcdiv_(weights, torch._foreach_mul(means, rate), sizes)


@dataclass(frozen=True)
class AdamW(Adam):
    """Adam whose weight decay shrinks the weights directly (Loshchilov and Hutter 2019)."""

    def _decayed(self, weights: list[Tensor], grads: list[Tensor], lr: Tensor) -> list[Tensor]:
        torch._foreach_mul_(weights, 1 - lr * self.weight_decay)
        return grads


@dataclass(frozen=True)
class SGD(OptimizerSpec):
    """Gradient descent with momentum."""

    def initial_state(self, weights: list[Tensor]) -> dict[str, list[Tensor]]:
        return {"velocity": [torch.zeros_like(weight) for weight in weights]}

    def update(self, weights: list[Tensor], grads: list[Tensor], state: dict[str, list[Tensor]], lr: Tensor) -> None:
        torch._foreach_mul_(state["velocity"], self.momentum)
        torch._foreach_add_(state["velocity"], torch._foreach_add(grads, weights, alpha=self.weight_decay))
        torch._foreach_sub_(weights, torch._foreach_mul(state["velocity"], lr))


OptimizerLike = OptimizerSpec | str


def as_optimizer(name: str, value: OptimizerLike, lr: float, schedule: str) -> OptimizerSpec:
    """A spec whose blanks are filled with the method's `lr` and `schedule`."""
    spec: OptimizerSpec = component(name, value, OptimizerSpec, {"adam": Adam, "adamw": AdamW, "sgd": SGD})
    return replace(spec, lr=spec.lr or lr, schedule=spec.schedule or schedule)


def _clipped(gradients: Sequence[Tensor], largest_norm: float) -> tuple[Tensor, ...]:
    """Each replica's on its own. Laid end to end, they take two operations in place of two for each weight."""
    rows = [gradient.flatten(1) for gradient in gradients]
    joined = torch.cat(rows, 1)
    joined *= (largest_norm / joined.norm(dim=1, keepdim=True)).clamp_max(1)
    parts = joined.split([row.shape[1] for row in rows], 1)
    return tuple(part.view(gradient.shape) for part, gradient in zip(parts, gradients))


class _Group:
    """Weights that share a rate."""

    def __init__(self, spec: OptimizerSpec, weights: list[Tensor], share: float) -> None:
        self.weights = weights
        self.share = share
        self.state = spec.initial_state(weights)
        self.rate = 0.0
        self.lr = torch.zeros((), dtype=torch.float32, device=weights[0].device)


class Optimizer:
    """A spec at work on some modules. Every update is elementwise, so replicas stay independent.

    A submodule with a `relative_rate`, such as a pretrained backbone, waits for the rest and then learns slowly.
    """

    def __init__(self, spec: OptimizerSpec, modules: Iterable[nn.Module]) -> None:
        self.spec = spec
        parts = [part for module in modules for part in module.modules()]
        self.weights: list[Tensor] = [w for part in parts for w in part.parameters(False) if w.requires_grad]
        if not self.weights:
            raise InputError("the network has no trainable weights")
        self.weights = list(dict.fromkeys(self.weights))
        shares = {w: part.relative_rate for part in parts if hasattr(part, "relative_rate") for w in part.parameters()}
        grouped: dict[Any, list[Tensor]] = {}
        for weight in self.weights:
            grouped.setdefault(shares.get(weight, 1), []).append(weight)  # type: ignore[call-overload]
        self._groups = [_Group(spec, weights, share) for share, weights in grouped.items()]
        self.state = {
            f"{key}{n or ''}": part for n, group in enumerate(self._groups) for key, part in group.state.items()
        }
        self.set_progress(0)

    def set_progress(self, progress: float) -> None:
        for group in self._groups:
            if (rate := self.spec.rate(progress) * group.share * (group.share == 1 or progress >= _WAIT)) != group.rate:
                group.rate = rate
                group.lr.fill_(rate)

    def descend(self, loss: Tensor, largest_norm: float | None = None) -> None:
        """Take one step on `loss [replicas]`. For `largest_norm`, each weight's first axis must be the replicas'."""
        gradients = torch.autograd.grad(loss.sum(), self.weights, materialize_grads=True)
        with torch.no_grad():
            if largest_norm is not None:
                gradients = _clipped(gradients, largest_norm)
            grads = dict(zip(self.weights, gradients))
            for group in self._groups:
                self.spec.update(group.weights, [grads[weight] for weight in group.weights], group.state, group.lr)

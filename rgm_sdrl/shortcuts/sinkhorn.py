"""The loop behind GeomLoss's `SamplesLoss`, called directly so that RGM's penalties share their ground costs."""

import math
from typing import Any

import torch
from torch import Tensor

from rgm_sdrl.shortcuts.distances import plain_squared_distances, weighted_differences

_LOG2_E = math.log2(math.e)


class _MovingRows(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, squares: Tensor, x: Tensor, y: Tensor) -> Tensor:
        ctx.save_for_backward(x, y)
        return squares.view_as(squares)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor, None]:
        return None, weighted_differences(-2 * grad, *ctx.saved_tensors), None


def ground_costs(a: Tensor, b: Tensor) -> list[Tensor]:
    """Within a, within b, from a to b and back. GeomLoss takes each one's gradient in its rows alone."""
    with torch.no_grad():
        within_a, within_b, across = (plain_squared_distances(*pair) for pair in ((a,), (b,), (a, b)))
    parts = (within_a, a, a), (within_b, b, b), (across, a, b), (across.mT.contiguous(), b, a)
    return [_MovingRows.apply(squares, rows, columns.detach()) for squares, rows, columns in parts]


def _softmin(epsilon: float, cost: Tensor, logits: Tensor) -> Tensor:
    """-epsilon * logsumexp(logits - cost / epsilon). Most terms underflow, where exp is slow and exp2 is not."""
    epsilon = float(epsilon)
    exponents = torch.add(logits.unsqueeze(-2) * _LOG2_E, cost, alpha=-_LOG2_E / epsilon)
    largest = exponents.detach().amax(-1, keepdim=True)
    return exponents.sub_(largest).exp2_().sum(-1).log2().add_(largest.squeeze(-1)).mul_(-epsilon / _LOG2_E)


def divergence(costs: list[Tensor], a: Tensor, b: Tensor, diameter: float, blur: float, scaling: float) -> Tensor:
    from geomloss._legacy.sinkhorn_divergence import epsilon_schedule, sinkhorn_loop

    schedule = [2 * epsilon for epsilon in epsilon_schedule(2, diameter, blur, scaling)]
    on_a, on_b, b_to_a, a_to_b = sinkhorn_loop(_softmin, a.log(), b.log(), *costs, schedule, None)
    return ((a_to_b - on_a) * a).sum(-1) + ((b_to_a - on_b) * b).sum(-1)

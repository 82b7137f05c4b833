"""The Lagrangian's gradient in closed form, for the usual case: one RBF as both the cost and the kernel of a space.

The two samples are stacked, so each space has one kernel matrix K, and an MMD is s' K s for signed masses s.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from rgm_sdrl.shortcuts.distances import centre_of, product


class _Space:
    """Two samples of one space end to end, moved to `centre` and stretched so that the kernel is 2^(-d^2 / 2)."""

    def __init__(self, first: Tensor, second: Tensor, centre: Tensor, bandwidth: float) -> None:
        m = first.shape[1]
        replicas = max(len(first), len(second))
        stretch = math.sqrt(2 * math.log2(math.e) / bandwidth)
        #: The gradient of log K_ij in the original point i is `slope * (points_j - points_i)`.
        self.slope = 2 / (bandwidth * stretch)
        self.points = points = first.new_empty(replicas, m + second.shape[1], first.shape[2])
        offset = centre * -stretch
        for part, place in ((first, points[:, :m]), (second, points[:, m:])):
            torch.add(offset, part.expand_as(place), alpha=stretch, out=place)
        norms = torch.linalg.vector_norm(points, dim=-1, keepdim=True).square_()
        self.kernel = product(points, points).sub_(norms, alpha=0.5).sub_(norms.mT, alpha=0.5).clamp_max_(0).exp2_()

    def pulls(self, weights: Tensor, first_row: int) -> Tensor:
        """The sum over j of weights_ij (points_j - points_i), for the rows from `first_row` on."""
        weights.diagonal(first_row, 1, 2).sub_(weights.sum(-1))
        return product(weights, self.points.mT)


@dataclass(frozen=True)
class ClosedForm:
    bandwidths: tuple[float, float]
    #: The (shift, scale) of each space's cost.
    moments: tuple[tuple[float, float], ...]
    #: Of the joint and the two marginal penalties.
    weights: tuple[float, ...]

    @torch.no_grad()
    def __call__(self, x: Tensor, fx: Tensor, by: Tensor, y: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        """The four terms for unweighted batches `[replicas or 1, rows, width]`, and the gradients in `fx` and `by`."""
        m = x.shape[1]
        n = y.shape[1]
        (lam_joint, lam_x, lam_y) = self.weights
        (shift_x, scale_x), (shift_y, scale_y) = self.moments
        ratio = scale_x / scale_y
        in_x = _Space(x, by, centre_of(x), self.bandwidths[0])
        in_y = _Space(fx, y, centre_of(y), self.bandwidths[1])
        kernel_x, kernel_y = in_x.kernel, in_y.kernel
        joint = kernel_x * kernel_y
        masses = x.new_full((m + n,), 1 / m)
        masses[m:].fill_(-1 / n)
        penalties = (torch.stack([kernel @ masses for kernel in (joint, kernel_x, kernel_y)]) @ masses).clamp_min_(0)
        across_y = kernel_y[:, :m, m:]
        unit = scale_x**-2 / (m * n)
        gaps = torch.add(kernel_x[:, :m, m:], across_y, alpha=-ratio).sub_(shift_x - ratio * shift_y)
        cost = torch.linalg.vector_norm(gaps, dim=-1).square_().sum(-1).mul_(unit)

        # The two halves of `joint` become the derivatives of the Lagrangian in log K_Y and in log K_X.
        factor = 2 * in_y.slope / m
        on_fx = joint[:, :m].mul_(masses * (lam_joint * factor)).addcmul_(kernel_y[:, :m], masses, value=lam_y * factor)
        on_fx[..., m:].addcmul_(gaps, across_y, value=-2 * ratio * unit * in_y.slope)
        factor = -2 * in_x.slope / n
        on_by = joint[:, m:].mul_(masses * (lam_joint * factor)).addcmul_(kernel_x[:, m:], masses, value=lam_x * factor)
        on_by[..., :m].addcmul_(gaps.mT, kernel_x[:, m:, :m], value=2 * unit * in_x.slope)
        return [cost, *penalties], [in_y.pulls(on_fx, 0), in_x.pulls(on_by, m)]

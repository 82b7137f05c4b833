"""Climbs from many guessed rotations at once, by alternating an entropic coupling with its best rotation.

A rotation is held as a cross-covariance `[p, q]`, whose Procrustes solution it is, since those can be averaged.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from rgm_sdrl.align.geometry import nearness
from rgm_sdrl.measures.transport import gibbs_kernel, sinkhorn_scalings

_SINKHORN_ITERATIONS = 6
# The share of a map that each step keeps, which smooths over the noise of its rows.
_MOMENTUM = 0.3


class Schedule(NamedTuple):
    #: The rows of each cloud that a step couples, and the entropic blur of each step, in the caller's unit.
    rows: int
    blurs: tuple[float, ...]


#: Many guesses are screened on a few rows, and the best of them are then polished on more.
SCREENING = Schedule(192, (3, 2, 2, 1.5, 1, 1))
POLISHING = Schedule(600, (1, 1, 0.7, 0.7))


def some_rows(points: Tensor, count: int, generator: torch.Generator) -> Tensor:
    return points[torch.randperm(len(points), generator=generator)[:count]]


def axis_guesses(x: Tensor, y: Tensor, count: int, generator: torch.Generator) -> Tensor:
    """Half lay the principal axes along each other, in each choice of the first few directions. The rest are random.

    Weighted by the axes' spreads, a random turn mixes only axes that are much alike.
    """
    shape = x.shape[1], y.shape[1]
    patterns = torch.arange(min(count // 2, 2 ** min(shape)))
    signs = 1 - 2 * (patterns[:, None, None] >> torch.arange(shape[1]) & 1)
    turns = torch.randn(count - len(patterns), *shape, generator=generator, dtype=x.dtype)
    return x.std(0)[:, None] * torch.cat([torch.eye(*shape, dtype=x.dtype) * signs, turns]) * y.std(0)


def ascended(
    x: Tensor, y: Tensor, covariances: Tensor, schedule: Schedule, unit: float, generator: torch.Generator
) -> Tensor:
    """`[maps, p, q]`, the best first."""
    for blur in schedule.blurs:
        a, b = (some_rows(side, schedule.rows, generator) for side in (x, y))
        left, _, right = torch.linalg.svd(covariances, full_matrices=False)
        near = nearness(a, left @ right, b)
        kernel = gibbs_kernel(near.sub_(near.amax(2, keepdim=True)), unit * blur)
        rows, columns = sinkhorn_scalings(kernel, _SINKHORN_ITERATIONS)
        coupled = (rows * a).mT @ kernel @ (columns * b) / len(b)
        covariances = _MOMENTUM * covariances + (1 - _MOMENTUM) * coupled
    # The nuclear norm is the mean inner product of coupled rows under the best rotation.
    return covariances[torch.linalg.svdvals(covariances).sum(1).argsort(descending=True)]

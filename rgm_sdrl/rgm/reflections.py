"""Orthogonal maps that match all of two clouds' mass, found by trying reflections of the best map so far.

Alternating a coupling with its best rotation ends in a local optimum, most often with one axis mirrored.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize

from rgm_sdrl.progress import tracked

_MIRRORS, _LEADING_AXES, _MOST_ROUNDS, _PATIENCE = 16, 8, 8, 3


def _climbed(
    x: Tensor, y: Tensor, starts: Tensor, rows: int, blurs: Sequence[float], generator: torch.Generator
) -> Tensor:
    """Cross-covariances `[starts, p, q]` after an entropic coupling at each of `blurs`, the best first."""
    for blur in blurs:
        a, b = (side[torch.randperm(len(side), generator=generator)[:rows]] for side in (x, y))
        left, _, right = torch.linalg.svd(starts, full_matrices=False)
        kernel = a @ (left @ right / blur) @ b.T
        kernel, columns = kernel.sub_(kernel.amax(2, keepdim=True)).exp_(), b.new_ones(len(starts), len(b), 1)
        for _ in range(6):
            scales = 1 / (kernel @ columns)
            columns = 1 / (scales.mT @ kernel).mT
        starts = 0.3 * starts + 0.7 * (scales * a).mT @ kernel @ (columns * b) / len(b)
    return starts[torch.linalg.svdvals(starts).sum(1).argsort(descending=True)]


def best_reflections(x: Tensor, y: Tensor, starts: Tensor, generator: torch.Generator) -> Tensor:
    """The best cross-covariance, then its nearest rivals. Rows have length 1, and lie on their principal axes."""
    starts = _climbed(x, y, starts, 256, (0.3, 0.3, 0.2, 0.2, 0.15, 0.15, 0.1, 0.1), generator)
    found, idle = _climbed(x, y, starts[:5], 600, (0.1,) * 4, generator), 0
    for number in tracked(range(_MOST_ROUNDS), "trying reflections"):
        # A mirror between two rows swaps their groups; one across an axis flips it.
        first, second = torch.randint(len(x), (2, _MIRRORS), generator=generator)
        normals, best = (x[first] - x[second]) * (torch.arange(x.shape[1]) < 12), found[0]
        if number % 2 == 0:
            axes = torch.eye(x.shape[1])[:_LEADING_AXES]
            normals[: len(axes)] = axes
        normals = normalize(normals)
        mirrored = best - 2 * normals[:, :, None] * (normals @ best)[:, None]
        mirrored = _climbed(x, y, mirrored, 256, (0.2, 0.15, 0.1, 0.1, 0.1, 0.1), generator)
        found = _climbed(x, y, torch.cat([best[None], mirrored[:3]]), 800, (0.07,) * 4, generator)
        if (idle := idle + 1 if (found[0] - best).norm() < 0.15 * best.norm() else 0) == _PATIENCE:
            break
    return found[:3]

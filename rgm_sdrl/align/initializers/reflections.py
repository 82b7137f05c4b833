"""Orthogonal maps that match all of two clouds' mass, found by trying reflections of the best map so far.

Alternating a coupling with its best rotation ends in a local optimum, most often with one axis mirrored.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize

from rgm_sdrl.align.geometry import sinkhorn_scalings
from rgm_sdrl.progress import tracked


class _Schedule(NamedTuple):
    #: The rows of each cloud that a step couples, and the entropic blur of each step.
    rows: int
    blurs: tuple[float, ...]


# Many maps are screened on a few rows, and the best of them are then polished on more.
_SCREEN_STARTS = _Schedule(256, (0.3, 0.3, 0.2, 0.2, 0.15, 0.15, 0.1, 0.1))
_POLISH_STARTS = _Schedule(600, (0.1,) * 4)
_SCREEN_MIRRORS = _Schedule(256, (0.2, 0.15, 0.1, 0.1, 0.1, 0.1))
_POLISH_MIRRORS = _Schedule(800, (0.07,) * 4)
_POLISHED_STARTS = 5
_POLISHED_MIRRORS = 3
_RETURNED = 3

_SINKHORN_ITERATIONS = 6
# The share of a map that each step keeps, which smooths over the noise of its rows.
_MOMENTUM = 0.3

_MIRRORS = 16
# Mirrors lie within this many leading axes. Every other round, each of the first few axes is itself flipped.
_MIRROR_AXES = 12
_FLIPPED_AXES = 8
_MOST_ROUNDS = 8
# The search ends once the best map has moved by less than this share in so many rounds in a row.
_UNCHANGED = 0.15
_PATIENCE = 3


def _ascended(x: Tensor, y: Tensor, covariances: Tensor, schedule: _Schedule, generator: torch.Generator) -> Tensor:
    """Cross-covariances `[maps, p, q]` after alternating entropic couplings with Procrustes, the best first."""
    for blur in schedule.blurs:
        a, b = (side[torch.randperm(len(side), generator=generator)[: schedule.rows]] for side in (x, y))
        left, _, right = torch.linalg.svd(covariances, full_matrices=False)
        kernel = a @ (left @ right / blur) @ b.T
        kernel.sub_(kernel.amax(2, keepdim=True)).exp_()
        rows, columns = sinkhorn_scalings(kernel, _SINKHORN_ITERATIONS)
        coupled = (rows * a).mT @ kernel @ (columns * b) / len(b)
        covariances = _MOMENTUM * covariances + (1 - _MOMENTUM) * coupled
    # The nuclear norm is the mean inner product of coupled rows under the best rotation.
    return covariances[torch.linalg.svdvals(covariances).sum(1).argsort(descending=True)]


def _mirror_normals(x: Tensor, with_axes: bool, generator: torch.Generator) -> Tensor:
    """A mirror between two rows swaps their groups; one across an axis flips it."""
    first, second = torch.randint(len(x), (2, _MIRRORS), generator=generator)
    normals = x[first] - x[second]
    normals[:, _MIRROR_AXES:] = 0
    if with_axes:
        axes = torch.eye(x.shape[1])[:_FLIPPED_AXES]
        normals[: len(axes)] = axes
    return normalize(normals)


def best_reflections(x: Tensor, y: Tensor, starts: Tensor, generator: torch.Generator) -> Tensor:
    """The best cross-covariance, then its nearest rivals. Rows have length 1, and lie on their principal axes."""
    screened = _ascended(x, y, starts, _SCREEN_STARTS, generator)
    found = _ascended(x, y, screened[:_POLISHED_STARTS], _POLISH_STARTS, generator)
    unchanged_rounds = 0
    for number in tracked(range(_MOST_ROUNDS), "trying reflections"):
        best = found[0]
        normals = _mirror_normals(x, number % 2 == 0, generator)
        mirrored = best - 2 * normals[:, :, None] * (normals @ best)[:, None]
        screened = _ascended(x, y, mirrored, _SCREEN_MIRRORS, generator)
        found = _ascended(x, y, torch.cat([best[None], screened[:_POLISHED_MIRRORS]]), _POLISH_MIRRORS, generator)

        is_unchanged = (found[0] - best).norm() < _UNCHANGED * best.norm()
        unchanged_rounds = unchanged_rounds + 1 if is_unchanged else 0
        if unchanged_rounds == _PATIENCE:
            break
    return found[:_RETURNED]

"""Orthogonal maps that match all of two clouds' mass, found by trying reflections of the best map so far.

Alternating a coupling with its best rotation ends in a local optimum, most often with one axis mirrored.
"""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from rgm_sdrl.align.geometry import Schedule, ascended
from rgm_sdrl.progress import tracked

# Many maps are screened on a few rows, and the best of them are then polished on more.
_SCREEN_STARTS = Schedule(256, (0.3, 0.3, 0.2, 0.2, 0.15, 0.15, 0.1, 0.1))
_POLISH_STARTS = Schedule(600, (0.1,) * 4)
_SCREEN_MIRRORS = Schedule(256, (0.2, 0.15, 0.1, 0.1, 0.1, 0.1))
_POLISH_MIRRORS = Schedule(800, (0.07,) * 4)
_POLISHED_STARTS = 5
_POLISHED_MIRRORS = 3
_RETURNED = 3

_MIRRORS = 16
# Mirrors lie within this many leading axes. Every other round, each of the first few axes is itself flipped.
_MIRROR_AXES = 12
_FLIPPED_AXES = 8
_MOST_ROUNDS = 8
# The search ends once the best map has moved by less than this share in so many rounds in a row.
_UNCHANGED = 0.15
_PATIENCE = 3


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
    screened = ascended(x, y, starts, _SCREEN_STARTS, generator)
    found = ascended(x, y, screened[:_POLISHED_STARTS], _POLISH_STARTS, generator)
    unchanged_rounds = 0
    for number in tracked(range(_MOST_ROUNDS), "trying reflections"):
        best = found[0]
        normals = _mirror_normals(x, number % 2 == 0, generator)
        mirrored = best - 2 * normals[:, :, None] * (normals @ best)[:, None]
        screened = ascended(x, y, mirrored, _SCREEN_MIRRORS, generator)
        found = ascended(x, y, torch.cat([best[None], screened[:_POLISHED_MIRRORS]]), _POLISH_MIRRORS, generator)

        is_unchanged = (found[0] - best).norm() < _UNCHANGED * best.norm()
        unchanged_rounds = unchanged_rounds + 1 if is_unchanged else 0
        if unchanged_rounds == _PATIENCE:
            break
    return found[:_RETURNED]

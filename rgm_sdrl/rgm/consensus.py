"""Orthogonal maps between two clouds, from the consensus of many matchings of their clusters.

The ensemble follows mini-vec2vec (Dar 2025). Single members are often wrong; their sum seldom is.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from rgm_sdrl.progress import tracked

_CLUSTERS, _DESCENTS, _ROWS = 24, 100, 4000


def _centres(points: Tensor, count: int, generator: torch.Generator) -> Tensor:
    """k-means on a subsample, with centres of length 1."""
    points = points[torch.randperm(len(points), generator=generator)[: min(_ROWS, 3 * len(points) // 4 + count)]]
    centres = points[:count]
    for _ in range(12):
        members = one_hot((points @ centres.T - centres.square().sum(1) / 2).argmax(1), count).to(points.dtype)
        centres = torch.where((members.sum(0) > 0)[:, None], members.T @ points / members.sum(0)[:, None], centres)
    return centres


def best_permutation(a: Tensor, b: Tensor, generator: torch.Generator) -> Tensor:
    """The order of b's rows and columns that makes it most like a, by two-swap descents from many starts."""
    size, (first, second) = len(a), (side.numpy() for side in (a, b))
    orders, moving = torch.rand(_DESCENTS, size, generator=generator).argsort(1).numpy(), np.arange(_DESCENTS)
    arranged = second[orders[:, :, None], orders[:, None, :]]

    def contrast(matrices: np.ndarray) -> np.ndarray:
        halves = matrices - np.diagonal(matrices, 0, -2, -1)[..., None]
        return halves + halves.swapaxes(-1, -2)

    spread = contrast(first)
    for _ in range(4 * size):
        gains = (2 * contrast(first @ arranged) + spread * contrast(arranged)).reshape(len(moving), -1)
        if not (gaining := gains.max(1) > 1e-6).any():
            break
        moving, arranged, (i, j) = moving[gaining], arranged[gaining], np.divmod(gains.argmax(1)[gaining], size)
        each = np.arange(len(moving))
        for values, rows in ((orders, moving), (arranged, each), (arranged.swapaxes(1, 2), each)):
            values[rows, i], values[rows, j] = values[rows, j], values[rows, i]
    return torch.from_numpy(orders[(first * second[orders[:, :, None], orders[:, None, :]]).sum((1, 2)).argmax()])


def cluster_votes(x: Tensor, y: Tensor, members: int, generator: torch.Generator) -> Tensor:
    """`[members, p, q]`: each one's cross-covariance of matched cluster centres."""
    count, votes = max(min(_CLUSTERS, len(x) // 10, len(y) // 10), 2), []
    for _ in tracked(range(members), "matching clusters"):
        a, b = (normalize(centres - centres.mean(0)) for centres in (_centres(p, count, generator) for p in (x, y)))
        votes.append(a.T @ b[best_permutation(a @ a.T, b @ b.T, generator)] / count)
    return torch.stack(votes)


def polar(covariance: Tensor) -> Tensor:
    """The nearest orthogonal matrix, within the covariance's rank."""
    left, values, right = torch.linalg.svd(covariance, full_matrices=False)
    return left * (values > 1e-6 * values[0]) @ right


def mutual_neighbours(similarities: Tensor, neighbours: int = 10) -> tuple[Tensor, Tensor]:
    """The pairs that are each other's nearest under CSLS, which discounts rows that are near to everything."""
    to_y, count = similarities.numpy(), min(neighbours, *similarities.shape)  # NumPy selects several times faster
    to_x = np.ascontiguousarray(to_y.T)
    hub_x, hub_y = (np.partition(side, -count, 1)[:, -count:].mean(1) / 2 for side in (to_y, to_x))
    to_y, to_x = (to_y - hub_y).argmax(1), (to_x - hub_x).argmax(1)
    rows = np.flatnonzero(to_x[to_y] == np.arange(len(to_y)))
    return torch.from_numpy(rows), torch.from_numpy(to_y[rows])

"""Votes for a rotation between two clouds, from many matchings of their clusters.

The ensemble follows mini-vec2vec (Dar 2025). Single members are often wrong; their sum seldom is.
"""

import warnings

import numpy as np
import torch
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits
from torch import Tensor
from torch.nn.functional import normalize

from rgm_sdrl import rounding
from rgm_sdrl.progress import tracked

_MOST_CLUSTERS = 24
_ROWS_A_CLUSTER = 10
# Each clustering sees this share of the rows, so that the members differ, and no more than this many.
_ROW_SHARE = 0.75
_MOST_ROWS = 4000
_LLOYD_ITERATIONS = 12
_DESCENTS = 100


def _centres(points: Tensor, count: int, generator: torch.Generator) -> Tensor:
    """A few steps of k-means on a subsample."""
    rows = min(_MOST_ROWS, int(_ROW_SHARE * len(points)) + count)
    points = points[torch.randperm(len(points), generator=generator)[:rows]]
    clusters = KMeans(count, init=points[:count].numpy(), n_init=1, max_iter=_LLOYD_ITERATIONS)
    with warnings.catch_warnings(action="ignore"):  # rows may repeat, and leave clusters empty
        return torch.from_numpy(clusters.fit(points.numpy()).cluster_centers_)


def _swap_contrasts(matrices: np.ndarray) -> np.ndarray:
    """M_ij + M_ji - M_ii - M_jj, from which the gain of swapping i and j follows."""
    halves = matrices - np.diagonal(matrices, 0, -2, -1)[..., None]
    return halves + halves.swapaxes(-1, -2)


def _swap(values: np.ndarray, members: np.ndarray, i: np.ndarray, j: np.ndarray) -> None:
    values[members, i], values[members, j] = values[members, j], values[members, i]


def best_permutation(a: Tensor, b: Tensor, generator: torch.Generator) -> Tensor:
    """The order of b's rows and columns that makes it most like a, by two-swap descents from many starts at once."""
    size = len(a)
    target = a.numpy()
    orders = torch.rand(_DESCENTS, size, generator=generator).argsort(1).numpy()

    def arranged_by(orders: np.ndarray) -> np.ndarray:
        return b.numpy()[orders[:, :, None], orders[:, None, :]]

    # `moving` lists the descents that still gain, and `arranged` holds b in the order of each.
    moving = np.arange(_DESCENTS)
    arranged = arranged_by(orders)
    target_contrasts = _swap_contrasts(target)
    for _ in range(4 * size):
        gains = 2 * _swap_contrasts(target @ arranged) + target_contrasts * _swap_contrasts(arranged)
        gains = gains.reshape(len(moving), -1)
        gaining = gains.max(1) > rounding.SINGLE
        if not gaining.any():
            break
        moving = moving[gaining]
        arranged = arranged[gaining]
        i, j = np.divmod(gains.argmax(1)[gaining], size)
        _swap(orders, moving, i, j)
        for rows_or_columns in (arranged, arranged.swapaxes(1, 2)):
            _swap(rows_or_columns, np.arange(len(moving)), i, j)
    return torch.from_numpy(orders[(target * arranged_by(orders)).sum((1, 2)).argmax()])


def cluster_votes(x: Tensor, y: Tensor, members: int, generator: torch.Generator) -> Tensor:
    """`[members, p, q]`: each one's cross-covariance of matched cluster centres."""
    count = max(min(_MOST_CLUSTERS, len(x) // _ROWS_A_CLUSTER, len(y) // _ROWS_A_CLUSTER), 2)

    def directions(points: Tensor) -> Tensor:
        centres = _centres(points, count, generator)
        return normalize(centres - centres.mean(0))

    votes = []
    with threadpool_limits(1, "openmp"):  # on more threads, the order of k-means' sums varies from run to run
        for _ in tracked(range(members), "matching clusters"):
            a = directions(x)
            b = directions(y)
            votes.append(a.T @ b[best_permutation(a @ a.T, b @ b.T, generator)] / count)
    return torch.stack(votes)

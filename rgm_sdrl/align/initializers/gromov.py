"""Starts from Gromov-Wasserstein couplings between landmarks of the two clouds."""

from collections.abc import Sequence
from functools import partial
from itertools import cycle, islice

import numpy as np
import torch
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits
from torch import Tensor

from rgm_sdrl.rgm import MapPair, Problem, Start
from rgm_sdrl.rgm.gromov.solver import GromovProblem
from rgm_sdrl.rgm.landmarks import Landmarks

_DESCENTS = 100
# Only the basin matters, since training follows.
_TOLERANCE = 1e-2
# Two couplings differ when their maps are this share of the cloud's variance apart.
_DISTINCT = 0.25
_MOST_PAIRS = 500


class GromovStart(Start):
    """Proposes the barycentric maps of different Gromov-Wasserstein couplings between 40 landmarks of each cloud."""

    loss_decides = True

    def propose(self, problem: Problem, count: int, seed: int) -> Sequence[MapPair]:
        x, y = problem.landmarks
        with threadpool_limits(1):  # faster on matrices this small, and the same on any machine
            couplings = _distinct(_local_minima(problem, seed), y, count)
        return [_barycentric_maps(coupling, x, y) for coupling in islice(cycle(couplings), count)]


def _mismatch_with_pairs(problem: Problem) -> np.ndarray:
    """A landmark and its partner should have the same costs to the known pairs."""
    x, y = problem.landmarks
    paired_x, paired_y = (points[:_MOST_PAIRS].double() for points in problem.paired())
    profiles_x = problem.cost_x(x.points, paired_x)
    profiles_y = problem.cost_y(y.points, paired_y)
    return cdist(profiles_x, profiles_y, "sqeuclidean") / len(paired_x)


def _local_minima(problem: Problem, seed: int) -> list[np.ndarray]:
    """Couplings between the landmarks, the best first."""
    x, y = problem.landmarks
    gromov = GromovProblem(problem.cost_x(x.points).numpy(), problem.cost_y(y.points).numpy(), x.masses, y.masses)
    starts = list(gromov.starts(_DESCENTS, np.random.default_rng(seed)))
    mismatch = None
    if problem.pairs is not None:
        mismatch = _mismatch_with_pairs(problem)
        starts.append(gromov.coupling_for(mismatch))
    minima = [gromov.descend(start, mismatch, _TOLERANCE) for start in starts]
    return [coupling for _, coupling in sorted(minima, key=lambda minimum: minimum[0])]


def _distinct(couplings: list[np.ndarray], y: Landmarks, count: int) -> list[np.ndarray]:
    """The first `count` couplings that differ, or as many as there are."""
    points = y.points.numpy()
    variance = y.masses @ np.sum((points - y.masses @ points) ** 2, 1)

    def distance(first: np.ndarray, second: np.ndarray) -> float:
        """The mean squared distance between the two barycentric maps."""
        return np.sum(((first - second) @ points) ** 2, 1) @ (1 / first.sum(1))

    kept: list[np.ndarray] = []
    for coupling in couplings:
        if len(kept) < count and all(distance(coupling, other) > _DISTINCT * variance for other in kept):
            kept.append(coupling)
    return kept


def _by_nearest_landmark(landmarks: Tensor, images: Tensor, points: Tensor) -> Tensor:
    return images[torch.cdist(points.double(), landmarks).argmin(-1)].to(points.dtype)


def _barycentric_maps(coupling: np.ndarray, x: Landmarks, y: Landmarks) -> MapPair:
    """Each landmark goes to the mean of its partners, and any other point with its nearest landmark."""
    in_y = torch.from_numpy(coupling / x.masses[:, None]) @ y.points
    in_x = torch.from_numpy(coupling.T / y.masses[:, None]) @ x.points
    forward = partial(_by_nearest_landmark, x.points, in_y)
    backward = partial(_by_nearest_landmark, y.points, in_x)
    return MapPair(forward, backward, "Gromov-Wasserstein start")

"""Gromov-Wasserstein couplings between landmarks of the two clouds."""

import warnings

import numpy as np
import torch
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits
from torch import Tensor

from rgm_sdrl.rgm.clouds import Cloud, Problem
from rgm_sdrl.rgm.gromov import GromovProblem
from rgm_sdrl.rgm.objective import Objective
from rgm_sdrl.training.learner import Batch

LANDMARKS = 40
STARTS = 100
# Two couplings differ when their maps are this share of the cloud's variance apart.
_DISTINCT = 0.25


def _landmarks(cloud: Cloud, seed: int) -> tuple[Tensor, np.ndarray]:
    points = cloud.typical_points().double().numpy()
    with warnings.catch_warnings(action="ignore"):  # about duplicate rows; empty clusters are dropped below
        clusters = KMeans(min(LANDMARKS, len(points)), n_init=1, random_state=seed).fit(points)
    counts = np.bincount(clusters.labels_, minlength=clusters.n_clusters)
    return torch.from_numpy(clusters.cluster_centers_[counts > 0]), counts[counts > 0] / len(points)


def _distinct(couplings: list[np.ndarray], y: np.ndarray, count: int) -> list[np.ndarray]:
    """The first `count` couplings that differ, repeated if there are too few."""
    p, q = couplings[0].sum(1), couplings[0].sum(0)
    variance = q @ np.sum((y - q @ y) ** 2, 1)
    kept: list[np.ndarray] = []
    for coupling in couplings:
        if len(kept) < count and all(
            np.sum(((coupling - other) @ y) ** 2, 1) @ (1 / p) > _DISTINCT * variance for other in kept
        ):
            kept.append(coupling)
    return [kept[index % len(kept)] for index in range(count)]


def landmark_targets(clouds: Problem, objective: Objective, count: int, seed: int) -> Batch:
    """The landmarks, their masses, and where each of `count` couplings sends them."""
    x, y, pairs = clouds.x, clouds.y, clouds.pairs
    with threadpool_limits(1):  # faster on matrices this small, and the same on any machine
        (centres_x, p), (centres_y, q) = _landmarks(x, seed), _landmarks(y, seed)
        problem = GromovProblem(objective.cost_x(centres_x).numpy(), objective.cost_y(centres_y).numpy(), p, q)
        starts = list(problem.starts(STARTS, np.random.default_rng(seed)))
        mismatch = None
        if pairs is not None:  # a landmark and its partner should have the same costs to the known pairs
            to_x = objective.cost_x(centres_x, x.points[pairs[:500, 0]].double())
            to_y = objective.cost_y(centres_y, y.points[pairs[:500, 1]].double())
            mismatch = cdist(to_x, to_y, "sqeuclidean") / to_x.shape[1]
            starts.append(problem.coupling_for(mismatch))
        minima = sorted(
            (problem.descend(start, mismatch, tolerance=1e-2) for start in starts), key=lambda minimum: minimum[0]
        )
    couplings = torch.from_numpy(np.stack(_distinct([coupling for _, coupling in minima], centres_y.numpy(), count)))
    mass_x, mass_y = torch.from_numpy(p), torch.from_numpy(q)
    targets = {
        "x": centres_x[None],
        "y": centres_y[None],
        "mass_x": mass_x,
        "mass_y": mass_y,
        "x_target": couplings @ centres_y / mass_x[:, None],
        "y_target": couplings.mT @ centres_x / mass_y[:, None],
    }
    return {name: tensor.float() for name, tensor in targets.items()}

"""Maps between clouds of few dimensions, from every way of laying one's principal axes along the other's."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from rgm_sdrl.align.geometry import Schedule, ascended, procrustes
from rgm_sdrl.rgm import MapPair, Problem, Start
from rgm_sdrl.rgm.clouds import Cloud

_AXES = 6
_ROWS = 5000
#: Beside each choice of the axes' directions, this many random turns for each axis.
_TURNS_AN_AXIS = 16
_SCREENING = Schedule(160, (0.2, 0.15, 0.1, 0.07, 0.05, 0.05))
_POLISHING = Schedule(500, (0.04, 0.03, 0.02, 0.02))
_POLISHED = 16
_RETURNED = 8
#: Two maps differ if they move the rows apart by this share of the cloud's variance.
_DISTINCT = 0.05
_ICP_ROUNDS = 12


class _Side:
    """A cloud on its leading principal axes, with a total variance of 1."""

    def __init__(self, cloud: Cloud) -> None:
        rows = cloud.sample(_ROWS).float()
        self.centre = rows.mean(0)
        centred = rows - self.centre
        self.size = centred.var(0).sum().sqrt()
        self.axes = torch.linalg.svd(centred, full_matrices=False)[2][:_AXES].T
        self.points = centred @ self.axes / self.size
        self.tree = KDTree(self.points.numpy())


def _starts(x: _Side, y: _Side, generator: torch.Generator) -> Tensor:
    """Cross-covariances. Weighted by the axes' spreads, a random turn mixes only axes that are much alike."""
    shape = x.points.shape[1], y.points.shape[1]
    signs = torch.tensor(list(product((1.0, -1.0), repeat=min(shape))))
    flips = torch.eye(*shape) * torch.nn.functional.pad(signs, (0, shape[1] - min(shape)))[:, None]
    turns = torch.randn(_TURNS_AN_AXIS * min(shape), *shape, generator=generator)
    return x.points.std(0)[:, None] * torch.cat([flips, turns]) * y.points.std(0)


def _distinct(x: _Side, covariances: Sequence[Tensor], count: int) -> list[Tensor]:
    kept: dict[Tensor, Tensor] = {}
    for covariance in covariances:
        turned = x.points.std(0)[:, None] * procrustes(covariance)
        if len(kept) < count and all((turned - other).square().sum() > _DISTINCT for other in kept.values()):
            kept[covariance] = turned
    return list(kept)


def _by_closest_points(x: _Side, y: _Side, covariance: Tensor) -> tuple[float, Tensor]:
    """The mean squared distance to the nearest row that ICP ends at, and its cross-covariance."""
    for _ in range(_ICP_ROUNDS):
        turn = procrustes(covariance)
        to_y, nearest_y = y.tree.query((x.points @ turn).numpy())
        to_x, nearest_x = x.tree.query((y.points @ turn.T).numpy())
        covariance = x.points.T @ y.points[nearest_y] / len(x.points) + x.points[nearest_x].T @ y.points / len(y.points)
    return float(np.mean(to_x**2) + np.mean(to_y**2)), covariance


class AxesStart(Start):
    """Proposes orthogonal maps that differ from each other, mirror images among them, the closest fit first."""

    def propose(self, problem: Problem, count: int, seed: int) -> Sequence[MapPair]:
        generator = torch.Generator().manual_seed(seed)
        x = _Side(problem.x)
        y = _Side(problem.y)
        found = _starts(x, y, generator)
        for schedule, kept in ((_SCREENING, _POLISHED), (_POLISHING, _RETURNED)):
            found = torch.stack(_distinct(x, list(ascended(x.points, y.points, found, schedule, generator)), kept))
        refined = sorted((_by_closest_points(x, y, covariance) for covariance in found), key=lambda each: each[0])
        maps = []
        for covariance in _distinct(x, [covariance for _, covariance in refined], _RETURNED):
            rotation = x.axes @ procrustes(covariance) @ y.axes.T
            stretch = y.size / x.size
            maps.append(MapPair.affine(rotation * stretch, rotation.T / stretch, (x.centre, y.centre), "axes start"))
        return maps

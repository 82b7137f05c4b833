"""How well two clouds would match if they were unrelated, but clustered all the same.

Any two clustered clouds match far better than Gaussian noise does. So the null keeps one cloud's clusters and its
covariance, and only moves the clusters to other places.
"""

import warnings
from typing import NamedTuple

import numpy as np
import torch
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits
from torch import Tensor

from rgm_sdrl.align.geometry import Schedule, ascended, assignment, procrustes
from rgm_sdrl.align.scoring import Score, Scorer, local_agreement, rv_coefficient

_ROWS = 400
#: On more axes, a rotation would fit the noise of so few rows.
_AXES = 12
#: Each cloud is rearranged once with each of these numbers of clusters, since its own number is unknown.
_CLUSTERS = (3, 5, 8, 12)
_STARTS = 16
_START_NOISE = 0.3
_SEARCH = Schedule(128, (0.2, 0.15, 0.1, 0.1, 0.07))
_MATCHINGS = 2


class Agreement(NamedTuple):
    """Between matched rows."""

    #: Of their inner products, and of a narrow kernel.
    overall: float
    local: float
    #: Of the rows themselves, after the best rotation: their mean inner product.
    direct: float


def _standardized(points: Tensor) -> Tensor:
    points = points[:_ROWS, :_AXES].float()
    points = points - points.mean(0)
    return points / points.square().sum(1).mean().sqrt().clamp_min(1e-30)


def _rearranged(points: Tensor, clusters: int, generator: torch.Generator) -> Tensor:
    """Each cluster gets a random centre and is mirrored at random. Then the cloud gets its covariance back."""
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1, "openmp"):  # rows may repeat
        found = KMeans(min(clusters, len(points)), n_init=1, random_state=clusters).fit(points.numpy())
    centres = torch.from_numpy(found.cluster_centers_)
    members = torch.from_numpy(found.labels_).long()
    new_centres = torch.randn(centres.shape, generator=generator, dtype=points.dtype) * centres.std(0)
    mirrors = torch.randn(centres.shape, generator=generator, dtype=points.dtype).sign()
    moved = new_centres[members] + (points - centres[members]) * mirrors[members]
    whitened = torch.linalg.svd(moved - moved.mean(0), full_matrices=False)[0]
    return _standardized(whitened * torch.linalg.svdvals(points))


def _agreement(x: Tensor, y: Tensor, covariance: Tensor) -> Agreement:
    """When the rows are matched one to one under the rotation that this cross-covariance gives."""
    for _ in range(_MATCHINGS):
        matched = y[assignment(-x @ procrustes(covariance) @ y.T)]
        covariance = x.T @ matched
    direct = torch.linalg.svdvals(covariance).sum().item() / len(x)
    return Agreement(rv_coefficient(x, matched), local_agreement(x, matched), direct)


def _best_agreement(x: Tensor, y: Tensor, generator: torch.Generator) -> Agreement:
    """A short search, from random directions of the principal axes."""
    shape = x.shape[1], y.shape[1]
    signs = torch.randn(_STARTS, 1, shape[1], generator=generator, dtype=x.dtype).sign()
    noise = torch.randn(_STARTS, *shape, generator=generator, dtype=x.dtype)
    starts = x.std(0)[:, None] * (torch.eye(*shape, dtype=x.dtype) * signs + _START_NOISE * noise) * y.std(0)
    return _agreement(x, y, ascended(x, y, starts, _SEARCH, generator)[0])


class Null:
    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer
        self.x = _standardized(scorer.x.points)
        self.y = _standardized(scorer.y.points)
        generator = torch.Generator().manual_seed(0)
        agreements = [
            _best_agreement(kept, _rearranged(other, clusters, generator), generator)
            for kept, other in ((self.x, self.y), (self.y, self.x))
            for clusters in _CLUSTERS
        ]
        self.agreement = Agreement(*np.mean(agreements, 0).tolist())

    def lead_of(self, score: Score) -> float:
        """The share of the null's disagreement that this alignment removes: the mean of the local and the direct one.

        It is matched anew on the null's rows, and by a rotation as the null is, so that neither has an advantage.
        """
        covariance = self.scorer.x.points[:, :_AXES].T @ self.scorer.y.points[score.matching, :_AXES]
        own = _agreement(self.x, self.y, covariance.float())
        null = self.agreement
        local = (own.local - null.local) / max(1 - null.local, 1e-6)
        direct = (own.direct - null.direct) / max(1 - null.direct, 1e-6)
        return (local + direct) / 2

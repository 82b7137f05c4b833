"""How well two clouds would match if they were unrelated, but clustered all the same.

Any two clustered clouds match far better than Gaussian noise does. So both nulls keep a cloud's clusters. One moves
them to other places, and asks whether their layout matches by more than luck. The other mirrors each where it stands,
and asks whether their insides match too.
"""

from typing import NamedTuple

import numpy as np
import torch
from sklearn.cluster import KMeans
from torch import Tensor

from rgm_sdrl.align.agreement import Score, Scorer, local_agreement
from rgm_sdrl.align.ascent import SCREENING, ascended, axis_guesses
from rgm_sdrl.align.geometry import assignment, procrustes
from rgm_sdrl.align.judges.layout import Layout
from rgm_sdrl.measures.dependence import biased_rv_coefficient

_ROWS = 400
#: On more axes, a rotation would fit the noise of so few rows.
_AXES = 12
#: How often each of the two clouds is rearranged, and mirrored in place.
_REARRANGEMENTS = 4
_MIRRORINGS = 3
_GUESSES = 16
_BLUR = 0.07
_MATCHINGS = 2


class Agreement(NamedTuple):
    """Between matched rows."""

    #: Of their inner products, and of a narrow kernel.
    overall: float
    local: float
    #: Of the rows themselves, after the best rotation: their mean inner product.
    direct: float

    def lead_over(self, other: "Agreement") -> float:
        """The share of the other's disagreement that this one removes: the mean of the local and the direct one."""
        local = (self.local - other.local) / max(1 - other.local, 1e-6)
        direct = (self.direct - other.direct) / max(1 - other.direct, 1e-6)
        return (local + direct) / 2


def _standardized(points: Tensor) -> Tensor:
    points = points[:_ROWS, :_AXES].float()
    points = points - points.mean(0)
    return points / points.square().sum(1).mean().sqrt().clamp_min(1e-30)


def _mirrored(points: Tensor, clusters: KMeans, generator: torch.Generator, centres: Tensor | None = None) -> Tensor:
    """Each cluster along axes of its own choosing, and around new `centres` if there are any."""
    own_centres = torch.from_numpy(clusters.cluster_centers_)
    members = torch.from_numpy(clusters.labels_).long()
    mirrors = torch.randn(own_centres.shape, generator=generator, dtype=points.dtype).sign()
    return (own_centres if centres is None else centres)[members] + (points - own_centres[members]) * mirrors[members]


def _rearranged(points: Tensor, clusters: KMeans, generator: torch.Generator) -> Tensor:
    """Each cluster gets a random centre. Then the cloud gets its covariance back."""
    centres = torch.from_numpy(clusters.cluster_centers_)
    new_centres = torch.randn(centres.shape, generator=generator, dtype=points.dtype) * centres.std(0)
    moved = _mirrored(points, clusters, generator, new_centres)
    whitened = torch.linalg.svd(moved - moved.mean(0), full_matrices=False)[0]
    return _standardized(whitened * torch.linalg.svdvals(points))


def _agreement(x: Tensor, y: Tensor, covariance: Tensor) -> Agreement:
    """When the rows are matched one to one under the rotation that this cross-covariance gives."""
    for _ in range(_MATCHINGS):
        matched = y[assignment(-x @ procrustes(covariance) @ y.T)]
        covariance = x.T @ matched
    direct = torch.linalg.svdvals(covariance).sum().item() / len(x)
    return Agreement(biased_rv_coefficient(x, matched).item(), local_agreement(x, matched), direct)


def _best_agreement(x: Tensor, y: Tensor, generator: torch.Generator) -> Agreement:
    """After a short search."""
    guesses = axis_guesses(x, y, _GUESSES, generator)
    return _agreement(x, y, ascended(x, y, guesses, SCREENING, _BLUR, generator)[0])


class Null:
    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer
        self.x = _standardized(scorer.x.points)
        self.y = _standardized(scorer.y.points)
        generator = torch.Generator().manual_seed(0)
        layouts = Layout.of(self.x.numpy()), Layout.of(self.y.numpy())
        self.clusters = [layout.clusters for layout in layouts]
        self.has_few_clusters = all(layout.has_few_clusters for layout in layouts)
        agreements = [
            _best_agreement(kept, _rearranged(other, clusters, generator), generator)
            for kept, other, clusters in ((self.x, self.y, self.clusters[1]), (self.y, self.x, self.clusters[0]))
            for _ in range(_REARRANGEMENTS)
        ]
        self.typical = Agreement(*np.mean(agreements, 0).tolist())
        #: A few clusters can match well by luck, so the best of the rearrangements is the one to beat.
        self.luckiest = Agreement(*np.max(agreements, 0).tolist())

    def _covariance(self, score: Score) -> Tensor:
        """The rows are matched anew from it, by a rotation as under the nulls, so that neither has an advantage."""
        return (self.scorer.x.points[:, :_AXES].T @ self.scorer.y.points[score.matching, :_AXES]).float()

    def lead_over_typical(self, score: Score) -> float:
        return _agreement(self.x, self.y, self._covariance(score)).lead_over(self.typical)

    def leads(self, score: Score) -> tuple[float, float]:
        """Over the luckiest rearrangement, and over clusters that are mirrored in place."""
        covariance = self._covariance(score)
        generator = torch.Generator().manual_seed(0)
        sides = (self.x, self.y, self.clusters[1], covariance), (self.y, self.x, self.clusters[0], covariance.T)
        in_place = [
            _agreement(kept, _standardized(_mirrored(other, clusters, generator)), turn)
            for kept, other, clusters, turn in sides
            for _ in range(_MIRRORINGS)
        ]
        own = _agreement(self.x, self.y, covariance)
        return own.lead_over(self.luckiest), own.lead_over(Agreement(*np.mean(in_place, 0).tolist()))

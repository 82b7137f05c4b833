"""Scores a pair of maps without labels.

A flexible map can lower its own loss by bending. So a pair is judged only by the matching of rows that it implies:
by how well inner products agree between matched rows, which is their RV coefficient.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from rgm_sdrl.align.geometry import assignment, procrustes
from rgm_sdrl.rgm import MapPair, Problem

# The rows of each cloud that judge. Wide clouds get more, and are cut to their leading principal axes.
_ROWS = 800
_WIDE_ROWS = 1400
_WIDE_AXES = 32
_WIDE_REFINEMENTS = 2
_MOST_PAIRS = 500
_NEIGHBOURS = 10
# Stands for the distances of a map that gives NaN.
_FAR = 1e6


@dataclass(eq=False)
class Score:
    maps: MapPair
    #: The RV coefficient when every row is matched once, and when each goes to its nearest, whatever their number.
    agreement: float
    free_agreement: float
    #: How well the matching explains the known pairs, from -1 to 1.
    pair_agreement: float
    #: The mean partner of each judged row of x, in the coordinates of y.
    partners: Tensor
    #: The row of y that each is matched to.
    matching: Tensor
    #: The mean squared distance from the rows' images to their matches.
    residual: float

    @property
    def total(self) -> float:
        return self.agreement + self.pair_agreement

    @property
    def free_total(self) -> float:
        return self.free_agreement + self.pair_agreement

    def distance(self, other: "Score") -> float:
        """Between two matchings, as a share of the partners' variance. Unrelated ones are 2 apart."""
        spread = (self.partners.var(0).sum() + other.partners.var(0).sum()) / 2
        return ((self.partners - other.partners).square().sum(1).mean() / spread.clamp_min(1e-12)).item()


def rv_coefficient(a: Tensor, b: Tensor) -> float:
    a = a - a.mean(0)
    b = b - b.mean(0)
    return ((a.T @ b).square().sum() / ((a.T @ a).norm() * (b.T @ b).norm()).clamp_min(1e-30)).item()


def _narrow_gram(points: Tensor) -> Tensor:
    """Doubly centred, and flattened."""
    gram = (-2 * torch.cdist(points, points).square() / points.var(0).sum()).exp()
    return (gram - gram.mean(0) - gram.mean(1, keepdim=True) + gram.mean()).ravel()


def local_agreement(a: Tensor, b: Tensor) -> float:
    """The agreement under a narrow RBF kernel. It sees the shapes within groups, which a mirror may not keep."""
    return torch.cosine_similarity(_narrow_gram(a), _narrow_gram(b), 0).item()


class _Side:
    """The judged rows of one cloud: as the maps take them, and centred on their principal axes."""

    def __init__(self, rows: Tensor, centre: Tensor, paired: Tensor, axes: int | None) -> None:
        self.rows = rows
        principal = torch.linalg.svd(rows - centre, full_matrices=False)[2][:axes].T
        self.points = (rows - centre) @ principal
        self.paired = (paired[:_MOST_PAIRS] - centre) @ principal


class Scorer:
    """The same few rows of each cloud judge every pair of maps."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.is_wide = problem.is_wide
        x, y = (cloud.sample(_WIDE_ROWS if self.is_wide else _ROWS) for cloud in (problem.x, problem.y))
        count = min(len(x), len(y))
        axes = _WIDE_AXES if self.is_wide else None
        paired_x, paired_y = problem.paired()
        self.x = _Side(x[:count], x.mean(0), paired_x, axes)
        self.y = _Side(y[:count], y.mean(0), paired_y, axes)
        self._scores: dict[MapPair, Score] = {}

    @property
    def pairs(self) -> int:
        return len(self.x.paired)

    @torch.no_grad()
    def _distances(self, maps: MapPair) -> Tensor:
        """Squared, from each (x, F x) to each (B y, y)."""
        fx = maps.forward(self.x.rows[None])[0]
        by = maps.backward(self.y.rows[None])[0]
        distances = torch.cdist(fx, self.y.rows).square() + torch.cdist(self.x.rows, by).square()
        distances = distances.nan_to_num(_FAR, _FAR)
        if self.is_wide:  # matched again on the leading axes alone, as the null is
            x, y = self.x.points, self.y.points
            for _ in range(_WIDE_REFINEMENTS):
                distances = torch.cdist(x @ procrustes(x.T @ y[assignment(distances)]), y).square()
        return distances

    def score(self, maps: MapPair) -> Score:
        if maps not in self._scores:
            self._scores[maps] = self._score(maps)
        return self._scores[maps]

    def _score(self, maps: MapPair) -> Score:
        x, y = self.x.points, self.y.points
        distances = self._distances(maps)
        matching = assignment(distances)

        count = min(_NEIGHBOURS, len(x) // 10 + 1)
        partners_in_y = y[distances.topk(count, 1, largest=False)[1]].mean(1)
        partners_in_x = x[distances.T.topk(count, 1, largest=False)[1]].mean(1)
        free_x = torch.cat([x, partners_in_x])
        free_y = torch.cat([partners_in_y, y])

        pair_agreement = 0.0
        if self.pairs:
            turned = self.x.paired @ procrustes(free_x.T @ free_y)
            pair_agreement = torch.cosine_similarity(turned.ravel(), self.y.paired.ravel(), 0).item()
        agreement = rv_coefficient(x, y[matching])
        free_agreement = rv_coefficient(free_x, free_y)
        residual = distances.gather(1, matching[:, None]).mean().item()
        return Score(maps, agreement, free_agreement, pair_agreement, partners_in_y, matching, residual)

    def local_agreement(self, score: Score) -> float:
        return local_agreement(self.x.points, self.y.points[score.matching])

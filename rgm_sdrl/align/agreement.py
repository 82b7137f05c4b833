"""Scores a pair of maps without labels.

A flexible map can lower its own loss by bending. So a pair is judged only by the matching of rows that it implies:
by how well matched rows agree on which others are near them.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from rgm_sdrl.align.frame import Frame
from rgm_sdrl.align.geometry import assignment, joint_costs, procrustes
from rgm_sdrl.measures.dependence import biased_rv_coefficient
from rgm_sdrl.rgm import MapPair, Problem
from rgm_sdrl.rows import NEIGHBOURS

#: Two matchings this far apart are different answers.
DIFFERENT = 0.5
# So many rows of each cloud judge, on so many principal axes.
_ROWS = 800
_AXES = 32
# Stands for the distances of a map that gives NaN.
_FAR = 1e6


@dataclass(eq=False)
class Score:
    maps: MapPair
    #: When every row is matched once: the RV coefficient of the matched rows, and the same under a narrow kernel.
    agreement: float
    local_agreement: float
    #: The RV coefficient when each row goes to its nearest, however many others do.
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
        return self.local_agreement + self.pair_agreement

    @property
    def free_total(self) -> float:
        return self.free_agreement + self.pair_agreement

    def lead_over(self, other: "Score") -> float:
        """In units of its own disagreement."""
        return (self.total - other.total) / max(1 - self.local_agreement, 1e-6)

    def distance(self, other: "Score") -> float:
        """Between two matchings, as a share of the partners' variance. Unrelated ones are 2 apart."""
        spread = (self.partners.var(0).sum() + other.partners.var(0).sum()) / 2
        return ((self.partners - other.partners).square().sum(1).mean() / spread.clamp_min(1e-12)).item()


def _narrow_gram(points: Tensor) -> Tensor:
    """Doubly centred, and flattened."""
    gram = (-2 * torch.cdist(points, points).square() / points.var(0).sum()).exp()
    return (gram - gram.mean(0) - gram.mean(1, keepdim=True) + gram.mean()).ravel()


def local_agreement(a: Tensor, b: Tensor) -> float:
    """The agreement under a narrow RBF kernel. It sees the shapes within groups, which a mirror may not keep."""
    return torch.cosine_similarity(_narrow_gram(a), _narrow_gram(b), 0).item()


class Scorer:
    """The same few rows of each cloud judge every pair of maps."""

    def __init__(self, problem: Problem) -> None:
        x, y = problem.x.sample(_ROWS), problem.y.sample(_ROWS)
        count = min(len(x), len(y))
        paired_x, paired_y = problem.paired(_ROWS)
        self.x = Frame(x[:count], paired_x, _AXES)
        self.y = Frame(y[:count], paired_y, _AXES)
        self._scores: dict[MapPair, Score] = {}

    @property
    def pairs(self) -> int:
        return len(self.x.paired)

    def distances(self, maps: MapPair) -> Tensor:
        return joint_costs(maps.forward, maps.backward, self.x.rows, self.y.rows).nan_to_num(_FAR, _FAR)

    def score(self, maps: MapPair) -> Score:
        if maps not in self._scores:
            self._scores[maps] = self._score(maps)
        return self._scores[maps]

    def _score(self, maps: MapPair) -> Score:
        x, y = self.x.points, self.y.points
        distances = self.distances(maps)
        matching = assignment(distances)

        count = min(NEIGHBOURS, len(x) // 10 + 1)
        partners_in_y = y[distances.topk(count, 1, largest=False)[1]].mean(1)
        partners_in_x = x[distances.T.topk(count, 1, largest=False)[1]].mean(1)
        free_x = torch.cat([x, partners_in_x])
        free_y = torch.cat([partners_in_y, y])

        pair_agreement = 0.0
        if self.pairs:
            turned = self.x.paired @ procrustes(free_x.T @ free_y)
            pair_agreement = torch.cosine_similarity(turned.ravel(), self.y.paired.ravel(), 0).item()
        agreement = biased_rv_coefficient(x, y[matching]).item()
        free_agreement = biased_rv_coefficient(free_x, free_y).item()
        residual = distances.gather(1, matching[:, None]).mean().item()
        local = local_agreement(x, y[matching])
        return Score(maps, agreement, local, free_agreement, pair_agreement, partners_in_y, matching, residual)

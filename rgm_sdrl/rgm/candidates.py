"""Pairs of maps that compete, and a score that chooses among them without labels.

A flexible map can lower its own loss by bending. So a candidate is judged only by the matching of rows that it
implies: by how well inner products agree between matched rows (their RV coefficient).
"""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from rgm_sdrl.networks.base import Network
from rgm_sdrl.rgm.clouds import Problem
from rgm_sdrl.rgm.consensus import polar

_ROWS, _FREE_NEIGHBOURS = 800, 10
_WIDE_ROWS, _WIDE_AXES = 1400, 32


@dataclass
class Candidate:
    #: Where it came from, in words.
    origin: str
    forward: Network
    backward: Network
    #: Its replica in the last loop, if it was trained there.
    replica: int | None = None


@dataclass
class Verdict:
    candidate: Candidate
    #: When every row is matched once, and when each goes to its nearest, whatever their number.
    balanced: float
    free: float
    #: How well the matching explains the known pairs, from -1 to 1.
    known: float
    #: The mean partner of each judged row of x, in the coordinates of y.
    partners: Tensor
    #: The row of y that each is matched to.
    matching: Tensor

    def score(self, unbalanced: bool = False) -> float:
        return (self.free if unbalanced else self.balanced) + self.known

    def distance(self, other: "Verdict") -> float:
        """As a share of the partners' variance. Unrelated matchings are 2 apart."""
        spread = (self.partners.var(0).sum() + other.partners.var(0).sum()) / 2
        return ((self.partners - other.partners).square().sum(1).mean() / spread.clamp_min(1e-12)).item()


def agreement(a: Tensor, b: Tensor) -> float:
    a, b = a - a.mean(0), b - b.mean(0)
    return ((a.T @ b).square().sum() / ((a.T @ a).norm() * (b.T @ b).norm()).clamp_min(1e-30)).item()


def _assigned(distances: Tensor) -> Tensor:
    """The best one-to-one matching. Taking off Sinkhorn's potentials leaves it as it is, and shortens the search."""
    reduced = distances - distances.amin(1, keepdim=True)
    reduced = reduced - reduced.amin(0)
    reduced = reduced / (0.02 * reduced.mean()).clamp_min(1e-30)
    kernel, columns = (-reduced).clamp_min(-30).exp(), torch.ones_like(reduced[0])
    for _ in range(30):
        columns = 1 / ((rows := 1 / (kernel @ columns)) @ kernel)
    return torch.from_numpy(linear_sum_assignment((reduced - rows.log()[:, None] - columns.log()).numpy())[1])


def _reduced(points: Tensor, paired: Tensor, wide: bool) -> tuple[Tensor, Tensor]:
    """On their principal axes: all of them, or of a wide cloud the leading ones."""
    axes = torch.linalg.svd(points, full_matrices=False)[2][: _WIDE_AXES if wide else None].T
    return points @ axes, paired @ axes


class Jury:
    """The same few rows of each cloud judge every candidate."""

    def __init__(self, problem: Problem) -> None:
        self.wide = problem.wide
        x, y = (cloud.unweighted(_WIDE_ROWS if self.wide else _ROWS).cpu() for cloud in (problem.x, problem.y))
        self.rows_x, self.rows_y = x[: len(y)], y[: len(x)]
        paired_x, paired_y = (side[:500].cpu() for side in problem.paired())
        self.x, self.paired_x = _reduced(self.rows_x - x.mean(0), paired_x - x.mean(0), self.wide)
        self.y, self.paired_y = _reduced(self.rows_y - y.mean(0), paired_y - y.mean(0), self.wide)

    @torch.no_grad()
    def judge(self, candidate: Candidate) -> Verdict:
        x, y, count = self.x, self.y, min(_FREE_NEIGHBOURS, len(self.x) // 10 + 1)
        forward, backward = candidate.forward(self.rows_x[None])[0], candidate.backward(self.rows_y[None])[0]
        distances = torch.cdist(forward, self.rows_y).square() + torch.cdist(self.rows_x, backward).square()
        distances = distances.nan_to_num(1e6, 1e6)
        for _ in range(2 if self.wide else 0):  # on the leading axes alone, as the null is matched
            distances = torch.cdist(x @ polar(x.T @ y[_assigned(distances)]), y).square()
        in_y, in_x = y[distances.topk(count, 1, False)[1]].mean(1), x[distances.T.topk(count, 1, False)[1]].mean(1)
        a, b, known = torch.cat([x, in_x]), torch.cat([in_y, y]), 0.0
        if len(self.paired_x):
            known = torch.cosine_similarity((self.paired_x @ polar(a.T @ b)).ravel(), self.paired_y.ravel(), 0).item()
        matching = _assigned(distances)
        return Verdict(candidate, agreement(x, y[matching]), agreement(a, b), known, in_y, matching)

    def local_agreement(self, verdict: Verdict) -> float:
        """The same score under a narrow RBF kernel. It sees the shapes within groups, which a mirror may not keep."""
        grams = []
        for points in (self.x, self.y[verdict.matching]):
            gram = (-2 * torch.cdist(points, points).square() / points.var(0).sum()).exp()
            grams.append((gram - gram.mean(0) - gram.mean(1, keepdim=True) + gram.mean()).ravel())
        return torch.cosine_similarity(grams[0], grams[1], 0).item()

    def null(self) -> float:
        """What matching reaches when y is a Gaussian of the same covariance, and so shares nothing else with x."""
        (left, spread_x, _), spread_y = torch.linalg.svd(self.x, full_matrices=False), torch.linalg.svdvals(self.y)
        noise = torch.from_numpy(np.random.default_rng(0).standard_normal((len(left), len(spread_y)))).to(left)
        x, y = left * spread_x, torch.linalg.qr(noise - noise.mean(0))[0] * spread_y
        covariance = torch.eye(x.shape[1], y.shape[1], dtype=x.dtype) * spread_x[:, None] * spread_y
        for _ in range(4):
            covariance = x.T @ (matched := y[_assigned(-x @ (polar(covariance) if self.wide else covariance) @ y.T)])
        return agreement(x, matched)

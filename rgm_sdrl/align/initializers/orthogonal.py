"""Orthogonal maps between two clouds, refined by iterated closest points (ICP) on ever more principal axes.

A map is held as a cross-covariance, whose Procrustes solution it is, since those can be averaged.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from rgm_sdrl.align.geometry import mutual_neighbours, procrustes
from rgm_sdrl.align.initializers.clusters import cluster_votes
from rgm_sdrl.align.initializers.reflections import best_reflections
from rgm_sdrl.progress import tracked
from rgm_sdrl.rgm import MapPair, Problem
from rgm_sdrl.rgm.clouds import Cloud

MOST_COLUMNS = 4096
_MOST_ROWS = 20_000
_VOTING_AXES = 48
# Beside the whole ensemble's vote, this many parts of it give a start each.
_PARTS = 3

# For narrow clouds: the clusterings, the axes of each stage of ICP, its rounds and rows, and the starts refined.
_CLUSTERINGS = 24
_STAGES = (8, 16, 32)
_ROUNDS = 12
_ROWS = 600
_REFINED_STARTS = 3

_WIDE_CLUSTERINGS = 36
_WIDE_STAGES = (16, 24, 32, 48, 96, 192)
_WIDE_ROWS = 3000
# Each round costs O(rows^2), so keep only the best starts: (stages, rounds, starts kept) of each heat.
_WIDE_HEATS = ((slice(0, 2), 8, 2), (slice(1, 4), 12, 1))
# A map that is partly right mends itself if it goes back to fewer axes and widens again. That is repeated while it
# brings neighbours this much nearer, before the last stages.
_CYCLE_STAGES = slice(2, 5)
_CYCLE_ROUNDS = 10
_WORTHWHILE_GAIN = 0.003
_MOST_CYCLES = 12
_LAST_STAGES = slice(5, None)
# Beyond this many axes, a map has more entries than one round's pairs can settle, so all rounds are averaged.
_AXES_SETTLED_BY_A_ROUND = 96
# With one known pair for this many rows, the known pairs count as much as all that a round finds.
_ROWS_A_KNOWN_PAIR = 20


class _Side:
    """A cloud's directions from its centre, on their principal axes."""

    def __init__(self, cloud: Cloud, paired: Tensor) -> None:
        self.points = cloud.sample(_MOST_ROWS).float()
        self.centre = self.points.mean(0)
        directions = normalize(self.points - self.centre)
        self.axes = torch.linalg.eigh(directions.T @ directions)[1].flip(1)
        self.coordinates = directions @ self.axes
        self.paired = normalize(paired - self.centre) @ self.axes

    def leading(self, axes: int) -> tuple[Tensor, Tensor]:
        """All rows, and the paired ones, at length 1 on so many axes."""
        return normalize(self.coordinates[:, :axes]), normalize(self.paired[:, :axes])


class _Refined(NamedTuple):
    covariance: Tensor
    #: The mean cosine between a row and its nearest on the other side.
    similarity: float


class _Search:
    def __init__(self, problem: Problem, seed: int) -> None:
        self.generator = torch.Generator().manual_seed(seed)
        paired_x, paired_y = problem.paired()
        self.x = _Side(problem.x, paired_x)
        self.y = _Side(problem.y, paired_y)
        self.rows = _WIDE_ROWS if problem.is_wide else _ROWS
        widest = max(problem.x.width, problem.y.width)
        stages = _WIDE_STAGES if problem.is_wide else _STAGES
        self.stages = [*(axes for axes in stages if axes < widest), widest]

    def _some_rows(self, points: Tensor) -> Tensor:
        return points[torch.randperm(len(points), generator=self.generator)[: self.rows]]

    def refined(self, covariance: Tensor, stages: Sequence[int], rounds: int) -> _Refined:
        """Each round finds mutual nearest neighbours under the map, and moves it towards their cross-covariance."""
        similarity = 0.0
        for axes in tracked(stages, "refining a map"):
            x, paired_x = self.x.leading(axes)
            y, paired_y = self.y.leading(axes)
            covariance = covariance[: x.shape[1], : y.shape[1]]
            covariance = pad(covariance, (0, y.shape[1] - covariance.shape[1], 0, x.shape[1] - len(covariance)))
            known = paired_x.T @ paired_y / max(len(paired_x), 1)
            known_weight = min(len(paired_x) * _ROWS_A_KNOWN_PAIR / self.rows, 1)
            for number in range(rounds):
                a = self._some_rows(x)
                b = self._some_rows(y)
                similarities = a @ procrustes(covariance) @ b.T
                i, j = mutual_neighbours(similarities)
                found = (a[i].T @ b[j] / len(i) + known_weight * known) / (1 + known_weight)
                covariance = covariance.lerp(found, 1 / (number + 2) if axes > _AXES_SETTLED_BY_A_ROUND else 0.5)
            similarity = (similarities.amax(0).mean() + similarities.amax(1).mean()).item() / 2
        return _Refined(covariance, similarity)

    def cycled(self, covariance: Tensor) -> Tensor:
        best = _Refined(covariance, -1.0)
        for _ in range(_MOST_CYCLES):
            found = self.refined(best.covariance, self.stages[_CYCLE_STAGES], _CYCLE_ROUNDS)
            has_gained = found.similarity > best.similarity + _WORTHWHILE_GAIN
            best = max(best, found, key=lambda each: each.similarity)
            if not has_gained:
                break
        return best.covariance

    def as_maps(self, covariance: Tensor) -> MapPair:
        axes_x, axes_y = covariance.shape
        rotation = self.x.axes[:, :axes_x] @ procrustes(covariance) @ self.y.axes[:, :axes_y].T
        stretch = (self.y.points.var(0).sum() / self.x.points.var(0).sum()).sqrt()
        centres = self.x.centre, self.y.centre
        return MapPair.affine(rotation * stretch, rotation.T / stretch, centres, "consensus start")


def orthogonal_maps(
    problem: Problem, seed: int, clusterings: int | None = None, try_reflections: bool = True
) -> list[MapPair]:
    """From the votes of the whole ensemble, and from parts of it or from any known pairs."""
    search = _Search(problem, seed)
    x, paired_x = search.x.leading(_VOTING_AXES)
    y, paired_y = search.y.leading(_VOTING_AXES)
    clusterings = clusterings or (_WIDE_CLUSTERINGS if problem.is_wide else _CLUSTERINGS)
    votes = cluster_votes(x, y, clusterings, search.generator)
    consensus = votes.mean(0)
    if len(paired_x):
        known = paired_x.T @ paired_y / len(paired_x)
        starts = [consensus, known, known + consensus / 2]
    else:
        starts = [consensus, *(part.mean(0) for part in votes.chunk(_PARTS))]

    # ICP cannot flip an axis, so a map that is right but for a mirror would stay wrong.
    reflected: list[Tensor] = []
    if try_reflections and not len(paired_x):
        reflected += best_reflections(x, y, torch.stack([*starts, *votes]), search.generator)

    if problem.is_wide:
        starts += reflected
        for stages, rounds, kept in _WIDE_HEATS:
            refined = [search.refined(start, search.stages[stages], rounds) for start in starts]
            starts = [each.covariance for each in sorted(refined, key=lambda each: -each.similarity)[:kept]]
        return [
            search.as_maps(search.refined(search.cycled(starts[0]), search.stages[_LAST_STAGES], _ROUNDS).covariance)
        ]

    found = [search.refined(start, search.stages, _ROUNDS).covariance for start in starts[:_REFINED_STARTS]]
    return [search.as_maps(covariance) for covariance in found + reflected]

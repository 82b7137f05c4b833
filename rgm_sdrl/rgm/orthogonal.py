"""Proposes orthogonal maps, and sharpens each by mutual nearest neighbours on ever more principal axes."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from rgm_sdrl.networks import MLP
from rgm_sdrl.networks.base import Network
from rgm_sdrl.progress import tracked
from rgm_sdrl.rgm.candidates import Candidate
from rgm_sdrl.rgm.clouds import Cloud, Problem
from rgm_sdrl.rgm.consensus import cluster_votes, mutual_neighbours, polar
from rgm_sdrl.rgm.reflections import best_reflections

#: Wider clouds are left to the Gromov-Wasserstein start.
MOST_COLUMNS = 4096
_MOST_ROWS, _VOTING_AXES, _MEMBERS, _GROUPS = 20_000, 48, 36, 3


class _Side:
    def __init__(self, cloud: Cloud, paired: Tensor) -> None:
        self.points = cloud.unweighted(_MOST_ROWS).float()
        self.centre = self.points.mean(0)
        unit = normalize(self.points - self.centre)
        self.axes = torch.linalg.eigh(unit.T @ unit)[1].flip(1)
        self.coordinates, self.paired = unit @ self.axes, normalize(paired - self.centre) @ self.axes

    def leading(self, axes: int) -> tuple[Tensor, Tensor]:
        return normalize(self.coordinates[:, :axes]), normalize(self.paired[:, :axes])


class _Search:
    def __init__(self, problem: Problem, seed: int) -> None:
        self.generator = torch.Generator().manual_seed(seed)
        self.x, self.y = map(_Side, (problem.x, problem.y), problem.paired())
        self.wide = problem.wide

    def stages(self) -> list[int]:
        widest = max(len(self.x.axes), len(self.y.axes))
        listed = (16, 24, 32, 48, 96, 192) if self.wide else (8, 16, 32)
        return [*(axes for axes in listed if axes < widest), widest]

    def refined(self, covariance: Tensor, stages: Sequence[int], rounds: int) -> tuple[Tensor, float]:
        """The cross-covariance of mutual neighbours, and how alike rows are to their nearest at the end."""
        rows, likeness = 3000 if self.wide else 600, 0.0
        for axes in tracked(stages, "sharpening a map"):
            (x, paired_x), (y, paired_y) = self.x.leading(axes), self.y.leading(axes)
            covariance = pad(covariance, (0, y.shape[1] - covariance.shape[1], 0, x.shape[1] - len(covariance)))
            # Known pairs count as much as five found ones each, up to as much as all of those.
            known, share = paired_x.T @ paired_y / max(len(paired_x), 1), min(len(paired_x) / (rows / 20), 1)
            for number in range(rounds):
                a, b = (side[torch.randperm(len(side), generator=self.generator)[:rows]] for side in (x, y))
                similarities = a @ polar(covariance) @ b.T
                i, j = mutual_neighbours(similarities)
                # A wide map has more entries than one round's pairs can settle, so it remembers more rounds.
                blend = 1 / (number + 2) if axes > 96 else 0.5
                covariance = covariance.lerp((a[i].T @ b[j] / len(i) + share * known) / (1 + share), blend)
            likeness = (similarities.amax(0).mean() + similarities.amax(1).mean()).item() / 2
        return covariance, likeness

    def as_candidate(self, covariance: Tensor) -> Candidate:
        x, y = self.x, self.y
        rotation, stretch = (
            x.axes[:, : len(covariance)] @ polar(covariance) @ y.axes[:, : covariance.shape[1]].T,
            (y.points.var(0).sum() / x.points.var(0).sum()).sqrt(),
        )
        maps = affine(rotation * stretch, x.centre, y.centre), affine(rotation.T / stretch, y.centre, x.centre)
        return Candidate("consensus start", *maps)


def affine(matrix: Tensor, origin: Tensor, image: Tensor) -> Network:
    network = MLP(hidden=()).skeleton(matrix.shape[:1], matrix.shape[1:])
    for tensor, values in zip(network.replica_tensors(0), (matrix, image - origin @ matrix)):
        tensor.copy_(values)
    return network.eval()


def orthogonal_maps(problem: Problem, seed: int, members: int = _MEMBERS, balanced: bool = True) -> list[Candidate]:
    """From the whole ensemble, from parts of it, and from any known pairs."""
    search = _Search(problem, seed)
    (x, paired_x), (y, paired_y) = search.x.leading(_VOTING_AXES), search.y.leading(_VOTING_AXES)
    votes = cluster_votes(x, y, members if search.wide else min(members, 24), search.generator)
    starts = [votes.mean(0), *(part.mean(0) for part in votes.chunk(_GROUPS))]
    if len(paired_x):
        starts[1:] = [known := paired_x.T @ paired_y / len(paired_x), known + votes.mean(0) / 2]
    stages = search.stages()
    if not search.wide:
        found = [search.refined(start, stages, 12)[0] for start in starts[:3]]
        if balanced and not len(paired_x):
            found += best_reflections(x, y, torch.stack([*starts, *votes]), search.generator)
        return list(map(search.as_candidate, found))
    # Rounds are dear here, so ever fewer starts go on.
    for some, rounds, kept in ((stages[:2], 8, 2), (stages[1:4], 12, 1), (stages[4:], 12, 1)):
        ranked = sorted((search.refined(start, some, rounds) for start in starts), key=lambda found: -found[1])
        starts = [covariance for covariance, _ in ranked[:kept]]
    return [search.as_candidate(starts[0])]

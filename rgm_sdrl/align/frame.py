"""The one frame in which clouds are searched and judged: centred, on principal axes, and of size 1."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from rgm_sdrl.rgm import Problem
from rgm_sdrl.rows import ROWS_FOR_A_FIT


def _principal_axes(centred: Tensor) -> Tensor:
    """As columns, in falling order of variance."""
    if len(centred) < centred.shape[1]:
        return torch.linalg.svd(centred, full_matrices=False)[2].T
    return torch.linalg.eigh(centred.T @ centred)[1].flip(1)


class Frame:
    """Some `rows` of a cloud, and as `points` their coordinates, whose mean squared length is 1 on all the axes.

    Parameters:
        paired: The cloud's rows that have a known partner.
        most_axes: Only so many axes are kept.
        by_direction: Whether each point has the length 1, so that only its direction from the centre counts.
    """

    def __init__(self, rows: Tensor, paired: Tensor, most_axes: int | None = None, by_direction: bool = False) -> None:
        self.rows = rows.float()
        self.by_direction = by_direction
        self.centre = self.rows.mean(0)
        self.size = (self.rows - self.centre).square().sum(1).mean().sqrt().clamp_min(1e-30)
        self.axes = _principal_axes(self._centred(self.rows))[:, :most_axes]
        self.points = self.project(self.rows)
        self.paired = self.project(paired.float())

    @classmethod
    def of_both(cls, problem: Problem, most_axes: int | None = None, by_direction: bool = False) -> list["Frame"]:
        """Of X and of Y, each from rows that follow its weights."""
        sides = zip((problem.x, problem.y), problem.paired(ROWS_FOR_A_FIT))
        return [cls(cloud.sample(ROWS_FOR_A_FIT), paired, most_axes, by_direction) for cloud, paired in sides]

    def _centred(self, rows: Tensor) -> Tensor:
        return normalize(rows - self.centre) if self.by_direction else (rows - self.centre) / self.size

    def project(self, rows: Tensor) -> Tensor:
        return self._centred(rows) @ self.axes

    def leading(self, axes: int) -> tuple[Tensor, Tensor]:
        """The points, and the paired ones, on so many axes."""
        points, paired = self.points[:, :axes], self.paired[:, :axes]
        return (normalize(points), normalize(paired)) if self.by_direction else (points, paired)

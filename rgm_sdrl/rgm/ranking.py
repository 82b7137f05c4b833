"""Ranks the restarts of a learner by their loss."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from rgm_sdrl.errors import DivergedError
from rgm_sdrl.rgm.clouds import Cloud
from rgm_sdrl.rgm.learners import RGMLearner
from rgm_sdrl.training.history import History
from rgm_sdrl.training.learner import Batch
from rgm_sdrl.validation.compare import clearly_better
from rgm_sdrl.validation.splits import folds

# Two restarts are the same if their images of X are less than this share of Y's variance apart.
_SAME = 0.05
# The noise in a loss shows in its spread over this many folds of the rows.
_FOLDS = 4


def _losses(learner: RGMLearner, x: Cloud, y: Cloud, paired: Batch | None = None) -> Tensor:
    objective = learner.objective
    return objective.total(objective.on_clouds(learner.forward, learner.backward, x, y, paired))


@dataclass
class Ranking:
    """The restarts of a learner as they stand now, judged on the rows `x` and `y`."""

    learner: RGMLearner
    x: Cloud
    y: Cloud
    #: Of each restart; infinite if it diverged.
    losses: Tensor

    @classmethod
    def of(cls, learner: RGMLearner, history: History, x: Cloud, y: Cloud, paired: Batch, rows: int) -> "Ranking":
        """On at most `rows` rows of each cloud."""
        learner.forward.eval()
        learner.backward.eval()
        x = x.at_most(rows)
        y = y.at_most(rows)
        losses = _losses(learner, x, y, paired).cpu().double().nan_to_num(torch.inf, torch.inf)
        losses[list(history.diverged)] = torch.inf
        if not losses.isfinite().any():
            raise DivergedError(history.step)
        return cls(learner, x, y, losses)

    @property
    def survivors(self) -> list[int]:
        """The restarts that did not diverge, the lowest loss first."""
        return [restart for restart in self.losses.argsort().tolist() if self.losses[restart].isfinite()]

    @property
    def diverged(self) -> int:
        return int(self.losses.isinf().sum())

    @torch.no_grad()
    def _distinct(self) -> list[int]:
        """The survivors that are no copy of a better one."""
        images = self.learner.forward(self.x.points[None]).flatten(1)
        distances = (torch.cdist(images, images).square() / (len(self.x) * self.y.points.var(0).sum())).cpu()
        distinct: list[int] = []
        for restart in self.survivors:
            if (distances[restart, distinct] > _SAME).all():
                distinct.append(restart)
        return distinct

    def _losses_by_fold(self) -> np.ndarray:
        """`[restarts, folds]`"""
        sides = [cloud.sample(len(cloud)) for cloud in (self.x, self.y)]
        parts = [[Cloud(rows[fold.held_out]) for fold in folds(np.arange(len(rows)), _FOLDS, 0)] for rows in sides]
        return torch.stack([_losses(self.learner, x, y) for x, y in zip(*parts)], 1).cpu().numpy()

    def finalists(self) -> list[int]:
        """The distinct restarts that may still win: within twice the best loss, or not clearly behind it."""
        distinct = self._distinct()
        best = distinct[0]
        is_near = self.losses - self.losses[best] <= self.losses[best].abs()
        if is_near[distinct].all():
            return distinct
        by_fold = self._losses_by_fold()
        return [each for each in distinct if is_near[each] or not clearly_better(by_fold[best], by_fold[each])]

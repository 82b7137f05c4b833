"""Ranks the restarts of a learner by their loss."""

from dataclasses import dataclass

import torch
from torch import Tensor

from rgm_sdrl.errors import DivergedError
from rgm_sdrl.rgm.clouds import Cloud
from rgm_sdrl.rgm.learners import RGMLearner
from rgm_sdrl.training.history import History
from rgm_sdrl.training.learner import Batch

# Two restarts are the same if their images of X are less than this share of Y's variance apart.
_SAME = 0.05
# The noise in a loss is estimated from this many subsamples, of at most this many rows.
_SUBSAMPLES = 12
_SUBSAMPLE_ROWS = 128
_STANDARD_ERRORS = 2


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

    def _standard_errors(self, best: int) -> Tensor:
        """How far sampling alone moves each restart's lag behind the best, from its spread over subsamples."""
        judged_rows = min(len(self.x), len(self.y))
        rows = min(max(judged_rows // 4, 2), _SUBSAMPLE_ROWS)
        subsamples = ((self.x.at_most(rows, 2 * n), self.y.at_most(rows, 2 * n + 1)) for n in range(_SUBSAMPLES))
        losses = torch.stack([_losses(self.learner, x, y) for x, y in subsamples])
        return (losses - losses[:, best, None]).std(0).cpu() * (rows / judged_rows) ** 0.5

    def finalists(self) -> list[int]:
        """The distinct restarts that may still win: within twice the best loss, or within sampling noise of it."""
        distinct = self._distinct()
        best = distinct[0]
        lags = self.losses - self.losses[best]
        may_win = lags <= self.losses[best].abs()
        if not may_win[distinct].all():
            may_win |= lags <= _STANDARD_ERRORS * self._standard_errors(best)
        return [restart for restart in distinct if may_win[restart]]

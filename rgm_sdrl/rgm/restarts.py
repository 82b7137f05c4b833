"""Scores maps on whole clouds, and compares restarts without labels."""

from dataclasses import dataclass

import torch
from torch import Tensor

from rgm_sdrl.errors import DivergedError
from rgm_sdrl.networks.base import Network
from rgm_sdrl.rgm.clouds import Cloud
from rgm_sdrl.rgm.learners import RGMLearner
from rgm_sdrl.rgm.objective import Objective
from rgm_sdrl.rgm.terms import Maps
from rgm_sdrl.training.history import History
from rgm_sdrl.training.learner import Batch
from rgm_sdrl.training.precision import exact_float32

# Two restarts are the same if their images of X are this share of Y's variance apart.
_SAME = 0.05


@torch.no_grad()
@exact_float32()
def score_maps(
    objective: Objective, forward: Network, backward: Network, x: Cloud, y: Cloud, paired: Batch | None = None
) -> dict[str, Tensor]:
    """Each replica's terms on every pair of the two clouds."""
    tile = 2048 if x.points.is_cuda else 512 if forward.replicas == 1 else 256
    pairs = {name: rows[None] for name, rows in (paired or {}).items()}
    return objective(Maps(forward, backward, x.as_batch("x") | y.as_batch("y") | pairs, tile))


@dataclass
class Standings:
    """The restarts of a learner as they stand now, judged on at most `rows` rows of each cloud."""

    learner: RGMLearner
    x: Cloud
    y: Cloud
    #: Each restart's loss; infinite if it diverged.
    scores: Tensor
    #: `[restarts, restarts]`: how far apart their maps are.
    distances: Tensor

    @classmethod
    @torch.no_grad()
    def of(cls, learner: RGMLearner, history: History, x: Cloud, y: Cloud, paired: Batch, rows: int) -> "Standings":
        forward, backward = learner.forward.eval(), learner.backward.eval()
        x, y = x.at_most(rows), y.at_most(rows)
        scores = learner.objective.total(score_maps(learner.objective, forward, backward, x, y, paired))
        scores = scores.cpu().double().nan_to_num(torch.inf, torch.inf)
        scores[list(history.diverged)] = torch.inf
        if not scores.isfinite().any():
            raise DivergedError(history.step)
        images = forward(x.points[None]).flatten(1)
        distances = torch.cdist(images, images).square() / (len(x) * y.points.var(0).sum())
        return cls(learner, x, y, scores, distances.cpu())

    @property
    def best(self) -> int:
        return int(self.scores.argmin())

    @property
    def diverged(self) -> int:
        return int(self.scores.isinf().sum())

    def _close_behind(self, candidates: Tensor, share: float) -> Tensor:
        """Those that trail the best by less than `share` of its score, or than two standard errors."""
        gaps, candidates = self.scores - self.scores[self.best], candidates & self.scores.isfinite()
        close = gaps <= share * self.scores[self.best]
        if (candidates & ~close).any():
            close |= gaps <= 2 * self._standard_errors()
        return candidates & close

    def _standard_errors(self) -> Tensor:
        """How far sampling alone moves each restart's gap to the best, from its spread over subsamples."""
        learner, smaller = self.learner, min(len(self.x), len(self.y))
        rows = min(max(smaller // 4, 2), 128)
        parts = ((self.x.at_most(rows, 2 * seed), self.y.at_most(rows, 2 * seed + 1)) for seed in range(12))
        terms = (score_maps(learner.objective, learner.forward, learner.backward, *part) for part in parts)
        scores = torch.stack([learner.objective.total(values) for values in terms])
        return (scores - scores[:, self.best, None]).std(0).cpu() * (rows / smaller) ** 0.5

    def finalists(self) -> list[int]:
        """The restarts worth training on: those that may still win, and are no copy of a better one."""
        distinct: list[int] = []
        for restart in self.scores.argsort().tolist():
            if (self.distances[restart, distinct] > _SAME).all():
                distinct.append(restart)
        contending = self._close_behind(torch.isin(torch.arange(len(self.scores)), torch.tensor(distinct)), share=1.0)
        return [restart for restart in distinct if contending[restart]]

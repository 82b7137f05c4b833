"""Scores maps on whole clouds, and picks the best restart without labels."""

import warnings
from dataclasses import dataclass

import torch
from torch import Tensor

from rgm_sdrl.errors import AmbiguousAlignmentWarning, DivergedError
from rgm_sdrl.measures.coupling import Coupling, JoinedSample
from rgm_sdrl.networks.base import Network
from rgm_sdrl.rgm.clouds import Cloud
from rgm_sdrl.rgm.objective import Objective, RGMLearner
from rgm_sdrl.training.history import History
from rgm_sdrl.training.learner import Batch

_SELECTION_ROWS = 2000
# Two alignments clearly differ when F's images are this share of the variance apart; unrelated maps are 2.
_CLEARLY_DIFFERENT = 0.5


@torch.no_grad()
def score_maps(objective: Objective, forward: Network, backward: Network, x: Cloud, y: Cloud) -> dict[str, Tensor]:
    """Each replica's terms on every pair of the two clouds."""
    a, b = x.points[None], y.points[None]
    samples = JoinedSample(a, forward(a), x.weight_tensor()), JoinedSample(backward(b), b, y.weight_tensor())
    tile = 2048 if a.is_cuda else 512 if forward.replicas == 1 else 256
    return objective(Coupling(*samples, tile=tile))


@dataclass(frozen=True)
class Selection:
    best: int
    #: Each restart's Lagrangian, plus its error on the known pairs; infinite if it diverged.
    scores: Tensor
    #: The best restart that clearly differs from `best` and scores nearly as well, if any.
    rival: int | None = None

    def warn(self) -> None:
        if self.rival is not None:
            message = (
                f"a clearly different alignment scores nearly as well ({self.scores[self.rival]:.3g} against "
                f"{self.scores[self.best]:.3g}), so this one may be mirrored or permuted; give a few known pairs"
            )
            warnings.warn(message, AmbiguousAlignmentWarning, stacklevel=4)


def _standard_errors(learner: RGMLearner, x: Cloud, y: Cloud, best: int) -> Tensor:
    """How far sampling alone moves the gap between each restart's Lagrangian and the best one's."""
    sizes = [min(max(len(cloud) // 4, 2), 200) for cloud in (x, y)]
    parts = ((x.at_most(sizes[0], 2 * seed), y.at_most(sizes[1], 2 * seed + 1)) for seed in range(12))
    scores = torch.stack(
        [score_maps(learner.objective, learner.forward, learner.backward, *part)["lagrangian"] for part in parts]
    )
    return (scores - scores[:, best, None]).std(0).cpu() * (min(sizes) / min(len(x), len(y))) ** 0.5


@torch.no_grad()
def select_restart(learner: RGMLearner, history: History, x: Cloud, y: Cloud, paired: Batch) -> Selection:
    forward, backward = learner.forward.eval(), learner.backward.eval()
    x, y = x.at_most(_SELECTION_ROWS), y.at_most(_SELECTION_ROWS)
    scores = score_maps(learner.objective, forward, backward, x, y)["lagrangian"]
    if paired:
        scores = scores + learner.pair_error(paired["paired_x"], paired["paired_y"])
    scores = scores.cpu().double().nan_to_num(torch.inf, torch.inf)
    scores[list(history.diverged)] = torch.inf
    best = int(scores.argmin())
    if not scores[best].isfinite():
        raise DivergedError(history.step)

    images = forward(x.points[None])
    distances = (images - images[best]).square().sum(-1).mean(-1) / y.points.var(0).sum()
    rivals = (distances.cpu() > _CLEARLY_DIFFERENT) & scores.isfinite()
    if rivals.any():
        rivals &= scores - scores[best] <= (3 * _standard_errors(learner, x, y, best)).clamp_min(0.1 * scores[best])
    return Selection(best, scores, int(scores.where(rivals, torch.inf).argmin()) if rivals.any() else None)

"""Where the maps begin."""

from collections.abc import Sequence
from itertools import cycle
from typing import ClassVar

from torch import Tensor

from rgm_sdrl.rgm.candidates import Candidate, Jury
from rgm_sdrl.rgm.clouds import Problem
from rgm_sdrl.rgm.landmarks import landmark_targets
from rgm_sdrl.rgm.learners import MapLearner, RGMLearner
from rgm_sdrl.rgm.orthogonal import MOST_COLUMNS, orthogonal_maps
from rgm_sdrl.training.learner import Batch
from rgm_sdrl.training.loop import train
from rgm_sdrl.training.optimizers import Adam
from rgm_sdrl.training.trainer import Plan


class Start:
    """Random weights. A subclass proposes better ones."""

    #: Whether the proposals are good enough to be ranked after a short trial.
    informed: ClassVar[bool] = False
    #: Whether the winner is chosen by the matching that it implies, rather than by its loss.
    juried: ClassVar[bool] = False
    #: The default length and rate of the training that follows.
    steps: ClassVar[int] = 600
    rate: ClassVar[float] = 3e-3

    def propose(self, learner: RGMLearner, problem: Problem, plan: Plan, seed: int) -> Sequence[Candidate]:
        """Set the weights of each of the learner's restarts, and return any maps that compete as they are."""
        return ()


class GromovStart(Start):
    """Fits each restart to a different Gromov-Wasserstein coupling between landmarks."""

    informed, steps, rate = True, 200, 5e-3

    def propose(self, learner: RGMLearner, problem: Problem, plan: Plan, seed: int) -> Sequence[Candidate]:
        _regress(learner, landmark_targets(problem, learner.objective, learner.forward.replicas, seed), plan, seed)
        return ()


class ConsensusStart(GromovStart):
    """Fits the restarts to orthogonal maps, which also stay candidates as they are."""

    #: The share of the restarts that they get; the others start by Gromov-Wasserstein.
    share: ClassVar[float] = 1.0
    juried = True

    def propose(self, learner: RGMLearner, problem: Problem, plan: Plan, seed: int) -> Sequence[Candidate]:
        restarts, widths = learner.forward.replicas, (problem.x.points.shape[1], problem.y.points.shape[1])
        targets, maps = landmark_targets(problem, learner.objective, restarts, seed), []
        # In a few dimensions, directions alone say too little.
        if max(widths) <= MOST_COLUMNS and (self.share == 1 or min(widths) >= 8):
            jury = Jury(problem)
            maps = sorted(orthogonal_maps(problem, seed), key=lambda candidate: -jury.judge(candidate).score())
        for place, candidate in zip(range(int(self.share * restarts)), cycle(maps)):
            targets["x_target"][-1 - place] = candidate.forward(targets["x"]).detach()[0]
            targets["y_target"][-1 - place] = candidate.backward(targets["y"]).detach()[0]
        _regress(learner, targets, plan, seed)
        return [*maps, Candidate("first start, untrained", learner.forward.replica(0), learner.backward.replica(0))]


class BothStarts(ConsensusStart):
    share = 0.25


def _regress(learner: RGMLearner, targets: Batch, plan: Plan, seed: int) -> None:
    targets = {name: tensor.to(plan.trainer.torch_device()) for name, tensor in targets.items()}
    regression = _LandmarkLearner(learner.forward, learner.backward, Adam(1e-2))
    train(regression, lambda _: targets, plan.preliminary("landmarks", 100), seed)


class _LandmarkLearner(MapLearner):
    """Fits the maps to `landmark_targets` by least squares."""

    def step(self, batch: Batch) -> dict[str, Tensor]:
        error = (self.forward(batch["x"]) - batch["x_target"]).square().sum(-1) @ batch["mass_x"]
        error = error + (self.backward(batch["y"]) - batch["y_target"]).square().sum(-1) @ batch["mass_y"]
        self.optimizers["maps"].descend(error)
        return {"landmark_error": error}


STARTS = {"auto": BothStarts, "consensus": ConsensusStart, "gw": GromovStart, "random": Start}

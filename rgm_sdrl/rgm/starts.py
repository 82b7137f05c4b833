"""Where the maps begin."""

from typing import ClassVar

from torch import Tensor

from rgm_sdrl.rgm.clouds import Problem
from rgm_sdrl.rgm.landmarks import landmark_targets
from rgm_sdrl.rgm.learners import MapLearner, RGMLearner
from rgm_sdrl.training.learner import Batch
from rgm_sdrl.training.loop import train
from rgm_sdrl.training.optimizers import Adam
from rgm_sdrl.training.trainer import Plan


class Start:
    """Random weights. A subclass proposes better ones."""

    #: Whether the proposals are good enough to be ranked after a short trial.
    informed: ClassVar[bool] = False
    #: The default length and rate of the training that follows.
    steps: ClassVar[int] = 600
    rate: ClassVar[float] = 3e-3

    def propose(self, learner: RGMLearner, problem: Problem, plan: Plan, seed: int) -> None:
        """Set the weights of each of the learner's restarts."""


class GromovStart(Start):
    """Fits each restart to a different Gromov-Wasserstein coupling between landmarks."""

    informed, steps, rate = True, 200, 5e-3

    def propose(self, learner: RGMLearner, problem: Problem, plan: Plan, seed: int) -> None:
        targets = landmark_targets(problem, learner.objective, learner.forward.replicas, seed)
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


STARTS = {"gw": GromovStart, "random": Start}

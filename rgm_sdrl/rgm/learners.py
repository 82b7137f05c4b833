"""The learners that train RGM's two maps."""

from collections.abc import Sequence

import torch
from torch import Tensor

from rgm_sdrl.measures.coupling import Coupling, JoinedSample
from rgm_sdrl.networks.base import Network
from rgm_sdrl.rgm.fused import FusedObjective
from rgm_sdrl.rgm.objective import Objective
from rgm_sdrl.training.learner import Batch, Learner
from rgm_sdrl.training.optimizers import Optimizer, OptimizerSpec


class MapLearner(Learner):
    """Restarts of the two maps, F and B, under one optimizer."""

    needs_every_replica = False

    def __init__(self, forward: Network, backward: Network, optimizer: OptimizerSpec) -> None:
        super().__init__(
            {"forward": forward, "backward": backward}, {"maps": Optimizer(optimizer, [forward, backward])}
        )
        self.forward, self.backward = forward, backward

    def pair_error(self, x: Tensor, y: Tensor) -> Tensor:
        """How far the maps are from sending each `x [1, k, p]` to its `y [1, k, q]`, and back."""
        return ((self.forward(x) - y).square().sum(-1) + (self.backward(y) - x).square().sum(-1)).mean(-1)


class RGMLearner(MapLearner):
    def __init__(self, forward: Network, backward: Network, objective: Objective, optimizer: OptimizerSpec) -> None:
        super().__init__(forward, backward, optimizer)
        self.objective, self.fused = objective, FusedObjective.of(objective)
        self.static &= objective.discrepancy.static

    def narrowed(self, restarts: Sequence[int]) -> "RGMLearner":
        """A learner of these restarts alone, with a fresh optimizer."""
        forward, backward = self.forward.subset(restarts), self.backward.subset(restarts)
        return RGMLearner(forward, backward, self.objective, self.optimizers["maps"].spec)

    def step(self, batch: Batch) -> dict[str, Tensor]:
        x, y = batch["x"], batch["y"]
        fx, by = self.forward(x), self.backward(y)
        if self.fused is not None:
            outputs, (terms, gradients) = [fx, by], self.fused(x, fx, by, y)
        else:
            terms = self.objective(Coupling(JoinedSample(x, fx), JoinedSample(by, y)))
            outputs, gradients = [terms["lagrangian"]], [torch.ones_like(terms["lagrangian"])]
        if "paired_x" in batch:
            terms["pair_error"] = self.pair_error(batch["paired_x"], batch["paired_y"])
            outputs.append(terms["pair_error"])
            gradients.append(torch.ones_like(terms["pair_error"]))
        self.optimizers["maps"].follow(outputs, gradients)
        return terms

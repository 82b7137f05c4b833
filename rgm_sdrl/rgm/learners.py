"""The learners that train RGM's two maps."""

from collections.abc import Sequence

from torch import Tensor

from rgm_sdrl.measures.static import is_static
from rgm_sdrl.networks.base import Network
from rgm_sdrl.rgm.objective import Objective
from rgm_sdrl.rgm.terms import Maps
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


class RGMLearner(MapLearner):
    def __init__(self, forward: Network, backward: Network, objective: Objective, optimizer: OptimizerSpec) -> None:
        super().__init__(forward, backward, optimizer)
        self.objective = objective
        self.static &= all(is_static(term) for term in objective.terms)

    def narrowed(self, restarts: Sequence[int]) -> "RGMLearner":
        """A learner of these restarts alone, with a fresh optimizer."""
        forward, backward = self.forward.subset(restarts), self.backward.subset(restarts)
        return RGMLearner(forward, backward, self.objective, self.optimizers["maps"].spec)

    def step(self, batch: Batch) -> dict[str, Tensor]:
        values, loss = self.objective.for_training(Maps(self.forward, self.backward, batch))
        self.optimizers["maps"].descend(loss)
        return values

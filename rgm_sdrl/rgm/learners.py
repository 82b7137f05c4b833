"""The learners that train RGM's two maps. Each restart is one replica of the two networks."""

from collections.abc import Sequence

import torch
from torch import Tensor

from rgm_sdrl.measures.static import is_static
from rgm_sdrl.networks.base import Network
from rgm_sdrl.rgm.maps import MapPair
from rgm_sdrl.rgm.objective import Objective
from rgm_sdrl.rgm.terms import Maps, Term
from rgm_sdrl.training.learner import Batch, Learner
from rgm_sdrl.training.optimizers import Optimizer, OptimizerSpec


class MapLearner(Learner):
    """Restarts of the two maps, F and B, under one optimizer."""

    needs_every_replica = False

    def __init__(self, forward: Network, backward: Network, optimizer: OptimizerSpec) -> None:
        networks = {"forward": forward, "backward": backward}
        super().__init__(networks, {"maps": Optimizer(optimizer, networks.values())})
        self.forward = forward
        self.backward = backward

    def maps_of(self, restart: int, origin: str) -> MapPair:
        """A copy on the CPU of one restart as it stands."""
        return MapPair(self.forward.replica(restart), self.backward.replica(restart), origin)


class RGMLearner(MapLearner):
    """Minimizes the objective."""

    def __init__(self, forward: Network, backward: Network, objective: Objective, optimizer: OptimizerSpec) -> None:
        super().__init__(forward, backward, optimizer)
        self.objective = objective
        self.static &= all(is_static(term) for term in objective.terms)

    def narrowed(self, restarts: Sequence[int]) -> "RGMLearner":
        """A learner of these restarts alone, with a fresh optimizer."""
        forward = self.forward.subset(restarts)
        backward = self.backward.subset(restarts)
        return RGMLearner(forward, backward, self.objective, self.optimizers["maps"].spec)

    def step(self, batch: Batch) -> dict[str, Tensor]:
        values, loss = self.objective.for_training(Maps(self.forward, self.backward, batch))
        self.optimizers["maps"].descend(loss)
        return values


class TermLearner(MapLearner):
    """Minimizes the weighted sum of some terms, in place of the whole objective."""

    def __init__(self, forward: Network, backward: Network, terms: Sequence[Term], optimizer: OptimizerSpec) -> None:
        super().__init__(forward, backward, optimizer)
        self.terms = terms
        self.static &= all(is_static(term) for term in terms)

    def step(self, batch: Batch) -> dict[str, Tensor]:
        maps = Maps(self.forward, self.backward, batch)
        values = {term: value for term in self.terms if (value := term(maps)) is not None}
        loss = torch.stack([term.weight * value for term, value in values.items()]).sum(0)
        self.optimizers["maps"].descend(loss)
        return {"loss": loss} | {term.name: value for term, value in values.items()}


class LandmarkLearner(MapLearner):
    """Fits the maps by least squares to given images of the landmarks."""

    def step(self, batch: Batch) -> dict[str, Tensor]:
        forward_error = (self.forward(batch["x"]) - batch["fx"]).square().sum(-1) @ batch["masses_x"]
        backward_error = (self.backward(batch["y"]) - batch["by"]).square().sum(-1) @ batch["masses_y"]
        error = forward_error + backward_error
        self.optimizers["maps"].descend(error)
        return {"landmark_error": error}

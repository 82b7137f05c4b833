"""What the loop trains."""

import math
from abc import ABC, abstractmethod

from torch import Tensor

from rgm_sdrl.measures.static import is_static
from rgm_sdrl.networks.base import Network
from rgm_sdrl.training.optimizers import Optimizer

Batch = dict[str, Tensor]


class Learner(ABC):
    """Owns networks and optimizers. All that changes in training is a tensor of `state()`."""

    #: Restarts may diverge as long as one survives; folds may not.
    needs_every_replica = True
    #: A reported value beyond this counts as a blow-up.
    limit = math.inf

    def __init__(self, networks: dict[str, Network], optimizers: dict[str, Optimizer]) -> None:
        self.networks = networks
        self.optimizers = optimizers
        #: Whether `step` only issues tensor operations, and so can be compiled or captured.
        self.static = all(is_static(network.spec) for network in networks.values())

    @abstractmethod
    def step(self, batch: Batch) -> dict[str, Tensor]:
        """Train on one batch, and report values of shape `[replicas]`."""

    def set_progress(self, progress: float) -> None:
        for optimizer in self.optimizers.values():
            optimizer.set_progress(progress)

    def weights(self) -> dict[str, Tensor]:
        return {
            f"{name}.{key}": tensor
            for name, network in self.networks.items()
            for key, tensor in network.state_dict().items()
        }

    def state(self) -> dict[str, Tensor]:
        """The live tensors, not copies."""
        return self.weights() | {
            f"optimizer.{name}.{key}.{index}": tensor
            for name, optimizer in self.optimizers.items()
            for key, tensors in optimizer.state.items()
            for index, tensor in enumerate(tensors)
        }


def copy_of(state: dict[str, Tensor]) -> dict[str, Tensor]:
    return {key: tensor.to("cpu", copy=True) for key, tensor in state.items()}


def restore(state: dict[str, Tensor], stored: dict[str, Tensor]) -> None:
    for key, tensor in state.items():
        tensor.copy_(stored[key])

"""Keeps each replica's best weights, judged on held-out rows."""

import copy
from collections.abc import Callable

import torch
from torch import Tensor

from rgm_sdrl.networks.base import Network


class EarlyStopping:
    """`judge()` gives each replica's held-out loss. Training ends when none has improved for `patience` steps."""

    def __init__(self, network: Network, judge: Callable[[], Tensor], patience: int, every: int = 1) -> None:
        #: At most one review falls in this many steps.
        self.every = every
        self.network = network
        self.judge = judge
        self.patience = patience
        self.best = copy.deepcopy(network)
        self.losses = torch.full((network.replicas,), torch.inf, dtype=torch.float64)
        self.steps = torch.zeros(network.replicas, dtype=torch.long)
        self._stopped = torch.zeros(network.replicas, dtype=torch.bool)

    @property
    def finished(self) -> bool:
        return bool(self._stopped.all())

    @torch.no_grad()
    def review(self, step: int) -> None:
        self.network.eval()
        losses = self.judge().cpu().double()
        self.network.train()
        # A replica that has stopped stays so: its result must not depend on how long the others go on.
        for replica in ((losses < self.losses) & ~self._stopped).nonzero().flatten().tolist():
            self.losses[replica], self.steps[replica] = losses[replica], step
            self.best.copy_replica(replica, self.network, replica)
        self._stopped |= step - self.steps >= self.patience

    def state(self) -> dict[str, Tensor]:
        tensors = self.best.state_dict() | {"losses": self.losses, "steps": self.steps, "stopped": self._stopped}
        return {f"early_stopping.{key}": tensor for key, tensor in tensors.items()}

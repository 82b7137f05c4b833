"""The record of a run: curves, snapshots, and which replicas diverged."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import torch
from torch import Tensor


@dataclass
class History:
    names: list[str] = field(default_factory=list)
    steps: list[int] = field(default_factory=list)
    #: For each of `steps`, `[names, replicas]`: the mean over the steps since the one before.
    means: list[np.ndarray] = field(default_factory=list)
    #: The values of the steps since the last of `steps`, still on the device.
    pending: list[Tensor] = field(default_factory=list)
    #: For each replica that diverged, the step at which it did.
    diverged: dict[int, int] = field(default_factory=dict)
    snapshots: dict[int, dict[str, Tensor]] = field(default_factory=dict)

    @property
    def step(self) -> int:
        return (self.steps[-1] if self.steps else 0) + len(self.pending)

    def flush(self, limit: float) -> None:
        """Read the pending values: the only place where the loop waits for the device."""
        first = self.step - len(self.pending) + 1
        last = self.step
        values = torch.stack(self.pending).cpu().double()
        blown = ~(values.abs() < limit).all(1)
        for replica in blown.any(0).nonzero().flatten().tolist():
            self.diverged.setdefault(replica, first + int(blown[:, replica].nonzero()[0]))
        self.steps.append(last)
        self.means.append(values.mean(0).numpy())
        self.pending = []

    def extend(self, later: "History") -> None:
        """Append a finished loop's record."""
        self.snapshots |= {self.step + step: weights for step, weights in later.snapshots.items()}
        self.names = later.names
        self.steps = self.steps + [self.step + step for step in later.steps]
        self.means += later.means

    def latest(self) -> dict[str, float]:
        """The last logged values, averaged over the replicas that survive."""
        alive = [replica for replica in range(self.means[-1].shape[1]) if replica not in self.diverged]
        return dict(zip(self.names, self.means[-1][:, alive].mean(1).tolist()))

    def frame(self, replica: int) -> pd.DataFrame:
        curves = np.stack(self.means)[:, :, replica]
        return pd.DataFrame({"step": self.steps, **dict(zip(self.names, curves.T))})

    def to_state(self) -> tuple[dict[str, Tensor], dict]:
        tensors = {
            f"snapshot.{step}.{key}": tensor for step, state in self.snapshots.items() for key, tensor in state.items()
        }
        if self.means:
            tensors["history.means"] = torch.from_numpy(np.stack(self.means))
        if self.pending:
            tensors["history.pending"] = torch.stack(self.pending)
        return tensors, {"names": self.names, "steps": self.steps, "diverged": list(self.diverged.items())}

    @classmethod
    def from_state(cls, tensors: dict[str, Tensor], facts: dict, device: torch.device) -> "History":
        history = cls(facts["names"], facts["steps"], diverged=dict(facts["diverged"]))
        history.means = list(tensors.get("history.means", torch.empty(0)).numpy())
        history.pending = list(tensors.get("history.pending", torch.empty(0)).to(device))
        for name, tensor in tensors.items():
            if name.startswith("snapshot."):
                _, step, key = name.split(".", 2)
                history.snapshots.setdefault(int(step), {})[key] = tensor
        return history

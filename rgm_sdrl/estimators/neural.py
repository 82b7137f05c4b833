"""What SDRL and its neural baselines share: folds as replicas, batches, and the fitted network."""

import copy
from abc import ABC
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rgm_sdrl.errors import DivergedError, InputError, check_flag
from rgm_sdrl.estimators.base import Seeds, apply_network, at_snapshots
from rgm_sdrl.estimators.reducer import Fold, Reducer
from rgm_sdrl.measures.dependence import MIN_ROWS
from rgm_sdrl.networks import MLP, DenseNet, as_network
from rgm_sdrl.networks.base import Network, NetworkSpec, Shape, seeded
from rgm_sdrl.training.batches import Noise, Rows, Source, crop_and_flip
from rgm_sdrl.training.history import History
from rgm_sdrl.training.learner import Batch, Learner
from rgm_sdrl.training.trainer import Plan, as_trainer


def cross_entropy(logits: Tensor, indicators: Tensor) -> Tensor:
    return -(logits.log_softmax(-1) * indicators).sum(-1).mean(-1)


def require_classes(folds: Sequence[Fold]) -> None:
    if folds[0].response.classes is None:
        raise InputError("cross-entropy needs classes, but y holds numbers; use SDRL, or set response='classes'")


def alike(folds: Sequence[Fold]) -> bool:
    """Whether folds can be stacked. One may lack a rare class or category."""
    return len({(fold.x.shape[1:], fold.y.shape[1:]) for fold in folds}) == 1


class NeuralReducer(Reducer, ABC):
    network: Any
    augment: bool
    trainer: Any

    def _plan(self, folds: Sequence[Fold]) -> Plan:
        plan = as_trainer(self.trainer).planned(max(len(fold.x) for fold in folds), steps=2500, batch_size=128)
        if plan.batch_size < MIN_ROWS:
            raise InputError(f"trainer.batch_size must be at least {MIN_ROWS}, for the distance covariance")
        return plan

    def _spec(self, fold: Fold) -> NetworkSpec:
        return as_network("network", self.network, DenseNet() if fold.x.ndim > 2 else MLP((128, 64), "leaky_relu"))

    @staticmethod
    def _build(spec: NetworkSpec, shapes: tuple[Shape, Shape], replicas: int, plan: Plan, seed: int) -> Network:
        with seeded(seed):
            network = spec.build(*shapes, replicas).to(plan.trainer.torch_device())
        convolutional = getattr(spec, "channels_last", False)
        network.low_precision = plan.trainer.uses_bfloat16() and (convolutional or plan.trainer.precision != "auto")
        return network

    def _batches(self, folds: Sequence[Fold], plan: Plan, seeds: Seeds) -> tuple[Source, int]:
        """The source of `x` and `y`, and the size of its batches."""
        check_flag("augment", self.augment)
        device = plan.trainer.torch_device()
        parts = {"x": [fold.x for fold in folds], "y": [fold.y for fold in folds]}
        tables = {
            key: torch.from_numpy(np.concatenate(p) if len(p) > 1 else p[0]).to(device) for key, p in parts.items()
        }
        rows = Rows(tables, [len(fold.x) for fold in folds], plan.batch_size, seeds())
        if not self.augment:
            return rows, rows.batch_size
        if folds[0].x.ndim != 4:
            raise InputError("augment crops and flips images, but X holds rows; set augment=false")
        draws = Noise("draws", lambda rng, shape: rng.random(shape), (len(folds), rows.batch_size, 3), seeds(), device)

        def augmented(step: int) -> Batch:
            batch = rows(step)
            return batch | {"x": crop_and_flip(batch["x"], draws.at(step))}

        return augmented, rows.batch_size

    def _adopt_network(self, fold: Fold, learner: Learner, history: History, replica: int, network: Network) -> None:
        """Become the fitted model of `replica`, whose final weights are in `network`."""
        final = network.replica(replica)
        if not all(tensor.isfinite().all() for tensor in final.replica_tensors(0)):
            raise DivergedError(history.step)
        self._adopt(fold, network.out_shape[0])
        self.network_, self.history_, self.n_steps_ = final, history.frame(replica), history.step

        def with_current_network() -> NeuralReducer:
            earlier = copy.copy(self)
            earlier.network_ = learner.networks["features"].replica(replica)
            return earlier

        self.snapshots_: dict[int, NeuralReducer] = {}
        self.snapshots_ = at_snapshots(learner, history, with_current_network)

    def _features(self, x: np.ndarray) -> np.ndarray:
        device = None if self.network_.light else as_trainer(self.trainer).torch_device()
        return apply_network(self.network_, x, device)

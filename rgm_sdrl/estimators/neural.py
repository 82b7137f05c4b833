"""What SDRL and its neural baselines share: folds as replicas, their batches, and the fitted network."""

import copy
from abc import ABC
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from rgm_sdrl.columns.arrays import BRIGHTEST_BYTE
from rgm_sdrl.errors import DivergedError, InputError, UnusedOptionError, check_flag
from rgm_sdrl.estimators.base import apply_network, at_snapshots
from rgm_sdrl.estimators.fold import Fold
from rgm_sdrl.estimators.reducer import Reducer
from rgm_sdrl.measures.dependence import MIN_ROWS
from rgm_sdrl.networks import MLP, DenseNet, NetworkLike, Pretrained, as_network
from rgm_sdrl.networks.base import Network, NetworkSpec, Shape, seeded
from rgm_sdrl.rows import Inputs, LazyRows
from rgm_sdrl.training.batches import Noise, Rows, Sampler, Source, as_table, crop_and_flip
from rgm_sdrl.training.early_stopping import EarlyStopping
from rgm_sdrl.training.history import History
from rgm_sdrl.training.learner import Batch, Learner
from rgm_sdrl.training.seeds import Seeds
from rgm_sdrl.training.trainer import Trainer, as_trainer

#: The length of a fit, unless its method or its trainer has another.
STEPS = 2500
_BATCH_SIZE = 128


def cross_entropy(logits: Tensor, indicators: Tensor) -> Tensor:
    return -(logits.log_softmax(-1) * indicators).sum(-1).mean(-1)


def require_classes(folds: Sequence[Fold]) -> None:
    if folds[0].response.classes is None:
        raise InputError("cross-entropy needs classes, but y holds numbers; use SDRL, or set response='classes'")


def alike(folds: Sequence[Fold]) -> bool:
    """Whether folds can be stacked. One may lack a rare class or category."""
    lazy = len(folds) > 1 and any(isinstance(part, LazyRows) for fold in folds for part in (fold.x, fold.y))
    return not lazy and len({(fold.x.shape[1:], fold.y.shape[1:]) for fold in folds}) == 1


def feature_network(network: NetworkLike, images: bool) -> NetworkSpec:
    return as_network("network", network, DenseNet() if images else MLP((128, 64), "leaky_relu"))


def scaled_for(network: NetworkLike, fold: Fold) -> Fold:
    """A pretrained backbone gets pixels scaled as in its own training, if they run from 0 to 1 or to 255."""
    if not isinstance(network, Pretrained) or fold.x.ndim != 4:
        return fold
    brightest = fold.numbers.max()
    if fold.numbers.min() < 0 or brightest > BRIGHTEST_BYTE:
        return fold
    centre, scale = network.pixel_moments(fold.x.shape[1]) * (BRIGHTEST_BYTE if brightest > 1 else 1)
    encoding = replace(fold.encoding, centre=centre, scale=scale)
    return replace(fold, encoding=encoding, x=encoding.rows(fold.numbers))


class Stack:
    """Folds that train side by side."""

    def __init__(self, folds: Sequence[Fold], trainer: Trainer | None, seeds: Seeds, steps: int = STEPS) -> None:
        self.folds = folds
        self.seeds = seeds
        self.plan = as_trainer(trainer).planned(max(len(fold.x) for fold in folds), steps, _BATCH_SIZE)
        if self.plan.batch_size < MIN_ROWS:
            raise InputError(f"trainer.batch_size must be at least {MIN_ROWS}, for the distance covariance")
        self.device = self.plan.trainer.torch_device()
        self.batch_size = min(self.plan.batch_size, *(len(fold.x) for fold in folds))

    def build(self, name: str, spec: NetworkSpec, in_shape: Shape, out_shape: Shape, replicas: int = 0) -> Network:
        """It has a replica for each fold, unless `replicas` is given."""
        if isinstance(spec, MLP) and spec.centred:
            raise UnusedOptionError("centred is for RGM's maps; leave it out, and set standardize=true")
        with seeded(self.seeds[name]):
            network = spec.build(in_shape, out_shape, replicas or len(self.folds)).to(self.device, torch.float32)
        trainer = self.plan.trainer
        convolutional = getattr(spec, "channels_last", False)
        network.low_precision = trainer.uses_bfloat16() and (convolutional or trainer.precision != "auto")
        return network

    def noise(self, name: str, sampler: Sampler, width: int) -> Noise:
        return Noise(name, sampler, (len(self.folds), self.batch_size, width), self.seeds[name], self.device)

    def _weights(self) -> list[np.ndarray] | None:
        if all(fold.weights is None for fold in self.folds):
            return None
        return [fold.shares for fold in self.folds]

    def batches(self, augment: bool, **more: np.ndarray) -> Source:
        """The source of `x` and `y`, and of the same rows of `more` tables, which hold the folds end to end."""
        check_flag("augment", augment)
        parts = {"x": [fold.x for fold in self.folds], "y": [fold.y for fold in self.folds]}
        tables = {key: as_table(np.concatenate(p) if len(p) > 1 else p[0], self.device) for key, p in parts.items()}  # type: ignore[arg-type]
        tables |= {key: as_table(table, self.device) for key, table in more.items()}
        rows = Rows(tables, [len(fold.x) for fold in self.folds], self.batch_size, self.seeds["rows"], self._weights())
        if not augment:
            return rows
        if self.folds[0].x.ndim != 4:
            raise UnusedOptionError("augment crops and flips images, but X holds rows; set augment=false")
        draws = self.noise("crops", lambda rng, shape: rng.random(shape), 3)

        def augmented(step: int) -> Batch:
            batch = rows(step)
            return batch | {"x": crop_and_flip(batch["x"], draws.at(step))}

        return augmented


@dataclass
class Trained:
    """One replica of a finished loop."""

    learner: Learner
    history: History
    replica: int
    #: Its weights at `step`, on their own.
    network: Network
    step: int
    #: Makes the same network from the weights that the learner has now.
    current: Callable[[], Network]

    @classmethod
    def of_replica(
        cls, learner: Learner, history: History, replica: int, stopping: EarlyStopping | None = None
    ) -> "Trained":
        """At its best step, or without `stopping` at its last."""
        current = partial(learner.networks["features"].replica, replica)
        if stopping is None:
            return cls(learner, history, replica, current(), history.step, current)
        return cls(learner, history, replica, stopping.best.replica(replica), int(stopping.steps[replica]), current)

    def __post_init__(self) -> None:
        if not all(tensor.isfinite().all() for tensor in self.network.replica_tensors(0)):
            raise DivergedError(self.history.step)

    @property
    def device(self) -> torch.device:
        """Where it was trained. `network` itself lies on the CPU."""
        return next(self.learner.networks["features"].parameters()).device


class NeuralReducer(Reducer, ABC):
    trainer: Trainer | None
    saved_attributes = (*Reducer.saved_attributes, "network_", "history_", "n_steps_")

    def _keep_network(self, fold: Fold, trained: Trained) -> None:
        self._keep_encoding(fold, trained.network.out_shape[0])
        self.network_ = trained.network
        self.history_ = trained.history.frame(trained.replica)
        self.n_steps_ = trained.history.step

        def with_current_network() -> NeuralReducer:
            earlier = copy.copy(self)
            earlier.network_ = trained.current()
            return earlier

        # Emptied first, so that the copies hold no snapshots of an earlier fit.
        self.snapshots_: dict[int, NeuralReducer] = {}
        self.snapshots_ = at_snapshots(trained.learner, trained.history, with_current_network)

    def _features(self, x: Inputs) -> np.ndarray:
        return self._apply_network(x)

    def _apply_network(self, x: Inputs) -> np.ndarray:
        device = None if self.network_.light else as_trainer(self.trainer).torch_device()
        return apply_network(self.network_, x, device)

"""CN and dCorAE. The SDRL paper only sketches them, so these are this project's readings."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Self

import numpy as np
from torch import Tensor

from rgm_sdrl.errors import check_number
from rgm_sdrl.estimators.fold import Fold
from rgm_sdrl.estimators.neural import (
    NeuralReducer,
    Stack,
    Trained,
    alike,
    cross_entropy,
    feature_network,
    require_classes,
    scaled_for,
)
from rgm_sdrl.estimators.reducer import TrainingSet
from rgm_sdrl.measures.dependence import distance_correlation
from rgm_sdrl.networks import NetworkLike
from rgm_sdrl.networks.base import Network, NetworkSpec, Shape
from rgm_sdrl.networks.densenet import ImageDecoder
from rgm_sdrl.networks.mlp import MLP
from rgm_sdrl.training.context import fits
from rgm_sdrl.training.learner import Batch, Learner
from rgm_sdrl.training.loop import train
from rgm_sdrl.training.optimizers import Optimizer, OptimizerLike, OptimizerSpec, as_optimizer
from rgm_sdrl.training.seeds import RandomState, Seeds
from rgm_sdrl.training.trainer import Trainer

Terms = Callable[[Batch, Tensor, Tensor], dict[str, Tensor]]


class _HeadLearner(Learner):
    """Features with a head on them, trained on the `loss` of `terms(batch, features, head's output)`."""

    def __init__(self, features: Network, head: Network, terms: Terms, optimizer: OptimizerSpec) -> None:
        super().__init__({"features": features, "head": head}, {"features": Optimizer(optimizer, [features, head])})
        self.terms = terms

    def step(self, batch: Batch) -> dict[str, Tensor]:
        features = self.networks["features"](batch["x"])
        terms = self.terms(batch, features, self.networks["head"](features))
        self.optimizers["features"].descend(terms["loss"])
        return terms


class _HeadReducer(NeuralReducer):
    n_components: int
    network: NetworkLike
    augment: bool
    optimizer: OptimizerLike
    response: str
    random_state: RandomState

    @abstractmethod
    def _head(self, folds: Sequence[Fold]) -> tuple[NetworkSpec, Shape]: ...

    @abstractmethod
    def _terms(self, batch: Batch, features: Tensor, output: Tensor) -> dict[str, Tensor]: ...

    @fits
    def _fit_each(self, models: Sequence[Self], data: Sequence[TrainingSet]) -> None:
        folds = [
            scaled_for(self.network, Fold.of(X, y, self.response, "columns", groups=groups)) for X, y, groups in data
        ]
        if not alike(folds):
            for model, own in zip(models, data):
                model._fit_each([model], [own])
            return
        seeds = Seeds(self.random_state)
        stack = Stack(folds, self.trainer, seeds)
        in_shape = folds[0].x.shape[1:]
        feature_shape = (folds[0].check_components(self.n_components),)
        head_spec, out_shape = self._head(folds)
        features = stack.build("features", feature_network(self.network, len(in_shape) > 1), in_shape, feature_shape)
        head = stack.build("head", head_spec, feature_shape, out_shape)
        optimizer = as_optimizer("optimizer", self.optimizer, lr=1e-3, schedule="constant")
        learner = _HeadLearner(features, head, self._terms, optimizer)
        history = train(learner, stack.batches(self.augment), stack.plan, seeds["training"])
        for replica, (model, fold) in enumerate(zip(models, folds)):
            model._keep_network(fold, Trained.of_replica(learner, history, replica))


@dataclass(repr=False, eq=False)
class CrossEntropyNetwork(_HeadReducer):
    """CN: the features under a linear classifier, trained by cross-entropy."""

    n_components: int = 2
    _: KW_ONLY
    network: NetworkLike = None
    optimizer: OptimizerLike = "adam"
    response: str = "classes"
    augment: bool = False
    trainer: Trainer | None = None
    random_state: RandomState = None

    def _head(self, folds: Sequence[Fold]) -> tuple[NetworkSpec, Shape]:
        require_classes(folds)
        return MLP(hidden=()), folds[0].y.shape[1:]

    def _terms(self, batch: Batch, features: Tensor, output: Tensor) -> dict[str, Tensor]:
        return {"loss": cross_entropy(output, batch["y"])}


@dataclass(repr=False, eq=False)
class DCorAE(_HeadReducer):
    """An autoencoder that minimizes its mean squared error less `lam` times dcor(code, y) (Wang et al. 2018)."""

    n_components: int = 2
    _: KW_ONLY
    lam: float = 1.0
    network: NetworkLike = None
    optimizer: OptimizerLike = "adam"
    response: str = "auto"
    augment: bool = False
    trainer: Trainer | None = None
    random_state: RandomState = None

    def _head(self, folds: Sequence[Fold]) -> tuple[NetworkSpec, Shape]:
        check_number("lam", self.lam)
        shape = np.shape(folds[0].x)[1:]
        decoder = ImageDecoder() if len(shape) > 1 else MLP((64, 128))
        return decoder, shape

    def _terms(self, batch: Batch, features: Tensor, output: Tensor) -> dict[str, Tensor]:
        error = (output - batch["x"]).square().flatten(1).mean(1)
        dcor = distance_correlation(features, batch["y"])
        return {"loss": error - self.lam * dcor, "reconstruction": error, "dependence": dcor}

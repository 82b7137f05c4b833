"""A few Gaussian features of x that keep what x says about y."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Self

import numpy as np

from rgm_sdrl.columns.arrays import Data, holds_images
from rgm_sdrl.columns.encoding import Scaling
from rgm_sdrl.columns.response import holds_classes
from rgm_sdrl.estimators.neural import NeuralReducer, alike
from rgm_sdrl.estimators.reducer import Fold
from rgm_sdrl.measures.names import DiscrepancyLike
from rgm_sdrl.networks import NetworkLike
from rgm_sdrl.rows import Inputs, subsample, take
from rgm_sdrl.sdrl.fitting import seeds_for, train_features
from rgm_sdrl.sdrl.gaussianizer import Gaussianizer
from rgm_sdrl.sdrl.linear_fallback import linear_network
from rgm_sdrl.sdrl.selection import Choice, judged, smallest_sufficient
from rgm_sdrl.sdrl.settings import Settings
from rgm_sdrl.sdrl.validation import hold_out
from rgm_sdrl.training.optimizers import OptimizerLike
from rgm_sdrl.training.seeds import RandomState, Seeds
from rgm_sdrl.training.trainer import Trainer


@dataclass(repr=False, eq=False)
class SDRL(NeuralReducer):
    """Learns R(x) by minimizing `-dependence(R(x), y) + lam * pull(R(x) -> N(0, I))`.

    `recipe` ("direct", "stable", "printed" or "authors") fills every option that is left as None, and
    `settings_` records the outcome. `n_components="auto"` chooses the dimension on held-out rows.
    With `regularize`, held-out rows also choose among regularized MLPs, and linear features are kept
    unless the network clearly beats them (`linear_`).
    `classifier_weight` adds the cross-entropy of a linear classifier on the features (SDRL+CN).

    >>> X = np.random.default_rng(0).normal(size=(200, 5))
    >>> SDRL(n_components=1, trainer=Trainer(steps=20), random_state=0).fit_transform(X, X[:, 0] ** 2).shape
    (200, 1)
    """

    n_components: int | str = 2
    _: KW_ONLY
    recipe: str = "direct"
    lam: float | None = None
    dependence: str | None = None
    reference: str | None = None
    pull: str | None = None
    discrepancy: DiscrepancyLike = "energy"
    step_size: float | Sequence[float] = 1.0
    step_milestones: Sequence[float] = ()
    max_move: float | None = None
    classifier_weight: float = 0.0
    regularize: bool | None = None
    network: NetworkLike = None
    critic: NetworkLike = None
    optimizer: OptimizerLike = "adam"
    critic_optimizer: OptimizerLike = "adam"
    response: str = "auto"
    standardize: bool | None = None
    augment: bool = False
    validation_fraction: float | None = None
    trainer: Trainer | None = None
    random_state: RandomState = None
    gaussianize: bool | None = None

    def settings_for(self, X: Data, y: Data) -> Settings:
        """The options, checked and with the recipe's choices for such data filled in."""
        return Settings.of(self, holds_images(X), y is not None and holds_classes(y, self.response))

    def _fit_each(self, models: Sequence[Self], data: Sequence[tuple[Data, Data]]) -> None:
        settings = self.settings_for(*data[0])
        recipe = settings.recipe
        scaling: Scaling = "none" if not recipe.standardize else "tempered" if recipe.regularize else "columns"
        folds = [Fold.of(X, y, self.response, scaling) for X, y in data]
        if self.n_components == "auto":
            seed = Seeds(self.random_state, "auto")["auto"]  # one seed, so one split
            for model, fold in zip(models, folds):
                choice = smallest_sufficient(lambda count: self._choices([fold], count, settings, seed)[0], fold)  # noqa: B023
                model._become(choice, fold, settings)
            return
        groups = [folds] if alike(folds) else [[fold] for fold in folds]
        count = folds[0].check_components(self.n_components)
        choices = (choice for group in groups for choice in self._choices(group, count, settings, self.random_state))
        for model, fold, choice in zip(models, folds, choices):
            model._become(choice, fold, settings)

    def _choices(self, folds: Sequence[Fold], components: int, settings: Settings, seed: RandomState) -> list[Choice]:
        seeds, recipe = seeds_for(settings, seed), settings.recipe
        splits = [split for fold in folds if (split := hold_out(fold, recipe.validation_fraction, seeds["split"]))]
        if len(splits) < len(folds):
            settings = replace(settings, recipe=replace(recipe, regularize=False))
            return list(map(Choice, train_features(folds, [], components, settings, self.trainer, seeds)))
        training, held_out = zip(*splits)
        networks = train_features(training, held_out, components, settings, self.trainer, seeds)
        return [judged(trained, *split, recipe.regularize) for trained, split in zip(networks, splits)]

    def _become(self, choice: Choice, fold: Fold, settings: Settings) -> None:
        trained, guarded = choice.trained, settings.recipe.regularize and choice.errors is not None
        self.settings_ = settings.record(trained.network.out_shape[0]) | {"regularize": guarded}
        self.best_step_, self.linear_ = trained.step, False
        self.gaussianizer_: Gaussianizer | None = None
        self._adopt_network(fold, trained)
        if choice.linear:
            self.network_, self.linear_ = linear_network(fold, self.n_components_), True
        if settings.recipe.gaussianize:
            features = self._features(take(fold.x, subsample(len(fold.x), 10_000)))
            self.gaussianizer_ = Gaussianizer.fit(features, close_enough=0.06 if fold.x.ndim > 2 else 0.03)

    def _features(self, x: Inputs) -> np.ndarray:
        features = super()._features(x)
        return features if self.gaussianizer_ is None else self.gaussianizer_(features)

"""A few Gaussian features of x that keep what x says about y."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import clone

from rgm_sdrl.errors import InputError, check_number
from rgm_sdrl.estimators.base import Seeds, apply_network, subsample
from rgm_sdrl.estimators.encoding import Scaling
from rgm_sdrl.estimators.neural import NeuralReducer, alike, require_classes
from rgm_sdrl.estimators.reducer import Fold
from rgm_sdrl.measures.names import as_discrepancy
from rgm_sdrl.networks import MLP, as_network
from rgm_sdrl.sdrl.gaussianizer import Gaussianizer
from rgm_sdrl.sdrl.linear_fallback import linear_network
from rgm_sdrl.sdrl.objective import REGULARIZERS, SDRLLearner
from rgm_sdrl.sdrl.pulls import REFERENCES, DirectPull, ParticleFlow, Pull
from rgm_sdrl.sdrl.recipes import Recipe, named_recipe, step_sizes
from rgm_sdrl.sdrl.validation import (
    HeldOutLoss,
    beats_linear,
    best_judged,
    clearly_better,
    hold_out,
    negligible_error,
    prediction_errors,
)
from rgm_sdrl.training.batches import Noise, Source, combined
from rgm_sdrl.training.early_stopping import EarlyStopping
from rgm_sdrl.training.loop import train
from rgm_sdrl.training.optimizers import as_optimizer, check_milestones
from rgm_sdrl.training.trainer import Plan, Trainer

AUTO_COMPONENTS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)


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

    settings_: dict[str, Any]
    best_step_: int
    linear_: bool
    gaussianizer_: Gaussianizer | None

    def __init__(
        self,
        n_components: int | str = 2,
        *,
        recipe: str = "direct",
        lam: float | None = None,
        dependence: str | None = None,
        reference: str | None = None,
        pull: str | None = None,
        discrepancy: Any = "energy",
        step_size: float | Sequence[float] = 1.0,
        step_milestones: Sequence[float] = (),
        max_move: float | None = None,
        classifier_weight: float = 0.0,
        regularize: bool | None = None,
        network: Any = None,
        critic: Any = None,
        optimizer: Any = "adam",
        critic_optimizer: Any = "adam",
        response: str = "auto",
        standardize: bool | None = None,
        augment: bool = False,
        validation_fraction: float | None = None,
        trainer: Trainer | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_components, self.recipe, self.lam, self.dependence = n_components, recipe, lam, dependence
        self.reference, self.pull, self.discrepancy = reference, pull, discrepancy
        self.step_size, self.step_milestones, self.max_move = step_size, step_milestones, max_move
        self.classifier_weight, self.regularize = classifier_weight, regularize
        self.network, self.critic, self.optimizer, self.critic_optimizer = network, critic, optimizer, critic_optimizer
        self.response, self.standardize, self.augment = response, standardize, augment
        self.validation_fraction, self.trainer, self.random_state = validation_fraction, trainer, random_state

    def _fit_each(self, models: Sequence[Self], data: Sequence[tuple[Any, Any]]) -> None:
        recipe = named_recipe(self.recipe, 1, images=False, classes=False).overridden(self)
        scaling: Scaling = "none" if not recipe.standardize else "tempered" if recipe.regularize else "columns"
        folds = [Fold.of(X, y, self.response, scaling) for X, y in data]
        if not alike(folds):
            for model, (X, y) in zip(models, data):
                model.fit(X, y)
            return
        if self.n_components != "auto":
            self._train(models, folds, folds[0].check_components(self.n_components))
            return
        for model, fold in zip(models, folds):
            model.__dict__.update(vars(self._smallest_sufficient(fold)))

    def _smallest_sufficient(self, fold: Fold) -> Self:
        """Add features until twice in a row they explain under 1% more of the held-out y's variance."""
        seed, best, failures = Seeds(self.random_state)(), None, 0
        for components in (count for count in AUTO_COMPONENTS if count <= fold.x[0].size):
            model = clone(self).set_params(random_state=seed)  # one seed, so one split
            (errors,) = model._train([model], [fold], components)
            if errors is None:
                raise InputError(
                    "n_components='auto' needs held-out rows: 8 or more rows, and validation_fraction above 0"
                )
            if best is None or clearly_better(errors, best[1], negligible_error(fold)):
                best, failures = (model, errors), 0
            elif (failures := failures + 1) == 2:
                break
        assert best is not None
        return best[0].set_params(**self.get_params(deep=False))

    def _train(self, models: Sequence[Self], folds: Sequence[Fold], components: int) -> list[np.ndarray | None]:
        """Fit the folds side by side. Returns each one's errors on its held-out rows, if it has any."""
        first, seeds = folds[0], Seeds(self.random_state)
        recipe = named_recipe(self.recipe, components, first.x.ndim > 2, first.response.classes is not None)
        recipe, split_seed = recipe.overridden(self), seeds()
        splits = [hold_out(fold, recipe.validation_fraction, split_seed) for fold in folds]
        parts = [split for split in splits if split is not None] if all(splits) else []
        guarded = recipe.regularize and first.x.ndim == 2 and isinstance(self._spec(first), MLP)
        recipe = replace(recipe, regularize=guarded and bool(parts))
        training = [part for part, _ in parts] or folds
        variants = len(REGULARIZERS) if recipe.regularize else 1

        plan = self._plan(training)
        learner = self._learner(first, len(folds) * variants, components, recipe, plan, seeds)
        stopping = None
        if parts:
            judge = HeldOutLoss(learner.features, [part for _, part in parts], recipe, plan.trainer.torch_device())
            stopping = EarlyStopping(learner.features, judge, patience=max(plan.steps // 2, 1))
        history = train(learner, self._source(training, components, recipe, plan, seeds), plan, seeds(), stopping)

        errors: list[np.ndarray | None] = []
        for index, (model, fold) in enumerate(zip(models, folds)):
            replica = index * variants
            if stopping:
                replica += int(stopping.losses[replica : replica + variants].argmin())
            model.settings_, model.linear_, model.gaussianizer_ = asdict(recipe), False, None
            model.best_step_ = int(stopping.steps[replica]) if stopping else history.step
            model._adopt_network(fold, learner, history, replica, stopping.best if stopping else learner.features)
            errors.append(model._validate(fold, *parts[index], guarded) if parts else None)
        return errors

    def _validate(self, fold: Fold, training: Fold, held_out: Fold, guarded: bool) -> np.ndarray:
        """The held-out errors. A `guarded` network must clearly beat linear features, or give way to them."""
        errors = prediction_errors(self.network_, training, held_out)
        if not guarded:
            return best_judged(errors)
        linear_errors = prediction_errors(linear_network(training, self.n_components_), training, held_out)
        if beats_linear(errors, linear_errors, negligible_error(fold)):
            if self.settings_["reference"] == "gaussian":
                self.gaussianizer_ = Gaussianizer.fit(
                    apply_network(self.network_, fold.x[subsample(len(fold.x), 20_000)])
                )
            return best_judged(errors)
        self.network_, self.linear_ = linear_network(fold, self.n_components_), True
        return best_judged(linear_errors)

    def _features(self, x: np.ndarray) -> np.ndarray:
        features = super()._features(x)
        return features if self.gaussianizer_ is None else self.gaussianizer_(features)

    def _source(self, folds: Sequence[Fold], components: int, recipe: Recipe, plan: Plan, seeds: Seeds) -> Source:
        rows, size = self._batches(folds, plan, seeds)
        draws = {"reference": (REFERENCES[recipe.reference], components)}
        if recipe.regularize:
            draws["noise"] = REFERENCES["gaussian"], folds[0].x.shape[1]
        device = plan.trainer.torch_device()
        noises = (
            Noise(name, draw, (len(folds), size, width), seeds(), device) for name, (draw, width) in draws.items()
        )
        return combined(rows, *noises)

    def _learner(
        self, fold: Fold, replicas: int, components: int, recipe: Recipe, plan: Plan, seeds: Seeds
    ) -> SDRLLearner:
        code = (components,)
        features = self._build(self._spec(fold), (fold.x.shape[1:], code), replicas, plan, seeds())
        classifier = None
        if check_number("classifier_weight", self.classifier_weight):
            require_classes([fold])
            head = self._build(MLP(hidden=()), (code, fold.y.shape[1:]), replicas, plan, seeds())
            classifier = self.classifier_weight, head
        optimizer = as_optimizer("optimizer", self.optimizer, recipe.lr, recipe.schedule)
        return SDRLLearner(features, self._pull(code, replicas, recipe, plan, seeds()), recipe, optimizer, classifier)

    def _pull(self, code: tuple[int], replicas: int, recipe: Recipe, plan: Plan, seed: int) -> Pull:
        if recipe.pull == "direct":
            sample = torch.from_numpy(REFERENCES[recipe.reference](np.random.default_rng(0), (1000, *code)))
            return DirectPull(as_discrepancy(self.discrepancy).fit(sample, sample))
        spec = as_network("critic", self.critic, MLP((64, 128, 64), "leaky_relu"))
        optimizer = as_optimizer("critic_optimizer", self.critic_optimizer, recipe.critic_lr, "constant")
        milestones = check_milestones("step_milestones", self.step_milestones)
        critic = self._build(spec, (code, (1,)), replicas, plan, seed)
        max_move = None if self.max_move is None else check_number("max_move", self.max_move, positive=True)
        return ParticleFlow(
            recipe.pull, critic, optimizer, step_sizes(self.step_size, milestones), milestones, max_move
        )

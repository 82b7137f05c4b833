"""Trains SDRL's networks on folds that are already encoded."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from rgm_sdrl.estimators.fold import Fold
from rgm_sdrl.estimators.neural import Stack, Trained, require_classes
from rgm_sdrl.networks import MLP
from rgm_sdrl.sdrl.objective import NO_REGULARIZER, Regularizer, SDRLLearner
from rgm_sdrl.sdrl.pulls import REFERENCES, DirectPull, ParticleFlow, Pull
from rgm_sdrl.sdrl.settings import Settings
from rgm_sdrl.sdrl.validation import HeldOutLoss
from rgm_sdrl.training.batches import Source, combined
from rgm_sdrl.training.early_stopping import EarlyStopping
from rgm_sdrl.training.history import History
from rgm_sdrl.training.loop import train
from rgm_sdrl.training.seeds import Seeds
from rgm_sdrl.training.trainer import Trainer

# A regularized fit takes as many steps as there are rows, within these limits.
_MIN_STEPS = 300
_MAX_STEPS = 2000
_MAX_STEPS_ON_LARGE_TABLES = 6000
_LARGE_TABLE_ROWS = 100_000
# Below this many rows a network overfits easily, so several regularizers are tried side by side.
_SMALL_TABLE_ROWS = 4000
_SMALL_TABLE_REGULARIZERS = (
    Regularizer(noise=0.4, lasso=0.0),
    Regularizer(noise=0.2, lasso=0.003),
    Regularizer(noise=0.0, lasso=0.01),
)
_LIGHT_REGULARIZER = Regularizer(noise=0.0, lasso=0.001)
_TINY_TABLE_ROWS = 1000
_TINY_TABLE_BATCH = 64
# Rare classes are oversampled once the largest class is this many times the smallest.
_IMBALANCE = 5
_ROWS_PER_MINORITY_ROW = 20
# The size of the reference sample from which a discrepancy takes its bandwidth.
_REFERENCE_ROWS = 1000
# How often in a run the held-out rows are scored.
_VALIDATIONS = 20


@dataclass(frozen=True)
class _Effort:
    """The regularizers that train side by side, and the length and batch size unless the trainer has its own."""

    regularizers: Sequence[Regularizer] = (NO_REGULARIZER,)
    steps: int = 2500
    batch_size: int = 128


def _effective_rows(fold: Fold) -> int:
    """Where nearly all rows are of one class, it is the others that limit what can be learnt."""
    if fold.response.classes is None:
        return len(fold)
    return min(len(fold), _ROWS_PER_MINORITY_ROW * fold.minority_rows)


def _regularized_effort(rows: int) -> _Effort:
    most_steps = _MAX_STEPS if rows < _LARGE_TABLE_ROWS else _MAX_STEPS_ON_LARGE_TABLES
    steps = int(np.clip(rows, _MIN_STEPS, most_steps))
    if rows >= _SMALL_TABLE_ROWS:
        return _Effort((_LIGHT_REGULARIZER,), steps)
    if rows >= _TINY_TABLE_ROWS:
        return _Effort(_SMALL_TABLE_REGULARIZERS, steps)
    return _Effort(_SMALL_TABLE_REGULARIZERS, steps, _TINY_TABLE_BATCH)


def _oversample_rare_classes(fold: Fold) -> Fold:
    """Draws classes in proportion to the root of their size, where a rare one would be absent from many batches."""
    if fold.response.classes is None:
        return fold
    weights = np.ones(len(fold.x)) if fold.weights is None else fold.weights
    class_sizes = np.bincount(fold.outcomes, weights)[fold.outcomes]
    if class_sizes.max() < _IMBALANCE * class_sizes.min():
        return fold
    weights = weights / class_sizes**0.5
    return replace(fold, weights=weights / weights.sum())


def _build_pull(settings: Settings, stack: Stack, components: int) -> Pull:
    recipe = settings.recipe
    if recipe.pull == "direct":
        sample = torch.from_numpy(REFERENCES[recipe.reference](np.random.default_rng(0), (_REFERENCE_ROWS, components)))
        return DirectPull(settings.discrepancy.fit(sample, sample))
    critic = stack.build("critic", settings.critic, (components,), (1,))
    return ParticleFlow(recipe.pull, critic, settings.critic_optimizer, settings.moves, recipe.critic_loss_scale)


def _build_learner(settings: Settings, stack: Stack, components: int, effort: _Effort) -> SDRLLearner:
    fold = stack.folds[0]
    features = stack.build("features", settings.network, fold.x.shape[1:], (components,))
    classifier = None
    if settings.classifier_weight:
        require_classes(stack.folds)
        head = stack.build("classifier", MLP(hidden=()), (components,), fold.y.shape[1:])
        classifier = (settings.classifier_weight, head)
    regression = None
    if settings.recipe.dependence == "r2":
        regression = stack.build("regression", MLP(hidden=()), (components,), fold.y.shape[1:])
    pull = _build_pull(settings, stack, components)
    return SDRLLearner(features, pull, settings.recipe, settings.optimizer, classifier, effort.regularizers, regression)


def _batches(settings: Settings, stack: Stack, components: int, effort: _Effort, nested: Sequence[int]) -> Source:
    sources: list[Source] = [
        stack.batches(settings.augment),
        stack.noise("reference", REFERENCES[settings.recipe.reference], components),
    ]
    if any(regularizer.noise for regularizer in effort.regularizers):
        sources.append(stack.noise("noise", REFERENCES["gaussian"], stack.folds[0].widest))
    if nested:
        masks = (torch.arange(components) < torch.tensor(nested)[:, None]).to(stack.device, torch.float32)
        sources.append(lambda step: {"leading": masks[step % len(masks)].expand(len(stack.folds), 1, -1)})
    return combined(*sources)


def _best_of_each_fold(learner: SDRLLearner, history: History, stopping: EarlyStopping) -> list[Trained]:
    losses = stopping.losses.view(-1, learner.variants)
    best = losses.argmin(1) + learner.variants * torch.arange(len(losses))
    return [Trained(learner, history, i, stopping.best.replica(i), int(stopping.steps[i])) for i in best.tolist()]


def train_features(
    folds: Sequence[Fold],
    held_out: Sequence[Fold],
    components: int,
    settings: Settings,
    trainer: Trainer | None,
    seeds: Seeds,
    nested: Sequence[int] = (),
) -> list[Trained]:
    """A network for each fold: the best step under its best regularizer, if there are held-out rows to tell.

    With `nested`, each step trains one of those numbers of leading features, in turn.
    """
    effort = _Effort()
    if settings.recipe.regularize:
        effort = _regularized_effort(_effective_rows(folds[0]))
        folds = [_oversample_rare_classes(fold) for fold in folds]
        held_out = [_oversample_rare_classes(fold) for fold in held_out]
    if nested:  # this fit only picks a number of features, so it can be shorter
        effort = replace(effort, steps=effort.steps * 2 // 3)
    stack = Stack(folds, trainer, seeds, len(effort.regularizers), effort.steps, effort.batch_size)
    learner = _build_learner(settings, stack, components, effort)
    batches = _batches(settings, stack, components, effort, nested)
    plan = replace(stack.plan, stage="nested" if nested else f"features{components}")
    if not held_out:
        history = train(learner, batches, plan, seeds["training"])
        return [Trained(learner, history, i, learner.features.replica(i), history.step) for i in range(len(folds))]
    loss = HeldOutLoss(learner.features, folds, held_out, settings.recipe, stack.device, nested)
    stopping = EarlyStopping(learner.features, loss, patience=max(plan.steps // 2, 1), every=plan.steps // _VALIDATIONS)
    history = train(learner, batches, plan, seeds["training"], stopping)
    return _best_of_each_fold(learner, history, stopping)

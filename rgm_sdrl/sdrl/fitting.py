"""Trains SDRL's networks on folds that are already encoded."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from rgm_sdrl.estimators.fold import Fold
from rgm_sdrl.estimators.neural import Stack, Trained, require_classes
from rgm_sdrl.networks import MLP
from rgm_sdrl.sdrl.objective import Regularizer, SDRLLearner
from rgm_sdrl.sdrl.pulls import REFERENCES, DirectPull, ParticleFlow, Pull
from rgm_sdrl.sdrl.settings import Settings
from rgm_sdrl.sdrl.validation import HeldOutLoss
from rgm_sdrl.training.batches import Source, combined
from rgm_sdrl.training.early_stopping import EarlyStopping
from rgm_sdrl.training.loop import train
from rgm_sdrl.training.seeds import RandomState, Seeds
from rgm_sdrl.training.trainer import Trainer


def seeds_for(settings: Settings, random_state: RandomState) -> Seeds:
    return Seeds(random_state)


def _pull(settings: Settings, stack: Stack, code: tuple[int]) -> Pull:
    if settings.recipe.pull == "direct":
        sample = torch.from_numpy(REFERENCES[settings.recipe.reference](np.random.default_rng(0), (1000, *code)))
        return DirectPull(settings.discrepancy.fit(sample, sample))
    critic, moves = stack.build("critic", settings.critic, code, (1,)), (settings.step_size, settings.step_milestones)
    return ParticleFlow(settings.recipe.pull, critic, settings.critic_optimizer, *moves, settings.max_move)


def _effort(fold: Fold) -> tuple[list[Regularizer], int, int]:
    """The variants that train side by side, their steps and batch size. More rows need less care, and more time."""
    rows = len(fold.x)
    steps = int(np.clip(rows, 300, 2000 if rows < 100_000 else 6000))
    if rows >= 4000:
        return [(0.0, 0.001)], steps, 128
    return [(0.4, 0.0), (0.2, 0.003), (0.0, 0.01)], steps, 128 if rows >= 1000 else 64


def _tilted(fold: Fold) -> Fold:
    """Draws classes in proportion to the root of their size, where a rare one would be absent from many batches."""
    if fold.response.classes is None:
        return fold
    codes, weights = fold.outcomes, np.ones(len(fold.x)) if fold.weights is None else fold.weights
    shares = np.bincount(codes, weights)[codes]
    if shares.max() < 5 * shares.min():
        return fold
    return replace(fold, weights=weights / shares**0.5 / np.sum(weights / shares**0.5))


def train_features(
    folds: Sequence[Fold],
    held_out: Sequence[Fold],
    components: int,
    settings: Settings,
    trainer: Trainer | None,
    seeds: Seeds,
    nested: Sequence[int] = (),
) -> list[Trained]:
    """A network for each fold: the best step of its best variant, if there are rows to judge by.

    With `nested`, each step trains one of those numbers of leading features, in turn.
    """
    recipe, code, first = settings.recipe, (components,), folds[0]
    regularizers, steps, batch_size = _effort(first) if recipe.regularize else ([(0.0, 0.0)], 2500, 128)
    folds, variants = [_tilted(fold) if recipe.regularize else fold for fold in folds], len(regularizers)
    stack, classifier = Stack(folds, trainer, seeds, variants, steps * 2 // 3 if nested else steps, batch_size), None
    features = stack.build("features", settings.network, first.x.shape[1:], code)
    if settings.classifier_weight:
        require_classes(folds)
        classifier = settings.classifier_weight, stack.build("classifier", MLP(hidden=()), code, first.y.shape[1:])
    learner = SDRLLearner(features, _pull(settings, stack, code), recipe, settings.optimizer, classifier, regularizers)
    sources: list[Source] = [
        stack.batches(settings.augment),
        stack.noise("reference", REFERENCES[recipe.reference], components),
    ]
    if any(noise for noise, _ in regularizers):
        sources.append(stack.noise("noise", REFERENCES["gaussian"], first.widest))
    if nested:
        masks = (torch.arange(components) < torch.tensor(nested)[:, None]).to(stack.device, torch.float32)
        sources.append(lambda step: {"leading": masks[step % len(masks)].expand(len(folds), 1, -1)})
    plan, stopping = replace(stack.plan, stage="nested" if nested else f"features{components}"), None
    if held_out:
        judge = HeldOutLoss(features, held_out, recipe, stack.device)
        stopping = EarlyStopping(features, judge, patience=max(plan.steps // 2, 1), every=plan.steps // 20)
    history = train(learner, combined(*sources), plan, seeds["training"], stopping)
    if stopping is None:
        return [Trained(learner, history, i, features.replica(i), history.step) for i in range(len(folds))]
    best = stopping.losses.view(-1, variants).argmin(1) + variants * torch.arange(len(folds))
    return [Trained(learner, history, i, stopping.best.replica(i), int(stopping.steps[i])) for i in best.tolist()]

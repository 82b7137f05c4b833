"""Trains SDRL's networks on folds that are already encoded."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from rgm_sdrl.estimators.neural import Stack, Trained, require_classes
from rgm_sdrl.estimators.reducer import Fold
from rgm_sdrl.networks import MLP
from rgm_sdrl.sdrl.objective import REGULARIZERS, SDRLLearner
from rgm_sdrl.sdrl.pulls import REFERENCES, DirectPull, ParticleFlow, Pull
from rgm_sdrl.sdrl.settings import Settings
from rgm_sdrl.sdrl.validation import HeldOutLoss
from rgm_sdrl.training.batches import Source, combined
from rgm_sdrl.training.early_stopping import EarlyStopping
from rgm_sdrl.training.loop import train
from rgm_sdrl.training.seeds import RandomState, Seeds
from rgm_sdrl.training.trainer import Trainer


def seeds_for(settings: Settings, random_state: RandomState) -> Seeds:
    networks = "features", bool(settings.classifier_weight) and "classifier", "critic"
    draws = "rows", settings.augment and "crops", "reference", settings.recipe.regularize and "noise"
    return Seeds(random_state, "split", *networks, *draws, "training")


def _pull(settings: Settings, stack: Stack, code: tuple[int]) -> Pull:
    if settings.recipe.pull == "direct":
        sample = torch.from_numpy(REFERENCES[settings.recipe.reference](np.random.default_rng(0), (1000, *code)))
        return DirectPull(settings.discrepancy.fit(sample, sample))
    critic, moves = stack.build("critic", settings.critic, code, (1,)), (settings.step_size, settings.step_milestones)
    return ParticleFlow(settings.recipe.pull, critic, settings.critic_optimizer, *moves, settings.max_move)


def train_features(
    folds: Sequence[Fold],
    held_out: Sequence[Fold],
    components: int,
    settings: Settings,
    trainer: Trainer | None,
    seeds: Seeds,
) -> list[Trained]:
    """A network for each fold: the best step of its best variant, if there are rows to judge by."""
    recipe, code, first = settings.recipe, (components,), folds[0]
    variants = len(REGULARIZERS) if recipe.regularize else 1
    stack, classifier = Stack(folds, trainer, seeds, variants), None
    features = stack.build("features", settings.network, first.x.shape[1:], code)
    if settings.classifier_weight:
        require_classes(folds)
        classifier = settings.classifier_weight, stack.build("classifier", MLP(hidden=()), code, first.y.shape[1:])
    learner = SDRLLearner(features, _pull(settings, stack, code), recipe, settings.optimizer, classifier)
    sources: list[Source] = [
        stack.batches(settings.augment),
        stack.noise("reference", REFERENCES[recipe.reference], components),
    ]
    if recipe.regularize:
        sources.append(stack.noise("noise", REFERENCES["gaussian"], first.x.shape[1]))
    plan, stopping = replace(stack.plan, stage=f"features{components}"), None
    if held_out:
        judge = HeldOutLoss(features, held_out, recipe, stack.device)
        stopping = EarlyStopping(features, judge, patience=max(plan.steps // 2, 1))
    history = train(learner, combined(*sources), plan, seeds["training"], stopping)
    if stopping is None:
        return [Trained(learner, history, i, features.replica(i), history.step) for i in range(len(folds))]
    best = stopping.losses.view(-1, variants).argmin(1) + variants * torch.arange(len(folds))
    return [Trained(learner, history, i, stopping.best.replica(i), int(stopping.steps[i])) for i in best.tolist()]

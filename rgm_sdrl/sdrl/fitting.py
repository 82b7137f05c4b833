"""Trains one network on each training set, as the paper does, and fits its readout."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import torch

from rgm_sdrl.errors import InputError
from rgm_sdrl.estimators.base import apply_network
from rgm_sdrl.estimators.fold import Fold
from rgm_sdrl.estimators.neural import STEPS, Stack, Trained, require_classes
from rgm_sdrl.measures import Energy
from rgm_sdrl.networks import MLP
from rgm_sdrl.rows import ROWS_FOR_A_MEAN
from rgm_sdrl.sdrl.objective import SDRLLearner
from rgm_sdrl.sdrl.pulls import REFERENCES, DirectPull, ParticleFlow, Pull, SlicedPull
from rgm_sdrl.sdrl.readout.fitting import fit_readout
from rgm_sdrl.sdrl.readout.gaussianizer import Gaussianizer
from rgm_sdrl.sdrl.readout.judge import Judge, candidate_counts
from rgm_sdrl.sdrl.readout.predictor import Predictor
from rgm_sdrl.sdrl.settings import Settings
from rgm_sdrl.sdrl.stopping import HeldOutLoss
from rgm_sdrl.training.batches import Source, combined
from rgm_sdrl.training.early_stopping import EarlyStopping
from rgm_sdrl.training.loop import train
from rgm_sdrl.training.seeds import Seeds
from rgm_sdrl.training.trainer import Trainer
from rgm_sdrl.validation.choices import Choice

# How often in a run the held-out rows are scored.
_VALIDATIONS = 20


@dataclass
class Fitted:
    trained: Trained
    gaussianizer: Gaussianizer | None
    predictor: Predictor
    choices: dict[str, Choice] = field(default_factory=dict)


def build_pull(settings: Settings, stack: Stack, components: int) -> Pull:
    recipe = settings.recipe
    if recipe.pull == "direct":
        if settings.discrepancy is None and recipe.dependence == "likelihood":
            return SlicedPull(components, stack.device)
        sample = torch.from_numpy(REFERENCES[recipe.reference](np.random.default_rng(0), (ROWS_FOR_A_MEAN, components)))
        return DirectPull((settings.discrepancy or Energy()).fit(sample, sample))
    critic = stack.build("critic", settings.critic, (components,), (1,))
    return ParticleFlow(recipe.pull, critic, settings.critic_optimizer, settings.moves, recipe.critic_loss_scale)


def _build_learner(settings: Settings, stack: Stack, components: int) -> SDRLLearner:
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
    pull = build_pull(settings, stack, components)
    return SDRLLearner(features, pull, settings.recipe, settings.optimizer, classifier, regression)


def _batches(settings: Settings, stack: Stack, components: int, nested: Sequence[int]) -> Source:
    sources: list[Source] = [
        stack.batches(settings.augment),
        stack.noise("reference", REFERENCES[settings.recipe.reference], components),
    ]
    if nested:
        masks = (torch.arange(components) < torch.tensor(nested)[:, None]).to(stack.device, torch.float32)
        sources.append(lambda step: {"leading": masks[step % len(masks)].expand(len(stack.folds), 1, -1)})
    return combined(*sources)


def _train(
    folds: Sequence[Fold],
    held_out: Sequence[Fold],
    components: int,
    settings: Settings,
    trainer: Trainer | None,
    seeds: Seeds,
    nested: Sequence[int] = (),
) -> list[Trained]:
    """A network for each fold, at its best step if there are held-out rows to tell.

    With `nested`, each step trains one of those numbers of leading features, in turn.
    """
    # A nested fit only picks a number of features, so it can be shorter.
    stack = Stack(folds, trainer, seeds, STEPS * 2 // 3 if nested else STEPS)
    learner = _build_learner(settings, stack, components)
    batches = _batches(settings, stack, components, nested)
    plan = replace(stack.plan, stage="nested" if nested else f"features{components}")
    if not held_out:
        history = train(learner, batches, plan, seeds["training"])
        return [Trained.of_replica(learner, history, replica) for replica in range(len(folds))]
    loss = HeldOutLoss(learner.features, folds, held_out, settings.recipe, stack.device, nested)
    stopping = EarlyStopping(learner.features, loss, patience=max(plan.steps // 2, 1), every=plan.steps // _VALIDATIONS)
    history = train(learner, batches, plan, seeds["training"], stopping)
    return [Trained.of_replica(learner, history, replica, stopping) for replica in range(len(folds))]


def sufficient_count(fold: Fold, settings: Settings, trainer: Trainer | None, seeds: Seeds) -> Choice:
    """From one short fit of nested features, in which each leading few must do on their own."""
    counts = candidate_counts(fold)
    sides = fold.split(settings.recipe.validation_fraction, seeds["split"])
    if sides is None:
        raise InputError("n_components='auto' needs held-out rows: 8 or more rows, and validation_fraction above 0")
    training, held_out = sides
    (nested,) = _train([training], [held_out], counts[-1], settings, trainer, seeds, nested=counts)
    judge = Judge(held_out)
    features = apply_network(nested.network, judge.rows.x, nested.device)
    return judge.number_of_features({count: judge.losses(features[:, :count]) for count in counts})


def fit_networks(
    folds: Sequence[Fold], components: int, settings: Settings, trainer: Trainer | None, seeds: Seeds
) -> list[Fitted]:
    """The folds train side by side. Rows are held out only if each of them can spare some."""
    attempts = [fold.split(settings.recipe.validation_fraction, seeds["split"]) for fold in folds]
    splits = [sides for sides in attempts if sides is not None] if all(attempts) else []
    training, held_out = zip(*splits) if splits else (folds, ())
    fitted = []
    for place, trained in enumerate(_train(training, held_out, components, settings, trainer, seeds)):
        network = partial(apply_network, trained.network, device=trained.device)
        readout = fit_readout(network, folds[place], settings.recipe.gaussianize, splits[place] if splits else None)
        fitted.append(Fitted(trained, *readout))
    return fitted

"""The network's features: the mean of one network for each fold, so that every row also has out-of-fold features."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from rgm_sdrl.estimators.base import apply_network
from rgm_sdrl.estimators.fold import Fold
from rgm_sdrl.estimators.neural import Stack, Trained
from rgm_sdrl.networks.averaged import mean_of_replicas
from rgm_sdrl.rows import MAX_DENSE_VALUES, ROWS_FOR_A_FIT, take
from rgm_sdrl.sdrl.fitting import build_pull
from rgm_sdrl.sdrl.pulls import REFERENCES
from rgm_sdrl.sdrl.settings import Settings
from rgm_sdrl.sdrl.tables.likelihood import Heads, LikelihoodLearner
from rgm_sdrl.sdrl.tables.regularizers import regularizers
from rgm_sdrl.training.batches import combined
from rgm_sdrl.training.early_stopping import EarlyStopping
from rgm_sdrl.training.loop import train
from rgm_sdrl.training.optimizers import Adam
from rgm_sdrl.training.seeds import Seeds
from rgm_sdrl.training.trainer import Trainer

_MOST_FOLDS = 10
#: A fit may take a step for so many rows, within these limits.
_ROWS_A_STEP = 16
_STEPS = (1500, 6000)
_PATIENCE = 180
_STEPS_A_REVIEW = 30
#: Of all folds together.
_REVIEWED_ROWS = 5000


def _out_of_fold_loss(learner: LikelihoodLearner, fold: Fold, is_held: np.ndarray) -> Callable[[], torch.Tensor]:
    """It is the same for all replicas, which therefore stop together."""
    limit = min(_REVIEWED_ROWS, MAX_DENSE_VALUES // fold.x.shape[1]) // len(is_held)
    parts = [fold.part(np.flatnonzero(held)).with_tails(limit) for held in is_held]

    def stacked(arrays: list[np.ndarray]) -> torch.Tensor:
        return pad_sequence(list(map(torch.from_numpy, arrays)), batch_first=True).to(learner.first_layer)

    x = stacked([part.x[:] for part in parts])
    y = stacked([part.y[:] for part in parts]).flatten(0, 1)
    weights = stacked([part.shares * held.mean() for part, held in zip(parts, is_held)]).flatten()
    return lambda: (learner.average_heads(learner.average(x).flatten(0, 1), y) @ weights).expand(len(parts))


class CrossFitted:
    """Trains `counts[-1]` features, of which each of these numbers of leading ones must do on its own."""

    def __init__(
        self, fold: Fold, counts: Sequence[int], settings: Settings, trainer: Trainer | None, seeds: Seeds
    ) -> None:
        #: All of them are trained to say something about y.
        self.telling = width = counts[-1]
        folds = int(np.clip(round(1 / settings.recipe.validation_fraction), 2, _MOST_FOLDS))
        #: `[folds, rows]`
        self.is_held = np.array([np.isin(fold.places, rows) for _, rows in fold.folds(folds, seeds["split"])])
        stack = Stack([fold], trainer, seeds, int(np.clip(len(fold) // _ROWS_A_STEP, *_STEPS)))
        features = stack.build("features", settings.network, fold.x.shape[1:], (width,), len(self.is_held))
        lasso, noises = regularizers(stack, fold, features) if settings.recipe.regularize else (0.0, [])
        lasso *= isinstance(settings.optimizer, Adam)
        heads = Heads(stack, fold.unweighted(ROWS_FOR_A_FIT), counts)
        pull = build_pull(settings, stack, width)
        self.learner = LikelihoodLearner(features, heads, pull, settings, stack.plan.steps, lasso)

        rows = stack.batches(settings.augment, shares=~self.is_held.T / np.float32(features.replicas - 1))
        batches = combined(rows, stack.noise("reference", REFERENCES[settings.recipe.reference], width), *noises)
        loss = _out_of_fold_loss(self.learner, fold, self.is_held)
        self.stopping = EarlyStopping(self.learner.average, loss, _PATIENCE, _STEPS_A_REVIEW)
        self.history = train(self.learner, batches, stack.plan, seeds["training"], self.stopping)

    def out_of_fold(self, part: Fold) -> np.ndarray:
        """Each row's features by the network that held it out."""
        features = np.empty((len(part), self.telling))
        for replica, held in enumerate(self.is_held[:, part.places]):
            features[held] = apply_network(self.stopping.best.replica(replica), take(part.x, np.flatnonzero(held)))
        return features

    def trained(self, components: int) -> Trained:
        network = mean_of_replicas(self.stopping.best, components)
        current = partial(mean_of_replicas, self.learner.average, components)
        return Trained(self.learner, self.history, 0, network, int(self.stopping.steps[0]), current)

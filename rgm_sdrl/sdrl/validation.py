"""Held-out rows, which stop training early and choose the number of features."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from torch import Tensor

from rgm_sdrl.estimators.base import apply_network, subsample
from rgm_sdrl.estimators.reducer import Fold, row_groups
from rgm_sdrl.estimators.scores import standardized
from rgm_sdrl.measures.dependence import MIN_ROWS, distance_correlation
from rgm_sdrl.measures.discrepancies import Energy
from rgm_sdrl.networks.base import Network
from rgm_sdrl.sdrl.pulls import REFERENCES
from rgm_sdrl.sdrl.recipes import Recipe

MAX_ROWS = 500


def hold_out(fold: Fold, fraction: float, seed: int) -> tuple[Fold, Fold] | None:
    """Training and validation parts, or None if there are too few distinct rows for both."""
    groups = row_groups(fold.x)
    distinct = groups.max() + 1
    count = min(max(round(fraction * distinct), MIN_ROWS), MAX_ROWS)
    if fraction == 0 or distinct - count < MIN_ROWS:
        return None
    held = np.isin(groups, np.random.default_rng(seed).choice(distinct, count, replace=False))
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(held))[:MAX_ROWS]
    return replace(fold, x=fold.x[~held], y=fold.y[~held]), replace(fold, x=fold.x[rows], y=fold.y[rows])


class HeldOutLoss:
    """Each replica's -dcor + lam * energy distance to the reference, on its own held-out rows."""

    def __init__(self, network: Network, folds: Sequence[Fold], recipe: Recipe, device: torch.device) -> None:
        rows = min(len(fold.x) for fold in folds)
        folds = [fold for fold in folds for _ in range(network.replicas // len(folds))]
        self.network, self.lam = network, recipe.lam
        self.x = torch.from_numpy(np.stack([fold.x[:rows] for fold in folds])).to(device)
        self.y = torch.from_numpy(np.stack([fold.y[:rows] for fold in folds])).to(device)
        reference = REFERENCES[recipe.reference](np.random.default_rng(0), (256, *network.out_shape))
        self.reference = torch.from_numpy(reference).float().to(device)

    def __call__(self) -> Tensor:
        z = self.network(self.x)
        return self.lam * Energy()(z, self.reference) - distance_correlation(z, self.y)


def prediction_errors(network: Network, training: Fold, held_out: Fold) -> np.ndarray:
    """Each held-out row's squared error from the features: `[2, rows]`, by neighbours and by a linear fit."""
    rows = subsample(len(training.x), 10 * MAX_ROWS)
    known, new = standardized(apply_network(network, training.x[rows]), apply_network(network, held_out.x))
    judges = KNeighborsRegressor(math.ceil(len(known) ** (1 / 3))), LinearRegression()
    errors = [np.sum((judge.fit(known, training.y[rows]).predict(new) - held_out.y) ** 2, 1) for judge in judges]
    return np.stack(errors)


def best_judged(errors: np.ndarray) -> np.ndarray:
    """The row of `prediction_errors` whose judge does better."""
    return errors[errors.mean(1).argmin()]


def negligible_error(fold: Fold) -> float:
    return 0.01 * float(fold.y.var(0).sum())


def beats_linear(errors: np.ndarray, linear: np.ndarray, negligible: float) -> bool:
    """Whether a network's features clearly keep more of y, or keep as much and clearly straighten it."""
    keeps_as_much = best_judged(errors).mean() <= best_judged(linear).mean() + negligible
    return clearly_better(best_judged(errors), best_judged(linear)) or (
        keeps_as_much and clearly_better(errors[1], linear[1])
    )


def clearly_better(errors: np.ndarray, others: np.ndarray, margin: float = 0.0) -> bool:
    """By `margin`, and by two standard errors of the paired difference: the same rows also chose when to stop."""
    gains = others - errors
    return bool(gains.mean() > max(margin, 2 * gains.std(ddof=1) / math.sqrt(len(gains))))

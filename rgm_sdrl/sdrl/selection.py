"""Chooses, on held-out rows, between the network and linear features, and among numbers of features."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor

from rgm_sdrl.estimators.base import apply_network
from rgm_sdrl.estimators.fold import Fold
from rgm_sdrl.estimators.neural import Trained
from rgm_sdrl.metrics.scores import standardized
from rgm_sdrl.networks.base import Network
from rgm_sdrl.rows import dense_sample
from rgm_sdrl.sdrl.linear_fallback import linear_network

AUTO_COMPONENTS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
# The judges of the features learn from at most this many rows.
_JUDGES_ROWS = 10_000


@dataclass
class Choice:
    trained: Trained
    #: The squared error of each held-out row, if there are any.
    errors: np.ndarray | None = None
    #: Whether linear features do as well as the network.
    linear: bool = False


def judged(trained: Trained, training: Fold, held_out: Fold, against_linear: bool) -> Choice:
    return _choices(trained, training, held_out, against_linear, trained.network.out_shape)[0]


def _choices(
    trained: Trained, training: Fold, held_out: Fold, against_linear: bool, counts: Sequence[int]
) -> list[Choice]:
    """One for each number of leading features."""
    found = prediction_errors(trained.network, training, held_out, counts, trained.device)
    if not against_linear:
        return [Choice(trained, best_judged(errors)) for errors in found]
    linear, negligible = linear_network(training, counts[-1]), negligible_error(training)
    return [
        Choice(trained, best_judged(errors))
        if beats_linear(errors, other, negligible)
        else Choice(trained, best_judged(other), linear=True)
        for errors, other in zip(found, prediction_errors(linear, training, held_out, counts))
    ]


def candidate_counts(fold: Fold) -> list[int]:
    """The mean of y never needs more features than y has columns."""
    return [count for count in AUTO_COMPONENTS if count <= min(fold.widest, max(fold.y.shape[1], 3))]


def smallest_sufficient(
    nested: Trained, training: Fold, held_out: Fold, against_linear: bool, counts: Sequence[int]
) -> int:
    """Add leading features while they explain 1% more of the held-out y's variance."""
    errors = [choice.errors for choice in _choices(nested, training, held_out, against_linear, counts)]
    best, negligible = 0, negligible_error(training)
    for place in range(1, len(counts)):
        if clearly_better(errors[place], errors[best], negligible):  # type: ignore[arg-type]
            best = place
    return counts[best]


def prediction_errors(
    network: Network, training: Fold, held_out: Fold, counts: Sequence[int], device: torch.device | None = None
) -> list[np.ndarray]:
    """Each held-out row's squared error from the leading features: `[2, rows]`, by neighbours and by a linear fit."""
    training = training.unweighted(_JUDGES_ROWS)
    known, new = standardized(apply_network(network, training.x, device), apply_network(network, held_out.x, device))
    judges = KNeighborsRegressor(math.ceil(len(known) ** 0.4)), LinearRegression()
    y = training.y[:]
    truth = held_out.y[:]
    return [
        np.stack([np.sum((judge.fit(known[:, :count], y).predict(new[:, :count]) - truth) ** 2, 1) for judge in judges])
        for count in counts
    ]


def best_judged(errors: np.ndarray) -> np.ndarray:
    """The row of `prediction_errors` whose judge does better."""
    return errors[errors.mean(1).argmin()]


def negligible_error(fold: Fold) -> float:
    return 0.01 * float(dense_sample(fold.y, limit=20_000)[0].var(0).sum())


def beats_linear(errors: np.ndarray, linear: np.ndarray, negligible: float) -> bool:
    """Whether a network's features keep more of y, or keep as much and clearly straighten it."""
    keeps_as_much = best_judged(errors).mean() <= best_judged(linear).mean() + negligible
    return clearly_better(best_judged(errors), best_judged(linear), sureness=0.5) or (
        keeps_as_much and clearly_better(errors[1], linear[1])
    )


def clearly_better(errors: np.ndarray, others: np.ndarray, margin: float = 0.0, sureness: float = 2.0) -> bool:
    """By `margin`, and by `sureness` standard errors of the paired difference."""
    gains = others - errors
    return bool(gains.mean() > max(margin, sureness * gains.std(ddof=1) / math.sqrt(len(gains))))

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
# Up to this many features are tried, however few columns y has.
_ALWAYS_TRIED = 3
# The regressions that score features learn from at most this many rows.
_SCORER_ROWS = 10_000
_VARIANCE_ROWS = 20_000
# Nearest-neighbour regression on n rows uses n to this power of them.
_NEIGHBOUR_EXPONENT = 0.4
# A gain below this share of y's variance is ignored.
_NEGLIGIBLE_SHARE = 0.01
# How many standard errors a gain must reach to count as clear, or as likely.
_CLEAR = 2.0
_LIKELY = 0.5
# The row of `prediction_errors` that holds the linear regression's.
_LINEAR_SCORER = 1


@dataclass
class Choice:
    trained: Trained
    #: The squared error of each held-out row, if there are any.
    errors: np.ndarray | None = None
    #: Whether linear features do as well as the network.
    linear: bool = False


def choose_features(trained: Trained, training: Fold, held_out: Fold, against_linear: bool) -> Choice:
    """The network, or with `against_linear` a linear map if that does as well."""
    return _choices(trained, training, held_out, against_linear, trained.network.out_shape)[0]


def _choices(
    trained: Trained, training: Fold, held_out: Fold, against_linear: bool, counts: Sequence[int]
) -> list[Choice]:
    """One for each number of leading features."""
    network_errors = prediction_errors(trained.network, training, held_out, counts, trained.device)
    if not against_linear:
        return [Choice(trained, of_better_scorer(errors)) for errors in network_errors]
    linear_errors = prediction_errors(linear_network(training, counts[-1]), training, held_out, counts)
    negligible = negligible_error(training)
    choices = []
    for errors, linear in zip(network_errors, linear_errors):
        if beats_linear(errors, linear, negligible):
            choices.append(Choice(trained, of_better_scorer(errors)))
        else:
            choices.append(Choice(trained, of_better_scorer(linear), linear=True))
    return choices


def candidate_counts(fold: Fold) -> list[int]:
    """The mean of y never needs more features than y has columns."""
    most = min(fold.widest, max(fold.y.shape[1], _ALWAYS_TRIED))
    return [count for count in AUTO_COMPONENTS if count <= most]


def smallest_sufficient(
    nested: Trained, training: Fold, held_out: Fold, against_linear: bool, counts: Sequence[int]
) -> int:
    """Add leading features while they explain 1% more of the held-out y's variance."""
    errors = [choice.errors for choice in _choices(nested, training, held_out, against_linear, counts)]
    negligible = negligible_error(training)
    best = 0
    for place in range(1, len(counts)):
        if clearly_better(errors[place], errors[best], negligible):  # type: ignore[arg-type]
            best = place
    return counts[best]


def prediction_errors(
    network: Network, training: Fold, held_out: Fold, counts: Sequence[int], device: torch.device | None = None
) -> list[np.ndarray]:
    """Each held-out row's squared error from the leading features: `[2, rows]`, by neighbours and by a linear fit."""
    training = training.unweighted(_SCORER_ROWS)
    known, new = standardized(apply_network(network, training.x, device), apply_network(network, held_out.x, device))
    scorers = [KNeighborsRegressor(math.ceil(len(known) ** _NEIGHBOUR_EXPONENT)), LinearRegression()]
    y = training.y[:]
    truth = held_out.y[:]
    errors = []
    for count in counts:
        predictions = [scorer.fit(known[:, :count], y).predict(new[:, :count]) for scorer in scorers]
        errors.append(np.stack([np.sum((predicted - truth) ** 2, 1) for predicted in predictions]))
    return errors


def of_better_scorer(errors: np.ndarray) -> np.ndarray:
    """The row of `prediction_errors` whose regression does better."""
    return errors[errors.mean(1).argmin()]


def negligible_error(fold: Fold) -> float:
    return _NEGLIGIBLE_SHARE * float(dense_sample(fold.y, limit=_VARIANCE_ROWS)[0].var(0).sum())


def beats_linear(errors: np.ndarray, linear: np.ndarray, negligible: float) -> bool:
    """Whether a network's features keep more of y, or keep as much and make y clearly more linear in them."""
    network_best = of_better_scorer(errors)
    linear_best = of_better_scorer(linear)
    if clearly_better(network_best, linear_best, sureness=_LIKELY):
        return True
    keeps_as_much = network_best.mean() <= linear_best.mean() + negligible
    return keeps_as_much and clearly_better(errors[_LINEAR_SCORER], linear[_LINEAR_SCORER])


def clearly_better(errors: np.ndarray, others: np.ndarray, margin: float = 0.0, sureness: float = _CLEAR) -> bool:
    """By `margin`, and by `sureness` standard errors of the paired difference."""
    gains = others - errors
    return bool(gains.mean() > max(margin, sureness * gains.std(ddof=1) / math.sqrt(len(gains))))

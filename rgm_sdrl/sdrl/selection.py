"""Chooses, on held-out rows, between the network and linear features, and among numbers of features."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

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
from rgm_sdrl.sdrl.spread import log_losses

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
_LIKELY = 1.0
# A gain in log-likelihood below this many nats a row is ignored.
NEGLIGIBLE_NATS = 0.03
# Of held-out rows outside the largest class.
_FEWEST_MINORITY_ROWS = 8


@dataclass
class Errors:
    """How well some features predict each held-out row."""

    #: Squared errors of y, by nearest neighbours and by a linear regression.
    by_neighbours: np.ndarray
    by_line: np.ndarray
    #: Negative log-likelihoods, which see y's spread too. Classes have none: their mean is their whole distribution.
    log_losses: np.ndarray | None

    @property
    def squared(self) -> np.ndarray:
        """Those of the regression that does better."""
        return min(self.by_neighbours, self.by_line, key=np.mean)


@dataclass
class Choice:
    trained: Trained
    #: Of the chosen features, if there are held-out rows.
    errors: Errors | None = None
    #: Whether linear features do as well as the network.
    linear: bool = False
    #: The training rows and the held-out rows that made the choice.
    split: tuple[Fold, Fold] | None = None


def is_wide(training: Fold) -> bool:
    """Whether a table has as many inputs as rows, so that even a linear map can fit any y exactly."""
    return training.x.ndim == 2 and training.widest >= len(training)


def choose_features(trained: Trained, training: Fold, held_out: Fold, against_linear: bool) -> Choice:
    """The network, or with `against_linear` a linear map if that does as well."""
    (choice,) = _choices(trained, training, held_out, against_linear, trained.network.out_shape)
    return replace(choice, split=(training, held_out))


def _choices(
    trained: Trained, training: Fold, held_out: Fold, against_linear: bool, counts: Sequence[int]
) -> list[Choice]:
    """One for each number of leading features."""
    network_errors = prediction_errors(trained.network, training, held_out, counts, trained.device)
    if not against_linear:
        return [Choice(trained, errors) for errors in network_errors]
    linear_errors = prediction_errors(linear_network(training, counts[-1]), training, held_out, counts)
    negligible = negligible_error(training)
    sureness = _sureness_against_linear(training, held_out)
    choices = []
    for errors, linear in zip(network_errors, linear_errors):
        if beats_linear(errors, linear, negligible, sureness):
            choices.append(Choice(trained, errors))
        else:
            choices.append(Choice(trained, linear, linear=True))
    return choices


def _sureness_against_linear(training: Fold, held_out: Fold) -> float:
    """By how many standard errors the network's squared error must be the lower one."""
    if training.response.classes is None:
        return _CLEAR
    # For classes it is the Brier score, which judges their whole distribution. So the lower one wins, unless too few
    # rows can tell, or there are more columns than rows, where ridge regression is hard to beat.
    return _CLEAR if held_out.minority_rows < _FEWEST_MINORITY_ROWS or is_wide(training) else 0.0


def candidate_counts(fold: Fold) -> list[int]:
    """The mean of y never needs more features than y has columns, and its spread seldom needs many more."""
    most = min(fold.widest, max(fold.y.shape[1], _ALWAYS_TRIED))
    return [count for count in AUTO_COMPONENTS if count <= most]


def smallest_sufficient(
    nested: Trained, training: Fold, held_out: Fold, against_linear: bool, counts: Sequence[int]
) -> int:
    """Add leading features while they explain 1% more of the held-out y's variance, or more of its spread."""
    choices = _choices(nested, training, held_out, against_linear, counts)
    errors = [choice.errors for choice in choices if choice.errors is not None]
    negligible = negligible_error(training)
    best = 0
    for place in range(1, len(counts)):
        more, fewer = errors[place], errors[best]
        if clearly_better(more.squared, fewer.squared, negligible) or likelier(more, fewer, _CLEAR):
            best = place
    return counts[best]


def prediction_errors(
    network: Network, training: Fold, held_out: Fold, counts: Sequence[int], device: torch.device | None = None
) -> list[Errors]:
    """For each number of leading features."""
    # The spread is learnt from the training rows' residuals, and in a wide table those say nothing of new rows'.
    judges_spread = training.response.classes is None and not is_wide(training)
    training = training.unweighted(_SCORER_ROWS)
    known, new = standardized(apply_network(network, training.x, device), apply_network(network, held_out.x, device))
    neighbours = math.ceil(len(known) ** _NEIGHBOUR_EXPONENT)
    scorers = [KNeighborsRegressor(neighbours), LinearRegression()]
    y = training.y[:]
    truth = held_out.y[:]
    errors = []
    for count in counts:
        predictions = [scorer.fit(known[:, :count], y).predict(new[:, :count]) for scorer in scorers]
        by_neighbours, by_line = (np.sum((predicted - truth) ** 2, 1) for predicted in predictions)
        losses = None
        if judges_spread:
            losses = log_losses(known[:, :count], y, new[:, :count], truth, neighbours)
        errors.append(Errors(by_neighbours, by_line, losses))
    return errors


def negligible_error(fold: Fold) -> float:
    return _NEGLIGIBLE_SHARE * float(dense_sample(fold.y, limit=_VARIANCE_ROWS)[0].var(0).sum())


def beats_linear(errors: Errors, linear: Errors, negligible: float, sureness: float) -> bool:
    """Whether a network's features keep more of y, or keep as much and make y clearly more linear in them."""
    if clearly_better(errors.squared, linear.squared, sureness=sureness) or likelier(errors, linear, _LIKELY):
        return True
    keeps_as_much = errors.squared.mean() <= linear.squared.mean() + negligible
    return keeps_as_much and clearly_better(errors.by_line, linear.by_line)


def likelier(errors: Errors, others: Errors, sureness: float) -> bool:
    """Whether held-out numbers are likelier under the first features."""
    if errors.log_losses is None or others.log_losses is None:
        return False
    return clearly_better(errors.log_losses, others.log_losses, NEGLIGIBLE_NATS, sureness)


def clearly_better(errors: np.ndarray, others: np.ndarray, margin: float = 0.0, sureness: float = _CLEAR) -> bool:
    """By `margin`, and by `sureness` standard errors of the paired difference."""
    gains = others - errors
    return bool(gains.mean() > max(margin, sureness * gains.std(ddof=1) / math.sqrt(len(gains))))

"""Chooses, on held-out rows, between the network and linear features, and among numbers of features."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor

from rgm_sdrl.errors import InputError
from rgm_sdrl.estimators.base import apply_network
from rgm_sdrl.estimators.neural import Trained
from rgm_sdrl.estimators.reducer import Fold
from rgm_sdrl.metrics.scores import standardized
from rgm_sdrl.networks.base import Network
from rgm_sdrl.rows import dense_sample
from rgm_sdrl.sdrl.linear_fallback import linear_network

AUTO_COMPONENTS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)


@dataclass
class Choice:
    trained: Trained
    #: The squared error of each held-out row, if there are any.
    errors: np.ndarray | None = None
    #: Whether linear features do as well as the network.
    linear: bool = False


def judged(trained: Trained, training: Fold, held_out: Fold, against_linear: bool) -> Choice:
    errors = prediction_errors(trained.network, training, held_out)
    if against_linear:
        linear = prediction_errors(linear_network(training, trained.network.out_shape[0]), training, held_out)
        if not beats_linear(errors, linear, negligible_error(training)):
            return Choice(trained, best_judged(linear), linear=True)
    return Choice(trained, best_judged(errors))


def smallest_sufficient(fit: Callable[[int], Choice], fold: Fold) -> Choice:
    """Add features until twice in a row they explain under 1% more of the held-out y's variance."""
    best, failures = fit(1), 0
    if best.errors is None:
        raise InputError("n_components='auto' needs held-out rows: 8 or more rows, and validation_fraction above 0")
    for choice in (fit(count) for count in AUTO_COMPONENTS[1:] if count <= fold.widest):
        assert choice.errors is not None and best.errors is not None
        if clearly_better(choice.errors, best.errors, negligible_error(fold)):
            best, failures = choice, 0
        elif (failures := failures + 1) == 2:
            break
    return best


def prediction_errors(network: Network, training: Fold, held_out: Fold) -> np.ndarray:
    """Each held-out row's squared error from the features: `[2, rows]`, by neighbours and by a linear fit."""
    training = training.unweighted(10_000)
    known, new = standardized(apply_network(network, training.x), apply_network(network, held_out.x))
    judges = KNeighborsRegressor(math.ceil(len(known) ** 0.4)), LinearRegression()
    y = training.y[:]
    return np.stack([np.sum((judge.fit(known, y).predict(new) - held_out.y[:]) ** 2, 1) for judge in judges])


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
    """By `margin`, and by `sureness` standard errors of the paired difference: the same rows also chose when to stop."""
    gains = others - errors
    return bool(gains.mean() > max(margin, sureness * gains.std(ddof=1) / math.sqrt(len(gains))))

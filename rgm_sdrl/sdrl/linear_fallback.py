"""Linear features, for data too few or too noisy for a network to do better."""

from collections.abc import Iterable

import numpy as np
import torch

from rgm_sdrl.estimators.fold import Fold
from rgm_sdrl.networks.base import Network
from rgm_sdrl.networks.mlp import MLP
from rgm_sdrl.rows import dense_sample
from rgm_sdrl.sdrl.spread_directions import SLOPE, spread_directions
from rgm_sdrl.validation.ridge import ridge

_MAX_ROWS = 20_000
# A class with a smaller indicator spread than this is too rare to be scaled up further.
_MIN_CLASS_SPREAD = 1e-3
# A direction with less spread than this lies in the span of the earlier ones.
_MIN_SPREAD = 1e-5
# The spread is looked at in this many columns of y.
_SPREAD_COLUMNS = 3


def _uncorrelated(x: np.ndarray, candidates: Iterable[np.ndarray], count: int) -> np.ndarray:
    """Gram-Schmidt: the first `count` candidates that add something, made uncorrelated and of unit variance on x."""
    directions = np.zeros((x.shape[1], count))
    found = 0
    for candidate in candidates:
        direction = candidate - directions @ ((x @ directions).T @ (x @ candidate)) / len(x)
        spread = np.std(x @ direction)
        if spread > _MIN_SPREAD:
            directions[:, found] = direction / spread
            found += 1
        if found == count:
            break
    return directions


def _with_spread(
    x: np.ndarray, y: np.ndarray, fitted: np.ndarray, of_mean: list[np.ndarray], count: int
) -> list[np.ndarray]:
    """The directions of y's mean, then those of its spread. The spread goes first if the mean follows no direction."""
    columns = range(min(y.shape[1], _SPREAD_COLUMNS))
    has_mean = y.shape[1] > 1 or SLOPE.is_confirmed(x, y[:, 0])
    if has_mean and len(of_mean) >= count:
        return of_mean
    residuals = y - fitted if has_mean else y - np.median(y, axis=0)
    of_spread = [direction for column in columns for direction in spread_directions(x, residuals[:, column])]
    return [*of_mean, *of_spread] if has_mean else [*of_spread, *of_mean]


def linear_network(fold: Fold, components: int) -> Network:
    """Uncorrelated features of variance 1: the ridge directions of y's mean, and any of its spread.

    If more are wanted, they are x's covariances with y, as in partial least squares, and then principal components.
    """
    fold = fold.unweighted(_MAX_ROWS)
    x, y = dense_sample(fold.x, fold.y, limit=_MAX_ROWS)
    x = x[:, : fold.encoding.plain_inputs].astype(float)
    centre = x.mean(0)
    x -= centre
    y = y - y.mean(0, dtype=float)
    if fold.response.classes is not None:  # so that the leading directions are those of discriminant analysis
        y /= y.std(0).clip(_MIN_CLASS_SPREAD)
    coefficients, principal, _ = ridge(x, y)
    fitted = x @ coefficients
    fitted_axes = np.linalg.eigh(fitted.T @ fitted)[1][:, ::-1]
    predictive = coefficients @ fitted_axes[:, :components]
    predictive /= np.linalg.norm(predictive[:, 0]) or 1.0
    candidates = list(predictive.T)
    if fold.response.classes is None:
        candidates = _with_spread(x, y, fitted, candidates, components)
    covariances = x.T @ y @ fitted_axes[:, :components]
    covariances /= np.linalg.norm(covariances[:, 0]) or 1.0
    directions = _uncorrelated(x, [*candidates, *covariances.T, *principal.T], components)
    network = MLP(hidden=()).skeleton(fold.x.shape[1:], (components,))
    weights = np.pad(directions, ((0, fold.x.shape[1] - len(directions)), (0, 0)))
    for tensor, values in zip(network.replica_tensors(0), (weights, -centre @ directions)):
        tensor.copy_(torch.from_numpy(values))
    return network.eval()

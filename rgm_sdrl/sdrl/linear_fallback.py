"""Linear features, for data too few or too noisy for a network to do better."""

from collections.abc import Iterable

import numpy as np
import torch
from scipy.stats import rankdata

from rgm_sdrl.estimators.fold import Fold
from rgm_sdrl.networks.base import Network
from rgm_sdrl.networks.mlp import MLP
from rgm_sdrl.rows import dense_sample
from rgm_sdrl.sdrl.ridge import ridge

_MAX_ROWS = 20_000
# A class with a smaller indicator spread than this is too rare to be scaled up further.
_MIN_CLASS_SPREAD = 1e-3
# A direction with less spread than this lies in the span of the earlier ones.
_MIN_SPREAD = 1e-5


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


def _spread_directions(x: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """A column for each of y's: the direction of x along which its residuals grow. Ranks blunt the largest ones."""
    sizes = rankdata(np.abs(residuals), axis=0)
    coefficients = ridge(x, sizes - sizes.mean(0))[0]
    return coefficients / np.linalg.norm(coefficients, axis=0).clip(np.finfo(float).tiny)


def linear_network(fold: Fold, components: int) -> Network:
    """The ridge directions of y's mean, then of its spread, then principal components; uncorrelated, of variance 1."""
    fold = fold.unweighted(_MAX_ROWS)
    x, y = dense_sample(fold.x, fold.y, limit=_MAX_ROWS)
    x = x[:, : fold.encoding.plain_inputs].astype(float)
    centre = x.mean(0)
    x -= centre
    y = y - y.mean(0, dtype=float)
    if fold.response.classes is not None:  # so that the leading directions are those of discriminant analysis
        y /= y.std(0).clip(_MIN_CLASS_SPREAD)
    coefficients, principal = ridge(x, y)
    fitted = x @ coefficients
    fitted_axes = np.linalg.eigh(fitted.T @ fitted)[1][:, ::-1]
    predictive = coefficients @ fitted_axes[:, :components]
    predictive /= np.linalg.norm(predictive[:, 0]) or 1.0
    of_spread = []
    if fold.response.classes is None and components > y.shape[1]:
        of_spread = list(_spread_directions(x, y - fitted).T)
    directions = _uncorrelated(x, [*predictive.T, *of_spread, *principal.T], components)
    network = MLP(hidden=()).skeleton(fold.x.shape[1:], (components,))
    weights = np.pad(directions, ((0, fold.x.shape[1] - len(directions)), (0, 0)))
    for tensor, values in zip(network.replica_tensors(0), (weights, -centre @ directions)):
        tensor.copy_(torch.from_numpy(values))
    return network.eval()

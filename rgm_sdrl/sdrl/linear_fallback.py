"""Linear features, for data too few or too noisy for a network to do better."""

import numpy as np
import torch

from rgm_sdrl.estimators.reducer import Fold
from rgm_sdrl.networks.base import Network
from rgm_sdrl.networks.mlp import MLP
from rgm_sdrl.rows import dense_sample

_MAX_ROWS = 20_000


def _ridge(values: np.ndarray, projected: np.ndarray, total: float, rows: int) -> np.ndarray:
    """Ridge coefficients on the principal axes, with the penalty that generalized cross-validation prefers."""
    shrinkages = values / (values + rows * np.logspace(-6, 2, 17)[:, None])
    residuals = total - (shrinkages * (2 - shrinkages)) @ (projected**2).sum(1)
    best = np.argmin(residuals.clip(1e-12 * total) / (rows - 1 - 1.1 * shrinkages.sum(1)).clip(1e-3) ** 2)
    return projected * (shrinkages[best] / np.sqrt(values))[:, None]


def linear_network(fold: Fold, components: int) -> Network:
    """The directions of a ridge regression, then principal components; uncorrelated, with unit variance."""
    x, y = (part.astype(float) for part in dense_sample(fold.x, fold.y, limit=_MAX_ROWS))
    centre = x.mean(0)
    x -= centre
    y -= y.mean(0)
    wide = x.shape[1] > len(x)
    values, vectors = (part[..., ::-1] for part in np.linalg.eigh(x @ x.T if wide else x.T @ x))
    kept = values >= 1e-12 * values[0] + 1e-300
    values, vectors = values[kept], vectors[:, kept]
    principal = x.T @ (vectors / np.sqrt(values)) if wide else vectors
    on_axes = _ridge(values, principal.T @ (x.T @ y) / np.sqrt(values)[:, None], float(np.sum(y**2)), len(x))
    leading = np.linalg.svd(on_axes * np.sqrt(values)[:, None], full_matrices=False)[2][:components].T
    predictive = principal @ (on_axes @ leading) if len(values) else np.zeros((x.shape[1], 1))
    directions = np.zeros((x.shape[1], components))
    found = 0
    for direction in [*(predictive.T / (np.linalg.norm(predictive[:, 0]) or 1.0)), *principal.T]:
        direction = direction - directions @ ((x @ directions).T @ (x @ direction)) / len(x)
        if (spread := np.std(x @ direction)) > 1e-5:
            directions[:, found] = direction / spread
            found += 1
        if found == components:
            break
    network = MLP(hidden=()).skeleton((x.shape[1],), (components,))
    for tensor, values in zip(network.replica_tensors(0), (directions, -centre @ directions)):
        tensor.copy_(torch.from_numpy(values))
    return network.eval()

"""Linear features, for data too few or too noisy for a network to do better."""

import numpy as np
import torch
from sklearn.linear_model import RidgeCV

from rgm_sdrl.estimators.reducer import Fold
from rgm_sdrl.networks.base import Network
from rgm_sdrl.networks.mlp import MLP
from rgm_sdrl.rows import subsample

_MAX_ROWS = 20_000


def linear_network(fold: Fold, components: int) -> Network:
    """The directions of a ridge regression, then principal components; uncorrelated, with unit variance."""
    rows = subsample(len(fold.x), _MAX_ROWS)
    x, y = fold.x[rows].astype(float), fold.y[rows].astype(float)
    centre = x.mean(0)
    x -= centre
    coefficients = RidgeCV(len(x) * np.logspace(-6, 1, 15)).fit(x, y).coef_.reshape(y.shape[1], -1).T
    predictive = coefficients @ np.linalg.svd(x @ coefficients, full_matrices=False)[2].T
    principal = np.linalg.svd(x, full_matrices=False)[2].T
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

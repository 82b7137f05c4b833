"""Linear features, for data too few or too noisy for a network to do better."""

import numpy as np
import torch

from rgm_sdrl.estimators.fold import Fold
from rgm_sdrl.networks.base import Network
from rgm_sdrl.networks.mlp import MLP
from rgm_sdrl.rows import dense_sample
from rgm_sdrl.sdrl.ridge import ridge

_MAX_ROWS = 20_000


def linear_network(fold: Fold, components: int) -> Network:
    """The directions of a ridge regression, then principal components; uncorrelated, with unit variance."""
    fold = fold.unweighted(_MAX_ROWS)
    x, y = dense_sample(fold.x, fold.y, limit=_MAX_ROWS)
    x, y = x[:, : fold.encoding.plain_inputs].astype(float), y - y.mean(0, dtype=float)
    centre = x.mean(0)
    x -= centre
    if fold.response.classes is not None:  # so that the leading directions are the discriminant's
        y /= y.std(0).clip(1e-3)
    coefficients, principal = ridge(x, y)
    fitted = x @ coefficients
    predictive = coefficients @ np.linalg.eigh(fitted.T @ fitted)[1][:, ::-1][:, :components]
    directions, found = np.zeros((x.shape[1], components)), 0
    for direction in [*(predictive.T / (np.linalg.norm(predictive[:, 0]) or 1.0)), *principal.T]:
        direction = direction - directions @ ((x @ directions).T @ (x @ direction)) / len(x)
        if (spread := np.std(x @ direction)) > 1e-5:
            directions[:, found] = direction / spread
            found += 1
        if found == components:
            break
    network = MLP(hidden=()).skeleton(fold.x.shape[1:], (components,))
    weights = np.pad(directions, ((0, fold.x.shape[1] - len(directions)), (0, 0)))
    for tensor, values in zip(network.replica_tensors(0), (weights, -centre @ directions)):
        tensor.copy_(torch.from_numpy(values))
    return network.eval()

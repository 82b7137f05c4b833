"""The loss on held-out rows that stops training early."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from rgm_sdrl.estimators.fold import Fold
from rgm_sdrl.measures.dependence import distance_correlation
from rgm_sdrl.measures.discrepancies import Energy
from rgm_sdrl.networks.base import Network
from rgm_sdrl.sdrl.pulls import REFERENCES
from rgm_sdrl.sdrl.recipes import Recipe

_MAX_ROWS = 1000
# The energy distance compares this many features with as many points of the reference.
_ENERGY_ROWS = 256


class HeldOutLoss:
    """Each replica's -dcor + lam * energy distance to the reference, on its own held-out rows."""

    def __init__(self, network: Network, folds: Sequence[Fold], recipe: Recipe, device: torch.device) -> None:
        rows = min(_MAX_ROWS, *(len(fold.x) for fold in folds))
        folds = [fold for fold in folds for _ in range(network.replicas // len(folds))]
        self.network = network
        self.lam = recipe.lam_for(network.out_shape[0])
        self.x = torch.from_numpy(np.stack([fold.x[:rows] for fold in folds])).to(device)
        self.y = torch.from_numpy(np.stack([fold.y[:rows] for fold in folds])).to(device)
        reference = REFERENCES[recipe.reference](np.random.default_rng(0), (_ENERGY_ROWS, *network.out_shape))
        self.reference = torch.from_numpy(reference).float().to(device)

    def __call__(self) -> Tensor:
        z = self.network(self.x)
        return self.lam * Energy()(z[:, :_ENERGY_ROWS], self.reference) - distance_correlation(z, self.y)

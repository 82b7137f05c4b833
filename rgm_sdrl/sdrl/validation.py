"""Held-out rows, and the loss on them that stops training early."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from rgm_sdrl.estimators.reducer import Fold
from rgm_sdrl.measures.dependence import MIN_ROWS, distance_correlation
from rgm_sdrl.measures.discrepancies import Energy
from rgm_sdrl.networks.base import Network
from rgm_sdrl.sdrl.pulls import REFERENCES
from rgm_sdrl.sdrl.settings import Recipe

MAX_ROWS, _REVIEWED_ROWS = 3000, 1000


def hold_out(fold: Fold, fraction: float, seed: int) -> tuple[Fold, Fold] | None:
    """Training and validation parts, or None if there are too few distinct rows for both."""
    groups = fold.groups
    distinct = groups.max() + 1
    count = min(max(round(fraction * distinct), MIN_ROWS), MAX_ROWS)
    if fraction == 0 or distinct - count < MIN_ROWS:
        return None
    held = np.isin(groups, np.random.default_rng(seed).choice(distinct, count, replace=False))
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(held))[:MAX_ROWS]
    return fold.part(np.flatnonzero(~held)), fold.part(rows).unweighted(MAX_ROWS)


class HeldOutLoss:
    """Each replica's -dcor + lam * energy distance to the reference, on its own held-out rows."""

    def __init__(self, network: Network, folds: Sequence[Fold], recipe: Recipe, device: torch.device) -> None:
        rows = min(_REVIEWED_ROWS, *(len(fold.x) for fold in folds))
        folds = [fold for fold in folds for _ in range(network.replicas // len(folds))]
        self.network, self.lam = network, recipe.lam_for(network.out_shape[0])
        self.x = torch.from_numpy(np.stack([fold.x[:rows] for fold in folds])).to(device)
        self.y = torch.from_numpy(np.stack([fold.y[:rows] for fold in folds])).to(device)
        reference = REFERENCES[recipe.reference](np.random.default_rng(0), (256, *network.out_shape))
        self.reference = torch.from_numpy(reference).float().to(device)

    def __call__(self) -> Tensor:
        z = self.network(self.x)
        return self.lam * Energy()(z[:, :256], self.reference) - distance_correlation(z, self.y)

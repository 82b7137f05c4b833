"""The loss on held-out rows that chooses the step of a single network."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from rgm_sdrl import rounding
from rgm_sdrl.estimators.base import block_size
from rgm_sdrl.estimators.fold import Fold
from rgm_sdrl.measures.discrepancies import Energy
from rgm_sdrl.networks.base import Network
from rgm_sdrl.rows import ROWS_FOR_A_MEAN, ROWS_FOR_ALL_PAIRS, blocks
from rgm_sdrl.sdrl.pulls import REFERENCES
from rgm_sdrl.sdrl.recipes import Recipe

# The energy distance compares this many features with as many points of the reference.
_ENERGY_ROWS = 256


class EnergyScore:
    """How well the y of a row's nearest training rows forecast its own y, as a distribution.

    The score is E|Y - y| - E|Y - Y'| / 2, for Y and Y' from the forecast (Gneiting and Raftery 2007). Only the true
    distribution minimizes it, so it sees y's spread, skew and modes. For classes it is the Brier score.
    It is scaled so that ignoring the features scores about 1.
    """

    def __init__(self, known_y: Tensor, new_y: Tensor) -> None:
        self.neighbours = max(math.isqrt(len(known_y)), 2)
        among_known = torch.cdist(known_y, known_y)
        blind = (among_known.mean() / 2).clamp_min(rounding.DOUBLE)
        self.among_known = among_known / blind
        self.to_new = torch.cdist(new_y, known_y) / blind

    def __call__(self, known: Tensor, new: Tensor) -> Tensor:
        """For the features of the known and the new rows."""
        centre = known.mean(0)
        scale = known.std(0).clamp_min(rounding.DOUBLE)
        distances = torch.cdist((new - centre) / scale, (known - centre) / scale)
        nearest = distances.topk(self.neighbours, largest=False, sorted=False).indices
        miss = self.to_new.gather(1, nearest).mean()
        # Each neighbour's distance to itself is zero, and is not counted.
        pairs = self.among_known[nearest[:, :, None], nearest[:, None, :]]
        width = pairs.mean() * self.neighbours / (self.neighbours - 1)
        return torch.where(distances.isfinite().all(), miss - width / 2, torch.inf)


def _stacked(folds: Sequence[Fold], limit: int) -> tuple[Tensor, Tensor]:
    """x and y, with as many rows from each fold."""
    samples = [fold.unweighted(limit) for fold in folds]
    rows = min(map(len, samples))
    x = np.stack([sample.x[:rows] for sample in samples])
    y = np.stack([sample.y[:rows] for sample in samples])
    return torch.from_numpy(x), torch.from_numpy(y)


class HeldOutLoss:
    """Each replica's energy score. Unless a Gaussianizer follows, the distance to the reference counts too.

    With `nested`, the score is the mean over those numbers of leading features, since each must do on its own.
    """

    def __init__(
        self,
        network: Network,
        training: Sequence[Fold],
        held_out: Sequence[Fold],
        recipe: Recipe,
        device: torch.device,
        nested: Sequence[int] = (),
    ) -> None:
        self.network = network
        self.device = device
        self.counts = nested or network.out_shape
        self.known_x, known_y = _stacked(training, ROWS_FOR_ALL_PAIRS)
        self.new_x, new_y = _stacked(held_out, ROWS_FOR_A_MEAN)
        self.scores = [EnergyScore(*pair) for pair in zip(known_y.to(device), new_y.to(device))]
        self.lam = 0.0 if recipe.gaussianize else recipe.lam_for(network.out_shape[0])
        reference = REFERENCES[recipe.reference](np.random.default_rng(0), (_ENERGY_ROWS, *network.out_shape))
        self.reference = torch.from_numpy(reference).float().to(device)

    def _features(self, x: Tensor) -> Tensor:
        """Of `x [folds, rows, ...]`. Only a block of it is on the device at a time."""
        parts = (x[:, rows].to(self.device) for rows in blocks(x.shape[1], block_size(self.network)))
        return torch.cat([self.network(part) for part in parts], 1)

    def __call__(self) -> Tensor:
        known = self._features(self.known_x)
        new = self._features(self.new_x)
        scores = [
            self.scores[replica](known[replica, :, :count], new[replica, :, :count])
            for replica in range(len(new))
            for count in self.counts
        ]
        distance = Energy()(new[:, :_ENERGY_ROWS], self.reference)
        return torch.stack(scores).view(len(new), -1).mean(1) + self.lam * distance

"""Linear features, for data too few or too noisy for a network to do better."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd
import torch

from rgm_sdrl import rounding
from rgm_sdrl.estimators.base import apply_network
from rgm_sdrl.estimators.fold import Fold
from rgm_sdrl.networks.base import Network
from rgm_sdrl.networks.mlp import MLP
from rgm_sdrl.rows import MAX_DENSE_VALUES
from rgm_sdrl.validation.ridge import ridge


@dataclass
class LinearMap:
    """Uncorrelated features of variance 1: ridge regression's directions, and then x's principal axes."""

    #: `[inputs, features]`, and what the mean row gives under them.
    directions: np.ndarray
    offset: np.ndarray
    #: The features of the rows that it was fitted to, each by a fit without that row, and indexed by its place.
    held_out: pd.DataFrame
    #: How many of the leading features are the regression's.
    telling: int

    @classmethod
    def fit(cls, sample: Fold, components: int) -> "LinearMap":
        sample = sample.at_most(MAX_DENSE_VALUES // max(sample.x.shape[1], sample.y.shape[1]))
        x = sample.x[:][:, : sample.widest].astype(float)
        centre = x.mean(0)
        x -= centre
        y = sample.y[:] - sample.y[:].mean(0, dtype=float)
        if sample.response.classes is not None:  # so that the leading directions are those of discriminant analysis
            y /= np.where(y.any(0), y.std(0), 1)
        coefficients, principal, held_out = ridge(x, y, sample.groups)
        # The other rows' mean of y falls as a row's own y rises, and so would give it away.
        held_out = held_out - ridge(x[:, :0], y, sample.groups).held_out
        fitted = x @ coefficients
        variances, axes = np.linalg.eigh(fitted.T @ fitted)
        axes = axes[:, variances > rounding.COARSE**2 * variances[-1]][:, ::-1][:, :components]
        if x.shape[1] >= len(x):  # the principal axes would fit these rows alone, so random ones stand in
            principal = np.random.default_rng(0).normal(size=(x.shape[1], components))

        directions = np.zeros((x.shape[1], components))
        features = np.zeros((len(x), components))
        found = 0
        by_regression = zip((coefficients @ axes).T, (held_out @ axes).T)
        for direction, values in chain(by_regression, ((axis, x @ axis) for axis in principal.T)):
            overlaps = (x @ directions).T @ (x @ direction) / len(x)
            rest = direction - directions @ overlaps
            spread = np.std(x @ rest)
            if spread > rounding.COARSE * np.std(x @ direction):
                directions[:, found] = rest / spread
                features[:, found] = (values - features @ overlaps) / spread
                found += 1
            if found == components:
                break
        by_place = pd.DataFrame(features).groupby(sample.places).first()
        padded = np.pad(directions, ((0, sample.x.shape[1] - len(directions)), (0, 0)))
        return cls(padded, centre @ directions, by_place, max(axes.shape[1], 1))

    def network(self, components: int) -> Network:
        network = MLP(hidden=()).skeleton(self.directions.shape[:1], (components,))
        for tensor, values in zip(network.replica_tensors(0), (self.directions, -self.offset)):
            tensor.copy_(torch.from_numpy(values[..., :components]))
        return network.eval()

    def out_of_fold(self, part: Fold) -> np.ndarray:
        held_out = self.held_out.reindex(part.places).to_numpy()
        return np.where(np.isnan(held_out), apply_network(self.network(len(self.offset)), part.x), held_out)

"""An invertible last step that brings learnt features nearer to N(0, I).

A network trades its fit to the Gaussian against its dependence on y, and so leaves classes in tight
clumps. An invertible map loses nothing that the features say about y, so it can spread them.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special, stats

from rgm_sdrl.metrics.scores import gaussian_ks
from rgm_sdrl.rows import subsample

# Each layer and knot fits the Gaussian better, but pushes classes against each other.
_MAX_LAYERS, _MAX_KNOTS = 8, 40
_ROTATIONS = 16


def _misfit(features: np.ndarray, basis: np.ndarray) -> float:
    """The largest gap between the features' distribution function and the Gaussian's, along an axis of `basis`."""
    shares = special.ndtr(np.sort(features @ basis, 0))
    return np.abs(shares - np.linspace(0, 1, len(shares))[:, None]).max()


def _layer(features: np.ndarray, basis: np.ndarray, knots: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Along each axis of `basis`, a piecewise linear map of `knots` to `targets`, with slope 1 beyond them."""
    moves = [np.interp(values, points, targets - points) for values, points in zip((features @ basis).T, knots.T)]
    return features + np.column_stack(moves) @ basis.T


@dataclass(eq=False)
class Gaussianizer:
    """Whitens, then matches quantiles along the axes of a few rotations, each time the least Gaussian one."""

    bases: np.ndarray
    knots: np.ndarray
    targets: np.ndarray
    centre: np.ndarray | None = None
    whitening: np.ndarray | None = None

    @classmethod
    def fit(cls, features: np.ndarray, close_enough: float = 0.03, slack: float = 3.0) -> "Gaussianizer":
        """It stops at a KS of `close_enough`, or of `slack` over the root of the rows; chance alone gives about 1.2."""
        (rows, width), centre = features.shape, features.mean(0)
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(features.T)))
        # A direction that holds only rounding is not blown up.
        whitening = axes / np.sqrt(variances.clip(1e-8 * variances[-1] or 1.0)) @ axes.T
        features, close_enough = (features - centre) @ whitening, max(close_enough, slack / rows**0.5)
        count = int(np.clip(rows // 100, 6, _MAX_KNOTS if width < 5 else 10))
        levels = (np.arange(count) + 0.5) / count
        rotations = np.linalg.qr(np.random.default_rng(0).standard_normal((_ROTATIONS, width, width)))[0]
        bases: list[np.ndarray] = []
        knots, targets = [], stats.norm.ppf(levels)
        while len(bases) < _MAX_LAYERS and gaussian_ks(features) > close_enough:
            bases.append(basis := max(rotations, key=partial(_misfit, features[subsample(rows, 5000)])))
            # The nudge keeps the knots of duplicate rows apart, and so the map continuous.
            knots.append(np.quantile(features @ basis, levels, axis=0) + 0.01 * targets[:, None])
            features = _layer(features, basis, knots[-1], targets)
        return cls(
            np.reshape(bases, (-1, width, width)), np.reshape(knots, (-1, count, width)), targets, centre, whitening
        )

    def __call__(self, features: np.ndarray) -> np.ndarray:
        if self.whitening is not None:
            features = (features - self.centre) @ self.whitening
        for basis, knots in zip(self.bases, self.knots):
            features = _layer(features, basis, knots, self.targets)
        return features

"""Statistics of a curve plus noise: where x lies among the smooth curves, and how far it is from all of them."""

from dataclasses import dataclass

import numpy as np
from sklearn.utils.extmath import randomized_svd

from rgm_sdrl.inference.scales import centre_and_spread
from rgm_sdrl.inference.series import by_channel

_FITTED_ROWS = 3000
_REWEIGHTINGS = 4
#: In units of a channel's variance. Below it, a residual is rounding.
_LEAST_VARIANCE = 1e-20


@dataclass(eq=False)
class Curves:
    """Principal components in which each simulation counts by one over its noise, so that the noisy ones blur none."""

    in_logs: bool
    #: Of each channel.
    spread: np.ndarray
    #: `[values]`, and `[components, values]`.
    centre: np.ndarray
    axes: np.ndarray

    @classmethod
    def fit(cls, x: np.ndarray, components: int, in_logs: bool) -> "Curves":
        curves = cls(in_logs, np.ones(1), np.zeros(1), np.zeros(0))
        channels = by_channel(x[:_FITTED_ROWS]).shape[2]
        _, curves.spread = centre_and_spread(curves._values(x[:_FITTED_ROWS]).reshape(-1, channels))
        values = curves._values(x[:_FITTED_ROWS])
        residuals = values - np.median(values, axis=0)
        for _ in range(_REWEIGHTINGS):
            variances = np.mean(residuals**2, axis=1)
            # A few rows with next to no noise must not take all the weight.
            weights = 1 / variances.clip(np.quantile(variances, 0.1) + _LEAST_VARIANCE)
            curves.centre = np.average(values, axis=0, weights=weights)
            centred = values - curves.centre
            curves.axes = randomized_svd(np.sqrt(weights)[:, None] * centred, components, random_state=0)[2]
            residuals = centred - centred @ curves.axes.T @ curves.axes
        return curves

    def _values(self, x: np.ndarray) -> np.ndarray:
        values = np.log(x.clip(np.finfo(float).tiny)) if self.in_logs else x
        return (by_channel(values) / self.spread).reshape(len(x), -1)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """The components, and each channel's log variance around the first half of them and around all."""
        centred = self._values(x) - self.centre
        scores = centred @ self.axes.T
        found = [scores]
        for count in (len(self.axes) // 2, len(self.axes)):
            residuals = (centred - scores[:, :count] @ self.axes[:count]).reshape(len(x), -1, len(self.spread))
            found.append(np.log(np.mean(residuals**2, axis=1) + _LEAST_VARIANCE))
        return np.hstack(found)

"""Parameters and simulated values in the units that the networks take."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

#: Robust z-scores grow only logarithmically beyond this.
_KNEE = 3
_QUANTILES = 101
#: For a Gaussian, the 10% and the 90% quantile lie this many deviations apart.
_CENTRAL_SPAN = 2.563
#: A parameter that has one bound is learnt as the log of its distance from it, taken to be at least this.
_TINY = 1e-300


def _robust_spread(values: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """From each column's 10% and 90% quantile; or its deviation, where those are the same."""
    return np.where(high > low, (high - low) / _CENTRAL_SPAN, values.std(0))


@dataclass(eq=False)
class ParameterScale:
    """A map from theta to about standardized numbers, with its Jacobian."""

    #: `[2, parameters]`, of theta.
    bounds: np.ndarray
    centre: np.ndarray
    spread: np.ndarray

    @classmethod
    def fit(cls, theta: np.ndarray, bounds: np.ndarray) -> "ParameterScale":
        values = cls(bounds, np.zeros(1), np.ones(1))(theta)
        low, median, high = np.quantile(values, [0.1, 0.5, 0.9], axis=0)
        # The mean keeps a regression without an intercept unbiased, unless heavy tails make it meaningless.
        centre = np.where(np.abs(values.mean(0) - median) < high - low, values.mean(0), median)
        return cls(bounds, centre, _robust_spread(values, low, high))

    @property
    def _side(self) -> np.ndarray:
        """1 where there is only a low bound, -1 where there is only a high one, and otherwise 0."""
        return np.isfinite(self.bounds[0]).astype(int) - np.isfinite(self.bounds[1])

    @property
    def _edge(self) -> np.ndarray:
        return np.select([self._side > 0, self._side < 0], list(self.bounds))

    def _logs(self, theta: np.ndarray) -> np.ndarray:
        return np.where(self._side, np.log((self._side * (theta - self._edge)).clip(_TINY)), 0)

    def __call__(self, theta: np.ndarray) -> np.ndarray:
        return (np.where(self._side, self._logs(theta), theta) - self.centre) / self.spread

    def inverse(self, standard: np.ndarray) -> np.ndarray:
        values = standard * self.spread + self.centre
        from_logs = self._edge + self._side * np.exp(np.where(self._side, values, 0).clip(max=700))
        # Strictly within the bounds, since torch's uniform distribution leaves out its upper one.
        inner = np.nextafter(self.bounds, self.bounds[::-1])
        return np.where(self._side, from_logs, values).clip(*inner)

    def log_slope(self, theta: np.ndarray) -> np.ndarray:
        """Of the whole map, for each row."""
        return -self._logs(theta).sum(1) - np.log(self.spread).sum()

    @property
    def standard_bounds(self) -> np.ndarray:
        return np.where(self._side, [[-np.inf], [np.inf]], (self.bounds - self.centre) / self.spread)


@dataclass(eq=False)
class ValueScale:
    """Gives each column twice: as a robust z-score, which keeps linear effects linear, and as a normal score."""

    centre: np.ndarray
    spread: np.ndarray
    #: `[quantiles, columns]`.
    quantiles: np.ndarray
    #: The columns that have more than two values, and so get a normal score.
    ranked: np.ndarray
    #: Of the inputs.
    means: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray) -> "ValueScale":
        quantiles = np.quantile(values, np.linspace(0, 1, _QUANTILES), axis=0, method="nearest")
        low, median, high = np.quantile(values, [0.1, 0.5, 0.9], axis=0)
        spread = _robust_spread(values, low, high)
        # A constant gets a small spread, so that any change in it shows.
        spread = np.where(spread > 0, spread, 1e-3 * np.abs(median).clip(1e-3))
        ranked = np.flatnonzero((np.diff(quantiles, axis=0) > 0).sum(0) > 1)
        scale = cls(median, spread, quantiles, ranked, np.zeros(1))
        scale.means = scale(values).mean(0)
        return scale

    def z_scores(self, values: np.ndarray) -> np.ndarray:
        scores = (values - self.centre) / self.spread
        inner = scores.clip(-_KNEE, _KNEE)
        return inner + np.sign(scores) * np.log1p(np.abs(scores - inner))

    def _normal_scores(self, cells: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
        knots, places = np.unique(quantiles, return_inverse=True)
        levels = (np.arange(_QUANTILES) + 0.5) / _QUANTILES
        return ndtri(np.interp(cells, knots, np.bincount(places, levels) / np.bincount(places)))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        normal = [self._normal_scores(values[:, place], self.quantiles[:, place]) for place in self.ranked]
        return np.column_stack([self.z_scores(values), *normal]) - self.means

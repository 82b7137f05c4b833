"""Parameters and simulated values in the units that the networks take."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from rgm_sdrl.validation.ablation import in_use

#: Robust z-scores grow only logarithmically beyond this.
KNEE = 3
_QUANTILES = 101
#: For a Gaussian, the 10% and the 90% quantile lie this many deviations apart.
_CENTRAL_SPAN = 2.563
#: A parameter that has one bound is learnt as the log of its distance from it, taken to be at least this.
_TINY = 1e-300
_LARGEST_EXPONENT = 300


def centre_and_spread(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's median, and its spread by the 10% and 90% quantile; or its deviation, where those are the same."""
    low, median, high = np.quantile(values, [0.1, 0.5, 0.9], axis=0)
    spread = np.where(high > low, (high - low) / _CENTRAL_SPAN, values.std(0))
    # A constant gets a small spread, so that any change in it shows.
    return median, np.where(spread > 0, spread, 1e-3 * np.abs(median).clip(1e-3))


def _squeezed(scores: np.ndarray) -> np.ndarray:
    inner = scores.clip(-KNEE, KNEE)
    return inner + np.sign(scores) * np.log1p(np.abs(scores - inner))


def _stretched(squeezed: np.ndarray) -> np.ndarray:
    inner = squeezed.clip(-KNEE, KNEE)
    return inner + np.sign(squeezed) * np.expm1(np.abs(squeezed - inner).clip(max=_LARGEST_EXPONENT))


@dataclass(eq=False)
class ParameterScale:
    """A map from theta to about standardized numbers, with its Jacobian."""

    #: `[2, parameters]`, of theta.
    bounds: np.ndarray
    centre: np.ndarray
    spread: np.ndarray
    #: Whether the tails are squeezed, as those of x are. A few far draws would otherwise set every scale of the fit.
    squeezes: bool
    #: What is then taken off, since the regressions have no intercept.
    means: np.ndarray | float

    @classmethod
    def fit(cls, theta: np.ndarray, bounds: np.ndarray) -> "ParameterScale":
        values = cls(bounds, np.zeros(1), np.ones(1), False, 0)(theta)
        scale = cls(bounds, *centre_and_spread(values), in_use("squeezed tails"), 0)
        scale.means = scale(theta).mean(0)
        return scale

    @property
    def _side(self) -> np.ndarray:
        """1 where there is only a low bound, -1 where there is only a high one, and otherwise 0."""
        return np.isfinite(self.bounds[0]).astype(int) - np.isfinite(self.bounds[1])

    @property
    def _are_squeezed(self) -> np.ndarray:
        """Logs are squeezed enough. Undoing both would turn a Gaussian's tail into absurd numbers."""
        return self.squeezes & (self._side == 0)

    @property
    def _edge(self) -> np.ndarray:
        return np.select([self._side > 0, self._side < 0], list(self.bounds))

    def _logs(self, theta: np.ndarray) -> np.ndarray:
        return np.log(np.where(self._side, self._side * (np.nan_to_num(theta) - self._edge), 1).clip(_TINY))

    def _scores(self, theta: np.ndarray) -> np.ndarray:
        return (np.where(self._side, self._logs(theta), theta) - self.centre) / self.spread

    def __call__(self, theta: np.ndarray) -> np.ndarray:
        scores = self._scores(theta)
        return np.where(self._are_squeezed, _squeezed(scores), scores) - self.means

    def inverse(self, standard: np.ndarray) -> np.ndarray:
        scores = standard + self.means
        values = np.where(self._are_squeezed, _stretched(scores), scores) * self.spread + self.centre
        from_logs = self._edge + self._side * np.exp(np.where(self._side, values, 0).clip(max=_LARGEST_EXPONENT))
        # Strictly within the bounds, since torch's uniform distribution leaves out its upper one.
        inner = np.nextafter(self.bounds, self.bounds[::-1])
        return np.where(self._side, from_logs, values).clip(*inner)

    def log_slope(self, theta: np.ndarray) -> np.ndarray:
        """Of the whole map, for each row."""
        squeezing = self._are_squeezed * np.log1p((np.abs(self._scores(theta)) - KNEE).clip(0))
        return -(self._logs(theta) + squeezing).sum(1) - np.log(self.spread).sum()

    @property
    def standard_bounds(self) -> np.ndarray:
        return np.where(self._side, [[-np.inf], [np.inf]], self(self.bounds))

    def contains(self, standard: np.ndarray) -> np.ndarray:
        low, high = self.standard_bounds
        return np.all((standard >= low) & (standard <= high), axis=1)

    def standard_log_prob(self, log_prob: Callable[[np.ndarray], np.ndarray], standard: np.ndarray) -> np.ndarray:
        """A density of theta, as one of the standardized numbers. It is -inf beyond the bounds."""
        theta = self.inverse(standard)
        with np.errstate(all="ignore"):
            values = log_prob(theta) - self.log_slope(theta)
        return np.where(self.contains(standard) & np.isfinite(values), values, -np.inf)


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
        ranked = np.flatnonzero((np.diff(quantiles, axis=0) > 0).sum(0) > 1)
        scale = cls(*centre_and_spread(values), quantiles, ranked, np.zeros(1))
        scale.means = scale(values).mean(0)
        return scale

    def z_scores(self, values: np.ndarray) -> np.ndarray:
        return _squeezed((values - self.centre) / self.spread)

    def _normal_scores(self, cells: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
        knots, places = np.unique(quantiles, return_inverse=True)
        levels = (np.arange(_QUANTILES) + 0.5) / _QUANTILES
        return ndtri(np.interp(cells, knots, np.bincount(places, levels) / np.bincount(places)))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        normal = [self._normal_scores(values[:, place], self.quantiles[:, place]) for place in self.ranked]
        return np.column_stack([self.z_scores(values), *normal]) - self.means

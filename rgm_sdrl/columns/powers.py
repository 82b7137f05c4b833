"""The Box-Cox transform: a smooth stand-in for the quantile transform, for tables with few rows.

Each column's ranks are jagged in their own way. Where columns are nearly collinear, that noise drowns what tells them
apart.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import special

from rgm_sdrl import rounding
from rgm_sdrl.columns.numerals import fewest_decimals, half_unit

_POWERS = np.linspace(-1, 2, 13)
#: A column that reaches zero or below is measured from this share of its range under its least value.
_MARGIN = 0.1
_LARGEST_SCORE = 7
#: No column that is smooth has this share of its rows on one value.
_SPIKE_SHARE = 0.15


def _round_down(negative: float) -> float:
    """To one significant digit, since the extremes that it comes from are not to be stored."""
    unit = 10 ** np.floor(np.log10(-negative))
    return float(np.floor(negative / unit) * unit)


@dataclass(eq=False)
class PowerTransform:
    """The score of x is `(boxcox((x - origin) / unit, power) - mean) / spread`. Missing values rank below all."""

    origin: float
    unit: float
    power: float
    mean: float
    spread: float
    missing_share: float
    decimals: int | None
    levels: ClassVar[int] = 0
    text: ClassVar[bool] = False

    @staticmethod
    def suits(cells: np.ndarray) -> bool:
        counts = np.unique(cells[~np.isnan(cells)], return_counts=True)[1]
        return len(counts) > 0 and counts.max() < _SPIKE_SHARE * counts.sum()

    @classmethod
    def fit(cls, cells: np.ndarray) -> "PowerTransform":
        """The power is that under which the cells are likeliest."""
        values = cells[~np.isnan(cells)]
        origin = 0.0 if values.min() > 0 else _round_down(values.min() - _MARGIN * np.ptp(values))
        logs = np.log(values - origin)
        unit = np.exp(logs.mean())
        # Divided by their geometric mean, the values have a log Jacobian of zero under every power.
        transformed = special.boxcox((values - origin) / unit, _POWERS[:, None])
        best = transformed.std(1).argmin()
        return cls(
            origin=float(origin),
            unit=float(unit),
            power=float(_POWERS[best]),
            mean=float(transformed[best].mean()),
            spread=float(transformed[best].std()),
            missing_share=1 - len(values) / len(cells),
            decimals=fewest_decimals(values),
        )

    def _relative(self, cells: np.ndarray) -> np.ndarray:
        return ((cells - self.origin) / self.unit).clip(rounding.DOUBLE, 1 / rounding.DOUBLE)

    def _scores(self, cells: np.ndarray) -> np.ndarray:
        return (special.boxcox(self._relative(cells), self.power) - self.mean) / self.spread

    def _ranks(self, cells: np.ndarray) -> np.ndarray:
        among_present = special.ndtr(self._scores(cells).clip(-_LARGEST_SCORE, _LARGEST_SCORE))
        return self.missing_share + (1 - self.missing_share) * among_present

    def ranks_between(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The interval of (0, 1) whose cells lie from `low` to `high`."""
        half = half_unit(self.decimals, self.unit)
        return self._ranks(low - half), self._ranks(high + half)

    def intervals(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where each cell's interval starts, and its width."""
        starts, ends = self.ranks_between(cells, cells)
        missing = np.isnan(cells)
        missing_start = 0 if self.missing_share else 0.5
        return np.where(missing, missing_start, starts), np.where(missing, self.missing_share, ends - starts)

    def cells(self, scores: np.ndarray) -> np.ndarray:
        above = special.ndtr(-scores) / (1 - self.missing_share)
        among_present = -special.ndtri(above.clip(rounding.DOUBLE, 1 - rounding.DOUBLE))
        ends = special.boxcox(np.array([rounding.DOUBLE, 1 / rounding.DOUBLE]) ** 0.25, self.power)
        transformed = (self.mean + self.spread * among_present).clip(*ends)
        values = self.origin + self.unit * special.inv_boxcox(transformed, self.power)
        values = np.where(above > 1, np.nan, values)
        return values if self.decimals is None else values.round(self.decimals)

    def log_marginal(self, cells: np.ndarray) -> np.ndarray:
        """The log probability of a missing value, and elsewhere the log density."""
        log_slopes = (self.power - 1) * np.log(self._relative(cells)) - np.log(self.unit * self.spread)
        densities = log_slopes - 0.5 * (self._scores(cells) ** 2 + np.log(2 * np.pi)) + np.log1p(-self.missing_share)
        return np.where(np.isnan(cells), np.log(max(self.missing_share, 1e-4)), densities)

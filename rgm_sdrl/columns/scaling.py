"""The ways to centre and scale a network's inputs. Each returns (centre, scale); a constant input gets scale 0."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rgm_sdrl.columns import statistics

Scaling = Literal["none", "cloud", "columns", "tempered", "range"]
CentreAndScale = tuple[np.ndarray, np.ndarray]

# An indicator's two values lie 2 apart. Standardizing it would make a rare level an outlier.
_INDICATOR_SCALE = 0.5
# A tempered column's range spans this many units, unless that shrinks it more than the second number of times.
_TEMPERED_SPAN = 6
_MOST_TEMPERING = 5


@dataclass
class Summary:
    """Of each input."""

    low: np.ndarray
    high: np.ndarray
    mean: np.ndarray
    deviation: np.ndarray
    is_indicator: np.ndarray

    @classmethod
    def of(
        cls,
        parts: Iterable[tuple[np.ndarray, np.ndarray]],
        extremes: np.ndarray,
        is_indicator: np.ndarray,
        dtype: np.dtype,
    ) -> "Summary":
        """`parts` are (weights, block) of the inputs."""
        low = np.where(is_indicator, 0, extremes[0])
        high = np.where(is_indicator, 1, extremes[1])
        mean, deviation = statistics.moments(parts, low, np.where(high > low, high - low, 1))
        deviation[statistics.constant(low, high, dtype)] = 0
        return cls(low, high, mean, deviation, is_indicator)

    def scaled_by(self, scale: np.ndarray) -> CentreAndScale:
        scale = np.where(self.is_indicator, _INDICATOR_SCALE, scale)
        return self.mean, np.where(self.deviation == 0, 0, scale)


def by_column(inputs: Summary) -> CentreAndScale:
    """Standardizes each input."""
    return inputs.scaled_by(inputs.deviation)


def tempered(inputs: Summary) -> CentreAndScale:
    """Standardizes, but does not blow up the few other values of a column that rarely varies."""
    by_range = (inputs.high - inputs.low) / _TEMPERED_SPAN
    return inputs.scaled_by(np.clip(by_range, inputs.deviation, _MOST_TEMPERING * inputs.deviation))


def as_one_cloud(inputs: Summary) -> CentreAndScale:
    """One scale for all inputs, which keeps the cloud's shape and gives it a mean squared norm of 1."""
    return inputs.scaled_by(np.hypot.reduce(inputs.deviation))


def by_channel(pixels: Summary) -> CentreAndScale:
    """Standardizes images `[channels, height, width]`, with one centre and scale for all pixels of a channel."""
    centre = pixels.mean.mean((1, 2), keepdims=True)
    variance = np.mean(pixels.deviation**2 + (pixels.mean - centre) ** 2, (1, 2), keepdims=True)
    is_constant = np.all(pixels.low == pixels.high, (1, 2), keepdims=True)
    return centre, np.where(is_constant, 0, np.sqrt(variance))


def by_range(extremes: np.ndarray, is_indicator: np.ndarray) -> CentreAndScale:
    """Sends the least value of all to -1 and the greatest to 1."""
    low = extremes[0].min()
    high = extremes[1].max()
    centre = np.array((high + low) / 2)
    scale = np.array((high - low) / 2)
    if not is_indicator.any():
        return centre, scale
    return np.where(is_indicator, 0.5, centre), np.where(is_indicator, _INDICATOR_SCALE, scale)


BY_MOMENTS = {"columns": by_column, "tempered": tempered, "cloud": as_one_cloud}

"""Ways to read a simulation x `[rows, ...]` as a few numbers. Held-out simulations choose among them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from rgm_sdrl.inference.projections import regression, score_compression
from rgm_sdrl.inference.scales import ValueScale

#: The screen cuts each column and each parameter at these quantiles, which shows effects on the spread too.
_CUTS = (0.15, 0.5, 0.85)
#: The chance that it keeps any column that says nothing.
_FALSE_DISCOVERY = 0.01
_SCREENED_ROWS = 20_000
#: A series or a set of trials has at least this many steps or trials. A flat x may be neither, and needs more.
_FEWEST_STEPS = 3
_FEWEST_STEPS_IF_FLAT = 12
_MOST_LAGS = 8
_MOST_CHANNELS = 20
_TRIAL_QUANTILES = (0, 0.1, 0.25, 0.5, 0.75, 0.9, 1)
#: A series also keeps its means over this many stretches, and its power in this many bands.
_STRETCHES = 8
_BANDS = 8
#: With more values than this, x is never taken whole.
MOST_VALUES = 2000


def flat(x: np.ndarray) -> np.ndarray:
    return x.reshape(len(x), -1)


def _by_channel(x: np.ndarray) -> np.ndarray:
    """`[rows, steps or trials, channels]`."""
    return x.reshape(len(x), x.shape[1], -1)


def has_few_channels(x: np.ndarray) -> bool:
    """As a series or a set of trials has, unlike an image."""
    return _by_channel(x).shape[2] <= _MOST_CHANNELS


def _moments(x: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """The channels standardized; and their means, log spreads and correlations."""
    means = x.mean(1)
    spreads = x.std(1) + 1e-9 * np.abs(means) + 1e-30
    standard = (x - means[:, None]) / spreads[:, None]
    first, second = np.triu_indices(x.shape[2], 1)
    correlations = (standard.transpose(0, 2, 1) @ standard)[:, first, second] / x.shape[1]
    return standard, [means, np.log(spreads), correlations]


def of_means(x: np.ndarray) -> np.ndarray:
    return _by_channel(x).mean(1)


def of_trials(x: np.ndarray) -> np.ndarray:
    """Statistics that do not depend on the trials' order."""
    x = _by_channel(x)
    _, moments = _moments(x)
    return np.hstack([*moments, *np.quantile(x, _TRIAL_QUANTILES, axis=1)])


def _autocorrelations(standard: np.ndarray) -> list[np.ndarray]:
    lags = range(1, min(_MOST_LAGS, standard.shape[1] // 2) + 1)
    return [(standard[:, lag:] * standard[:, :-lag]).sum(1) / standard.shape[1] for lag in lags]


def of_stationary_series(x: np.ndarray) -> np.ndarray:
    x = _by_channel(x)
    standard, moments = _moments(x)
    # Sums of products lack the series' two ends, and with them a short autoregression's likelihood is complete.
    ends = [standard[:, lag] * standard[:, 0] + standard[:, -1 - lag] * standard[:, -1] for lag in (0, 1)]
    return np.hstack([*moments, *_autocorrelations(standard), *ends, standard[:, 1] ** 2 + standard[:, -2] ** 2])


def of_any_series(x: np.ndarray) -> np.ndarray:
    x = _by_channel(x)
    standard, moments = _moments(x)
    stretches = [part.mean(1) for part in np.array_split(x, min(_STRETCHES, x.shape[1]), axis=1)]
    power = np.abs(np.fft.rfft(standard, axis=1)[:, 1:]) ** 2
    bands = [np.log(part.mean(1) + 1e-12) for part in np.array_split(power, min(_BANDS, power.shape[1]), axis=1)]
    shape = [*np.quantile(x, (0, 0.5, 1), axis=1), power.argmax(1), x.argmax(1)]
    return np.hstack([*moments, *_autocorrelations(standard), *stretches, *bands, *shape])


_FIXED = {
    "all": flat,
    "screened": flat,
    "projected": flat,
    "scores": flat,
    "means": of_means,
    "trials": of_trials,
    "stationary series": of_stationary_series,
    "series": of_any_series,
}


@dataclass(eq=False)
class Statistics:
    #: A key of `_FIXED`, or "summaries" for the user's transformer.
    name: str
    #: Those that are kept, if not all.
    columns: np.ndarray | None = None
    #: For "projected" and "scores": the scale of x, and the linear map from it.
    scale: ValueScale | None = None
    projection: np.ndarray | None = None
    transformer: Any = None
    #: Whether the transformer takes x in its own shape, and not as flat rows.
    keeps_shape: bool = False

    def __call__(self, x: np.ndarray) -> np.ndarray:
        if self.transformer is not None:
            return flat(np.asarray(self.transformer.transform(x if self.keeps_shape else flat(x)), float))
        values = _FIXED[self.name](x)
        if self.scale is not None:
            return self.scale.z_scores(values) @ self.projection
        return values if self.columns is None else values[:, self.columns]

    @property
    def are_raw(self) -> bool:
        return self.name in ("all", "screened")


def _bins(values: np.ndarray) -> np.ndarray:
    """`[rows, columns, bins]` of indicators."""
    numbers = (values[..., None] > np.quantile(values, _CUTS, axis=0).T).sum(-1)
    return (numbers[..., None] == np.arange(len(_CUTS) + 1)).astype(np.float32)


def screen(values: np.ndarray, theta: np.ndarray) -> np.ndarray:
    """The columns that depend on some parameter, by a chi-squared test on their bins."""
    rows = min(len(values), _SCREENED_ROWS, 20_000_000 // values.shape[1])
    counts = np.tensordot(_bins(values[:rows]), _bins(theta[:rows]), (0, 0)).transpose(0, 2, 1, 3)
    expected = counts.sum(3, keepdims=True) * counts.sum(2, keepdims=True) / rows
    statistics = ((counts - expected) ** 2 / expected.clip(1e-9)).sum((2, 3))
    p_values = stats.chi2.sf(statistics, len(_CUTS) ** 2)
    return np.flatnonzero(p_values.min(1) < _FALSE_DISCOVERY / p_values.size)


def candidates(x: np.ndarray, theta: np.ndarray) -> list[Statistics]:
    """Those that can apply to such x, the plainest first. `theta` is standardized."""
    values = flat(x)
    found = [Statistics("all")] if values.shape[1] <= MOST_VALUES else []
    kept = screen(values, theta)
    if 0 < len(kept) < values.shape[1] and len(kept) <= MOST_VALUES:
        found.append(Statistics("screened", kept))
    if values.shape[1] > max(2 * theta.shape[1], _FEWEST_STEPS_IF_FLAT) and (len(kept) or not found):
        scale = ValueScale.fit(values)
        standard = scale.z_scores(values)
        found.append(Statistics("projected", None, scale, regression(standard, theta)))
        if values.shape[1] <= MOST_VALUES:
            found.append(Statistics("scores", None, scale, score_compression(standard, theta)))
    if x.shape[1] >= (_FEWEST_STEPS if x.ndim > 2 else _FEWEST_STEPS_IF_FLAT) and has_few_channels(x):
        found += map(Statistics, ("means", "trials", "stationary series", "series"))
    return found

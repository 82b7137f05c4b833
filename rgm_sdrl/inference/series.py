"""Fixed statistics of trials and of series. Each takes x `[rows, steps or trials]`, or with a last axis of channels."""

import numpy as np
from scipy.signal import lfilter
from scipy.special import logit, softmax

from rgm_sdrl.rows import blocks

_MOST_LAGS = 8
_MOST_CHANNELS = 20
_TRIAL_QUANTILES = (0, 0.1, 0.25, 0.5, 0.75, 0.9, 1)
#: A series also keeps its means over this many stretches, and its power in this many bands.
_STRETCHES = 8
#: In deviations of the series. It is added before a log, where values near 0 would give nothing but noise.
_LEAST_SIZE = 0.1
#: A forecast of the variance gives the recent past these weights, and the whole series the rest.
_RECENT_SHARES = (0.25, 0.5, 0.75, 0.9, 0.97)


def by_channel(x: np.ndarray) -> np.ndarray:
    """`[rows, steps or trials, channels]`."""
    return x.reshape(len(x), x.shape[1], -1)


def has_few_channels(x: np.ndarray) -> bool:
    """As a series or a set of trials has, unlike an image."""
    return by_channel(x).shape[2] <= _MOST_CHANNELS


def _moments(x: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """The channels standardized; and their means, log spreads and correlations."""
    means = x.mean(1)
    spreads = x.std(1) + 1e-9 * np.abs(means) + 1e-30
    standard = (x - means[:, None]) / spreads[:, None]
    first, second = np.triu_indices(x.shape[2], 1)
    correlations = (standard.transpose(0, 2, 1) @ standard)[:, first, second] / x.shape[1]
    return standard, [means, np.log(spreads), correlations]


def of_means(x: np.ndarray) -> np.ndarray:
    return by_channel(x).mean(1)


def of_trials(x: np.ndarray) -> np.ndarray:
    """Statistics that do not depend on the trials' order."""
    x = by_channel(x)
    _, moments = _moments(x)
    return np.hstack([*moments, *np.quantile(x, _TRIAL_QUANTILES, axis=1)])


def _autocorrelations(standard: np.ndarray) -> list[np.ndarray]:
    lags = range(1, min(_MOST_LAGS, standard.shape[1] // 2) + 1)
    return [(standard[:, lag:] * standard[:, :-lag]).sum(1) / standard.shape[1] for lag in lags]


def of_stationary_series(x: np.ndarray) -> np.ndarray:
    x = by_channel(x)
    standard, moments = _moments(x)
    # Sums of products lack the series' two ends, and with them a short autoregression's likelihood is complete.
    ends = [standard[:, lag] * standard[:, 0] + standard[:, -1 - lag] * standard[:, -1] for lag in (0, 1)]
    return np.hstack([*moments, *_autocorrelations(standard), *ends, standard[:, 1] ** 2 + standard[:, -2] ** 2])


def of_any_series(x: np.ndarray) -> np.ndarray:
    x = by_channel(x)
    standard, moments = _moments(x)
    stretches = [part.mean(1) for part in np.array_split(x, min(_STRETCHES, x.shape[1]), axis=1)]
    power = np.abs(np.fft.rfft(standard, axis=1)[:, 1:]) ** 2
    bands = [np.log(part.mean(1) + 1e-12) for part in np.array_split(power, min(_STRETCHES, power.shape[1]), axis=1)]
    shape = [*np.quantile(x, (0, 0.5, 1), axis=1), power.argmax(1), x.argmax(1)]
    return np.hstack([*moments, *_autocorrelations(standard), *stretches, *bands, *shape])


def _persistence(values: np.ndarray) -> list[np.ndarray]:
    """For stretches of 2, 4, 8, ... steps, the log of the share of the variance that lies between them."""
    variances = values.var(1) + 1e-12
    found = []
    while values.shape[1] >= _STRETCHES:
        values = (values[:, :-1:2] + values[:, 1::2]) / 2
        found.append(np.log(values.var(1) / variances + 1e-12))
    return found


def of_non_gaussian_series(x: np.ndarray) -> np.ndarray:
    """With the shape of the values' distribution, and how long large and small deviations persist."""
    standard, moments = _moments(by_channel(x))
    gaps = np.diff(np.quantile(standard, _TRIAL_QUANTILES, axis=1), axis=0)
    sizes = np.abs(standard)
    log_sizes = np.log(sizes + _LEAST_SIZE)
    shape = [*np.log(gaps + _LEAST_SIZE), sizes.mean(1), log_sizes.mean(1), log_sizes.std(1)]
    return np.hstack([*moments, *_autocorrelations(standard), *shape, *_persistence(sizes), *_persistence(log_sizes)])


def _moving_average(values: np.ndarray, memory: float) -> np.ndarray:
    """Of the earlier values along the last axis, with weights that fall exponentially."""
    numerator, denominator = np.array([[0, 1 / memory], [1, 1 / memory - 1]], values.dtype)
    return lfilter(numerator, denominator, values)


def _volatility(standard: np.ndarray) -> np.ndarray:
    """`[estimates, rows, channels]`, of a plain model in which the variance follows the recent squares.

    Its memory and its share of the variance run over a grid, and the estimates are means under its Gaussian likelihood.
    Estimates stay meaningful for real data with heavier tails than the simulator's, which autocorrelations do not.
    """
    values = np.ascontiguousarray(standard.transpose(0, 2, 1), np.float32)
    steps = values.shape[2]
    squares = values**2
    gains, estimates = [], []
    for memory in (2 ** np.arange(1, np.log2(steps / _STRETCHES))).tolist():
        recent_values, recent_squares = (_moving_average(each, memory) for each in (values, squares - 1))
        for share in _RECENT_SHARES:
            precisions = 1 / (1 + share * recent_squares)
            errors = squares * precisions
            scale = errors.mean(2) + 1e-12
            gains.append(np.log(precisions).mean(2) - np.log(scale))
            # A step of Newton's method for the mean, which also moves the squares that set the variance.
            slopes = values - share * recent_values * (errors - scale[..., None])
            shift = (slopes * precisions).mean(2) / precisions.mean(2)
            estimates.append(np.broadcast_arrays(shift, np.log(scale), np.log(memory), logit(share)))
    weights = softmax(steps / 2 * np.array(gains, float), axis=0)
    best_gain = np.log(np.max(gains, axis=0).clip(0) + 1 / steps)
    return np.concatenate([np.sum(weights[:, None] * np.array(estimates), axis=0), best_gain[None]])


def of_volatile_series(x: np.ndarray) -> np.ndarray:
    """For a series that has calm and stormy stretches."""
    parts = []
    for rows in blocks(len(x), 50):  # which stay in the cache
        standard, (means, log_spreads, correlations) = _moments(by_channel(x[rows]))
        shifts, *others = _volatility(standard)
        centres = means + np.exp(log_spreads) * shifts
        parts.append(np.hstack([centres, log_spreads, correlations, *others, *_autocorrelations(standard)]))
    return np.vstack(parts)


def of_order(x: np.ndarray) -> np.ndarray:
    """Statistics that show whether the order of the steps matters: of the values, and of their sizes."""
    standard, _ = _moments(by_channel(x))
    return np.hstack([of_any_series(standard), of_any_series(np.abs(standard))])

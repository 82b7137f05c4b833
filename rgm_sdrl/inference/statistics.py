"""Ways to read a simulation x `[rows, ...]` as a few numbers. Held-out simulations choose among them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
from scipy import stats

from rgm_sdrl.inference import series
from rgm_sdrl.inference.curves import Curves
from rgm_sdrl.inference.projections import regression, score_compression
from rgm_sdrl.inference.scales import ValueScale
from rgm_sdrl.rows import MAX_DENSE_VALUES, ROWS_FOR_A_FIT
from rgm_sdrl.validation.ablation import in_use

#: The screen cuts each column and each parameter at these quantiles, which shows effects on the spread too.
_CUTS = (0.15, 0.5, 0.85)
#: The chance that it keeps any column that says nothing.
_FALSE_DISCOVERY = 0.01
#: A series or a set of trials has at least this many steps or trials. A flat x needs more to be a series.
_FEWEST_STEPS = 3
_FEWEST_STEPS_IF_FLAT = 12
_STEPS_OF_A_LONG_SERIES = 50
#: With more values than this, x is never taken whole.
MOST_VALUES = 2000


def flat(x: np.ndarray) -> np.ndarray:
    return x.reshape(len(x), -1)


_FIXED = {
    "means": series.of_means,
    "trials": series.of_trials,
    "stationary series": series.of_stationary_series,
    "series": series.of_any_series,
    "non-Gaussian series": series.of_non_gaussian_series,
    "volatile series": series.of_volatile_series,
}


@dataclass(eq=False)
class Statistics:
    #: That of its candidate, or "summaries" for the user's transformer.
    name: str
    #: Those that are kept, if not all.
    columns: np.ndarray | None = None
    #: For "projected" and "scores": the scale of x, and the linear map from it.
    scale: ValueScale | None = None
    projection: np.ndarray | None = None
    transformer: Any = None
    #: Whether the transformer takes x in its own shape, and not as flat rows.
    keeps_shape: bool = False
    curves: Curves | None = None

    def __call__(self, x: np.ndarray) -> np.ndarray:
        if self.transformer is not None:
            return flat(np.asarray(self.transformer.transform(x if self.keeps_shape else flat(x)), float))
        if self.curves is not None:
            return self.curves(x)
        values = _FIXED.get(self.name, flat)(x)
        if self.scale is not None:
            return self.scale.z_scores(values) @ self.projection
        return values if self.columns is None else values[:, self.columns]

    @property
    def are_raw(self) -> bool:
        return self.name in ("all", "screened")


def _bins(values: np.ndarray) -> np.ndarray:
    """`[rows, columns, bins]` of indicators."""
    numbers = sum(values > cut for cut in np.quantile(values, _CUTS, axis=0))
    return np.eye(len(_CUTS) + 1, dtype=np.float32)[numbers]


def screen(values: np.ndarray, theta: np.ndarray) -> np.ndarray:
    """The columns that depend on some parameter, by a chi-squared test on their bins."""
    rows = min(len(values), ROWS_FOR_A_FIT, MAX_DENSE_VALUES // (2 * values.shape[1]))
    counts = np.tensordot(_bins(values[:rows]), _bins(theta[:rows]), (0, 0)).transpose(0, 2, 1, 3)
    expected = counts.sum(3, keepdims=True) * counts.sum(2, keepdims=True) / rows
    statistics = ((counts - expected) ** 2 / expected.clip(1e-9)).sum((2, 3))
    p_values = stats.chi2.sf(statistics, len(_CUTS) ** 2)
    return np.flatnonzero(p_values.min(1) < _FALSE_DISCOVERY / p_values.size)


def has_order(x: np.ndarray) -> bool:
    """Whether the simulations can be told from themselves with their steps shuffled. Those of trials cannot."""
    steps = series.by_channel(x[: min(1000, MAX_DENSE_VALUES // (10 * x[0].size))])
    orders = np.random.default_rng(0).random(steps.shape[:2]).argsort(1)
    both = np.vstack([series.of_order(each) for each in (steps, np.take_along_axis(steps, orders[..., None], 1))])
    is_shuffled = np.repeat([[0.0], [1.0]], len(steps), axis=0)
    # Rounding alone must not tell them apart, as it would by the mean of standardized values.
    return len(screen(both.round(6), is_shuffled)) > 0


def candidates(x: np.ndarray, theta: np.ndarray) -> dict[str, Callable[[], Statistics]]:
    """What fits each of those that can apply to such x, the plainest first. `theta` is standardized."""
    values = flat(x)
    width = values.shape[1]

    @cache
    def standardized() -> tuple[ValueScale, np.ndarray]:
        scale = ValueScale.fit(values)
        return scale, scale.z_scores(values)

    def linear(name: str, fit: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Statistics:
        scale, standard = standardized()
        return Statistics(name, None, scale, fit(standard, theta))

    def curves(name: str) -> Statistics:
        return Statistics(name, curves=Curves.fit(x, 2 * theta.shape[1], in_logs=name == "log curve"))

    kept = screen(values, theta)
    is_wide = width > max(2 * theta.shape[1], _FEWEST_STEPS_IF_FLAT)
    has_steps = x.shape[1] >= _FEWEST_STEPS and series.has_few_channels(x)
    # A short fit may well do better without the order of a series, though a long one would not. So it has no say.
    are_trials = has_steps and not has_order(x)
    is_series = has_steps and not are_trials and (x.ndim > 2 or x.shape[1] >= _FEWEST_STEPS_IF_FLAT)
    is_long_series = is_series and x.shape[1] >= _STEPS_OF_A_LONG_SERIES
    applicable: list[tuple[str, bool, Callable[[str], Statistics]]] = [
        ("all", width <= MOST_VALUES, Statistics),
        ("screened", 0 < len(kept) < width and len(kept) <= MOST_VALUES, partial(Statistics, columns=kept)),
        ("projected", is_wide and (len(kept) > 0 or width > MOST_VALUES), partial(linear, fit=regression)),
        ("scores", is_wide and len(kept) > 0 and width <= MOST_VALUES, partial(linear, fit=score_compression)),
        ("means", are_trials, Statistics),
        ("trials", are_trials, Statistics),
        ("curve", is_wide and is_series, curves),
        ("log curve", is_wide and is_series and values.min() > 0, curves),
        ("stationary series", is_series, Statistics),
        ("series", is_series, Statistics),
        ("non-Gaussian series", is_long_series, Statistics),
        ("volatile series", is_long_series, Statistics),
    ]
    plainest, *others = [(name, partial(fit, name)) for name, applies, fit in applicable if applies]
    return dict([plainest, *((name, fit) for name, fit in others if in_use(f"statistics: {name}"))])

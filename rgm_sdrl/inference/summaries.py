"""The user's own transformer, as the statistics of x."""

from contextlib import suppress
from typing import Any

import numpy as np
from sklearn.base import clone

from rgm_sdrl.errors import InputError
from rgm_sdrl.estimators.reducer import Reducer
from rgm_sdrl.inference.series import has_few_channels
from rgm_sdrl.inference.statistics import Statistics, flat
from rgm_sdrl.persistence.registry import can_save


def check_summaries(summaries: Any) -> None:
    is_transformer = all(hasattr(summaries, method) for method in ("get_params", "fit", "transform"))
    if summaries is not None and (not is_transformer or isinstance(summaries, type)):
        raise InputError(f"summaries must be a scikit-learn transformer, such as SDRL(4), not {summaries!r}")


def check_can_save(summaries: Any) -> None:
    if summaries is not None and not can_save(summaries):
        raise InputError(
            f"a saved model holds no code, so it cannot hold summaries={type(summaries).__name__}; "
            "use one of rgm-sdrl's reducers, such as SDRL, or fit in Python and pickle the posterior"
        )


def fit_summaries(summaries: Any, x: np.ndarray, theta: np.ndarray, seed: int) -> Statistics:
    """The transformer gets x in its own shape, or as flat rows if it refuses that, as scikit-learn's do."""

    def fit(keeps_shape: bool) -> Statistics:
        transformer = clone(summaries)
        if transformer.get_params().get("random_state", 0) is None:
            transformer.set_params(random_state=seed)
        transformer.fit(x if keeps_shape else flat(x), theta)
        statistics = Statistics("summaries", transformer=transformer, keeps_shape=keeps_shape)
        statistics(x[:2])  # some look at x only now
        return statistics

    if x.ndim == 2:
        return fit(keeps_shape=False)
    # Our reducers would take a series for a very narrow image.
    is_series = isinstance(summaries, Reducer) and x.ndim == 3 and has_few_channels(x)
    with suppress(ValueError, IndexError):
        return fit(keeps_shape=not is_series)
    return fit(keeps_shape=is_series)

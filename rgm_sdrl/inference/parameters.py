"""Checks of the parameters that a user gives: their names, and that their values come from the prior."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rgm_sdrl import rounding
from rgm_sdrl.columns.names import column_names
from rgm_sdrl.errors import InputError
from rgm_sdrl.inference.draws import departure
from rgm_sdrl.inference.priors import Prior
from rgm_sdrl.inference.stated_priors import StatedPrior


def checked_names(names: Sequence[str] | None, prior: StatedPrior) -> list[Any] | None:
    """Those that are given, or else the prior's."""
    if names is not None and prior.names is not None and list(names) != prior.names:
        raise InputError(f"the prior names the parameters {prior.names} already; leave out names")
    names = prior.names if names is None else names
    if names is None:
        return None
    if isinstance(names, str) or len(set(map(str, names))) < len(names):
        raise InputError(f"names must be a list with a different name for each parameter, not {names!r}")
    prior.check_width(len(names))
    return column_names(pd.DataFrame(columns=list(names)))


def within(prior: Prior, theta: np.ndarray, names: list[Any]) -> np.ndarray:
    clipped = theta.clip(*prior.bounds)
    for row, place in np.argwhere(np.abs(clipped - theta) > rounding.COARSE * theta.std(0))[:1]:
        raise InputError(
            f"{names[place]!r} is {theta[row, place]:g} in row {row} (from 0), outside the prior; check both"
        )
    for place in np.flatnonzero(np.ptp(theta, axis=0) == 0)[:1]:
        raise InputError(f"{names[place]!r} is the same in every simulation; leave it out of theta")
    return clipped


def followed_by(prior: StatedPrior, theta: np.ndarray, names: list[Any]) -> Prior:
    """The posterior is that of theta's own distribution, so a stated prior must be just that."""
    if not prior.parts and prior.stored.factors is None:
        return prior.stored
    places = departure(theta, prior.draw)
    if places is None:
        return prior.stored
    if not prior.parts:  # bounds do not claim that theta is spread evenly, and now its density is unknown
        return replace(prior.stored, factors=None)
    raise InputError(
        f"the values of {' with '.join(repr(names[place]) for place in places)} are not draws from the prior; "
        "draw theta from it and keep failed simulations, or give bounds instead to take theta's spread as the prior"
    )

"""Keeps samples within training's range, in the columns whose parts alone would not."""

from collections.abc import Collection, Mapping

import numpy as np

from rgm_sdrl.columns.powers import PowerTransform
from rgm_sdrl.columns.quantiles import Marginal
from rgm_sdrl.sample.reparametrization import Parts
from rgm_sdrl.sample.rules.expressions import column
from rgm_sdrl.sample.rules.kinds import Bounded, Condition, Rule


def range_rules(
    ranges: np.ndarray, parts: Parts, marginals: Mapping[int, Marginal], drifting: Collection[int] = ()
) -> list[Rule]:
    """For the columns that have `marginals`. `ranges` is `[2, columns]`, and the `drifting` are drawn as changes."""
    rules: list[Rule] = []
    for place, marginal in marginals.items():
        low, high = ranges[:, place].tolist()
        if place in parts.calendars:
            rules.append(Bounded("", column(place), low, high))
        elif place in parts.formulas or place in drifting or isinstance(marginal, PowerTransform):
            # A condition sets no limits. Squeezing such a cell into range would tear it from the cells that it follows.
            rules.append(Condition("", ["and", [">=", column(place), low], ["<=", column(place), high]]))
    return rules

"""Keeps samples within training's range, in the columns whose parts alone would not."""

import numpy as np

from rgm_sdrl.columns.powers import PowerTransform
from rgm_sdrl.columns.quantiles import Marginal
from rgm_sdrl.sample.reparametrization import Parts
from rgm_sdrl.sample.rules.expressions import column
from rgm_sdrl.sample.rules.kinds import Bounded, Condition, Rule


def range_rules(ranges: np.ndarray, parts: Parts, marginals: list[Marginal]) -> list[Rule]:
    """`ranges` is `[2, columns]`."""
    rules: list[Rule] = []
    for place, (low, high) in enumerate(ranges.T.tolist()):
        if place in parts.calendars:
            rules.append(Bounded("", column(place), low, high))
        elif place in parts.formulas or isinstance(marginals[place], PowerTransform):
            # A condition sets no limits. Squeezing such a cell into range would tear it from the cells that it follows.
            rules.append(Condition("", ["and", [">=", column(place), low], ["<=", column(place), high]]))
    return rules

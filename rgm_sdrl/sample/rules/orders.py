"""Finds pairs of columns of which one is never, or all but never, below the other."""

import numpy as np

from rgm_sdrl.sample.rules.expressions import column
from rgm_sdrl.sample.rules.facts import Facts
from rgm_sdrl.sample.rules.kinds import Bounded, Rule
from rgm_sdrl.validation.ablation import in_use

#: An order counts if so many rows would break it, were the two columns independent.
_LEAST_EXPECTED_BREAKS = 10
#: This share of that many rows may break it, as typos do. Samples keep it without exception.
_EXCEPTIONS = 0.01
_UNLIKE_SIZES = 20


def _expected_breaks(larger: np.ndarray, smaller: np.ndarray) -> float:
    both = ~np.isnan(larger + smaller)
    return float(np.searchsorted(np.sort(larger[both]), smaller[both]).sum() / max(both.sum(), 1))


def _is_comparable(facts: Facts, first: int, second: int) -> bool:
    same_kind = facts.codec(first).kind == facts.codec(second).kind
    if facts.decimals[first] != facts.decimals[second]:  # a count beside a rate, say, which are only zero together
        smaller, larger = sorted(np.nanquantile(np.abs(facts.sample[:, [first, second]]), 0.9, axis=0))
        same_kind &= bool(larger < _UNLIKE_SIZES * smaller)
    return same_kind and (facts.calendar(first) is None) == (facts.calendar(second) is None)


def _holds(larger: np.ndarray, smaller: np.ndarray) -> bool:
    expected = _expected_breaks(larger, smaller)
    breaks = int(np.sum(larger < smaller))
    is_kept = not breaks or (breaks <= _EXCEPTIONS * expected and in_use("orders with a few exceptions"))
    return is_kept and expected >= _LEAST_EXPECTED_BREAKS


def find_orders(facts: Facts) -> list[Rule]:
    """Without those that follow from two others."""
    places = facts.quantities
    sample = facts.sample[:, places]
    holds = np.zeros((len(places), len(places)), bool)
    for above, larger in enumerate(places):
        for below in np.flatnonzero((sample[:, [above]] < sample).mean(0) <= _EXCEPTIONS):
            pair = facts.table[:, larger], facts.table[:, places[below]]
            if below != above and _is_comparable(facts, larger, places[below]):
                holds[above, below] = (pair[0] > pair[1]).sum() > (pair[0] < pair[1]).sum() and _holds(*pair)

    is_complete = ~np.isnan(facts.table[:, places]).any(0)
    follows = holds[:, is_complete].astype(float) @ holds[is_complete] > 0
    rules: list[Rule] = []
    for above, below in np.argwhere(holds & ~follows):
        larger = places[above]
        smaller = places[below]
        excess = facts.table[:, larger] - facts.table[:, smaller]
        least = min(facts.unit(larger), facts.unit(smaller), excess[excess >= 0].min())
        words = f"{facts.name(larger)} {'>' if least else '>='} {facts.name(smaller)}"
        words += ", with a few exceptions" if (excess < 0).any() else ""
        rules.append(Bounded(words, ["-", column(larger), column(smaller)], 0.75 * float(least), None))
    return rules

"""Finds people in a table that has no id for them, by numbers and dates that repeat together.

A birth date that always comes with the same salary marks someone, since neither follows from the other.
"""

from itertools import islice

import numpy as np
from scipy.stats import spearmanr

from rgm_sdrl.columns.numerals import fewest_decimals
from rgm_sdrl.columns.repeats import agreement

#: A number can single someone out if its column has room for this many values.
_FINE = 1000
#: Of two columns that mark an entity, each has at least this many values, or the like in unequal shares.
_FEWEST_VALUES = 8
#: Scattered values lie at least this many times their least gap apart, as a rule.
_SCATTER = 3
#: Gaps that differ by less than this share are regular, as months are.
_REGULAR = 0.11
_LEAST_REPEATS = 0.25
#: The agreement at which a column counts as someone's own. People move, get a raise, or share a birthday.
OWN = 0.5
#: Two columns with a higher rank correlation are one fact written twice, as a price is with and without tax.
_SAME_FACT = 0.99
_MOST_KEYS = 200


def is_fine(cells: np.ndarray) -> bool:
    """Unlike an age or a count, which many people would have in any case."""
    values = np.unique(cells[~np.isnan(cells)]).astype(float)
    if len(values) < 2:
        return False
    decimals = fewest_decimals(values)
    return decimals is None or bool(np.ptp(values) * 10**decimals >= _FINE)


def _repeats_scattered_values(cells: np.ndarray) -> bool:
    """Unlike the days of a year or the months of a payroll, which fill their grid and so must repeat."""
    present = cells[~np.isnan(cells)]
    values = np.unique(present).astype(float)
    if not _FEWEST_VALUES <= len(values) <= (1 - _LEAST_REPEATS) * len(present):
        return False
    gaps = np.diff(values)
    usual = np.median(gaps)
    is_regular = np.mean(np.abs(gaps - usual) < _REGULAR * usual) > 0.5
    return bool(usual >= _SCATTER * gaps.min() and not is_regular and is_fine(values))


def _are_one_fact(pair: np.ndarray) -> bool:
    distinct = np.unique(pair[~np.isnan(pair).any(1)], axis=0)
    if len(distinct) < _FEWEST_VALUES or not np.ptp(distinct, axis=0).all():
        return True
    return bool(abs(spearmanr(distinct).statistic) > _SAME_FACT)


def entity_keys(table: np.ndarray, numbers: list[int], dates: list[int], text: list[int]) -> list[int]:
    """The places of the columns whose values each stand for an entity. The arguments list the columns to look at.

    A date that fixes text marks one too. A number that does is as likely a price beside its product's name.
    """
    quantities = sorted(numbers + dates)
    keys = list(islice((place for place in quantities if _repeats_scattered_values(table[:, place])), _MOST_KEYS))
    found: set[int] = set()
    for key in keys:
        seen = agreement(table[:, key], table)
        is_own = seen.at_least(OWN) & (seen.by_chance <= 1 / _FEWEST_VALUES)
        if key in dates and is_own[text].any():
            found.add(key)
        for other in quantities:
            if is_own[other] and not {key, other} <= found and not _are_one_fact(table[:, [key, other]]):
                found |= {key, other}
    return [key for key in keys if key in found]

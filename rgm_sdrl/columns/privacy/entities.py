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
#: Two columns that mark an entity repeat at least this many values, and any two rows seldom have the same.
_FEWEST_VALUES = 8
_MOST_BY_CHANCE = 0.13
#: Scattered values lie at least this many times their least gap apart, as a rule.
_SCATTER = 3
#: Gaps that differ by less than this share are regular, as months are.
_REGULAR = 0.11
_LEAST_REPEATS = 0.25
#: Below 1, since two people may share a birthday. A total and its largest addend agree far less.
_LEAST_AGREEMENT = 0.85
#: No more of a person's rows count, or one frequent patient, or a spike at zero, would speak for the whole table.
ROWS_A_PERSON = 20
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
    present = cells[~np.isnan(cells) & (cells != 0)]
    if 2 * len(present) < len(cells):  # such as a discount
        return False
    values = np.unique(present).astype(float)
    if not _FEWEST_VALUES <= len(values) <= (1 - _LEAST_REPEATS) * len(present):
        return False
    gaps = np.diff(values)
    usual = np.median(gaps)
    is_regular = np.mean(np.abs(gaps - usual) < _REGULAR * usual) > 0.5
    return bool(usual >= _SCATTER * gaps.min() and not is_regular and is_fine(values))


def _are_two_facts(pair: np.ndarray) -> bool:
    """Whether many values of `[rows, 2]` repeat together, without one being a monotone function of the other."""
    distinct, counts = np.unique(pair[~np.isnan(pair).any(1)], axis=0, return_counts=True)
    repeated = distinct[counts > 1]
    if len(repeated) < _FEWEST_VALUES or not np.ptp(repeated, axis=0).all():
        return False
    return bool(abs(spearmanr(repeated).statistic) < _SAME_FACT)


def text_keys(table: np.ndarray, numbers: list[int], codes: list[int]) -> list[int]:
    """Of the text columns `codes`, those whose many values each fix a coarse number, such as an age, and more.

    A product's code fixes a price, which is fine; and a diagnosis's fixes a number that is only another code for it.
    """
    found = []
    for key in codes:
        seen = agreement(table[:, key], table, ROWS_A_PERSON)
        is_own = seen.at_least(_LEAST_AGREEMENT) & (seen.by_chance > seen.by_chance[key]) & (seen.by_chance < 1)
        has_number = any(is_own[place] and not is_fine(table[:, place]) for place in numbers)
        if has_number and is_own.sum() > 1 and seen.repeats >= _LEAST_REPEATS:
            found.append(key)
    return found


def entity_keys(table: np.ndarray, numbers: list[int], dates: list[int], text: list[int]) -> list[int]:
    """The places of the columns whose values each stand for an entity. The arguments list the columns to look at.

    A date that fixes text marks one too. A number that does is as likely a price beside its product's name.
    """
    quantities = sorted(numbers + dates)
    keys = list(islice((place for place in quantities if _repeats_scattered_values(table[:, place])), _MOST_KEYS))
    found: set[int] = set()
    for key in keys:
        seen = agreement(table[:, key], table, ROWS_A_PERSON)
        is_own = seen.at_least(_LEAST_AGREEMENT) & (seen.by_chance <= _MOST_BY_CHANCE)
        if key in dates and is_own[text].any() and seen.repeats >= _LEAST_REPEATS:
            found.add(key)
        for other in quantities:
            if is_own[other] and not {key, other} <= found and _are_two_facts(table[:, [key, other]]):
                found |= {key, other}
    return [key for key in keys if key in found]

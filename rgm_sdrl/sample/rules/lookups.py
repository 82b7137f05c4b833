"""Finds columns that others fix: a zone its borough, a date its weekday, an age its band."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from rgm_sdrl.columns.privacy.people import first_rows
from rgm_sdrl.columns.repeats import agreement
from rgm_sdrl.sample.calendars import FIELDS
from rgm_sdrl.sample.rules.expressions import column
from rgm_sdrl.sample.rules.facts import Facts
from rgm_sdrl.sample.rules.kinds import Condition, Key, Lookup, Rule, comparable
from rgm_sdrl.validation.copies import COMMON

#: In nats: how unlikely it must be that a relation holds by chance.
LEAST_SURPRISE = 20
#: Of the rows that would be guessed wrongly without the key, this share may still be with it.
_EXCEPTIONS = 0.05
#: An exception upsets two pairs of rows, and a sample of pairs is noisy.
_LEAST_AGREEMENT = 1 - 4 * _EXCEPTIONS
#: Only keys that `COMMON` people have are stored, and those with one value must cover this share of the rows.
_LEAST_COVERED = 0.5
_LEAST_COVERED_BY_NUMBERS = 0.8
#: Two keys are tried among at most this many columns, each with at most this many values.
_MOST_PAIRED_COLUMNS = 20
_MOST_PAIRED_VALUES = 30
_MOST_BANDS = 20
_FEWEST_ROWS_OF_A_BAND = 20


def _groups(keys: list[Key], table: np.ndarray) -> np.ndarray:
    groups = np.zeros(len(table), np.int64)
    for key in keys:
        codes, distinct = pd.factorize(key(table))
        groups = groups * len(distinct) + codes
    return pd.factorize(groups)[0]


def _likely_targets(facts: Facts, keys: list[Key], targets: list[int]) -> list[int]:
    """Those that seldom differ between two rows with the same keys. A pool stands for many keys, and is left out."""
    table = facts.table if len(keys) == 1 else facts.sample  # pairs are many, and have few values
    pooled = facts.is_pooled([key.place for key in keys], table)
    seen = agreement(np.where(pooled, np.nan, _groups(keys, table)), table)
    is_likely = seen.at_least(_LEAST_AGREEMENT) & (seen.repeats > 0.5)
    return [target for target in targets if is_likely[target]]


def _pairs(facts: Facts, keys: list[Key], target: int, table: np.ndarray) -> pd.DataFrame:
    """Each value of the keys with each value that the target has there: its count, and the first row with it."""
    rows = pd.DataFrame({"key": _groups(keys, table), "value": comparable(table[:, target])})
    rows["row"] = rows.index
    pairs = rows.groupby(["key", "value"])["row"].agg(count="size", row="first").reset_index()
    pairs["pooled"] = facts.is_pooled([key.place for key in keys], table[pairs["row"]])
    return pairs


def _exceptions(pairs: pd.DataFrame) -> tuple[int, int]:
    """How many rows lack the usual value of their key, and how many lack the usual value of all rows."""
    rows = pairs["count"].sum()
    by_key = pairs.groupby("key")["count"].max().sum()
    by_value = pairs.groupby("value")["count"].sum().to_numpy().max(initial=0)
    return rows - by_key, rows - by_value


def _stored(pairs: pd.DataFrame) -> pd.DataFrame:
    """The common pairs, of the keys that mostly have such. The pool is stored only if it has a single value."""
    totals = pairs.groupby("key")["count"].transform("sum")
    common = pairs["count"].where(pairs["count"] >= COMMON, 0)
    is_typical = 2 * common.groupby(pairs["key"]).transform("sum") > totals
    return pairs[(common > 0) & is_typical & (~pairs["pooled"] | (common == totals))]


def _choices(stored: pd.DataFrame, is_single: np.ndarray) -> np.ndarray | None:
    counts = stored.groupby("key")["count"]
    choices = np.column_stack([counts.ngroup(), stored["value"], counts.cumsum() / counts.transform("sum")])
    return None if is_single.all() else choices[~is_single]


def _lookup(facts: Facts, keys: list[Key], target: int, exceptions_allowed: float) -> Lookup | None:
    """If it holds, and not by chance. It stores a pair of values only if five people have it."""
    cells = np.column_stack([*(key(facts.table) for key in keys), facts.table[:, target]])
    table = facts.table[first_rows(cells, facts.people.of(*(key.place for key in keys), target))]
    pairs = _pairs(facts, keys, target, table)
    exceptions, without_keys = _exceptions(pairs[~pairs["pooled"]])
    if exceptions > exceptions_allowed * without_keys:
        return None
    stored = _stored(pairs)
    is_single = ~stored["key"].duplicated(keep=False).to_numpy()
    fixed = stored[is_single]
    surprises = -np.log(pairs.groupby("value")["count"].transform("sum") / len(table))[fixed.index]
    least_covered = _LEAST_COVERED_BY_NUMBERS if keys[0].place in facts.quantities else _LEAST_COVERED
    # A pool stands for many keys, and so does not count against the others, however large it is.
    is_covered = fixed["count"].sum() >= least_covered * pairs["count"][~pairs["pooled"]].sum()
    if not is_covered or surprises @ (fixed["count"] - 1) < LEAST_SURPRISE:
        return None

    names = [f"the {key.field} of {facts.name(key.place)}" if key.field else facts.name(key.place) for key in keys]
    words = f"{' and '.join(names)} {'fix' if len(keys) > 1 else 'fixes'} {facts.name(target)}"
    words += ", with a few exceptions" if exceptions else ""
    is_first = ~stored["key"].duplicated().to_numpy()
    entries = np.column_stack([key(table[stored["row"][is_first]]) for key in keys])
    values = np.where(is_single, stored["value"], np.nan)[is_first]
    others = pairs[~pairs["key"].isin(stored["key"])]
    has_default = others["value"].nunique() == 1 and _is_common(facts, target, others)
    default = float(others["value"].iloc[0]) if has_default else None
    return Lookup(words, keys, target, entries, values, default, _choices(stored, is_single))


def _is_common(facts: Facts, target: int, pairs: pd.DataFrame) -> bool:
    """Of the one value in these pairs. They may all be one person's."""
    holders = comparable(facts.once_each(target)[:, target]) == pairs["value"].iloc[0]
    return min(holders.sum(), pairs["count"].sum()) >= COMMON


def _single_keys(facts: Facts) -> Iterator[Key]:
    """The coarsest first, since of two keys that fix a column it is the one that says why."""
    for place in range(facts.schema.width):
        if facts.calendar(place):
            yield from (Key(place, field, facts.calendar(place)) for field in FIELDS)
    # Pooled text comes before its code, whose rare values are blurred and so have no entry.
    is_unpooled = [not getattr(facts.codec(place), "pooled", 0) for place in range(facts.schema.width)]
    yield from map(Key, np.lexsort(np.array([is_unpooled, facts.distinct])).tolist())


def _leads_to(place: int, key: int, lookups: list[Lookup]) -> bool:
    """Whether `key` fixes the column, perhaps by way of others."""
    earlier = (each.keys[0].place for each in lookups if each.target == place and len(each.keys) == 1)
    return place == key or any(_leads_to(each, key, lookups) for each in earlier)


def find_lookups(facts: Facts, free: list[int]) -> list[Lookup]:
    """Of the `free` columns, which no formula gives."""
    targets = [place for place in free if 1 < facts.distinct[place] <= len(facts.table) // 2]
    lookups: list[Lookup] = []
    if not targets:
        return lookups

    def try_keys(keys: list[Key], candidates: list[int], exceptions_allowed: float = 0) -> None:
        for target in candidates:
            is_new = not any(_leads_to(key.place, target, lookups) for key in keys)
            if is_new and not any(_leads_to(target, key.place, lookups) for key in keys):
                lookups.extend(filter(None, [_lookup(facts, keys, target, exceptions_allowed)]))

    repeating = (key for key in _single_keys(facts) if key.field or 1 < facts.distinct[key.place] < len(facts.table))
    likely = [(key, _likely_targets(facts, [key], targets)) for key in repeating]
    # Exact lookups come first, or a town would nearly fix its postcode where the postcode fixes the town.
    for key, candidates in likely:
        try_keys([key], candidates)
    for key, candidates in likely:
        if key.place in free:  # a total nearly fixes its addends, and its formula says that better
            try_keys([key], candidates, _EXCEPTIONS)

    fixed = {lookup.target for lookup in lookups}
    few = [place for place in targets if facts.distinct[place] <= _MOST_PAIRED_VALUES]
    if len(few) <= _MOST_PAIRED_COLUMNS:
        for pair in combinations(few, 2):
            keys = list(map(Key, pair))
            try_keys(keys, _likely_targets(facts, keys, [place for place in few if place not in fixed]))
            fixed = {lookup.target for lookup in lookups}
    return lookups


def _band(facts: Facts, place: int, level: float, quantity: int) -> Rule | None:
    """If the rows of that level have an interval of the quantity to themselves."""
    for is_trial in (True, False):
        table = facts.sample if is_trial else facts.once_each(place, quantity)
        cells = table[:, quantity]
        inside = cells[(table[:, place] == level) & ~np.isnan(cells)]
        outside = cells[(table[:, place] != level) & ~np.isnan(cells + table[:, place])]
        if min(len(inside), len(outside)) < _FEWEST_ROWS_OF_A_BAND:
            return None
        if np.ptp(inside) == 0 or np.ptp(outside) == 0:  # that is an exclusion
            return None
        below = outside[outside < inside.min()]
        above = outside[outside > inside.max()]
        if len(below) + len(above) < len(outside):
            return None
    # A side with few rows beyond it would give one of them away.
    if 0 < len(below) < COMMON or 0 < len(above) < COMMON:
        return None
    sides = []
    if len(below):
        sides.append((">", (below.max() + inside.min()) / 2))
    if len(above):
        sides.append(("<", (above.min() + inside.max()) / 2))
    tests = [[sign, column(quantity), float(cut)] for sign, cut in sides]
    within = tests[0] if len(tests) == 1 else ["and", *tests]
    cuts = " and ".join(f"{sign} {facts.spell(quantity, cut)}" for sign, cut in sides)
    words = f"{facts.name(place)} is {facts.spell(place, level)} just where {facts.name(quantity)} is {cuts}"
    return Condition(words, ["==", ["==", column(place), float(level)], within])


def find_bands(facts: Facts, lookups: list[Lookup]) -> list[Rule]:
    """Levels that a number fixes by where it falls."""
    bands = []
    for place in range(facts.schema.width):
        if not 1 < facts.distinct[place] <= _MOST_BANDS or (place in facts.quantities and facts.distinct[place] > 3):
            continue
        cells = facts.sample[:, place]
        levels = np.unique(cells[~np.isnan(cells)])
        for quantity in facts.quantities:
            is_looked_up = any(
                each.columns == [quantity, place] and len(each.entries) == facts.distinct[quantity] for each in lookups
            )
            if facts.distinct[quantity] > facts.distinct[place] and not is_looked_up:
                bands += [_band(facts, place, level, quantity) for level in levels[len(levels) == 2 :]]
    return list(filter(None, bands))

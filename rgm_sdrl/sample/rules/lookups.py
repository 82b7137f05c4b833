"""Finds columns that others fix: a zone its borough, a date its weekday, an age its band."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from rgm_sdrl.columns.codecs import Text
from rgm_sdrl.columns.holdout import COMMON
from rgm_sdrl.sample.calendars import FIELDS
from rgm_sdrl.sample.rules.expressions import column
from rgm_sdrl.sample.rules.facts import Facts
from rgm_sdrl.sample.rules.kinds import Condition, Key, Lookup, Rule, comparable

#: In nats: how unlikely it must be that a relation holds by chance.
LEAST_SURPRISE = 20
#: Only keys with `COMMON` rows are stored, and those must cover this share of the rows.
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


def _is_pooled(facts: Facts, keys: list[Key], table: np.ndarray) -> np.ndarray:
    """A pool stands for many keys, and so fixes nothing."""
    pooled = np.zeros(len(table), bool)
    for key in keys:
        codec = facts.codec(key.place)
        if isinstance(codec, Text) and codec.pool is not None:
            pooled |= table[:, key.place] == codec.pool
    return pooled


def _fixed_targets(facts: Facts, keys: list[Key], targets: list[int]) -> list[int]:
    """Those that have one value in each group of the searched rows."""
    rows = facts.sample[~_is_pooled(facts, keys, facts.sample)]
    groups = _groups(keys, rows)
    if 2 * groups.max(initial=0) >= len(rows):
        return []
    firsts = np.unique(groups, return_index=True)[1]
    cells = comparable(rows[:, targets])
    return [target for target, fixed in zip(targets, (cells == cells[firsts[groups]]).all(0)) if fixed]


def _lookup(facts: Facts, keys: list[Key], target: int) -> Lookup | None:
    """If it holds in all rows, and not by chance."""
    table = facts.table
    groups = _groups(keys, table)
    firsts = np.unique(groups, return_index=True)[1]
    cells = comparable(table[:, target])
    pooled = _is_pooled(facts, keys, table)
    if (cells != cells[firsts[groups]])[~pooled].any():
        return None
    is_stored = (np.bincount(groups) >= COMMON) & (np.bincount(groups, cells != cells[firsts[groups]]) == 0)
    covered = is_stored[groups]
    codes = pd.factorize(cells)[0]
    surprises = -np.log(np.bincount(codes)[codes] / len(codes))
    entries = firsts[is_stored]
    least_covered = _LEAST_COVERED_BY_NUMBERS if keys[0].place in facts.quantities else _LEAST_COVERED
    if covered.mean() < least_covered or surprises[covered].sum() - surprises[entries].sum() < LEAST_SURPRISE:
        return None

    names = [f"the {key.field} of {facts.name(key.place)}" if key.field else facts.name(key.place) for key in keys]
    words = f"{' and '.join(names)} {'fix' if len(keys) > 1 else 'fixes'} {facts.name(target)}"
    others = cells[~covered]
    default = float(others[0]) if len(others) >= COMMON and (others == others[0]).all() else None
    return Lookup(words, keys, target, np.column_stack([key(table[entries]) for key in keys]), cells[entries], default)


def _single_keys(facts: Facts) -> Iterator[Key]:
    """The coarsest first, since of two keys that fix a column it is the one that says why."""
    for place in range(facts.schema.width):
        if facts.calendar(place):
            yield from (Key(place, field, facts.calendar(place)) for field in FIELDS)
    yield from map(Key, np.argsort(facts.distinct, kind="stable").tolist())


def _leads_to(place: int, key: int, lookups: list[Lookup]) -> bool:
    """Whether `key` fixes the column, perhaps by way of others."""
    earlier = (each.keys[0].place for each in lookups if each.target == place and len(each.keys) == 1)
    return place == key or any(_leads_to(each, key, lookups) for each in earlier)


def find_lookups(facts: Facts, free: list[int]) -> list[Lookup]:
    """Of the `free` columns, which no formula gives."""
    targets = [place for place in free if 1 < facts.distinct[place] <= len(facts.table) // 2]
    lookups: list[Lookup] = []

    def try_keys(keys: list[Key], candidates: list[int]) -> None:
        for target in _fixed_targets(facts, keys, candidates):
            is_new = not any(_leads_to(key.place, target, lookups) for key in keys)
            if is_new and not any(_leads_to(target, key.place, lookups) for key in keys):
                lookups.extend(filter(None, [_lookup(facts, keys, target)]))

    for key in _single_keys(facts):
        if facts.distinct[key.place] > 1:
            try_keys([key], targets)

    fixed = {lookup.target for lookup in lookups}
    few = [place for place in targets if facts.distinct[place] <= _MOST_PAIRED_VALUES]
    if len(few) <= _MOST_PAIRED_COLUMNS:
        for pair in combinations(few, 2):
            try_keys(list(map(Key, pair)), [place for place in few if place not in fixed])
            fixed = {lookup.target for lookup in lookups}
    return lookups


def _band(facts: Facts, place: int, level: float, quantity: int) -> Rule | None:
    """If the rows of that level have an interval of the quantity to themselves."""
    for table in (facts.sample, facts.table):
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

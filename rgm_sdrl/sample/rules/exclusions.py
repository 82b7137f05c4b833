"""Finds what never occurs: values of two columns together, as cash and a tip; and times outside opening hours."""

from itertools import combinations

import numpy as np

from rgm_sdrl.columns.dates import SECONDS_A_DAY
from rgm_sdrl.columns.privacy.people import first_rows
from rgm_sdrl.sample.calendars import WEEKDAYS, calendar_field
from rgm_sdrl.sample.constraints import MISSING
from rgm_sdrl.sample.rules.facts import Facts
from rgm_sdrl.sample.rules.kinds import Exclusion, Lookup, OpenHours, Rule, comparable, states_of

#: A combination is excluded if no row has it, where this many would were the columns independent.
_LEAST_EXPECTED = 15
#: So is a weekday's hour. Both are common by themselves, so less evidence does.
_LEAST_EXPECTED_IN_AN_HOUR = 3
#: Of a column of numbers, only these few values are told apart, or else the commonest if it has this share.
_FEW_VALUES = 3
_SPIKE_SHARE = 0.1
_SHOWN_VALUES = 4
_SHOWN_STATES = 2


def _told_apart(facts: Facts, place: int) -> np.ndarray:
    cells = facts.once_each(place)[:, place]
    values, counts = np.unique(comparable(cells), return_counts=True)
    is_common = counts >= _LEAST_EXPECTED
    if facts.codec(place).kind == "text" or len(values) <= _FEW_VALUES:
        return values[is_common]
    present = np.where(values == MISSING, 0, counts)
    is_spike = (present == present.max()) & (present >= _SPIKE_SHARE * len(cells))
    return values[is_common & (is_spike | (values == MISSING))]


def _either(facts: Facts, place: int, values: np.ndarray) -> str:
    shown = [facts.spell(place, value) for value in values[:_SHOWN_VALUES]]
    return " or ".join(shown) + (f" or {len(values) - len(shown)} more" if len(values) > len(shown) else "")


def _in_state(facts: Facts, place: int, values: np.ndarray, is_in: np.ndarray) -> str:
    """Says that the column is in one of these states."""
    if is_in[-1]:
        return f"{facts.name(place)} is not {_either(facts, place, values[~is_in[:-1]])}"
    return f"{facts.name(place)} is {_either(facts, place, values[is_in[:-1]])}"


def _words(facts: Facts, rule: Exclusion, seen: np.ndarray) -> str:
    """A sentence for each of the states that exclude most, on the side that takes fewer sentences."""
    excluded = rule.excluded & seen.any(1, keepdims=True) & seen.any(0)
    sides = [0, 1] if excluded.any(1).sum() <= excluded.any(0).sum() else [1, 0]
    excluded = excluded.transpose(sides)
    seen = seen.transpose(sides)
    (place, values), (other, other_values) = ((rule.places[side], rule.values[side]) for side in sides)
    states = np.argsort(-excluded.sum(1), kind="stable")[: excluded.any(1).sum()]
    sentences = []
    for state in states[:_SHOWN_STATES]:
        where = _in_state(facts, place, values, np.arange(len(excluded)) == state)
        # If all else is excluded, what is left is the shorter way to say it.
        is_all_else = (excluded[state] | seen[state] | ~seen.any(0)).all() and not seen[state, -1]
        then = _in_state(facts, other, other_values, seen[state] if is_all_else else ~excluded[state])
        sentences.append(f"where {where}, {then}")
    more = len(states) - len(sentences)
    return "; ".join(sentences) + (f"; and the like for {more} more" if more else "")


def _has_missing_key(rule: Rule) -> bool:
    return isinstance(rule, Lookup) and bool((rule.entries == MISSING).any()) and not (rule.values == MISSING).any()


def _counts(first: np.ndarray, second: np.ndarray, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """Of each pair of states: as they are, and as they would be were the columns independent."""
    counts = np.bincount(first * shape[1] + second, minlength=shape[0] * shape[1]).reshape(shape)
    return counts, np.outer(counts.sum(1), counts.sum(0)) / len(first)


def find_exclusions(facts: Facts, related: list[Rule]) -> list[Rule]:
    """But between two columns that one of the `related` rules is about."""
    # Where a value decides that a cell is missing, an exclusion is still needed: `impute` goes by it.
    taken = {frozenset(rule.columns) for rule in related if not _has_missing_key(rule)}
    values = {place: _told_apart(facts, place) for place in range(facts.schema.width) if facts.distinct[place] > 1}
    states = {place: states_of(facts.table[:, place], own) for place, own in values.items() if len(own)}
    rules: list[Rule] = []
    for first, second in combinations(states, 2):
        if frozenset((first, second)) in taken:
            continue
        shape = len(values[first]) + 1, len(values[second]) + 1
        counts, expected = _counts(states[first], states[second], shape)
        if (expected[counts == 0] >= _LEAST_EXPECTED).any():  # counting people is slower, and so comes second
            rows = first_rows(np.column_stack([states[first], states[second]]), facts.people.of(first, second))
            counts, expected = _counts(states[first][rows], states[second][rows], shape)
        excluded = (counts == 0) & (expected >= _LEAST_EXPECTED)
        if excluded.any():
            # "Any other" may be a state that no row has, as for a flag. Then it is no way out either.
            excluded |= (expected == 0) & (excluded.any(1, keepdims=True) | excluded.any(0))
            rule = Exclusion("", [first, second], [values[first], values[second]], excluded)
            rule.words = _words(facts, rule, counts > 0)
            rules.append(rule)
    return rules


def _spans(is_in: np.ndarray) -> list[tuple[int, int]]:
    """The starts and ends of the runs of True."""
    changes = np.flatnonzero(np.diff(np.r_[0, is_in, 0])).tolist()
    return list(zip(changes[::2], changes[1::2]))


def _open_hours_in_words(is_open: np.ndarray) -> str:
    open_days = np.any(is_open, axis=1)
    open_hours = np.any(is_open, axis=0)
    clauses = []
    if not open_days.all():
        spans = (dict.fromkeys([WEEKDAYS[start], WEEKDAYS[end - 1]]) for start, end in _spans(open_days))
        clauses.append(f"falls on {', '.join(' to '.join(span) for span in spans)}")
    if not open_hours.all():
        clauses.append(f"lies from {', '.join(f'{start}:00 to {end}:00' for start, end in _spans(open_hours))}")
    closed = np.argwhere(np.outer(open_days, open_hours) & ~is_open)
    if len(closed):
        day, hour = closed[0]
        clauses.append(f"never lies in {len(closed)} hour(s) of the week, such as {WEEKDAYS[day]} from {hour}:00")
    return ", and ".join(clauses)


def find_open_hours(facts: Facts) -> list[Rule]:
    rules: list[Rule] = []
    for place in facts.quantities:
        dates = facts.calendar(place)
        if dates is None or dates.period or dates.step >= 7 * SECONDS_A_DAY or dates.dtype.startswith("period"):
            continue
        cells = facts.table[:, place]
        wall = dates.wall_seconds(cells[~np.isnan(cells)])
        counts = np.zeros((7, 24))
        np.add.at(counts, tuple(calendar_field(wall, field).astype(int) for field in ("weekday", "hour")), 1)
        expected = np.outer(counts.sum(1), counts.sum(0)) / len(wall)
        is_open = (counts > 0) | ((expected > 0) & (expected < _LEAST_EXPECTED_IN_AN_HOUR))
        if dates.step >= SECONDS_A_DAY:  # days have no hours
            is_open[:] = is_open.any(1, keepdims=True)
        if not is_open.all():
            rules.append(OpenHours(f"{facts.name(place)} {_open_hours_in_words(is_open)}", place, dates, is_open))
    return rules

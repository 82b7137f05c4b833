"""Puts each person's rows in order, and finds what stays fixed, what never falls, and which column is the time."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from rgm_sdrl.sample.rules.facts import Facts
from rgm_sdrl.sample.rules.kinds import comparable

#: A column that rises this often and never falls does not do so by chance.
_FEWEST_RISES = 20
#: A number counts the time if this much more of its steps are alike than they would be among strangers' rows.
_LEAST_REGULARITY = 0.25


@dataclass(frozen=True, eq=False)
class Timeline:
    """Some rows of a table, person by person. Each method takes the whole table, and answers for these rows."""

    rows: np.ndarray
    #: The person of each of those rows.
    people: np.ndarray

    @classmethod
    def of(cls, people: np.ndarray, times: np.ndarray | None = None) -> "Timeline":
        """Rows at the same time keep the table's order."""
        rows = np.argsort(people, kind="stable") if times is None else np.lexsort([times, people])
        return cls(rows, people[rows])

    def of_some(self, is_kept: np.ndarray) -> "Timeline":
        return replace(self, rows=self.rows[is_kept], people=self.people[is_kept])

    @cached_property
    def starts(self) -> np.ndarray:
        """Where each person's first row stands among these."""
        return np.flatnonzero(np.diff(self.people, prepend=-1))

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts, append=len(self.rows))

    @cached_property
    def positions(self) -> np.ndarray:
        """For each row, how many of its person's come before it."""
        return np.arange(len(self.rows)) - self.starts.repeat(self.lengths)

    @cached_property
    def later(self) -> np.ndarray:
        """Where the rows stand that have one before them."""
        return np.flatnonzero(self.positions)

    def latest(self, table: np.ndarray) -> np.ndarray:
        """Each row, with its gaps filled by the person's last known values."""
        return pd.DataFrame(table[self.rows]).groupby(self.people).ffill().to_numpy()

    def steps(self, cells: np.ndarray) -> np.ndarray:
        """Of one column: from each value to the person's next."""
        steps = cells[self.rows[self.later]] - self.latest(cells)[self.later - 1, 0]
        return steps[~np.isnan(steps)]

    def differs(self, cells: np.ndarray) -> np.ndarray:
        """For each later row, whether this column differs from the row before."""
        values = comparable(cells[self.rows])
        return values[self.later] != values[self.later - 1]

    def never_falls(self, cells: np.ndarray) -> bool:
        steps = self.steps(cells)
        return bool((steps >= 0).all() and (steps > 0).sum() >= _FEWEST_RISES)


def kept_in_order(times: np.ndarray, filled: np.ndarray, people: np.ndarray) -> np.ndarray:
    """The `filled` times, each between its person's rows before and after, if the known `times` are in order.

    Examples:
        >>> kept_in_order(np.array([1, np.nan, np.nan, 5]), np.array([1.0, 3, 2, 5]), np.zeros(4, int)).tolist()
        [1.0, 3.0, 3.0, 5.0]
    """
    if (Timeline.of(people).steps(times) < 0).any():  # then a row's place says nothing of its time
        return filled
    capped = np.minimum(filled, pd.Series(times).groupby(people).bfill().fillna(np.inf))
    return capped.groupby(people).cummax().to_numpy()


def _share_of_usual_step(people: np.ndarray, cells: np.ndarray) -> float:
    """Once each person's values are sorted."""
    steps = Timeline.of(people, cells).steps(cells)
    return np.unique(steps[steps > 0], return_counts=True)[1].max(initial=0) / max(len(steps), 1)


def find_time(facts: Facts, people: np.ndarray, varying: list[int]) -> int | None:
    """A column of dates; or else a number that rises in even steps, as a year does; or else one that never falls.

    Only the last needs the rows to be in order already. Of equals, a year has fewer values than an age.
    """
    table = facts.table
    as_given = Timeline.of(people)
    filled = [place for place in varying if place in facts.quantities and np.isnan(table[:, place]).mean() < 0.5]
    rising = [place for place in filled if as_given.never_falls(table[:, place])]
    dates = [place for place in filled if facts.calendar(place)]
    if dates:
        return next((place for place in dates if place in rising), dates[0])

    strangers = np.random.default_rng(0).permutation(people)
    shares = {place: _share_of_usual_step(people, table[:, place]) for place in filled}
    even = [
        place
        for place, share in shares.items()
        if share - _share_of_usual_step(strangers, table[:, place]) > _LEAST_REGULARITY
    ]
    if even:
        return max(even, key=lambda place: (shares[place], -facts.distinct[place]))
    mostly_rising = [place for place in rising if (as_given.steps(table[:, place]) > 0).mean() > 0.5]
    return min(mostly_rising, key=facts.distinct.__getitem__, default=None)

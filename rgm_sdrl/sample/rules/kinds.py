"""The kinds of rule. Each can say which rows break it, and some can say what a column must be, given the others."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from rgm_sdrl.columns.codecs import Date
from rgm_sdrl.sample.calendars import calendar_field
from rgm_sdrl.sample.constraints import MISSING, Limits
from rgm_sdrl.sample.rules.expressions import Expression, columns_of, evaluate, solve


def comparable(cells: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(cells), MISSING, cells)


@dataclass(eq=False)
class Rule(ABC):
    #: What `rules_` shows. A rule without words only keeps a column within training's range.
    words: str

    @property
    @abstractmethod
    def columns(self) -> list[int]: ...

    @abstractmethod
    def broken(self, table: np.ndarray) -> np.ndarray:
        """For each row."""

    def limits(self, place: int, table: np.ndarray) -> Limits | None:
        """What it asks of one of its columns, given the others. A cell within these may still break it."""
        return None


@dataclass(eq=False)
class Condition(Rule):
    """An expression that is true in each row that has all its columns."""

    expression: Expression

    @cached_property
    def columns(self) -> list[int]:
        return columns_of(self.expression)

    def broken(self, table: np.ndarray) -> np.ndarray:
        return ~evaluate(self.expression, table).astype(bool) & ~np.isnan(table[:, self.columns]).any(1)


@dataclass(eq=False)
class Bounded(Rule):
    """An expression that lies within bounds, such as a sum less its total, or an end less its start."""

    expression: Expression
    #: None is no bound.
    low: float | None
    high: float | None

    @cached_property
    def columns(self) -> list[int]:
        return columns_of(self.expression)

    @property
    def _bounds(self) -> np.ndarray:
        return np.array([-np.inf if self.low is None else self.low, np.inf if self.high is None else self.high])

    def broken(self, table: np.ndarray) -> np.ndarray:
        values = evaluate(self.expression, table)
        return ((values < self._bounds[0]) | (values > self._bounds[1])) & np.isfinite(values)

    def limits(self, place: int, table: np.ndarray) -> Limits:
        intercepts, slopes = solve(self.expression, place, table)
        ends = (self._bounds[:, None] - intercepts) / slopes
        return Limits.between(ends.min(0), ends.max(0))


@dataclass(frozen=True)
class Key:
    """A column, or a field of its dates such as the weekday."""

    place: int
    field: str | None = None
    dates: Date | None = None

    def __call__(self, table: np.ndarray) -> np.ndarray:
        cells = table[:, self.place]
        if self.field is not None and self.dates is not None:
            cells = calendar_field(self.dates.wall_seconds(cells), self.field)
        return comparable(cells)


def _places_among(known: list[np.ndarray], rows: list[np.ndarray]) -> np.ndarray:
    """Both are lists of columns. A row that is not known gets -1."""
    return pd.MultiIndex.from_arrays(known).get_indexer(pd.MultiIndex.from_arrays(rows))


@dataclass(eq=False)
class Lookup(Rule):
    """One column, or two, that fix another."""

    keys: list[Key]
    target: int
    #: `[entries, keys]`, and the target's value for each entry, or NaN for one that has `choices`.
    entries: np.ndarray
    values: np.ndarray
    #: The target's value for all other keys, if it has just one there.
    default: float | None = None
    #: `[choices, 3]`, for the entries with several values, as a town's name that two states have. Each row holds an
    #: entry's number, one of its values, and the share of that and its earlier ones. They are sorted.
    choices: np.ndarray | None = None

    @property
    def columns(self) -> list[int]:
        return [*(key.place for key in self.keys), self.target]

    def _entry_numbers(self, table: np.ndarray) -> np.ndarray:
        """For each row, and -1 if its keys have no entry."""
        return _places_among(list(self.entries.T), [key(table) for key in self.keys])

    def fixed(self, table: np.ndarray) -> np.ndarray:
        """The target's value, which may be `MISSING`, or NaN where these keys do not fix it."""
        return np.append(self.values, np.nan if self.default is None else self.default)[self._entry_numbers(table)]

    def drawn(self, table: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """One of each row's `choices`, by their shares, or NaN if it has none."""
        assert self.choices is not None
        entries, values, shares = self.choices.T
        numbers = self._entry_numbers(table)
        picks = np.searchsorted(entries + shares, numbers + rng.random(len(table)), side="right")
        return np.where(np.isin(numbers, entries), values[picks.clip(max=len(values) - 1)], np.nan)

    def broken(self, table: np.ndarray) -> np.ndarray:
        cells = comparable(table[:, self.target])
        fixed = self.fixed(table)
        broken = ~np.isnan(fixed) & (fixed != cells)
        if self.choices is not None:
            entries, values, _ = self.choices.T
            numbers = self._entry_numbers(table).astype(float)
            broken |= np.isin(numbers, entries) & (_places_among([entries, values], [numbers, cells]) < 0)
        return broken

    def limits(self, place: int, table: np.ndarray) -> Limits | None:
        return Limits.exactly(self.fixed(table)) if place == self.target else None


@dataclass(eq=False)
class Exclusion(Rule):
    """Values of two columns that never meet in a row. A column's state is one of its `values`, or else any other."""

    places: list[int]
    values: list[np.ndarray]
    #: By the two states. The last of each is "any other".
    excluded: np.ndarray

    @property
    def columns(self) -> list[int]:
        return self.places

    def broken(self, table: np.ndarray) -> np.ndarray:
        first, second = (states_of(table[:, place], values) for place, values in zip(self.places, self.values))
        return self.excluded[first, second]

    def limits(self, place: int, table: np.ndarray) -> Limits:
        side = self.places.index(place)
        allowed = ~(self.excluded.T if side == 0 else self.excluded)
        own = np.append(self.values[side], np.nan)
        by_state = Limits.exactly(np.where(allowed.sum(1) == 1, own[allowed.argmax(1)], np.nan))
        by_state.present |= (own[0] == MISSING) & ~allowed[:, 0]
        return by_state[states_of(table[:, self.places[1 - side]], self.values[1 - side])]


def states_of(cells: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The place of each cell among the sorted `values`, or their number if it is none of them."""
    cells = comparable(cells)
    places = np.searchsorted(values, cells)
    return np.where(np.append(values, np.nan)[places] == cells, places, len(values))


@dataclass(eq=False)
class OpenHours(Rule):
    """The weekdays and hours in which a column's times lie."""

    place: int
    dates: Date
    #: `[7, 24]`, from Monday and from midnight, by the clocks of the column's zone.
    is_open: np.ndarray

    @property
    def columns(self) -> list[int]:
        return [self.place]

    def broken(self, table: np.ndarray) -> np.ndarray:
        wall = self.dates.wall_seconds(table[:, self.place])
        weekdays, hours = (calendar_field(np.nan_to_num(wall), field).astype(int) for field in ("weekday", "hour"))
        return ~self.is_open[weekdays, hours] & ~np.isnan(wall)


def any_broken(rules: list[Rule], table: np.ndarray) -> np.ndarray:
    broken = np.zeros(len(table), bool)
    for rule in rules:
        broken |= rule.broken(table)
    return broken

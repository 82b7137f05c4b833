"""What the flow learns in place of a table's columns: a formula's remainder, and the digits of a date.

A part has the place of its column. A date's further digits follow all columns.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from graphlib import TopologicalSorter

import numpy as np

from rgm_sdrl.columns.arrays import Matrix, dense
from rgm_sdrl.columns.codecs import Date
from rgm_sdrl.columns.quantiles import QuantileTransform
from rgm_sdrl.sample.calendars import Calendar, has_rhythm
from rgm_sdrl.sample.rules.expressions import evaluate
from rgm_sdrl.sample.rules.facts import Facts, as_written
from rgm_sdrl.sample.rules.sums import Formula


@dataclass(eq=False)
class Parts:
    """Each dict is by a column's place. With none filled, the parts are the columns."""

    formulas: dict[int, Formula] = field(default_factory=dict)
    calendars: dict[int, Calendar] = field(default_factory=dict)
    #: The grids that values keep to.
    decimals: dict[int, int] = field(default_factory=dict)
    dates: dict[int, Date] = field(default_factory=dict)
    #: For a formula's column without a grid: a remainder this small is an error of floating point.
    roundings: dict[int, float] = field(default_factory=dict)

    @classmethod
    def of(cls, facts: Facts, formulas: list[Formula]) -> "Parts":
        parts = cls({formula.target: formula for formula in formulas})
        next_place = facts.schema.width
        for place, digits in enumerate(facts.decimals):
            codec = facts.codec(place)
            if digits is not None:
                parts.decimals[place] = digits
            elif place in parts.formulas:
                parts.roundings[place] = sum(map(facts.rounding, [place, *parts.formulas[place].operands]))
            if not isinstance(codec, Date):
                continue
            parts.dates[place] = codec
            cells = facts.table[:, place]
            has_digits = codec.on_calendar and has_rhythm(codec) and place not in parts.formulas
            if has_digits and not QuantileTransform.fit(cells).levels:  # a few dates are learnt one by one
                parts.calendars[place] = Calendar.of(codec, cells, place, next_place)
                next_place += len(parts.calendars[place].places) - 1
        return parts

    def relaid(self, width: int, without_calendar: int | None = None) -> "Parts":
        """For a table that has grown to this width, and perhaps with one date as a single part."""
        calendars = {}
        next_place = width
        for place, calendar in self.calendars.items():
            if place != without_calendar:
                further = range(next_place, next_place + len(calendar.places) - 1)
                calendars[place] = replace(calendar, places=[place, *further])
                next_place = further.stop
        return replace(self, calendars=calendars)

    @cached_property
    def _digits(self) -> dict[int, tuple[int, int]]:
        """For each part that is a digit: its column, and which digit it is."""
        return {
            part: (place, number)
            for place, calendar in self.calendars.items()
            for number, part in enumerate(calendar.places)
        }

    @property
    def further(self) -> int:
        """How many more parts there are than columns."""
        return len(self._digits) - len(self.calendars)

    def of_column(self, place: int) -> list[int]:
        return self.calendars[place].places if place in self.calendars else [place]

    def column_of(self, part: int) -> int:
        return self._digits[part][0] if part in self._digits else part

    def prerequisites(self) -> dict[int, set[int]]:
        """For some parts, those that must be drawn before."""
        after = {
            place: {self.of_column(operand)[-1] for operand in formula.operands}
            for place, formula in self.formulas.items()
        }
        for calendar in self.calendars.values():
            after |= {later: {earlier} for earlier, later in zip(calendar.places, calendar.places[1:])}
        return after

    def rounded(self, place: int, values: np.ndarray) -> np.ndarray:
        return values.round(self.decimals[place]) + 0.0 if place in self.decimals else values

    def snapped(self, place: int, values: np.ndarray) -> np.ndarray:
        """The nearest values that the column can have."""
        return self.rounded(place, self.dates[place].snapped(values) if place in self.dates else values)

    def _offsets(self, place: int, table: np.ndarray) -> np.ndarray:
        """A formula's value. Where it has none, as for a missing addend, the remainder is the whole column."""
        values = evaluate(self.formulas[place].expression, table)
        return self.rounded(place, np.where(np.isfinite(values), values, 0))

    def part_for(self, part: int, values: np.ndarray, table: np.ndarray, parts: np.ndarray) -> np.ndarray:
        """What a part is if its column has these values. `table` and `parts` hold at least what comes before it."""
        if part in self._digits:
            place, number = self._digits[part]
            return self.calendars[place].digit(number, values, parts)
        if part not in self.formulas:
            return values
        remainders = self.rounded(part, values - self._offsets(part, table))
        return np.where(np.abs(remainders) <= self.roundings.get(part, 0), 0, remainders)

    def column_from(self, place: int, table: np.ndarray, parts: np.ndarray) -> np.ndarray:
        """The inverse of `part_for`, once all the column's parts are known."""
        if place in self.calendars:
            return self.snapped(place, self.calendars[place].seconds(parts))
        if place in self.formulas:
            return self.snapped(place, self._offsets(place, table) + parts[:, place])
        return self.snapped(place, parts[:, place]) if place in self.dates else parts[:, place]

    def as_written(self, numbers: Matrix) -> np.ndarray:
        return as_written(dense(numbers), [self.decimals.get(place) for place in range(numbers.shape[1])])

    def split(self, numbers: Matrix) -> Matrix:
        if not self.decimals and not self.formulas and not self.calendars:
            return numbers
        table = self.as_written(numbers)
        parts = np.hstack([table, np.empty((len(table), self.further))])
        for part in [*self.formulas, *self._digits]:
            parts[:, part] = self.part_for(part, table[:, self.column_of(part)], table, parts)
        return parts

    def join(self, parts: np.ndarray) -> np.ndarray:
        table = parts[:, : parts.shape[1] - self.further].copy()
        operands = {place: formula.operands for place, formula in self.formulas.items()}
        for place in TopologicalSorter(dict.fromkeys(self.dates, ()) | operands).static_order():
            table[:, place] = self.column_from(place, table, parts)
        return table

"""A training table, as the searches for rules see it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rgm_sdrl import rounding
from rgm_sdrl.columns.codecs import Codec, Date, Text
from rgm_sdrl.columns.numerals import fewest_decimals
from rgm_sdrl.columns.privacy.people import People, first_rows
from rgm_sdrl.columns.schema import Schema
from rgm_sdrl.rows import subsample
from rgm_sdrl.sample.rules.expressions import ROUNDING

#: In fewer rows, too much holds by chance.
FEWEST_ROWS = 20
#: A search looks at this many rows, and what it finds is then checked on all.
_SEARCHED_ROWS = 3000


def decimals_of(table: np.ndarray) -> list[int | None]:
    return [fewest_decimals(cells[~np.isnan(cells)]) for cells in table.T]


def as_written(table: np.ndarray, decimals: list[int | None]) -> np.ndarray:
    """In float64, with 0.1 for the 0.10000000149 that float32 makes of it."""
    table = np.array(table, float, order="F")
    for cells, digits in zip(table.T, decimals):
        if digits:
            rounded = cells.round(digits)
            with np.errstate(over="ignore"):
                np.copyto(cells, rounded, where=rounded.astype(np.float32) == cells)
    return table


@dataclass(eq=False)
class Facts:
    schema: Schema
    #: From `as_written`.
    table: np.ndarray
    decimals: list[int | None]
    people: People

    @classmethod
    def of(cls, schema: Schema, numbers: np.ndarray, people: People | None = None) -> "Facts":
        decimals = decimals_of(numbers.astype(float))
        return cls(schema, as_written(numbers, decimals), decimals, people or People())

    def once_each(self, *places: int) -> np.ndarray:
        """The rows that count as evidence on these columns: a person who repeats their values counts once."""
        return self.table[first_rows(self.table[:, list(places)], self.people.of(*places))]

    def is_pooled(self, places: list[int], table: np.ndarray) -> np.ndarray:
        """Marks the rows in which one of these columns has the level that stands for all its rare ones."""
        pooled = np.zeros(len(table), bool)
        for place in places:
            codec = self.codec(place)
            if isinstance(codec, Text) and codec.pool is not None:
                pooled |= table[:, place] == codec.pool
        return pooled

    @cached_property
    def sample(self) -> np.ndarray:
        return self.table[subsample(len(self.table), _SEARCHED_ROWS)]

    @cached_property
    def distinct(self) -> list[int]:
        """For each column, the number of its values, with the missing one."""
        return [len(np.unique(cells)) for cells in self.table.T]

    @cached_property
    def quantities(self) -> list[int]:
        """The columns of numbers, dates and durations that vary."""
        return [
            place
            for place, cells in enumerate(self.sample.T)
            if self.codec(place).kind in ("number", "date") and len(np.unique(cells[~np.isnan(cells)])) > 1
        ]

    def codec(self, place: int) -> Codec:
        return self.schema.codec(place)

    def calendar(self, place: int) -> Date | None:
        """The codec of a column of dates, unlike durations and times of day."""
        codec = self.codec(place)
        return codec if isinstance(codec, Date) and codec.on_calendar else None

    def unit(self, place: int) -> float:
        """The step between a column's values, or the rounding error of one that has none."""
        codec = self.codec(place)
        if isinstance(codec, Date) and codec.step:
            return codec.step
        digits = self.decimals[place]
        return self.rounding(place) if digits is None else 10.0**-digits

    def rounding(self, place: int) -> float:
        """How far floating-point arithmetic on this column may be off."""
        return self._roundings[place]

    @cached_property
    def _roundings(self) -> list[float]:
        roundings = []
        for cells, digits in zip(self.table.T, self.decimals):
            # A power of ten, so that no bound of a rule gives the largest value away.
            size = 10 ** np.ceil(np.log10(np.fmax.reduce(np.abs(cells), initial=1e-30)))
            with np.errstate(over="ignore"):
                is_single = digits is None and np.array_equal(cells.astype(np.float32), cells, equal_nan=True)
            share = rounding.SINGLE if is_single else ROUNDING if digits is None else 1e-14
            roundings.append(float(share * size))
        return roundings

    def name(self, place: int) -> str:
        return str(self.schema.names[place]) if self.schema.names else f"column {place}"

    def spell(self, place: int, value: float) -> str:
        if not np.isfinite(value):
            return "missing"
        codec = self.codec(place)
        if isinstance(codec, Text):
            return repr(codec.levels[int(value)])
        if place in self.schema.identifiers:
            return "filled"
        return f"{value:.12g}" if codec.kind == "number" else str(codec.decode(np.array([value]))[0])

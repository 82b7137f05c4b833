"""A codec for each kind of column: it turns cells into one number each, NaN for a missing value, and back."""

import datetime as dt
import math
import warnings
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from rgm_sdrl.columns import time_grids
from rgm_sdrl.columns.dates import SECONDS_A_DAY, YEARS_AHEAD, as_times_of_day
from rgm_sdrl.columns.dtypes import (
    categories_from_text,
    dtype_name,
    named_dtype,
    original_type,
    restored,
    standard_column,
)
from rgm_sdrl.columns.kinds import Kind, Parsed, as_labels, decimal_evidence, is_missing, parse
from rgm_sdrl.columns.numerals import EXACT_LIMIT, matches
from rgm_sdrl.errors import InputError
from rgm_sdrl.validation.copies import COMMON

#: This many of a text column's commonest levels each get an indicator.
_ALWAYS_INDICATED = 100
#: So do further levels, up to this many in all, that occur `COMMON` times.
_MOST_INDICATED = 1000
#: The floats that stand for two long whole numbers are at least this many steps of float64 apart.
_FLOAT_STEPS_APART = 4


def _parsed(column: pd.Series, kind: Kind | None = None, **date_options: Any) -> Parsed:
    """As `parse`, but an invalid or ambiguous cell is an error."""
    parsed = parse(column, kind, **date_options)
    name = f"column {column.name!r}"
    if parsed.unreadable.any():
        row = int(parsed.unreadable.argmax())
        held = "dates or times of one format" if parsed.kind == "date" else f"{parsed.kind}s"
        raise InputError(
            f"{name} holds {held} but for {str(column.iloc[row])[:40]!r} at row {row} (from 0); "
            "correct it, or give the column the dtype 'category'"
        )
    if parsed.kind == "number" and column.dtype.kind in "OU":
        points, _, doubtful = decimal_evidence(pd.Series(column.dropna().unique()).astype("string").str.strip())
        parsed.ambiguous = doubtful.iloc[0] if len(doubtful) and not points else None
    if parsed.ambiguous:
        raise InputError(f"{parsed.ambiguous!r} in {name} can be read in two ways; convert the column with pandas")
    return parsed


@dataclass(frozen=True)
class Number:
    #: The column's dtype once it was read, by `dtype_name`.
    dtype: str = "float64"
    #: Its type before that, by `original_type`, if that was another.
    original: str | None = field(default=None, kw_only=True)
    kind: ClassVar[Kind] = "number"
    description: ClassVar[str] = "number"

    def encode(self, column: pd.Series) -> np.ndarray:
        return _parsed(column, self.kind).values.to_numpy(float, na_value=np.nan)

    def decode(self, values: np.ndarray) -> Any:
        """An array of the column's own type."""
        return restored(self._cells(values), self.original)

    def _cells(self, values: np.ndarray) -> pd.Series:
        return pd.Series(values).astype(self.dtype)


@dataclass(frozen=True)
class Empty(Number):
    """A column without a value in training. Nothing was learnt from it, so it may hold anything later."""

    kind = description = "empty"

    def encode(self, column: pd.Series) -> np.ndarray:
        return np.full(len(column), np.nan)

    def _cells(self, values: np.ndarray) -> pd.Series:
        return pd.Series(index=range(len(values)), dtype=named_dtype(self.dtype))


@dataclass(frozen=True)
class Whole(Number):
    description = "whole number"

    def _cells(self, values: np.ndarray) -> pd.Series:
        dtype = named_dtype(self.dtype)
        if dtype.kind in "iu":  # a cast would wrap around
            limits = np.iinfo(getattr(dtype, "numpy_dtype", dtype))
            values = values.clip(limits.min, np.nextafter(float(limits.max), 0))
        return pd.Series(values.round() + 0.0).astype(dtype)  # adding zero turns -0.0 into 0.0


@dataclass(frozen=True)
class Digits(Whole):
    """Text of one length, such as postcodes. Near ones are alike, so they are learnt as numbers, but stay text."""

    def _cells(self, values: np.ndarray) -> pd.Series:
        texts = [np.nan if np.isnan(value) else f"{value:.0f}" for value in values.tolist()]
        return pd.Series(texts, dtype=named_dtype(self.dtype))


@dataclass(frozen=True)
class LongWhole(Whole):
    """Whole numbers that float64 would round. Each gets a float of its own, and only they are decoded."""

    #: The distinct values in training, in order.
    values: np.ndarray = field(kw_only=True, compare=False, repr=False)

    @cached_property
    def _floats(self) -> np.ndarray:
        floats = self.values.astype(float).tolist()
        for place in range(1, len(floats)):
            previous = floats[place - 1]
            floats[place] = max(floats[place], previous + _FLOAT_STEPS_APART * math.ulp(previous))
        return np.array(floats)

    def encode(self, column: pd.Series) -> np.ndarray:
        cells = _parsed(column, self.kind).values
        floats = cells.to_numpy(float, na_value=np.nan, copy=True)
        if cells.dtype.kind in "iu":
            # As Python's integers, since NumPy compares signed with unsigned ones through floats.
            places = pd.Index(self.values, dtype=object).get_indexer(pd.Index(cells.astype(object), dtype=object))
            floats[places >= 0] = self._floats[places[places >= 0]]
        return floats

    def _cells(self, values: np.ndarray) -> pd.Series:
        midpoints = (self._floats[:-1] + self._floats[1:]) / 2
        nearest = pd.Series(self.values[np.searchsorted(midpoints, values)]).astype(self.dtype)
        return nearest.mask(np.isnan(values))


@dataclass(frozen=True)
class Boolean(Number):
    kind = description = "boolean"

    def _cells(self, values: np.ndarray) -> pd.Series:
        return pd.Series(values.round().clip(0, 1)).astype(self.dtype)


@dataclass(frozen=True)
class Date(Number):
    """Dates and periods as seconds since 1970, durations as seconds, and times of day as seconds since midnight."""

    #: The values are `origin` plus whole multiples of this many seconds; 0 if they are free.
    step: float = 0
    day_first: bool | None = None
    origin: float = 0
    #: Whether the steps are those of the zone's clocks, as local midnights are, rather than of UTC.
    local: bool = False
    #: In place of a step: the period, such as "M", on whose first or `last_day` every date lies.
    period: str | None = None
    last_day: bool = False
    #: Two-digit years lie in the hundred years up to this one. None where nothing is known of the training dates:
    #: they then lie around today, any kind of time is taken, and one without a zone is in UTC.
    last_year: int | None = None
    kind = description = "date"

    def encode(self, column: pd.Series) -> np.ndarray:
        last_year = self.last_year or dt.date.today().year + 49
        times = _parsed(column, "date", day_first=self.day_first, last_year=last_year).values
        if self.last_year is not None and times.notna().any():
            times = self._as_in_training(times)
        return time_grids.as_seconds(times)

    def _as_in_training(self, times: pd.Series) -> pd.Series:
        """Dates without a zone are in that of training. A duration is never taken for a date, nor the reverse."""
        dtype = named_dtype(self.dtype)
        if _on_the_calendar(dtype) != _on_the_calendar(times.dtype):
            trained = "dates" if _on_the_calendar(dtype) else "durations or times of day"
            raise InputError(f"column {times.name!r} held {trained} in training, unlike now; check it")
        if isinstance(dtype, pd.DatetimeTZDtype) and times.dtype.kind == "M" and times.dt.tz is None:
            return time_grids.in_zone(times, dtype.tz)
        return times

    @property
    def on_calendar(self) -> bool:
        return _on_the_calendar(named_dtype(self.dtype))

    def snapped(self, seconds: np.ndarray) -> np.ndarray:
        """The nearest times that the column can hold."""
        if self.step and not self.local:
            return self._on_steps(seconds)
        return time_grids.as_seconds(self._cells(seconds))

    def wall_seconds(self, seconds: np.ndarray) -> np.ndarray:
        """What the clocks of the column's zone show at these times, as seconds since 1970."""
        zone = getattr(named_dtype(self.dtype), "tz", None)
        if zone is None:
            return seconds
        times = time_grids.from_seconds(seconds).dt.tz_localize("UTC").dt.tz_convert(zone)
        return time_grids.as_seconds(times.dt.tz_localize(None))

    def from_wall_seconds(self, seconds: np.ndarray) -> np.ndarray:
        zone = getattr(named_dtype(self.dtype), "tz", None)
        if zone is None:
            return seconds
        return time_grids.as_seconds(time_grids.in_zone(time_grids.from_seconds(seconds), zone))

    def _on_steps(self, seconds: np.ndarray) -> np.ndarray:
        return ((seconds - self.origin) / self.step).round() * self.step + self.origin if self.step else seconds

    def _on_grid(self, times: pd.Series) -> pd.Series:
        if self.period:
            return time_grids.period_edge(time_grids.nearest_periods(times, self.period, self.last_day), self.last_day)
        return time_grids.from_seconds(self._on_steps(time_grids.as_seconds(times)))

    def _cells(self, values: np.ndarray) -> pd.Series:
        dtype = named_dtype(self.dtype)
        if dtype.kind == "m":
            ticks_a_second = np.timedelta64(1, "s").astype(dtype).astype(float)
            return pd.Series((self._on_steps(values) * ticks_a_second).round().astype(dtype))
        if not _on_the_calendar(dtype):
            latest = self.origin + SECONDS_A_DAY - self.step
            within_a_day = self._on_steps(values.clip(0, latest)) % SECONDS_A_DAY
            return pd.Series(as_times_of_day(within_a_day), dtype=object)
        times = time_grids.from_seconds(values)
        if isinstance(dtype, pd.PeriodDtype):
            return time_grids.nearest_periods(times, dtype.freq, last_day=False)
        if self.local:
            wall_times = times.dt.tz_localize("UTC").dt.tz_convert(dtype.tz).dt.tz_localize(None)
            return time_grids.in_zone(self._on_grid(wall_times), dtype.tz).astype(dtype)
        times = self._on_grid(times)
        return (times.dt.tz_localize("UTC") if isinstance(dtype, pd.DatetimeTZDtype) else times).astype(dtype)


def _on_the_calendar(dtype: Any) -> bool:
    """Unlike durations and times of day."""
    return dtype.kind == "M" or isinstance(dtype, pd.PeriodDtype)


@dataclass(frozen=True)
class Text:
    """A cell's number is that of its level, or -1 for one that training did not see."""

    levels: list[Any]
    #: The numbers of the levels that get an indicator; None is all.
    indicated: list[int] | None = None
    dtype: str = "category"
    ordered: bool = False
    #: The type of the categories, where `levels` does not show it: intervals, for one, are held as text.
    level_type: str | None = None
    #: As in `Number`.
    original: str | None = None
    #: The number of the level that stands for all unknown values, if rare ones were pooled; and how many those were.
    pool: int | None = None
    pooled: int = 0
    kind: ClassVar[Kind] = "text"
    description: ClassVar[str] = "text"

    @cached_property
    def _categories(self) -> pd.Index:
        return categories_from_text(self.levels, self.level_type) if self.level_type else pd.Index(self.levels)

    @cached_property
    def _numbers(self) -> dict[Any, int]:
        """By each way of giving a level. The exact one comes last and wins, where two differ only in spelling."""
        ways = (as_labels(self._categories), as_labels(self.levels), self.levels, self._categories)
        return {level: number for levels in ways for number, level in enumerate(levels)}

    def number_of(self, value: Any) -> int | None:
        """That of one level, or None for a value that is none, pooled or not."""
        return self._numbers.get(value, self._numbers.get(as_labels([value]).iloc[0]))

    def encode(self, column: pd.Series) -> np.ndarray:
        codes, distinct = pd.factorize(standard_column(column))
        cells = distinct.tolist()
        labels = as_labels(pd.Series(cells, dtype=object))
        known = self._numbers
        numbers = np.array([known.get(cell, known.get(label, -1)) for cell, label in zip(cells, labels)], float)
        numbers[(numbers < 0) & is_missing(labels)] = np.nan
        if self.pool is not None:
            numbers[numbers < 0] = self.pool
        encoded = np.append(numbers, np.nan)[codes]  # a missing value has the code -1
        unseen = encoded < 0
        if unseen.any():
            message = f"column {column.name!r}: {unseen.sum()} row(s) have a category unseen in training, such as"
            example = column.iloc[unseen.argmax()]
            warnings.warn(f"{message} {example!r}; they count as none of the known ones", stacklevel=2)
        return encoded

    def decode(self, values: np.ndarray) -> Any:
        """An array of the column's own type."""
        codes = np.nan_to_num(values, nan=-1).astype(int)
        if self.dtype == "category":
            cells = pd.Series(pd.Categorical.from_codes(codes, self._categories, self.ordered))
        else:
            spelt = np.array([*self.levels, np.nan], object)[codes]
            cells = pd.Series(spelt, dtype=named_dtype(self.dtype))
        return restored(cells, self.original)


Codec = Number | Text


def indicated_levels(counts: np.ndarray) -> list[int] | None:
    commonest = np.argsort(-counts, kind="stable")[:_MOST_INDICATED]
    needed = np.where(np.arange(len(commonest)) < _ALWAYS_INDICATED, 1, COMMON)
    kept = commonest[counts[commonest] >= needed]
    return None if len(kept) == len(counts) else sorted(kept.tolist())


def _text_codec(cells: pd.Series, dtype: Any) -> Text:
    """For categorical `cells` that are decoded as `dtype`."""
    categories = cells.cat.categories
    levels = [level if isinstance(level, str | int | float) else str(level) for level in categories.tolist()]
    level_type = original_type(categories.to_series()) if categories.dtype == object else None
    if level_type is None and dtype == "category" and categories.dtype != pd.Index(levels).dtype:
        level_type = dtype_name(categories.dtype)
    codes = cells.cat.codes.to_numpy()
    counts = np.bincount(codes[codes >= 0], minlength=len(levels))
    return Text(levels, indicated_levels(counts), dtype_name(dtype), cells.cat.ordered, level_type)


def _last_year(times: pd.Series) -> int:
    """The end of a hundred years that hold the training dates, with some room for later ones."""
    this_year = dt.date.today().year
    if not _on_the_calendar(times.dtype):
        return this_year
    first = times.min().year
    last = times.max().year
    if last - first >= 100:
        return this_year
    return min(max(last + YEARS_AHEAD, this_year), first + 99)


def _date_codec(times: pd.Series, day_first: bool | None) -> Date:
    """`times` has no missing values."""
    codec = Date(dtype_name(times.dtype), day_first=day_first, last_year=_last_year(times))
    if isinstance(times.dtype, pd.PeriodDtype):
        return codec
    step, origin = time_grids.regular_step(times)
    if times.dtype.kind != "M":
        return replace(codec, step=step, origin=origin)
    wall_times = times.dt.tz_localize(None)
    period, last_day = time_grids.calendar_period(wall_times)
    if period:
        return replace(codec, period=period, last_day=last_day, local=times.dt.tz is not None)
    wall_step, wall_origin = time_grids.regular_step(wall_times)
    # Hourly steps stay in UTC, where the hour that the clocks repeat is two hours.
    if times.dt.tz is not None and (wall_step > step or wall_step >= SECONDS_A_DAY):
        return replace(codec, step=wall_step, origin=wall_origin, local=True)
    return replace(codec, step=step, origin=origin)


def has_long_integers(column: pd.Series) -> bool:
    """Whether float64 may round one of the values."""
    return column.dtype.kind in "iu" and bool(((column >= EXACT_LIMIT) | (column <= -EXACT_LIMIT)).any())


def _long_codec(column: pd.Series) -> Codec:
    """`column` has no missing values."""
    values = np.unique(column.to_numpy(getattr(column.dtype, "numpy_dtype", column.dtype)))
    # Values that repeat, and differ only in digits that no quantity has, are codes. As numbers they would look alike.
    if 2 * len(values) <= len(column) and len(np.unique(values.astype(float))) < len(values):
        return _text_codec(column.astype("category"), column.dtype)
    return LongWhole(dtype_name(column.dtype), values=values)


def number_codec(dtype: Any, whole: bool) -> Number:
    return Whole(str(dtype)) if whole else Number(str(dtype))


def _standard_codec(column: pd.Series) -> Codec:
    parsed = _parsed(column)
    present = parsed.values.dropna()
    if present.empty:
        return Empty(dtype_name(column.dtype))
    if parsed.mostly_digits:
        warnings.warn(f"column {column.name!r} mixes numbers with many words, and is read as text", stacklevel=3)
    if column.dtype == "category":
        return _text_codec(column, column.dtype)
    if parsed.kind == "text":
        spellings = column[parsed.values.notna().to_numpy()].astype("string").astype(object)
        return _text_codec(spellings.astype("category"), column.dtype)
    if parsed.kind == "date":
        return _date_codec(present, parsed.day_first)
    if parsed.kind == "boolean":
        return Boolean(str(present.dtype))
    if has_long_integers(present):
        return _long_codec(present)
    return number_codec(present.dtype, whole=not (present % 1).any())


def _are_digits_of_one_length(column: pd.Series) -> bool:
    texts = pd.Series(column.dropna().unique()).astype("string")
    texts = texts[~is_missing(texts)]
    return texts.str.len().nunique() == 1 and bool(matches(texts, "[0-9]{4,}").all())


def codec_for(column: pd.Series) -> Codec:
    standard = standard_column(column)
    codec = _standard_codec(standard)
    # Other numbers and dates that were written as text come back as numbers and dates, whatever held the text.
    was_text = pd.api.types.infer_dtype(column) == "string"
    if was_text and type(codec) is Whole and _are_digits_of_one_length(standard):
        codec = Digits(dtype_name(standard.dtype))
    elif was_text and codec.kind not in ("text", "empty"):
        return codec
    return replace(codec, original=original_type(column))

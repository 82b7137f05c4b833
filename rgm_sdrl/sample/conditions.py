"""What a sample is given, as limits on its cells, checked against what training saw."""

import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rgm_sdrl.columns.arrays import Data
from rgm_sdrl.columns.codecs import Codec, Text, Whole
from rgm_sdrl.columns.encoding import Encoding
from rgm_sdrl.errors import InputError
from rgm_sdrl.sample.constraints import MISSING, Limits
from rgm_sdrl.sample.rules.kinds import Rule
from rgm_sdrl.validation.copies import COMMON, row_codes

# A given number may lie this share of the training range beyond it.
_MARGIN = 0.1
_SHARE_OF_EXTREMES = 0.1


@dataclass
class Given:
    """Its columns are the flow's: those of the table, without any empty sparse ones."""

    #: `[distinct conditions, columns]`, and for each sample the number of its condition.
    conditions: Limits
    which: np.ndarray
    #: By column, the values of which a sample has any one. No interval can express that.
    choices: dict[int, np.ndarray] = field(default_factory=dict)
    #: By column, the samples whose given value was pooled in training, and those values.
    pooled: dict[int, tuple[np.ndarray, Any]] = field(default_factory=dict)


@dataclass
class _Column:
    name: str
    place: int
    codec: Codec
    #: The least and the greatest value that the model knows, and whether it knows missing ones.
    low: float
    high: float
    has_missing: bool

    def encode(self, values: Any) -> np.ndarray:
        with warnings.catch_warnings(action="ignore"):  # about a new level, which is an error here
            try:
                return self.codec.encode(pd.Series(values, name=self.name))
            except InputError as error:
                form = "dates such as 2024-03-31" if self.codec.kind == "date" else "plain numbers"
                raise InputError(f"given cannot read {list(values)[:3]} for {self.name!r}; write {form}") from error

    def refuse(self, value: Any) -> InputError:
        if isinstance(self.codec, Text) and self.codec.pooled:
            seen = f"never saw {value!r} in column {self.name!r}, or in fewer than {COMMON} rows"
            return InputError(f"training {seen}, which is too rare to honour; check it (one person's rows count once)")
        return InputError(f"training never saw {value!r}, or anything near it, in column {self.name!r}; check it")

    def exactly(self, values: pd.Series) -> Limits:
        cells = self.encode(values)
        unseen = np.isnan(cells) & (not self.has_missing)
        if isinstance(self.codec, Text):
            unseen |= cells < 0
        else:
            is_far = np.abs(cells - cells.clip(self.low, self.high)) > _MARGIN * (self.high - self.low)
            unseen |= (cells < 0) & (self.low >= 0) & (self.codec.kind == "number")
            # Any table has a few extremes, the training table too, and the model has forgotten those.
            if 0 < is_far.sum() <= _SHARE_OF_EXTREMES * len(cells):
                message = f"given has {is_far.sum()} value(s) of {self.name!r} beyond training's range, such as"
                warnings.warn(
                    f"{message} {values.tolist()[is_far.argmax()]!r}; their rows follow its edge", stacklevel=6
                )
            else:
                unseen |= is_far
            unseen |= isinstance(self.codec, Whole) & (cells % 1 > 0)
        if unseen.any():
            raise self.refuse(values.tolist()[unseen.argmax()])
        return Limits.exactly(np.where(np.isnan(cells), MISSING, cells))

    def is_pooled(self, values: pd.Series) -> np.ndarray:
        codec = self.codec
        if not isinstance(codec, Text) or codec.pool is None:
            return np.zeros(len(values), bool)
        in_pool = self.encode(values) == codec.pool
        unknown = [value for value in values[in_pool].unique() if codec.number_of(value) is None]
        return values.isin(unknown).to_numpy()

    def between(self, pair: Any) -> Limits:
        if len(pair) != 2:
            raise InputError(f"a range of {self.name!r} must be (low, high), not {pair!r}; None leaves an end open")
        low, high = (np.nan if end is None or end in (-np.inf, np.inf) else self.encode([end])[0] for end in pair)
        if low > high:
            raise InputError(f"the range {pair!r} of {self.name!r} starts above its end; turn it round")
        if low > self.high or high < self.low:
            raise InputError(f"training saw next to no {self.name!r} within {pair!r}, which is too rare to honour")
        limits = Limits.between(np.array([low]), np.array([high]))
        limits.present = np.array([True])
        return limits

    def one_of(self, values: Any) -> np.ndarray:
        """Their numbers. A tuple of two levels is a range only where the levels have an order."""
        if not len(values):
            raise InputError(f"given leaves {self.name!r} no value; name at least one")
        if not isinstance(self.codec, Text):
            limits = self.exactly(pd.Series(list(values)))
            return np.unique(np.where(limits.missing, MISSING, limits.low))
        is_range = self.codec.ordered and isinstance(values, tuple) and len(values) == 2
        numbers = [self.codec.number_of(value) for value in values]
        if is_range:
            ends = 0, len(self.codec.levels) - 1
            numbers = [end if value is None else number for end, value, number in zip(ends, values, numbers)]
        if None in numbers:
            raise self.refuse(list(values)[numbers.index(None)])
        known = [number for number in numbers if number is not None]
        if is_range and known[0] > known[1]:
            raise InputError(f"the range {values!r} of {self.name!r} starts above its end; turn it round")
        return np.arange(known[0], known[1] + 1.0) if is_range else np.unique(known).astype(float)


def used_places(encoding: Encoding, names: list[Any], option: str) -> list[int]:
    """Among the flow's columns. An empty column or one of identifiers cannot be given."""
    places = encoding.schema.places(names, option)
    for place in places:
        name = encoding.schema.label(place)
        if place in encoding.schema.identifiers:
            raise InputError(f"{option} names {name!r}, whose values are made up; leave it out, or see protect")
        if encoding.used is not None and place not in encoding.used:
            raise InputError(f"{option} names {name!r}, which is empty; leave it out")
    return places if encoding.used is None else np.searchsorted(encoding.used, places).tolist()


def _columns(names: list[Any], encoding: Encoding, ranges: np.ndarray) -> list[_Column]:
    places = used_places(encoding, names, "given")
    if len(places) < len(names):
        raise InputError("given names a column twice; leave one out")
    missing = np.zeros(encoding.used_width) if encoding.missing is None else encoding.missing
    lows, highs = ranges
    return [
        _Column(str(name), place, encoding.schema.codec(place), lows[place], highs[place], bool(missing[place]))
        for name, place in zip(names, places)
    ]


def _from_dict(given: dict[Any, Any], count: int, encoding: Encoding, ranges: np.ndarray) -> Given:
    found = Given(Limits.none((1, encoding.used_width)), np.zeros(count, int))
    for own, value in zip(_columns(list(given), encoding, ranges), given.values()):
        if not pd.api.types.is_list_like(value):
            if own.is_pooled(pd.Series([value])).any():
                raise own.refuse(value)
            found.conditions[:, own.place] = own.exactly(pd.Series([value]))
        elif isinstance(value, tuple) and not isinstance(own.codec, Text):
            found.conditions[:, own.place] = own.between(value)
        else:
            found.choices[own.place] = own.one_of(value if isinstance(value, tuple) else list(value))
    return found


def _from_frame(given: pd.DataFrame, count: int, encoding: Encoding, ranges: np.ndarray) -> Given:
    if not len(given):
        raise InputError("given has no rows; give one for each sample")
    if count not in (1, len(given)):
        raise InputError(f"given has {len(given)} rows, but n_samples is {count}; leave n_samples out")
    limits = Limits.none((len(given), encoding.used_width))
    pooled = {}
    for own, (_, values) in zip(_columns(list(given.columns), encoding, ranges), given.items()):
        limits[:, own.place] = own.exactly(values)
        rows = np.flatnonzero(own.is_pooled(values))
        if len(rows):
            pooled[own.place] = rows, values.iloc[rows].astype(object).to_numpy()
            message = f"given has {len(rows):,} value(s) of {own.name!r} that are rare or new, such as"
            warnings.warn(
                f"{message} {values.iloc[rows[0]]!r}; their rows follow all rare values together", stacklevel=4
            )
    which = row_codes(limits.exact_values)
    return Given(limits[np.unique(which, return_index=True)[1]], which, pooled=pooled)


def read_given(given: Data, count: int, encoding: Encoding, ranges: np.ndarray) -> Given:
    """`ranges` is `[2, columns]`: the least and the greatest value of each."""
    if isinstance(given, pd.DataFrame):
        return _from_frame(given, count, encoding, ranges)
    if given is not None and not isinstance(given, dict):
        raise InputError("given must be a dict with a value or a range a column, or a DataFrame with a row a sample")
    return _from_dict(given or {}, count, encoding, ranges)


def check_against(rules: list[Rule], given: Given) -> None:
    """The rules whose columns are all given, and so cannot be mended by drawing."""
    table = given.conditions.exact_values
    for rule in rules:
        if not rule.words:
            continue
        broken = (rule.broken(table) & given.conditions.is_exact[:, rule.columns].all(1))[given.which]
        for place in given.pooled.keys() & set(rule.columns):  # the model cannot tell two rare values apart
            broken[given.pooled[place][0]] = False
        if broken.all():
            raise InputError(f"next to no training row was like the given one, since {rule.words}; check it")
        if broken.any():
            message = f"{broken.sum():,} row(s) of given, such as row {broken.argmax()} (from 0), break the rule"
            warnings.warn(f"{message} that {rule.words}", stacklevel=5)

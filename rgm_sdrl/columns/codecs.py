"""A codec for each kind of column: it turns cells into one number each, NaN for a gap, and back."""

import warnings
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from rgm_sdrl.columns.kinds import Kind, Parsed, as_labels, decimal_evidence, is_gap, parse
from rgm_sdrl.errors import InputError

#: The commonest levels of a text column each get an indicator, and so do further ones that occur often enough.
_ALWAYS_INDICATED, _MOST_INDICATED, _OFTEN = 100, 1000, 5


def _parsed(column: pd.Series, kind: Kind | None = None, day_first: bool | None = None) -> Parsed:
    parsed, name = parse(column, kind, day_first=day_first), f"column {column.name!r}"
    if parsed.strays.any():
        row = int(parsed.strays.argmax())
        raise InputError(
            f"{name} holds {parsed.kind}s but for {str(column.iloc[row])[:40]!r} at row {row} (from 0); "
            "correct it, or give the column the dtype 'category'"
        )
    if parsed.kind == "number" and column.dtype.kind == "O":
        points, _, doubtful = decimal_evidence(as_labels(column.unique()))
        parsed.ambiguous = doubtful.iloc[0] if len(doubtful) and not points else None
    if parsed.ambiguous:
        raise InputError(f"{parsed.ambiguous!r} in {name} can be read in two ways; convert the column with pandas")
    return parsed


@dataclass(frozen=True)
class Number:
    dtype: str = "float64"
    kind: ClassVar[Kind] = "number"
    description: ClassVar[str] = "number"

    def encode(self, column: pd.Series) -> np.ndarray:
        return _parsed(column, self.kind).values.to_numpy(float, na_value=np.nan)

    def decode(self, values: np.ndarray) -> Any:
        return pd.array(values, self.dtype)


@dataclass(frozen=True)
class Whole(Number):
    description = "whole number"

    def decode(self, values: np.ndarray) -> Any:
        dtype = pd.api.types.pandas_dtype(self.dtype)
        if dtype.kind in "iu":  # a cast would wrap around
            limits = np.iinfo(getattr(dtype, "numpy_dtype", dtype))
            values = values.clip(limits.min, np.nextafter(float(limits.max), 0))
        return pd.Series(values.round() + 0.0).astype(dtype).array


@dataclass(frozen=True)
class Boolean(Number):
    kind = description = "boolean"

    def decode(self, values: np.ndarray) -> Any:
        return pd.Series(values.round().clip(0, 1)).astype(self.dtype).array


@dataclass(frozen=True)
class Date(Number):
    """Seconds since 1970, or those of a duration."""

    #: The values are whole multiples of this many seconds, or 0.
    step: int = 0
    day_first: bool | None = None
    kind = description = "date"

    def encode(self, column: pd.Series) -> np.ndarray:
        times = _parsed(column, "date", self.day_first).values
        if times.dtype.kind == "M":
            times = times.dt.tz_convert(None) if times.dt.tz else times
            times = times.dt.as_unit("us") - pd.Timestamp(0).as_unit("us")
        return times.dt.total_seconds().to_numpy(float, na_value=np.nan)

    def decode(self, values: np.ndarray) -> Any:
        seconds = (values / self.step).round() * self.step if self.step else values
        dtype, spans = pd.api.types.pandas_dtype(self.dtype), pd.Series((seconds * 1e6).round().astype("m8[us]"))
        times = spans if dtype.kind == "m" else spans + pd.Timestamp(0).as_unit("us")
        return (times.dt.tz_localize("UTC") if getattr(dtype, "tz", None) else times).astype(dtype).array


@dataclass(frozen=True)
class Text:
    """A cell's number is that of its level, or -1 for one that training did not see."""

    levels: list[Any]
    #: The numbers of the levels that get an indicator; None is all.
    indicated: list[int] | None = None
    dtype: str = "category"
    ordered: bool = False
    kind: ClassVar[Kind] = "text"
    description: ClassVar[str] = "text"

    def encode(self, column: pd.Series) -> np.ndarray:
        codes, distinct = pd.factorize(column, use_na_sentinel=False)
        # The exact spelling wins, where two levels differ only in it.
        known = {label: n for labels in (as_labels(self.levels), self.levels) for n, label in enumerate(labels)}
        labels = as_labels(distinct)
        numbers = np.array([known.get(cell, known.get(label, -1)) for cell, label in zip(distinct, labels)], float)
        numbers[(numbers < 0) & is_gap(labels)] = np.nan
        if (unseen := numbers[codes] < 0).any():
            message = f"column {column.name!r}: {unseen.sum()} row(s) have a category unseen in training, such as"
            example = column.iloc[unseen.argmax()]
            warnings.warn(f"{message} {example!r}; they count as none of the known ones", stacklevel=2)
        return numbers[codes]

    def decode(self, values: np.ndarray) -> Any:
        cells = pd.Categorical.from_codes(np.nan_to_num(values, nan=-1).astype(int), self.levels, self.ordered)
        return (
            cells
            if self.dtype == "category"
            else pd.Series(cells).astype(self.dtype).to_numpy(object)
            if self.dtype == "object"
            else pd.Series(cells).astype(self.dtype).array
        )


Codec = Number | Text


def _text_codec(column: pd.Series, cells: pd.Series) -> Text:
    if column.dtype != "category":  # the user's own spellings, less the marks of a gap
        cells = column.mask(cells.isna()).astype("string").astype(object).astype("category")
    levels = [level if isinstance(level, str | int | float) else str(level) for level in cells.cat.categories.tolist()]
    codes = cells.cat.codes.to_numpy()
    counts = np.bincount(codes[codes >= 0], minlength=len(levels))
    commonest = np.argsort(-counts, kind="stable")[:_MOST_INDICATED]
    kept = commonest[counts[commonest] >= np.where(np.arange(len(commonest)) < _ALWAYS_INDICATED, 1, _OFTEN)]
    return Text(
        levels, None if len(kept) == len(levels) else sorted(kept.tolist()), str(column.dtype), cells.cat.ordered
    )


def number_codec(dtype: Any, whole: bool) -> Number:
    return (Whole if whole else Number)(str(dtype) if dtype.kind in "iuf" else "float64")


def codec_for(column: pd.Series) -> Codec:
    parsed = _parsed(column)
    values = parsed.values
    if parsed.mostly_digits:
        warnings.warn(f"column {column.name!r} mixes numbers with many words, and is read as text", stacklevel=2)
    if parsed.kind == "text":
        return _text_codec(column, values)
    if parsed.kind == "date":
        seconds = Date().encode(values.dropna())
        step = next((step for step in (86_400, 3600, 60, 1) if not (seconds % step).any()), 0)
        return Date(str(values.dtype), step, parsed.day_first)
    if parsed.kind == "boolean":
        return Boolean(str(values.dtype))
    return number_codec(column.dtype, not (values.dropna() % 1).any())

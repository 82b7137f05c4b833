"""The values that a sample is given, checked against what training saw."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from rgm_sdrl.columns.arrays import Data
from rgm_sdrl.columns.codecs import Codec, Number, Whole
from rgm_sdrl.columns.encoding import Encoding
from rgm_sdrl.columns.quantiles import QuantileTransform
from rgm_sdrl.errors import InputError

# A given number may lie this share of the training range beyond it.
_MARGIN = 0.1
_SHOWN_NAMES = 15


def column_places(encoding: Encoding, names: list[Any], option: str) -> list[int]:
    if not names:
        return []
    places = {str(encoding.schema.label(place)): place for place in range(encoding.width)}
    for name in names:
        if str(name) not in places:
            shown = ", ".join(list(places)[:_SHOWN_NAMES])
            raise InputError(f"{option} names {name!r}, which is not among the columns: {shown}")
    return list(dict.fromkeys(places[str(name)] for name in names))


def _as_frame(given: Data, count: int) -> pd.DataFrame:
    if isinstance(given, dict) and not any(map(np.ndim, given.values())):
        return pd.DataFrame([given] * count)
    if not isinstance(given, pd.DataFrame):
        raise InputError("given must be a dict with one value a column, or a DataFrame with a row for each sample")
    if not len(given):
        raise InputError("given has no rows; give one for each sample")
    if count not in (1, len(given)):
        raise InputError(f"given has {len(given)} rows, but n_samples is {count}; leave n_samples out")
    return given


def _check_names(names: list[str], wanted: list[str]) -> None:
    """The flow draws a column after all those before it, so only its first few can be fixed."""
    if names and sorted(names) == sorted(wanted[: len(names)]):
        return
    others = [name for name in names if name not in wanted] or names
    fix = f"give {', '.join(wanted)}, or the first of them, alone" if wanted else "fit with condition_on"
    raise InputError(f"this sampler cannot be given {', '.join(others[:_SHOWN_NAMES])}; {fix}")


def _is_unseen(values: np.ndarray, codec: Codec, seen: QuantileTransform) -> np.ndarray:
    unseen = np.isnan(values) & ~np.isnan(seen.values).any()
    if codec.kind == "text":
        return unseen | ~(np.isin(values, seen.values) | np.isnan(values))
    if isinstance(codec, Whole):
        unseen |= values % 1 > 0
    low = np.fmin.reduce(seen.values)
    high = np.fmax.reduce(seen.values)
    return unseen | (np.abs(values - values.clip(low, high)) > _MARGIN * (high - low))


def given_cells(
    given: Data, count: int, encoding: Encoding, places: list[int], seen: list[QuantileTransform]
) -> np.ndarray:
    """`[samples, columns given]`, for the first few of the columns at `places`, whose training values are `seen`."""
    frame = _as_frame(given, count).rename(columns=str)
    wanted = [str(encoding.schema.label(place)) for place in places]
    _check_names(list(frame.columns), wanted)
    cells = []
    for name, place, own_values in zip(wanted[: frame.shape[1]], places, seen):
        codec = encoding.schema.codecs[place] if encoding.schema.codecs else Number()
        with warnings.catch_warnings(action="ignore"):  # about a new level, which is an error here
            values = codec.encode(frame[name])
        unseen = _is_unseen(values, codec, own_values)
        if unseen.any():
            value = frame[name].tolist()[unseen.argmax()]
            raise InputError(f"training never saw {value!r}, or anything near it, in column {name!r}; check it")
        cells.append(values)
    return np.column_stack(cells)

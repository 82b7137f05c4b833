"""Numbers in any of the containers that a user or a simulator gives, with the names of their last axis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rgm_sdrl.columns.arrays import Data
from rgm_sdrl.columns.names import column_names, places_by_name
from rgm_sdrl.errors import InputError
from rgm_sdrl.host import to_host


@dataclass(frozen=True, eq=False)
class Values:
    array: np.ndarray
    names: list[Any] | None = None

    def as_one_row(self) -> "Values":
        return Values(self.array[None], self.names)

    @property
    def are_lone_failures(self) -> bool:
        """Whether each row is a single NaN, which stands for a failed simulation of any shape."""
        return self.array.ndim == 1 and not np.isfinite(self.array).any()


def _as_array(data: Data, name: str) -> np.ndarray:
    """Floats, with NaN for a gap."""
    try:
        if isinstance(data, pd.DataFrame | pd.Series):
            if any(dtype.kind in "mM" for dtype in pd.DataFrame(data).dtypes):
                raise TypeError
            return np.array(data.to_numpy(float, na_value=np.nan))
        if isinstance(data, np.ma.MaskedArray):
            return np.ma.filled(data.astype(float), np.nan)
        return np.array(to_host(data), float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers alone, in rows of one shape; leave out text and dates") from error


def _fields(data: Data) -> list[tuple[str, Any]] | None:
    """The names and values of a dict, a named tuple, or a Series that is labelled with words."""
    if isinstance(data, tuple) and hasattr(data, "_asdict"):
        data = data._asdict()
    if isinstance(data, Mapping) or (isinstance(data, pd.Series) and data.index.dtype.kind == "O"):
        return [(str(label), value) for label, value in data.items()]
    return None


def _places(given: Sequence[Any], wanted: list[Any] | None, name: str) -> Sequence[int]:
    """Where each wanted name is among those given."""
    if wanted is None or list(given) == wanted:
        return range(len(given))
    places = places_by_name(pd.DataFrame(columns=list(given)), wanted, len(wanted), name)
    return range(len(given)) if places is None else places.tolist()


def read_values(data: Data, name: str, wanted: list[Any] | None = None) -> Values:
    """A copy of the numbers. If they have names, only the `wanted` ones are taken, in that order."""
    if isinstance(data, Values):
        return data
    if isinstance(data, pd.DataFrame):
        data = data.iloc[:, _places(data.columns, wanted, name)]
    elif fields := _fields(data):
        labels = [label for label, _ in fields]
        places = _places(labels, wanted, name)
        parts = [_as_array(fields[place][1], name) for place in places]
        if len({part.shape for part in parts}) > 1:
            raise InputError(f"the named parts of {name} differ in shape; give each the same, or each number a name")
        names = [labels[place] for place in places]
        if len(set(names)) < len(names):
            raise InputError(f"two values of {name} have the same name; rename one")
        return Values(np.stack(parts, -1), names)
    elif isinstance(data, list | tuple) and any(isinstance(row, pd.DataFrame) or _fields(row) for row in data):
        return concatenated([read_values(row, name, wanted).as_one_row() for row in data])
    return Values(_as_array(data, name), column_names(data))


def _in_order(part: Values, names: list[Any] | None) -> np.ndarray:
    if part.names is None or names is None or part.names == names:
        return part.array
    if set(map(str, part.names)) != set(map(str, names)):
        odd = min(set(map(str, part.names)) ^ set(map(str, names)))
        raise InputError(f"only some simulations have a value named {odd!r}; give each the same names")
    return part.array[..., _places(part.names, names, "x")]


def concatenated(parts: Sequence[Values]) -> Values:
    """The rows of all parts, with their values matched by name."""
    shaped = [part for part in parts if not part.are_lone_failures]
    names = next((part.names for part in shaped if part.names), None)
    shapes = {part.array.shape[1:] for part in shaped}
    if len(shapes) > 1:
        raise InputError(f"the simulations have the shapes {sorted(shapes)[:3]}; pad or summarize them to one")
    shape = next(iter(shapes), ())
    arrays = [
        np.full((len(part.array), *shape), np.nan) if shape and part.are_lone_failures else _in_order(part, names)
        for part in parts
    ]
    return Values(np.concatenate(arrays), names)

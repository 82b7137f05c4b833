"""A user's parameters and simulated values, as checked arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rgm_sdrl.columns.arrays import Data
from rgm_sdrl.columns.names import column_names, places_by_name
from rgm_sdrl.errors import InputError
from rgm_sdrl.host import to_host


def as_array(data: Data, name: str) -> np.ndarray:
    """Floats, with NaN for a gap."""
    try:
        if isinstance(data, pd.DataFrame | pd.Series):
            if any(dtype.kind in "mM" for dtype in pd.DataFrame(data).dtypes):
                raise TypeError
            return data.to_numpy(float, na_value=np.nan)
        return np.array(to_host(data), float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers alone, in rows of one shape; leave out text and dates") from error


@dataclass(eq=False)
class Layout:
    """The shape of one row of theta or of x, and the names of its columns if it has any."""

    name: str
    shape: tuple[int, ...]
    names: list[Any] | None

    @classmethod
    def fit(cls, data: Data, name: str) -> tuple["Layout", np.ndarray]:
        """One number for each row is one column."""
        if isinstance(data, pd.Series) and data.name is not None:
            data = data.to_frame()
        array = as_array(data, name)
        if not array.ndim or not array.size:
            raise InputError(f"{name} must have a row for each simulation, not the shape {array.shape}")
        array = array[:, None] if array.ndim == 1 else array
        return cls(name, array.shape[1:], column_names(data)), array

    @property
    def labels(self) -> list[Any]:
        return self.names or [f"{self.name}{number}" for number in range(1, self.shape[0] + 1)]

    def rows(self, data: Data, complete: bool = True) -> np.ndarray:
        """`[rows, *shape]`, from one row or several. Named columns are matched by name."""
        if isinstance(data, dict):
            data = pd.Series(data)
        if isinstance(data, pd.Series) and self.names and data.index.dtype.kind == "O":
            data = data.to_frame().T.infer_objects()
        if isinstance(data, pd.DataFrame) and self.names:
            places = places_by_name(data, self.names, self.shape[0], self.name)
            data = data if places is None else data.iloc[:, places]
        array = as_array(data, self.name)
        if array.shape == self.shape or (self.shape == (1,) and array.ndim < 2):
            array = array.reshape(-1, *self.shape)
        if array.shape[1:] != self.shape or not len(array):
            raise InputError(f"{self.name} has the shape {array.shape}, but that of one simulation is {self.shape}")
        if complete and not np.isfinite(array).all():
            row, column, *_ = np.argwhere(~np.isfinite(array))[0].tolist()
            where = repr(self.names[column]) if self.names else f"{column} (from 0)"
            raise InputError(
                f"{self.name} has a gap or inf in row {row}, at {where}; fill it, or fit without that value"
            )
        return array

    def table(self, rows: np.ndarray) -> Data:
        return rows if self.names is None else pd.DataFrame(rows, columns=self.names)

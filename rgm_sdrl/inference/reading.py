"""A user's parameters and simulated values, as checked arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rgm_sdrl.columns.arrays import Data
from rgm_sdrl.errors import InputError
from rgm_sdrl.inference.values import read_values


@dataclass(eq=False)
class Layout:
    """The shape of one row of theta or of x, and the names along its last axis if it has any."""

    name: str
    shape: tuple[int, ...]
    names: list[Any] | None

    @classmethod
    def fit(cls, data: Data, name: str) -> tuple["Layout", np.ndarray]:
        """One number for each row is one column."""
        values = read_values(data.to_frame() if isinstance(data, pd.Series) else data, name)
        array = values.array
        if not array.ndim or not array.size:
            raise InputError(f"{name} must have a row for each simulation, not the shape {array.shape}")
        array = array[:, None] if array.ndim == 1 else array
        return cls(name, array.shape[1:], values.names), array

    @property
    def labels(self) -> list[Any]:
        return self.names or [f"{self.name}{number}" for number in range(1, self.shape[0] + 1)]

    def rows(self, data: Data, complete: bool = True) -> np.ndarray:
        """`[rows, *shape]`, from one row or several. Named columns are matched by name."""
        array = read_values(data, self.name, self.names).array
        if array.shape == self.shape or (self.shape == (1,) and array.ndim < 2):
            array = array.reshape(-1, *self.shape)
        if array.shape[1:] != self.shape or not len(array):
            raise InputError(f"{self.name} has the shape {array.shape}, but that of one simulation is {self.shape}")
        if complete and not np.isfinite(array).all():
            row, *place = np.argwhere(~np.isfinite(array))[0].tolist()
            where = repr(self.names[place[-1]]) if self.names else f"{place[0]} (from 0)"
            raise InputError(
                f"{self.name} has a gap or inf in row {row}, at {where}; fill it, or fit without that value"
            )
        return array

    def table(self, rows: np.ndarray) -> Data:
        return rows if self.names is None else pd.DataFrame(rows, columns=self.names)

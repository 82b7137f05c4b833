"""A user's parameters and simulated values, as checked arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rgm_sdrl.columns.arrays import Data
from rgm_sdrl.errors import InputError
from rgm_sdrl.inference.series import has_few_channels
from rgm_sdrl.inference.values import Values, concatenated, read_values


@dataclass(eq=False)
class Layout:
    """The shape of one row of theta or of x, and the names along its last axis if it has any."""

    name: str
    shape: tuple[int, ...]
    names: list[Any] | None
    #: Whether the shape is `[trials, channels]`, of which an observation may have any number of trials.
    of_trials: bool = False

    @classmethod
    def fit(
        cls, data: Data, name: str, wanted: list[Any] | None = None, of_trials: bool = False
    ) -> tuple["Layout", np.ndarray]:
        """One number for each row is one column. `wanted` are the columns' names, if they are known."""
        values = read_values(data.to_frame() if isinstance(data, pd.Series) else data, name, wanted)
        array, names = values.array, wanted or values.names
        if not array.ndim or not array.size:
            raise InputError(f"{name} must have a row for each simulation, not the shape {array.shape}")
        array = array[:, None] if array.ndim == 1 else array
        if of_trials and array.ndim == 2:  # each column is a trial
            array, names = array[..., None], None
        if of_trials and (array.ndim > 3 or not has_few_channels(array)):
            raise InputError(f"trials=True needs each x as [trials] or [trials, few channels], not {array.shape[1:]}")
        return cls(name, array.shape[1:], names, of_trials), array

    @property
    def labels(self) -> list[Any]:
        return self.names or [f"{self.name}{number}" for number in range(1, self.shape[0] + 1)]

    def rows(self, data: Data, complete: bool = True) -> np.ndarray:
        """`[rows, *shape]`, from one row or several. Named columns are matched by name."""
        array = read_values(data, self.name, self.names).array
        shape = self.shape
        if self.of_trials:
            is_flat = shape[1] == 1 and array.ndim < 3 and array.shape[1:] != (1,)
            array = array[..., None] if is_flat else array
            array = np.atleast_2d(array)
            shape = (array.shape[-2], shape[1])
        if array.shape == shape or (shape == (1,) and array.ndim < 2):
            array = array.reshape(-1, *shape) if array.size else array
        if array.shape[1:] != shape or not array.size:
            raise InputError(f"{self.name} has the shape {array.shape}, but that of one simulation is {self.shape}")
        if complete and not np.isfinite(array).all():
            row, *place = np.argwhere(~np.isfinite(array))[0].tolist()
            where = repr(self.names[place[-1]]) if self.names else f"{place[0]} (from 0)"
            raise InputError(
                f"{self.name} has a gap or inf in row {row}, at {where}; fill it, or fit without that value"
            )
        return array

    def one(self, data: Data) -> np.ndarray:
        """`[1, *shape]`"""
        rows = self.rows(data)
        if len(rows) > 1:
            raise InputError(f"{self.name} must be one observation of the shape {self.shape}, not {len(rows)} of them")
        return rows

    def simulated(self, values: Values) -> np.ndarray:
        """`[rows, *shape]`, from further output of the simulator that gave this layout. Some of it may have failed."""
        is_flat = self.of_trials and values.array.ndim == 2
        is_one_number = self.shape in ((1,), (1, 1)) and values.array.ndim == 1
        shape = () if is_one_number else self.shape[:1] if is_flat else self.shape
        pattern = Values(np.zeros((1, *shape)), self.names)
        return concatenated([pattern, values]).array[1:].reshape(-1, *self.shape)

    def table(self, rows: np.ndarray) -> Data:
        return rows if self.names is None else pd.DataFrame(rows, columns=self.names)

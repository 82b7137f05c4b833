"""What cells are held to, by a user's condition or by a rule."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

#: Stands for a missing value where NaN would equal nothing, not even itself.
MISSING = -np.inf


@dataclass
class Limits:
    """Arrays of one shape. A cell that has a value lies from `low` to `high`."""

    low: np.ndarray
    high: np.ndarray
    #: The cells that must have a value, and those that must not.
    present: np.ndarray
    missing: np.ndarray

    @classmethod
    def none(cls, shape: Any) -> "Limits":
        return cls(np.full(shape, -np.inf), np.full(shape, np.inf), np.zeros(shape, bool), np.zeros(shape, bool))

    @classmethod
    def between(cls, low: np.ndarray, high: np.ndarray) -> "Limits":
        """NaN is no limit."""
        nowhere = np.zeros(low.shape, bool)
        return cls(np.fmax(low, -np.inf), np.fmin(high, np.inf), nowhere, nowhere)

    @classmethod
    def exactly(cls, values: np.ndarray) -> "Limits":
        """A value may be `MISSING`, and NaN is no limit."""
        present = np.isfinite(values)
        return cls(np.where(present, values, -np.inf), np.where(present, values, np.inf), present, values == MISSING)

    def __getitem__(self, index: Any) -> "Limits":
        return Limits(*(getattr(self, each.name)[index] for each in fields(self)))

    def __setitem__(self, index: Any, other: "Limits") -> None:
        for each in fields(self):
            getattr(self, each.name)[index] = getattr(other, each.name)

    def __and__(self, other: "Limits") -> "Limits":
        low = np.maximum(self.low, other.low)
        high = np.minimum(self.high, other.high)
        return Limits(low, high, self.present | other.present, self.missing | other.missing)

    def __len__(self) -> int:
        return len(self.low)

    @property
    def is_exact(self) -> np.ndarray:
        return self.missing | (self.present & (self.low == self.high))

    @property
    def is_limited(self) -> np.ndarray:
        return self.present | self.missing | (self.low > -np.inf) | (self.high < np.inf)

    @property
    def exact_values(self) -> np.ndarray:
        """NaN where a cell is missing, or not fixed."""
        return np.where(self.is_exact & ~self.missing, self.low, np.nan)

    def allow(self, values: np.ndarray) -> np.ndarray:
        within = (values >= self.low) & (values <= self.high) & ~self.missing
        return np.where(np.isnan(values), ~self.present, within)

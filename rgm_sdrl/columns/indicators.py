"""One-hot encoding: an indicator for each level of a text column, and one for each column with missing values."""

from dataclasses import dataclass

import numpy as np

from rgm_sdrl.columns.codecs import Codec, Text


@dataclass(eq=False)
class Indicators:
    """Turns a table's columns into a network's inputs, before they are scaled."""

    #: For each input, the column that it comes from.
    columns: np.ndarray
    #: What it indicates: the number of a level, or infinity for a missing value. NaN is the column's own value.
    levels: np.ndarray

    @classmethod
    def of(cls, width: int, codecs: list[Codec] | None, missing: np.ndarray | None) -> "Indicators":
        """The indicators of missing values come last."""
        levels = np.full(width, np.nan)
        counts = np.ones(width, int)
        if codecs:
            by_column = [_indicated_levels(codec) for codec in codecs]
            levels = np.concatenate(by_column)
            counts = np.array([len(column) for column in by_column])
        incomplete = np.flatnonzero([] if missing is None else missing)
        columns = np.concatenate([np.arange(width).repeat(counts), incomplete])
        return cls(columns, np.concatenate([levels, np.full(len(incomplete), np.inf)]))

    def __len__(self) -> int:
        return len(self.columns)

    @property
    def is_indicator(self) -> np.ndarray:
        return ~np.isnan(self.levels)

    def __call__(self, block: np.ndarray) -> np.ndarray:
        if not self.is_indicator.any():
            return block
        block = block[:, self.columns]
        indicated = np.where(np.isnan(block), np.inf, block) == self.levels
        return np.where(self.is_indicator, indicated, block)

    def inverse(self, inputs: np.ndarray, width: int) -> np.ndarray:
        """A text column gets the level whose indicator is largest."""
        matrix = np.full((len(inputs), width), np.nan)
        is_number = ~self.is_indicator
        matrix[:, self.columns[is_number]] = inputs[:, is_number]

        is_level = np.isfinite(self.levels)
        for column in np.unique(self.columns[is_level]):
            own = is_level & (self.columns == column)
            matrix[:, column] = self.levels[own][inputs[:, own].argmax(1)]

        for place in np.flatnonzero(np.isinf(self.levels)):
            matrix[inputs[:, place] > 0.5, self.columns[place]] = np.nan
        return matrix


def _indicated_levels(codec: Codec) -> np.ndarray:
    if isinstance(codec, Text):
        return np.array(codec.indicated or range(len(codec.levels)), float)
    return np.array([np.nan])

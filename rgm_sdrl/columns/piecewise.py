"""The piecewise-linear encoding of numeric columns (Gorishniy et al. 2022), with which an MLP learns sharp effects."""

from dataclasses import dataclass

import numpy as np

from rgm_sdrl.columns.arrays import Matrix
from rgm_sdrl.columns.statistics import sorted_sample

_ROWS_A_QUANTILE = 250
_FEWEST_QUANTILES = 8
_MOST_QUANTILES = 24
_MOST_BINS = 1500


@dataclass(eq=False)
class PiecewiseLinear:
    """One further input for each bin of a column, which rises by 1/2 across that bin."""

    #: For each bin: its column, its lower edge and its width.
    columns: np.ndarray
    starts: np.ndarray
    widths: np.ndarray
    #: Its mean height, which is also where a missing value stands.
    centres: np.ndarray

    @classmethod
    def fit(cls, matrix: Matrix, columns: np.ndarray) -> "PiecewiseLinear | None":
        """Edges lie at quantiles of a column and of its distinct values. Small and wide tables get few or none."""
        if not len(columns):
            return None
        count = min(_MOST_QUANTILES, matrix.shape[0] // _ROWS_A_QUANTILE, _MOST_BINS // (2 * len(columns)))
        if count < _FEWEST_QUANTILES:
            return None
        ordered, sizes = sorted_sample(matrix[:, columns])
        levels = np.linspace(0, 1, count + 1)
        bins = []
        for column, cells, size in zip(columns, ordered.T, sizes):
            values = cells[:size]
            distinct = np.unique(values)
            if len(distinct) <= 2:
                continue
            edges = np.union1d(*(np.quantile(part, levels, method="nearest") for part in (values, distinct)))
            starts = edges[:-1]
            widths = np.diff(edges)
            centres = ((values[:, None] - starts) / widths).clip(0, 1).mean(0)
            bins.append((np.full(len(starts), column), starts, widths, centres))
        return cls(*map(np.concatenate, zip(*bins))) if bins else None

    def __len__(self) -> int:
        return len(self.columns)

    def __call__(self, block: np.ndarray) -> np.ndarray:
        # In place, since there are hundreds of bins for each row.
        heights = block.take(self.columns, axis=1) - self.starts
        heights /= self.widths
        heights.clip(0, 1, out=heights)
        heights -= self.centres
        heights /= 2
        heights[np.isnan(heights)] = 0
        return heights

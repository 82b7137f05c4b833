"""Piecewise-linear bins of numeric columns (Gorishniy et al. 2022), with which an MLP learns sharp effects."""

from dataclasses import dataclass

import numpy as np

from rgm_sdrl.columns.arrays import Matrix
from rgm_sdrl.columns.statistics import sorted_sample

_MOST_EDGES, _MOST_RAMPS, _ROWS_AN_EDGE = 24, 1500, 250


@dataclass(eq=False)
class Ramps:
    """Each rises from 0 to 1/2 across one bin of one column."""

    columns: np.ndarray
    starts: np.ndarray
    widths: np.ndarray
    #: Their means, where a gap stands.
    centres: np.ndarray

    @classmethod
    def fit(cls, matrix: Matrix, columns: np.ndarray) -> "Ramps | None":
        """Edges lie at quantiles of a column and of its distinct values. Small and wide tables get few or none."""
        count = min(_MOST_EDGES, matrix.shape[0] // _ROWS_AN_EDGE, _MOST_RAMPS // (2 * len(columns) or 1))
        if count < 8 or not len(columns):
            return None
        ordered, sizes = sorted_sample(matrix[:, columns])
        levels, found = np.linspace(0, 1, count + 1), []
        for column, cells, size in zip(columns, ordered.T, sizes):
            if len(distinct := np.unique(values := cells[:size])) > 2:
                edges = np.union1d(*(np.quantile(part, levels, method="nearest") for part in (values, distinct)))
                centres = ((values[:, None] - edges[:-1]) / np.diff(edges)).clip(0, 1).mean(0)
                found.append((np.full(len(centres), column), edges[:-1], np.diff(edges), centres))
        return cls(*map(np.concatenate, zip(*found))) if found else None

    def __call__(self, block: np.ndarray) -> np.ndarray:
        heights = ((block[:, self.columns] - self.starts) / self.widths).clip(0, 1) - self.centres
        return np.nan_to_num(heights / 2, copy=False)

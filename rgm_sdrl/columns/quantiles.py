"""The quantile transform: each value of a column owns an interval of (0, 1), as wide as its share of the rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from rgm_sdrl.columns.arrays import Matrix, dense
from rgm_sdrl.columns.numerals import fewest_decimals, half_unit
from rgm_sdrl.columns.powers import PowerTransform
from rgm_sdrl.columns.privacy.extremes import without_lone_extremes
from rgm_sdrl.rows import blocks, subsample

#: A numeric column is learnt value by value if it has at most this many values, and this many rows for each.
_MOST_VALUES = 128
_ROWS_A_VALUE = 150
#: Fewer rows do where the counts of neighbouring values differ by this much, in log units, as those of disk sizes do.
_ROWS_A_JAGGED_VALUE = 20
_JAGGED = 0.5
#: With this few values, it always is.
_FEW_VALUES = 3
#: Beyond this many levels, the rarest are learnt as one.
_MOST_LEVELS = 255
#: A column with more distinct values keeps this many of them, and those that occur `_OFTEN` times.
_MOST_KNOTS = 20_000
_OFTEN = 10
#: The principal component that orders levels comes from this many numeric columns and rows.
_ORDERING_COLUMNS = 100
_ORDERING_ROWS = 5000
_CELLS_A_BLOCK = 20_000_000


def _is_jagged(counts: np.ndarray) -> bool:
    """Unlike ages, whose smooth distribution a spline learns from fewer rows."""
    logs = np.log(counts)
    return len(counts) > 2 and np.average(np.abs(np.diff(logs, 2)) / 2, weights=counts[1:-1]) > _JAGGED


@dataclass(eq=False)
class QuantileTransform:
    """One column's quantile transform. Missing values, if it has any, own the first interval."""

    #: Its distinct values, in the order of their intervals.
    values: np.ndarray
    counts: np.ndarray
    text: bool
    #: How many choices the column is learnt as, or 0 if it is learnt as a density.
    levels: int
    #: The digits after the point that its values have, if they are few.
    decimals: int | None = None

    @classmethod
    def fit(cls, cells: np.ndarray, position: np.ndarray | None = None) -> "QuantileTransform":
        """Text is ordered by the mean `position` of its rows."""
        missing = np.isnan(cells)
        values, inverse, counts = np.unique(cells[~missing], return_inverse=True, return_counts=True)
        if position is not None:
            rare = np.argsort(np.argsort(-counts, kind="stable")) >= _MOST_LEVELS - 2
            order = np.lexsort([np.bincount(inverse, position[~missing]) / counts, rare])
            values, counts = values[order], counts[order]
        elif len(values) > _MOST_KNOTS:  # each value that is kept stands for its neighbours too
            evenly_spaced = np.linspace(0, len(values) - 1, _MOST_KNOTS).astype(int)
            kept = np.union1d(evenly_spaced, np.flatnonzero(counts >= _OFTEN))
            values = values[kept]
            counts = np.add.reduceat(counts, kept)
        decimals = fewest_decimals(values)
        if missing.any():
            values = np.r_[np.nan, values]
            counts = np.r_[missing.sum(), counts]
        is_text = position is not None
        rows_a_value = _ROWS_A_JAGGED_VALUE if _is_jagged(counts) else _ROWS_A_VALUE
        few = len(values) <= max(min(_MOST_VALUES, len(cells) // rows_a_value), _FEW_VALUES)
        return cls(values, counts, is_text, min(len(values), _MOST_LEVELS) if is_text or few else 0, decimals)

    @cached_property
    def edges(self) -> np.ndarray:
        return np.r_[0, self.counts.cumsum()] / self.counts.sum()

    @property
    def missing_share(self) -> float:
        return float(self.edges[self._first])

    @property
    def _first(self) -> int:
        """The place of the first value that is not missing."""
        return int(np.isnan(self.values[0]))

    @property
    def _middles(self) -> np.ndarray:
        """Of the intervals of the values that are not missing."""
        edges = self.edges[self._first :]
        return (edges[:-1] + edges[1:]) / 2

    def places(self, cells: np.ndarray) -> np.ndarray:
        """The interval of each cell's value or of the nearest; the median's for a new level or missing value."""
        known = self.values[self._first :]
        median = int(np.searchsorted(self.edges, 0.5)) - 1
        if not len(known):
            return np.zeros(len(cells), int)
        order = np.argsort(known) if self.text else np.arange(len(known))
        nearest = order[np.searchsorted(known[order][:-1] / 2 + known[order][1:] / 2, cells)] + self._first
        places = np.where(self.text & (cells < 0), median, nearest)
        return np.where(np.isnan(cells), 0 if self._first else median, places)

    def intervals(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where each cell's interval starts, and its width."""
        places = self.places(cells)
        return self.edges[places], self.counts[places] / self.counts.sum()

    @cached_property
    def _comes_back_exactly(self) -> np.ndarray:
        """For each value. The others are lone ones, and are interpolated."""
        # Where only some values were kept, each also counts the rows of its neighbours.
        neighbours = 2 * self.counts.sum() // _MOST_KNOTS if len(self.values) >= _MOST_KNOTS else 0
        return (self.counts > 1 + neighbours) | np.isnan(self.values) | bool(self.levels)

    def ranks_between(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The interval of (0, 1) whose cells lie from `low` to `high`. For text that is one level, or all."""
        known = self.values[self._first :]
        if self.text or not len(known):
            starts, widths = self.intervals(low)
            return np.where(low == high, starts, self.missing_share), np.where(low == high, starts + widths, 1)
        exact = self._comes_back_exactly[self._first :]
        edges = self.edges[self._first :]
        knots = np.where(exact, [edges[:-1], edges[1:]], self._middles).T.ravel()
        half = half_unit(self.decimals, max(np.abs(known).max(), 1e-100))
        start, end = (np.interp(cells, known.repeat(2), knots, edges[0], 1) for cells in (low - half, high + half))
        return start, end

    def cells(self, scores: np.ndarray) -> np.ndarray:
        """From normal scores. A value that repeats comes back exactly, and lone ones are interpolated."""
        ranks = ndtr(scores)
        places = np.searchsorted(self.edges[1:-1], ranks)
        if self.levels:
            return self.values[places]
        between = np.interp(ranks, self._middles, self.values[self._first :])
        cells = np.where(self._comes_back_exactly[places], self.values[places], between)
        return cells if self.decimals is None else cells.round(self.decimals)

    def log_marginal(self, cells: np.ndarray) -> np.ndarray:
        """The log probability of a level, a missing value or a spike, and elsewhere the log density."""
        places = self.places(cells)
        rows = self.counts.sum()
        seen = (self.values[places] == cells) | np.isnan(cells) & bool(self._first)
        masses = np.log(np.where(seen, self.counts[places], 0.5) / rows)
        if self.levels:
            return masses
        # Between the quantiles a window apart; beyond the data, an exponential tail.
        window = rows**-0.4
        middles = self._middles
        known = self.values[self._first :]
        ranks = np.interp(cells, known, middles) + np.array([[-window], [window]])
        ranks = ranks.clip(middles[0], middles[-1])
        spans = np.diff(np.interp(ranks, middles, known), axis=0)[0]
        outside = np.maximum(known[0] - cells, cells - known[-1]).clip(0)
        densities = np.log(np.diff(ranks, axis=0)[0] / spans) - 4 * outside / spans
        return np.where(np.isnan(cells) | seen & (masses > np.log(window)), masses, densities)


Marginal = QuantileTransform | PowerTransform


def fit_quantile_transforms(matrix: Matrix, text: np.ndarray, private: np.ndarray | None = None) -> list[Marginal]:
    """`text` marks the columns of levels, and `private` those whose lone extremes must not be stored.

    Levels are ordered along the numeric columns' first principal component, so that like ones lie together.
    """
    columns = matrix if isinstance(matrix, np.ndarray) else matrix.tocsc()
    fitted = {}
    for place in np.flatnonzero(~text).tolist():
        cells = dense(columns[:, [place]])[:, 0].astype(float)
        is_private = private is not None and private[place]
        fitted[place] = QuantileTransform.fit(without_lone_extremes(cells) if is_private else cells)
    position = np.zeros(matrix.shape[0])
    some = list(fitted)[:_ORDERING_COLUMNS]
    if some and text.any():
        scores = normal_scores([fitted[n] for n in some], matrix[:, some])
        axis = np.linalg.svd(scores[subsample(len(scores), _ORDERING_ROWS)], full_matrices=False)[2][0]
        position = scores @ axis * np.sign(axis[np.abs(axis).argmax()])
    return [QuantileTransform.fit(matrix[:, n], position) if text[n] else fitted[n] for n in range(len(text))]


def cell_intervals(columns: Sequence[Marginal], matrix: Matrix, dtype: type = float) -> np.ndarray:
    """`[rows, 2, columns]`: where each cell's interval starts, and its width."""
    bounds: np.ndarray = np.empty((matrix.shape[0], 2, len(columns)), dtype)
    for rows in blocks(len(bounds), _CELLS_A_BLOCK // len(columns) + 1):
        for index, (column, cells) in enumerate(zip(columns, dense(matrix[rows]).astype(float).T)):
            bounds[rows, 0, index], bounds[rows, 1, index] = column.intervals(cells)
    return bounds


def normal_scores(columns: Sequence[Marginal], matrix: Matrix, rng: np.random.Generator | None = None) -> np.ndarray:
    """Of the middle of each cell's interval, or with `rng` of a random point in it."""
    starts, widths = cell_intervals(columns, matrix).swapaxes(0, 1)
    return ndtri(starts + widths * (0.5 if rng is None else rng.uniform(0.001, 0.999, starts.shape)))

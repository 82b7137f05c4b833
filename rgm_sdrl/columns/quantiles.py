"""The quantile transform: each value of a column owns an interval of (0, 1), as wide as its share of the rows."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from rgm_sdrl.columns.arrays import Matrix, dense
from rgm_sdrl.rows import blocks, subsample

#: A numeric column is learnt value by value if it has at most this many values, and this many rows for each.
_MOST_VALUES = 128
_ROWS_A_VALUE = 150
#: With this few values, it always is.
_FEW_VALUES = 3
#: Beyond this many levels, the rarest are learnt as one.
_MOST_LEVELS = 255
#: A column with more distinct values keeps this many of them, and those that occur `_OFTEN` times.
_MOST_KNOTS = 20_000
_OFTEN = 10
_MOST_DECIMALS = 6
#: Rounding multiplies by a power of ten, which could overflow beyond this.
_LARGEST_ROUNDED = 1e18
#: The principal component that orders levels comes from this many numeric columns and rows.
_ORDERING_COLUMNS = 100
_ORDERING_ROWS = 5000
_CELLS_A_BLOCK = 20_000_000


def _decimals(values: np.ndarray) -> int | None:
    """The fewest digits after the point that write every value, in double precision or else in single."""
    if np.abs(values).max(initial=0) >= _LARGEST_ROUNDED:
        return None
    for precision in (np.float64, np.float32):
        for digits in range(_MOST_DECIMALS + 1):
            if (values.round(digits).astype(precision) == values).all():
                return digits
    return None


@dataclass(eq=False)
class QuantileTransform:
    """One column's quantile transform. Missing values, if it has any, own the first interval."""

    #: Its distinct values, in the order of their intervals.
    values: np.ndarray
    counts: np.ndarray
    text: bool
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
        decimals = _decimals(values)
        if missing.any():
            values = np.r_[np.nan, values]
            counts = np.r_[missing.sum(), counts]
        return cls(values, counts, position is not None, decimals)

    @property
    def edges(self) -> np.ndarray:
        return np.r_[0, self.counts.cumsum()] / self.counts.sum()

    @property
    def levels(self) -> int:
        """How many choices the column is learnt as, or 0 if it is learnt as a density."""
        few = len(self.values) <= max(min(_MOST_VALUES, self.counts.sum() // _ROWS_A_VALUE), _FEW_VALUES)
        return min(len(self.values), _MOST_LEVELS) if self.text or few else 0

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

    def cells(self, scores: np.ndarray) -> np.ndarray:
        """From normal scores. A value that repeats comes back exactly, and lone ones are interpolated."""
        ranks = ndtr(scores)
        places = np.searchsorted(self.edges[1:-1], ranks)
        if self.levels:
            return self.values[places]
        between = np.interp(ranks, self._middles, self.values[self._first :])
        # Where only some values were kept, each also counts the rows of its neighbours.
        neighbours = 2 * self.counts.sum() // _MOST_KNOTS if len(self.values) >= _MOST_KNOTS else 0
        lone = self.counts[places] <= 1 + neighbours
        cells = np.where(lone & (places >= self._first), between, self.values[places])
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


def fit_quantile_transforms(matrix: Matrix, text: np.ndarray) -> list[QuantileTransform]:
    """`text` marks the columns of levels.

    Levels are ordered along the numeric columns' first principal component, so that like ones lie together.
    """
    columns = matrix if isinstance(matrix, np.ndarray) else matrix.tocsc()
    fitted = {
        n: QuantileTransform.fit(dense(columns[:, [n]])[:, 0].astype(float)) for n in np.flatnonzero(~text).tolist()
    }
    position = np.zeros(matrix.shape[0])
    some = list(fitted)[:_ORDERING_COLUMNS]
    if some and text.any():
        scores = normal_scores([fitted[n] for n in some], matrix[:, some])
        axis = np.linalg.svd(scores[subsample(len(scores), _ORDERING_ROWS)], full_matrices=False)[2][0]
        position = scores @ axis * np.sign(axis[np.abs(axis).argmax()])
    return [QuantileTransform.fit(matrix[:, n], position) if text[n] else fitted[n] for n in range(len(text))]


def cell_intervals(columns: list[QuantileTransform], matrix: Matrix, dtype: type = float) -> np.ndarray:
    """`[rows, 2, columns]`: where each cell's interval starts, and its width."""
    bounds: np.ndarray = np.empty((matrix.shape[0], 2, len(columns)), dtype)
    for rows in blocks(len(bounds), _CELLS_A_BLOCK // len(columns) + 1):
        for index, (column, cells) in enumerate(zip(columns, dense(matrix[rows]).astype(float).T)):
            places = column.places(cells)
            bounds[rows, 0, index] = column.edges[places]
            bounds[rows, 1, index] = column.counts[places] / column.counts.sum()
    return bounds


def normal_scores(
    columns: list[QuantileTransform], matrix: Matrix, rng: np.random.Generator | None = None
) -> np.ndarray:
    """Of the middle of each cell's interval, or with `rng` of a random point in it."""
    starts, widths = cell_intervals(columns, matrix).swapaxes(0, 1)
    return ndtri(starts + widths * (0.5 if rng is None else rng.uniform(0.001, 0.999, starts.shape)))

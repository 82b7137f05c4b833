"""Makes any column exactly Gaussian: each of its values owns an interval of (0, 1), as wide as its share."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from rgm_sdrl.columns.arrays import Matrix, dense
from rgm_sdrl.columns.schema import Schema
from rgm_sdrl.rows import blocks, subsample

# A numeric column of at most this many values, and with this many rows for each, is learnt value by value.
_MOST_VALUES, _ROWS_A_VALUE = 128, 150
# Beyond this many levels, the rarest are learnt as one.
_MOST_LEVELS, _MOST_KNOTS = 255, 20_000


@dataclass(eq=False)
class Intervals:
    """One column. A gap, if it has any, owns the first interval."""

    #: Its distinct values, in the order of their intervals.
    values: np.ndarray
    counts: np.ndarray
    text: bool
    #: The digits after the point that its values have, if they are few.
    decimals: int | None = None

    @classmethod
    def fit(cls, cells: np.ndarray, position: np.ndarray | None = None) -> "Intervals":
        """Text is ordered by the mean `position` of its rows."""
        gaps = np.isnan(cells)
        values, inverse, counts = np.unique(cells[~gaps], return_inverse=True, return_counts=True)
        if position is not None:
            rare = np.argsort(np.argsort(-counts, kind="stable")) >= _MOST_LEVELS - 2
            order = np.lexsort([np.bincount(inverse, position[~gaps]) / counts, rare])
            values, counts = values[order], counts[order]
        elif len(values) > _MOST_KNOTS:  # each value that is kept stands for its neighbours too
            kept = np.union1d(np.linspace(0, len(values) - 1, _MOST_KNOTS).astype(int), np.flatnonzero(counts > 9))
            values, counts = values[kept], np.add.reduceat(counts, kept)
        decimals = (
            next((n for n in range(7) if (values.round(n) == values).all()), None)
            if np.abs(values).sum() < 1e18
            else None
        )
        if gaps.any():
            values, counts = np.r_[np.nan, values], np.r_[gaps.sum(), counts]
        return cls(values, counts, position is not None, decimals)

    @property
    def edges(self) -> np.ndarray:
        return np.r_[0, self.counts.cumsum()] / self.counts.sum()

    @property
    def levels(self) -> int:
        """How many choices the column is learnt as, or 0 if it is learnt as a density."""
        few = len(self.values) <= max(min(_MOST_VALUES, self.counts.sum() // _ROWS_A_VALUE), 3)
        return min(len(self.values), _MOST_LEVELS) if self.text or few else 0

    @property
    def _first(self) -> int:
        return int(np.isnan(self.values[0]))

    def places(self, cells: np.ndarray) -> np.ndarray:
        """The interval of each cell's value or of the nearest, and for a new level or gap the median's."""
        known, usual = self.values[self._first :], int(np.searchsorted(self.edges, 0.5)) - 1
        if not len(known):
            return np.zeros(len(cells), int)
        order = np.argsort(known) if self.text else np.arange(len(known))
        nearest = order[np.searchsorted(known[order][:-1] / 2 + known[order][1:] / 2, cells)] + self._first
        places = np.where(self.text & (cells < 0), usual, nearest)
        return np.where(np.isnan(cells), 0 if self._first else usual, places)

    def cells(self, scores: np.ndarray) -> np.ndarray:
        """From normal scores. A value that repeats comes back exactly, and lone ones are interpolated."""
        edges, ranks = self.edges, ndtr(scores)
        places = np.searchsorted(edges[1:-1], ranks)
        if self.levels:
            return self.values[places]
        middles = (edges[:-1] + edges[1:])[self._first :] / 2
        between = np.interp(ranks, middles, self.values[self._first :])
        lone = self.counts[places] <= 1 + 2 * self.counts.sum() // _MOST_KNOTS * (len(self.values) >= _MOST_KNOTS)
        cells = np.where(lone & (places >= self._first), between, self.values[places])
        return cells if self.decimals is None else cells.round(self.decimals)

    def log_marginal(self, cells: np.ndarray) -> np.ndarray:
        """The log probability of a level, a gap or a spike, and elsewhere the log density."""
        places, rows, edges = self.places(cells), self.counts.sum(), self.edges
        seen = (self.values[places] == cells) | np.isnan(cells) & bool(self._first)
        masses, window = np.log(np.where(seen, self.counts[places], 0.5) / rows), rows**-0.4
        if self.levels:
            return masses
        # Between the quantiles a window apart; beyond the data, an exponential tail.
        middles, known = (edges[:-1] + edges[1:])[self._first :] / 2, self.values[self._first :]
        ranks = np.interp(cells, known, middles) + np.array([[-window], [window]])
        ranks = ranks.clip(middles[0], middles[-1])
        spans = np.diff(np.interp(ranks, middles, known), axis=0)[0]
        outside = np.maximum(known[0] - cells, cells - known[-1]).clip(0)
        densities = np.log(np.diff(ranks, axis=0)[0] / spans) - 4 * outside / spans
        return np.where(np.isnan(cells) | seen & (masses > np.log(window)), masses, densities)


def fit_intervals(schema: Schema, matrix: Matrix) -> list[Intervals]:
    """Levels are ordered along the numeric columns' first principal component, so that like ones lie together."""
    text, columns = schema.text, matrix if isinstance(matrix, np.ndarray) else matrix.tocsc()
    fitted = {n: Intervals.fit(dense(columns[:, [n]])[:, 0].astype(float)) for n in np.flatnonzero(~text).tolist()}
    position, some = np.zeros(matrix.shape[0]), list(fitted)[:100]
    if some and text.any():
        scores = normal_scores([fitted[n] for n in some], matrix[:, some])
        axis = np.linalg.svd(scores[subsample(len(scores), 5000)], full_matrices=False)[2][0]
        position = scores @ axis * np.sign(axis[np.abs(axis).argmax()])
    return [Intervals.fit(matrix[:, n], position) if text[n] else fitted[n] for n in range(schema.width)]


def cell_intervals(columns: list[Intervals], matrix: Matrix, dtype: type = float) -> np.ndarray:
    """`[rows, 2, columns]`: where each cell's interval starts, and its width."""
    bounds: np.ndarray = np.empty((matrix.shape[0], 2, len(columns)), dtype)
    for rows in blocks(len(bounds), 20_000_000 // len(columns) + 1):
        for index, (column, cells) in enumerate(zip(columns, dense(matrix[rows]).astype(float).T)):
            places = column.places(cells)
            bounds[rows, 0, index], bounds[rows, 1, index] = (
                column.edges[places],
                column.counts[places] / column.counts.sum(),
            )
    return bounds


def normal_scores(columns: list[Intervals], matrix: Matrix, rng: np.random.Generator | None = None) -> np.ndarray:
    """Of the middle of each cell's interval, or with `rng` of a random point in it."""
    starts, widths = cell_intervals(columns, matrix).swapaxes(0, 1)
    return ndtri(starts + widths * (0.5 if rng is None else rng.uniform(0.001, 0.999, starts.shape)))

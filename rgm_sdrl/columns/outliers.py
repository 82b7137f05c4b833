"""Values far beyond the rest of their column, which would otherwise set its scale."""

from dataclasses import dataclass

import numpy as np

from rgm_sdrl.columns import statistics
from rgm_sdrl.columns.arrays import Matrix

#: An outlier lies this many times its column's usual range beyond that range.
OUTLIER_RANGES = 20
# The usual range leaves out one value in this many at each end, given enough rows.
_TRIMMED_ONE_IN = 100
_ROWS_FOR_TRIMMING = 20


def _trimmed(counts: np.ndarray) -> np.ndarray:
    return np.where(counts >= _ROWS_FOR_TRIMMING, np.maximum(counts // _TRIMMED_ONE_IN, 1), 0)


def usual_ends(matrix: Matrix, among_others: bool) -> np.ndarray:
    """`[2, columns]`: about the 1st and the 99th percentile, or 0 for an empty column.

    Most rows may share one value, as the zeros of counts do. With `among_others`, the percentiles are then those
    of the other rows; if these are too few to say what is usual, both ends are the shared value.
    """
    ordered, counts = statistics.sorted_sample(matrix)
    columns = np.arange(len(counts))
    median = ordered[counts // 2, columns]
    others = ((ordered < median) | (ordered > median)).sum(0)
    is_inflated = among_others & (2 * others < counts)
    trimmed = _trimmed(np.where(is_inflated, others, counts))
    ends = np.stack([ordered[trimmed, columns], ordered[counts - 1 - trimmed, columns]])
    return np.nan_to_num(np.where(is_inflated & (others < _ROWS_FOR_TRIMMING), median, ends))


def _outwards(ends: np.ndarray, distance: np.ndarray) -> np.ndarray:
    return np.stack([ends[0] - distance, ends[1] + distance])


def _spans(ends: np.ndarray, dtype: np.dtype) -> np.ndarray:
    return np.where(statistics.constant(ends[0], ends[1], dtype), 0, ends[1] - ends[0])


@dataclass(eq=False)
class Caps:
    """Brings the outliers of x in to the edge of the other values, in training and in new rows alike."""

    #: `[2, columns]`: a value below the first row or above the second is an outlier.
    fences: np.ndarray
    #: `[2, columns]`: where it is put.
    bounds: np.ndarray
    #: The columns that had one in training.
    capped: np.ndarray

    @classmethod
    def fit(cls, matrix: Matrix, extremes: np.ndarray, exempt: np.ndarray, same_unit: bool = False) -> "Caps":
        """Columns that are `exempt` hold the numbers of levels. With `same_unit`, all go by the widest range."""
        ends = usual_ends(matrix, among_others=True)
        ranges = _spans(ends, matrix.dtype)
        if same_unit:
            ranges = np.full_like(ranges, ranges.max())
        # In a column that rarely varies, the rare values are the information: only new rows can go beyond them.
        rarely_varies = ranges == 0
        ends = np.where(rarely_varies, extremes, ends)
        ranges = np.where(rarely_varies, _spans(extremes, matrix.dtype), ranges)
        ranges = np.where(exempt | (ranges == 0), np.inf, ranges)

        fences = _outwards(ends, OUTLIER_RANGES * ranges)
        capped = (extremes[0] < fences[0]) | (extremes[1] > fences[1])
        inliers = statistics.extremes(matrix, within=fences) if capped.any() else extremes
        margins = _outwards(ends, ranges)
        bounds = np.stack([np.minimum(margins[0], inliers[0]), np.maximum(margins[1], inliers[1])])
        return cls(fences, bounds, capped)

    def outliers(self, block: np.ndarray) -> np.ndarray:
        return (block < self.fences[0]) | (block > self.fences[1])

    def __call__(self, block: np.ndarray) -> np.ndarray:
        outliers = self.outliers(block)
        return np.where(outliers, block.clip(*self.bounds), block) if outliers.any() else block


@dataclass(eq=False)
class Tails:
    """Tames the tails of y for a loss, and keeps their order. The predictor puts back what `compressed` takes out."""

    #: `[2, columns]`: a lone outlier, such as a typing error, is brought in to these.
    bounds: np.ndarray
    #: `[2, columns]`: beyond these, a column with further outliers grows only logarithmically.
    knees: np.ndarray
    #: Each column's usual range.
    ranges: np.ndarray

    @classmethod
    def fit(cls, numbers: np.ndarray) -> "Tails | None":
        """None where no column has an outlier."""
        ends = usual_ends(numbers, among_others=False)
        ranges = _spans(ends, numbers.dtype)
        ranges = np.where(ranges > 0, ranges, np.inf)
        fences = _outwards(ends, OUTLIER_RANGES * ranges)
        if not ((numbers < fences[0]) | (numbers > fences[1])).any():
            return None

        # A heavy tail thins out by degrees. A lone outlier is an outlier even beside the range of all other rows.
        ordered = np.sort(numbers, axis=0)
        others = ordered[[1, -2]]
        far_from_others = _outwards(others, OUTLIER_RANGES * (others[1] - others[0]))
        is_lone = np.stack([ordered[0] < far_from_others[0], ordered[-1] > far_from_others[1]])
        unbounded = np.array([[-np.inf], [np.inf]])
        bounds = np.where(is_lone & np.isfinite(ranges), others, unbounded)

        kept = numbers.clip(*bounds)
        is_heavy = np.stack([kept.min(0) < fences[0], kept.max(0) > fences[1]])
        knees = np.where(is_heavy, _outwards(ends, ranges), unbounded)
        return cls(bounds, knees, np.where(np.isfinite(ranges), ranges, 1.0))

    def capped(self, numbers: np.ndarray) -> np.ndarray:
        return numbers.clip(*self.bounds)

    def compressed(self, numbers: np.ndarray) -> np.ndarray:
        numbers = self.capped(numbers)
        inner = numbers.clip(*self.knees)
        excess = (numbers - inner) / self.ranges
        return inner + self.ranges * np.sign(excess) * np.log1p(np.abs(excess))

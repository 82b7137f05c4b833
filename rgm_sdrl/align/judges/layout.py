"""The clusters that a cloud falls into."""

import warnings
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score
from threadpoolctl import threadpool_limits

#: A cloud is cut into whichever of these numbers of clusters has the best silhouette, on this many rows.
_COUNTS = (2, 3, 4, 6, 9)
_SILHOUETTE_ROWS = 200
_FEW = 3
#: The gap between two clusters is this middle part of the way between their centres.
_GAP_WIDTH = 1 / 3
#: It is empty if it has under this share of the smallest cluster's rows. A uniform cloud, cut in two, has a third.
_EMPTY_GAP = 0.2


class Layout(NamedTuple):
    #: The best cut into three clusters or more. Two lie alike wherever they are put, so no null can rearrange them.
    clusters: KMeans
    #: Whether the cloud is two or three clusters with gaps between them.
    has_few_clusters: bool

    @classmethod
    def of(cls, rows: np.ndarray) -> "Layout":
        with warnings.catch_warnings(action="ignore"), threadpool_limits(1, "openmp"):  # rows may repeat
            cuts = {count: KMeans(min(count, len(rows)), n_init=1, random_state=count).fit(rows) for count in _COUNTS}
        silhouettes = {count: _silhouette(rows, cut.labels_) for count, cut in cuts.items()}
        best = max(_COUNTS, key=silhouettes.__getitem__)
        best_above_two = max(_COUNTS[1:], key=silhouettes.__getitem__)
        return cls(cuts[best_above_two], best <= _FEW and _has_gaps(rows, cuts[best]))


def _silhouette(rows: np.ndarray, members: np.ndarray) -> float:
    members = members[:_SILHOUETTE_ROWS]
    return silhouette_score(rows[:_SILHOUETTE_ROWS], members) if 1 < len(set(members)) < len(members) else -1


def _has_gaps(rows: np.ndarray, cut: KMeans) -> bool:
    """k-means cuts any cloud. Only between true clusters do few rows lie near the cut."""
    centres = cut.cluster_centers_
    squares = cdist(rows, centres, "sqeuclidean")
    nearest, second = squares.argsort(1)[:, :2].T
    # This difference is 0 on the cut, and the squared distance between the two centres at the nearer centre.
    margins = np.diff(np.sort(squares, 1)[:, :2])[:, 0]
    in_gap = margins < _GAP_WIDTH * cdist(centres, centres, "sqeuclidean")[nearest, second]
    return bool(in_gap.sum() < _EMPTY_GAP * np.bincount(cut.labels_).min())

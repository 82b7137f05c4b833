"""Whether an observation is unlike every simulation, and so perhaps one that the simulator cannot produce."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.neighbors import NearestNeighbors

from rgm_sdrl.inference.scales import ValueScale
from rgm_sdrl.inference.statistics import MOST_VALUES, Statistics

_NEIGHBOURS = 3
#: The local test compares an x's distances to this many neighbours with those that the neighbours have themselves.
_LOCAL_NEIGHBOURS = 10
#: Simulations may coincide, so this share of the usual distance is added to theirs.
_LEAST_LOCAL_DISTANCE = 0.1
_ROUNDING = 1e-5
#: Beyond the farthest of n held-out simulations by this share over the root of n, an x is beyond them all.
_EDGE_MARGIN = 3
_MOST_REFERENCES = 3000
_MOST_STORED_VALUES = 400_000


def _shares_beyond(values: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """The share of the sorted `usual` that are at least as large. Few of them can only roughly mark the edge."""
    values = values - _ROUNDING
    shares = (len(usual) - np.searchsorted(usual, values) + 1) / (len(usual) + 1)
    return np.where(values > (1 + _EDGE_MARGIN / len(usual) ** 0.5) * usual[-1], 0, shares)


class _LocalOutliers:
    """Distances in units of the neighbours' own, as in the local outlier factor (Breunig et al. 2000).

    Under a wide prior some simulations are far noisier than others, and would hide an x too noisy for its place.
    """

    def __init__(self, references: np.ndarray) -> None:
        self.search = NearestNeighbors(n_neighbors=min(_LOCAL_NEIGHBOURS, len(references) - 1)).fit(references)
        distances, neighbours = self.search.kneighbors()
        self.reaches = distances.mean(1) + _LEAST_LOCAL_DISTANCE * distances.mean() + _ROUNDING
        self.usual = np.sort(self._factors(distances, neighbours))

    def _factors(self, distances: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
        return distances.mean(1) / self.reaches[neighbours].mean(1)

    def p_values(self, points: np.ndarray) -> np.ndarray:
        # Rounded as the references were, so that a copy of one lies at no distance from it.
        return _shares_beyond(self._factors(*self.search.kneighbors(points.astype(np.float32))), self.usual)


@dataclass(eq=False)
class Neighbourhood:
    """Some simulations in one space of statistics, and how far held-out ones lie from them."""

    statistics: Statistics
    scale: ValueScale
    references: np.ndarray
    held_out_distances: np.ndarray

    @classmethod
    def fit(cls, statistics: Statistics, training: np.ndarray, held_out: np.ndarray) -> "Neighbourhood":
        values = statistics(training[:_MOST_REFERENCES])
        scale = ValueScale.fit(values)
        references = scale.z_scores(values[: _MOST_STORED_VALUES // values.shape[1]]).astype(np.float32)
        neighbourhood = cls(statistics, scale, references, np.zeros(0))
        neighbourhood.held_out_distances = np.sort(neighbourhood.distances(held_out))
        return neighbourhood

    def distances(self, x: np.ndarray) -> np.ndarray:
        search = NearestNeighbors(n_neighbors=_NEIGHBOURS).fit(self.references)
        return search.kneighbors(self.scale.z_scores(self.statistics(x)))[0].mean(1)

    @cached_property
    def _local(self) -> _LocalOutliers:
        return _LocalOutliers(self.references)

    def p_values(self, x: np.ndarray) -> np.ndarray:
        """`[2, rows]`: the share of simulations that lie at least as far out, overall and beside their neighbours."""
        overall = _shares_beyond(self.distances(x), self.held_out_distances)
        return np.stack([overall, self._local.p_values(self.scale.z_scores(self.statistics(x)))])


def neighbourhoods(chosen: Statistics, training: np.ndarray, held_out: np.ndarray) -> list[Neighbourhood]:
    """In x as it is, and in the statistics that the posterior goes by. Each misses what the other finds."""
    spaces = [] if chosen.name == "all" else [chosen]
    if training[0].size <= MOST_VALUES:
        spaces.append(Statistics("all"))
    return [Neighbourhood.fit(statistics, training, held_out) for statistics in spaces]

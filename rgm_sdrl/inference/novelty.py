"""Whether an observation is unlike every simulation, and so perhaps one that the simulator cannot produce."""

from dataclasses import dataclass

import numpy as np
from sklearn.neighbors import NearestNeighbors

from rgm_sdrl.inference.scales import ValueScale
from rgm_sdrl.inference.statistics import MOST_VALUES, Statistics

_NEIGHBOURS = 3
_ROUNDING = 1e-5
#: Beyond the farthest of n held-out simulations by this share over the root of n, an x is beyond them all.
_EDGE_MARGIN = 3
_MOST_REFERENCES = 3000
_MOST_STORED_VALUES = 400_000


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

    def p_values(self, x: np.ndarray) -> np.ndarray:
        """The share of simulations that lie at least as far out. Few held-out ones can only roughly mark the edge."""
        usual = self.held_out_distances
        distances = self.distances(x) - _ROUNDING
        shares = (len(usual) - np.searchsorted(usual, distances) + 1) / (len(usual) + 1)
        return np.where(distances > (1 + _EDGE_MARGIN / len(usual) ** 0.5) * usual[-1], 0, shares)


def neighbourhoods(chosen: Statistics, training: np.ndarray, held_out: np.ndarray) -> list[Neighbourhood]:
    """In x as it is, and in the statistics that the posterior goes by. Each misses what the other finds."""
    spaces = [] if chosen.name == "all" else [chosen]
    if training[0].size <= MOST_VALUES:
        spaces.append(Statistics("all"))
    return [Neighbourhood.fit(statistics, training, held_out) for statistics in spaces]

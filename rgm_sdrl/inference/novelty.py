"""Whether an observation is unlike every simulation, and so perhaps one that the simulator cannot produce."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors

from rgm_sdrl import rounding
from rgm_sdrl.inference.scales import ValueScale
from rgm_sdrl.inference.statistics import MOST_VALUES, Statistics
from rgm_sdrl.rows import NEIGHBOURS, subsample

_NEIGHBOURS = 3
#: Beyond the farthest of n held-out simulations by this share over the root of n, an x is beyond them all.
_EDGE_MARGIN = 3
_MOST_REFERENCES = 3000
_MOST_STORED_VALUES = 400_000


def _shares_beyond(values: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """The share of the sorted `usual` that are at least as large. Few of them can only roughly mark the edge."""
    values = values - rounding.COARSE
    shares = (len(usual) - np.searchsorted(usual, values) + 1) / (len(usual) + 1)
    return np.where(values > (1 + _EDGE_MARGIN / len(usual) ** 0.5) * usual[-1], 0, shares)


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

    def nearest(self, x: np.ndarray) -> np.ndarray:
        """The places among the training simulations of those nearest to one x: as many as the root of their number."""
        gaps = np.square(self.references - self.scale.z_scores(self.statistics(x))).sum(1)
        return gaps.argsort()[: round(len(gaps) ** 0.5)]

    def distances(self, x: np.ndarray) -> np.ndarray:
        search = NearestNeighbors(n_neighbors=_NEIGHBOURS).fit(self.references)
        return search.kneighbors(self.scale.z_scores(self.statistics(x)))[0].mean(1)

    @cached_property
    def _local(self) -> LocalOutlierFactor:
        """Under a wide prior the noisiest simulations would hide an x that is too noisy for its own place."""
        distinct = np.unique(self.references, axis=0)  # copies would be infinitely dense
        return LocalOutlierFactor(min(NEIGHBOURS, len(distinct) - 1), novelty=True).fit(distinct)

    def p_values(self, x: np.ndarray) -> np.ndarray:
        """`[2, rows]`: the share of simulations that lie at least as far out, overall and beside their neighbours."""
        overall = _shares_beyond(self.distances(x), self.held_out_distances)
        if not np.ptp(self.references, axis=0).any():
            return np.stack([overall, overall])
        factors = -self._local.score_samples(self.scale.z_scores(self.statistics(x)).astype(np.float32))
        return np.stack([overall, _shares_beyond(factors, np.sort(-self._local.negative_outlier_factor_))])


def neighbourhoods(chosen: Statistics, training: np.ndarray, held_out: np.ndarray) -> list[Neighbourhood]:
    """In x as it is, and in the statistics that the posterior goes by. Each misses what the other finds."""
    spaces = [] if chosen.name == "all" else [chosen]
    if training[0].size <= MOST_VALUES:
        spaces.append(Statistics("all"))
    return [Neighbourhood.fit(statistics, training, held_out) for statistics in spaces]


def of_trials(examples: np.ndarray, x: np.ndarray) -> tuple[list[Neighbourhood], np.ndarray]:
    """Those of simulated trials, and the observations x, both cut down to the same number of trials."""
    count = min(examples.shape[1], x.shape[1])
    training, held_out = np.array_split(examples[:, :count].astype(float), 2)
    return [Neighbourhood.fit(Statistics("trials"), training, held_out)], x[:, subsample(x.shape[1], count)]

"""The released path and name of `Graphs`, which a user's `Discrepancy` is handed."""

from rgm_sdrl.measures.graphs import Block, JoinedSample, Pairs, weighted_mean  # noqa: F401
from rgm_sdrl.measures.graphs import Graphs as Coupling  # noqa: F401

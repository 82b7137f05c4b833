"""The aligner's initializers. Each is a `Start`: it proposes pairs of maps, and does nothing else."""

from collections.abc import Sequence
from typing import Any

from rgm_sdrl.align.initializers.axes import AxesStart
from rgm_sdrl.align.initializers.gromov import GromovStart
from rgm_sdrl.align.initializers.orthogonal import MOST_COLUMNS, orthogonal_maps
from rgm_sdrl.align.scoring import Scorer
from rgm_sdrl.errors import component, listed
from rgm_sdrl.measures.names import is_default_cost
from rgm_sdrl.rgm import MapPair, Problem, Start

__all__ = ["ConsensusStart", "GromovStart", "MixedStart", "start_of"]

# In fewer dimensions, directions alone say too little.
_FEWEST_COLUMNS = 8
_ORTHOGONAL_SHARE = 0.25


class ConsensusStart(Start):
    """Proposes orthogonal maps, from the consensus of many matchings of clusters.

    Clouds of over 4,096 columns get the proposals of `GromovStart`.
    """

    def propose(self, problem: Problem, count: int, seed: int) -> Sequence[MapPair]:
        if max(problem.x.width, problem.y.width) > MOST_COLUMNS:
            return GromovStart().propose(problem, count, seed)
        scorer = Scorer(problem)
        return sorted(orthogonal_maps(problem, seed), key=lambda maps: -scorer.score(maps).total)


class MixedStart(Start):
    """The default: some restarts begin at orthogonal maps, and the others at Gromov-Wasserstein's."""

    def propose(self, problem: Problem, count: int, seed: int) -> Sequence[MapPair]:
        widths = problem.x.width, problem.y.width
        if max(widths) > MOST_COLUMNS:
            return GromovStart().propose(problem, count, seed)
        if min(widths) < _FEWEST_COLUMNS:
            orthogonal = AxesStart().propose(problem, count, seed)
            from_axes = count // 2
            return [
                *orthogonal[:from_axes],
                *GromovStart().propose(problem, count - from_axes, seed),
                *orthogonal[from_axes:],
            ]
        orthogonal = ConsensusStart().propose(problem, count, seed)
        from_gromov = count - min(int(_ORTHOGONAL_SHARE * count), len(orthogonal))
        return [*GromovStart().propose(problem, from_gromov, seed), *orthogonal]


STARTS = {"auto": MixedStart, "consensus": ConsensusStart, "gw": GromovStart, "random": Start}


def start_of(estimator: Any) -> Start:
    """The initializer that its `init` names. Under the user's own network or loss, "auto" proposes no linear map."""
    own_parts = [estimator.network, estimator.network_back, estimator.cost_y, *listed(estimator.terms)]
    is_customized = any(part is not None for part in own_parts) or estimator.lam_cycle
    if estimator.init == "auto" and (is_customized or not is_default_cost(estimator.cost)):
        return GromovStart()
    return component("init", estimator.init, Start, STARTS)

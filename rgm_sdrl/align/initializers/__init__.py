"""The aligner's initializers. Each is a `Start`: it proposes pairs of maps, and does nothing else."""

from collections.abc import Sequence
from typing import Any

from rgm_sdrl.align.initializers.gromov import GromovStart
from rgm_sdrl.align.initializers.rotations import rotations, sharpened
from rgm_sdrl.errors import component, listed
from rgm_sdrl.measures.names import is_default_cost
from rgm_sdrl.rgm import MapPair, Problem, Start

__all__ = ["ConsensusStart", "GromovStart", "has_own_loss", "start_of"]


class RandomStart(Start):
    """Proposes nothing, so the networks start from random weights, as in the paper."""

    loss_decides = True


class ConsensusStart(Start):
    """The default. It proposes rotations, from the principal axes or from many matchings of clusters.

    Where a linear map would have over 4,096 x 4,096 entries, it gives the proposals of `GromovStart`.
    """

    suits_any_view = True

    def propose(self, problem: Problem, count: int, seed: int) -> Sequence[MapPair]:
        if not problem.admits_linear_maps:
            return GromovStart().propose(problem, count, seed)
        return rotations(problem, count, seed)

    def polish(self, problem: Problem, maps: MapPair, seed: int) -> MapPair:
        return sharpened(problem, maps, seed)


STARTS = {"auto": ConsensusStart, "consensus": ConsensusStart, "gw": GromovStart, "random": RandomStart}


def has_own_parts(estimator: Any) -> bool:
    """Whether it has the user's own network, cost or terms, which a rotation knows nothing of."""
    parts = [estimator.network, estimator.network_back, estimator.cost_y, *listed(estimator.terms)]
    return any(part is not None for part in parts) or bool(estimator.lam_cycle) or not is_default_cost(estimator.cost)


def has_own_loss(estimator: Any) -> bool:
    """Whether it sets anything that only a training on RGM's whole loss would heed."""
    names = "lam", "lam_joint", "lam_x", "lam_y", "discrepancy"
    return has_own_parts(estimator) or any(getattr(estimator, name) != getattr(type(estimator), name) for name in names)


def start_of(estimator: Any) -> Start:
    """The initializer that its `init` names."""
    if estimator.init == "auto" and has_own_parts(estimator):
        return GromovStart()
    return component("init", estimator.init, Start, STARTS)

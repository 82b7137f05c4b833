"""The Reversible Gromov-Monge problem and its training (Hur, Guo and Liang, arXiv:2109.14090).

In the paper's order: `problem`, the `terms` of (3.5), their `objective`, `training`, then `convex` and `gromov`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rgm_sdrl.rgm.maps import MapPair
from rgm_sdrl.rgm.problem import Problem
from rgm_sdrl.rgm.start import Start
from rgm_sdrl.rgm.terms import Maps, Term

if TYPE_CHECKING:
    from rgm_sdrl.align.initializers import ConsensusStart, GromovStart

__all__ = ["ConsensusStart", "GromovStart", "MapPair", "Maps", "Problem", "Start", "Term"]


def __getattr__(name: str) -> Any:
    """Users find all initializers beside `Start`. Ours are the aligner's, so they are imported only on first use."""
    if name not in ("ConsensusStart", "GromovStart"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("rgm_sdrl.align.initializers"), name)

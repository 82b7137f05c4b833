"""The Reversible Gromov-Monge problem and its training (Hur, Guo and Liang, arXiv:2109.14090).

In the paper's order: `problem`, the `terms` of (3.5), their `objective`, `training`, then `convex` and `gromov`.
"""

from rgm_sdrl.rgm.maps import MapPair
from rgm_sdrl.rgm.problem import Problem
from rgm_sdrl.rgm.start import Start
from rgm_sdrl.rgm.terms import Maps, Term

__all__ = ["MapPair", "Maps", "Problem", "Start", "Term"]

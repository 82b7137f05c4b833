"""The Reversible Gromov-Monge sampler (Hur, Guo and Liang, arXiv:2109.14090)."""

from rgm_sdrl.rgm.starts import ConsensusStart, GromovStart, Start
from rgm_sdrl.rgm.terms import Maps, Term

__all__ = ["ConsensusStart", "GromovStart", "Maps", "Start", "Term"]

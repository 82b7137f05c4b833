"""Conditional normalizing flows for tables, fitted by maximum likelihood. They are ours, and know nothing of RGM."""

from rgm_sdrl.flows.fitting import fit_flow
from rgm_sdrl.flows.table import TableFlow

__all__ = ["TableFlow", "fit_flow"]

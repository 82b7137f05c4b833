"""Costs, discrepancies and dependence measures: tensors in, tensors out, over any leading axes."""

from rgm_sdrl.measures.costs import RBF, Bilinear, Cost, Distance, InnerProduct, Polynomial
from rgm_sdrl.measures.dependence import distance_correlation, distance_covariance, rv_coefficient
from rgm_sdrl.measures.discrepancies import MMD, Discrepancy, Energy
from rgm_sdrl.measures.transport import Sinkhorn, Wasserstein

__all__ = [
    "MMD",
    "RBF",
    "Bilinear",
    "Cost",
    "Discrepancy",
    "Distance",
    "Energy",
    "InnerProduct",
    "Polynomial",
    "Sinkhorn",
    "Wasserstein",
    "distance_correlation",
    "distance_covariance",
    "rv_coefficient",
]

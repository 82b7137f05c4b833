"""The convex relaxation (E.2) of RGM."""

from rgm_sdrl.rgm.convex.estimator import ConvexRGM

__all__ = ["ConvexRGM"]

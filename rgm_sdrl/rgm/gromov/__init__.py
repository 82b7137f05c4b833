"""The Gromov-Wasserstein distance (GW), which RGM bounds from above, and its two lower bounds."""

from rgm_sdrl.rgm.gromov.bounds import GromovBounds, GromovWasserstein, gromov_bounds

__all__ = ["GromovBounds", "GromovWasserstein", "gromov_bounds"]

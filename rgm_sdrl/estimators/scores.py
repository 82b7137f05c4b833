"""The released path of `rgm_sdrl.metrics.scores`."""

from rgm_sdrl.metrics.scores import *  # noqa: F403

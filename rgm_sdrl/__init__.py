"""Reversible Gromov-Monge maps (RGM) and sufficient, Gaussian representations (SDRL)."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rgm_sdrl.align.aligner import RGMAligner
    from rgm_sdrl.baselines.sliced import SAVE, SIR
    from rgm_sdrl.graphs import Graph
    from rgm_sdrl.inference.posterior import Posterior
    from rgm_sdrl.persistence.models import load
    from rgm_sdrl.rgm.convex import ConvexRGM
    from rgm_sdrl.rgm.gromov import gromov_bounds
    from rgm_sdrl.sample.sampler import RGMSampler
    from rgm_sdrl.sdrl.estimator import SDRL
    from rgm_sdrl.training.trainer import Trainer

__version__ = "0.4.0"
__all__ = [
    "SAVE",
    "SDRL",
    "SIR",
    "ConvexRGM",
    "Graph",
    "Posterior",
    "RGMAligner",
    "RGMSampler",
    "Trainer",
    "gromov_bounds",
    "load",
]

# Imported on first use, so that the command line answers without loading torch.
_MODULES = {
    "ConvexRGM": "rgm.convex",
    "Graph": "graphs",
    "Posterior": "inference.posterior",
    "RGMAligner": "align.aligner",
    "RGMSampler": "sample.sampler",
    "SAVE": "baselines.sliced",
    "SDRL": "sdrl.estimator",
    "SIR": "baselines.sliced",
    "Trainer": "training.trainer",
    "gromov_bounds": "rgm.gromov",
    "load": "persistence.models",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

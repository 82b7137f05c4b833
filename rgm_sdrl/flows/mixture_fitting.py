"""Fits a `MixtureFlow` by maximum likelihood, from a start at which it is a chain of linear regressions."""

from collections.abc import Sequence

import numpy as np
import torch

from rgm_sdrl.flows.conjugate_gradients import stopped_regressions
from rgm_sdrl.flows.density_training import Examples, Trained, train_density
from rgm_sdrl.flows.linear_start import LEAST_SPREAD
from rgm_sdrl.flows.mixtures import MixtureArchitecture
from rgm_sdrl.networks.base import seeded
from rgm_sdrl.rows import ROWS_FOR_A_FIT
from rgm_sdrl.training.seeds import Seeds
from rgm_sdrl.training.trainer import Plan
from rgm_sdrl.validation.ridge import ridge

#: Ridge regression takes time that is cubic in the inputs' number, so more than this are regressed iteratively.
WIDEST_RIDGE = 256
#: From this many columns on, the heads are smaller, since each has weights of its own.
_MANY_COLUMNS = 7


def _regressions(training: Examples) -> tuple[np.ndarray, np.ndarray]:
    """Of each column on the context and the columns before it: the coefficients, and the residuals' spreads."""
    y = training.y[:ROWS_FOR_A_FIT]
    inputs = np.hstack([training.context[:ROWS_FOR_A_FIT], y])
    context_width = training.context.shape[1]
    seen = context_width + np.arange(y.shape[1])
    if context_width > WIDEST_RIDGE:
        is_seen = np.arange(inputs.shape[1])[:, None] < seen
        return stopped_regressions(inputs, y, is_seen)
    coefficients = np.zeros((inputs.shape[1], y.shape[1]))
    residuals = y.copy()
    for place, count in enumerate(seen):
        fit = ridge(inputs[:, :count], y[:, [place]])
        coefficients[:count, [place]] = fit.coefficients
        residuals[:, [place]] -= fit.held_out
    return coefficients, np.sqrt(np.mean(residuals**2, axis=0))


def fit_mixture(
    training: Examples, held_out: Examples, bounds: np.ndarray | None, decays: Sequence[float], plan: Plan, seeds: Seeds
) -> Trained:
    """`bounds` is `[2, columns]`, and may be infinite."""
    width = training.y.shape[1]
    architecture = MixtureArchitecture() if width < _MANY_COLUMNS else MixtureArchitecture(head=32, components=4)
    with seeded(seeds[f"{plan.stage} network"]):
        flow = architecture.build(training.context.shape[1:], (width,), len(decays)).float()
    coefficients, spreads = _regressions(training)
    flow.regression.copy_(torch.from_numpy(coefficients))
    flow.spread.copy_(torch.from_numpy(spreads.clip(LEAST_SPREAD)))
    flow.has_bounds = bounds is not None and bool(np.isfinite(bounds).any())
    if flow.has_bounds:
        flow.bounds.copy_(torch.from_numpy(bounds).clamp(*flow.bounds))
    return train_density(flow, training, held_out, decays, plan, seeds)

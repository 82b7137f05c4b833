"""From simulations of independent trials to a `TrialDensity`."""

import math
import warnings
from dataclasses import replace

import numpy as np
import torch

from rgm_sdrl.flows.density_training import Examples, train_density
from rgm_sdrl.flows.linear_start import LEAST_SPREAD
from rgm_sdrl.flows.mixture_fitting import fit_mixture
from rgm_sdrl.flows.trial_mixtures import TrialArchitecture, TrialMixture
from rgm_sdrl.inference.densities import Conditional
from rgm_sdrl.inference.fitting import DECAYS, Fit, Fitted
from rgm_sdrl.inference.statistics import has_order
from rgm_sdrl.inference.trials import Channels, TrialDensity
from rgm_sdrl.networks.base import seeded
from rgm_sdrl.rows import ROWS_FOR_ALL_PAIRS
from rgm_sdrl.validation.choices import Choice
from rgm_sdrl.validation.ridge import ridge

#: A row of a batch holds at most this many trials of one simulation.
_TRIALS_A_ROW = 64
#: Even a few simulations hold many trials, and an observation of many magnifies what the network has not learnt.
_FEWEST_STEPS = 1800


def _in_rows(trials: np.ndarray, standard: np.ndarray) -> Examples:
    parts = math.ceil(trials.shape[1] / _TRIALS_A_ROW)
    size = trials.shape[1] // parts
    return Examples(trials[:, : parts * size].reshape(-1, size, trials.shape[2]), standard.repeat(parts, axis=0))


def _centre(network: TrialMixture, training: Examples) -> None:
    numbers = training.y[..., : network.numbers]
    fit = ridge(training.context, numbers.mean(1, dtype=float))
    spreads = np.sqrt(np.mean((numbers - fit.held_out[:, None]) ** 2, axis=(0, 1)))
    network.regression.copy_(torch.from_numpy(fit.coefficients))
    network.spread.copy_(torch.from_numpy(spreads.clip(LEAST_SPREAD)))


def _learnt_prior(fit: Fit) -> Conditional | None:
    """Where simulations fail, it holds the chance that one does not, which an observation is evidence of."""
    if fit.prior.factors is not None and not fit.failed_share:
        return None
    training, held_out = (Examples(standard, np.zeros((len(standard), 1))) for standard in fit.standard)
    plan = fit.plan.preliminary("prior", fit.plan.steps)
    return Conditional(fit_mixture(training, held_out, fit.scale.standard_bounds, DECAYS[:1], plan, fit.seeds).network)


def fit_trials(fit: Fit) -> Fitted:
    x = fit.sides[0].x
    if x.shape[1] > 2 and has_order(x):
        message = (
            "trials=True ignores the order of the trials, but it matters in these simulations; see if they are a series"
        )
        warnings.warn(message, stacklevel=5)
    channels = Channels.fit(np.concatenate([side.x for side in fit.sides]))
    training, held_out = (_in_rows(channels(side.x), standard) for side, standard in zip(fit.sides, fit.standard))
    decays = fit.decays(DECAYS[:2])
    architecture = TrialArchitecture(tuple(len(levels) for levels in channels.levels if levels is not None))
    with seeded(fit.seeds["network"]):
        network = architecture.build(training.context.shape[1:], (channels.width,), len(decays)).float()
    _centre(network, training)
    trained = train_density(network, training, held_out, decays, fit.planned(_FEWEST_STEPS), fit.seeds)

    examples = x[:ROWS_FOR_ALL_PAIRS, :_TRIALS_A_ROW].astype(np.float32)
    density = TrialDensity(fit.prior, fit.scale, channels, trained.network, _learnt_prior(fit), fit.simulated, examples)
    choices = {
        "statistics": Choice("each trial", "as asked"),
        "discrete channels": Choice(np.flatnonzero(~channels.are_numbers).tolist(), "those of few values, from 0"),
        "weight_decay": trained.weight_decay,
    }
    snapshots = {step: replace(density, likelihood=each) for step, each in trained.snapshots.items()}
    return Fitted(density, trained.history, choices, snapshots)

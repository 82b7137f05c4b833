"""A posterior for any number of independent trials: the prior times a learnt likelihood of each."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from rgm_sdrl.errors import InputError
from rgm_sdrl.flows.trial_mixtures import TrialMixture
from rgm_sdrl.inference.adaptation import Proposal, adapted
from rgm_sdrl.inference.conditioned import Conditioned, Draws, effective_size
from rgm_sdrl.inference.densities import NO_WEIGHT, Conditional
from rgm_sdrl.inference.priors import Prior
from rgm_sdrl.inference.sampling import resampled
from rgm_sdrl.inference.scales import ParameterScale
from rgm_sdrl.inference.statistics import Statistics
from rgm_sdrl.rows import blocks

#: A channel with at most this many values is discrete.
_MOST_LEVELS = 20
_TRIALS_A_PASS = 20_000


@dataclass(eq=False)
class Channels:
    """Turns trials `[..., channels]` into the standardized numbers and the indicators that a `TrialMixture` takes."""

    #: The values of each discrete channel, and None for each other one.
    levels: list[np.ndarray | None]
    #: Of the other channels, if there are any. Positive ones and counts are taken in logs.
    scale: ParameterScale | None
    #: Which of those hold whole numbers. Each stands for its unit interval, or a component would shrink onto it.
    are_counts: np.ndarray

    @classmethod
    def fit(cls, x: np.ndarray) -> "Channels":
        trials = x.reshape(-1, x.shape[-1])
        levels = [each if len(each) <= _MOST_LEVELS else None for each in map(np.unique, trials.T)]
        numbers = trials[:, [each is None for each in levels]]
        are_counts = np.all(numbers == numbers.round(), axis=0)
        least = -0.5 * are_counts
        low = np.where(numbers.min(0) > least, least, -np.inf)
        scale = ParameterScale.fit(numbers, np.stack([low, np.full_like(low, np.inf)])) if numbers.size else None
        return cls(levels, scale, are_counts)

    @property
    def are_numbers(self) -> np.ndarray:
        return np.array([each is None for each in self.levels])

    @property
    def width(self) -> int:
        """Of the numbers and the indicators. The intervals of any counts follow those."""
        return sum(1 if each is None else len(each) for each in self.levels)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        trials = x.reshape(-1, x.shape[-1])
        numbers = trials[:, self.are_numbers]
        parts = [] if self.scale is None else [self.scale(numbers)]
        for cells, levels in zip(trials.T, self.levels):
            if levels is not None:
                parts.append(np.isclose(cells[:, None], levels, rtol=1e-6, atol=0))
                for value in cells[~parts[-1].any(1)][:1]:
                    known = ", ".join(f"{level:g}" for level in levels)
                    raise InputError(
                        f"a trial has the value {value:g}, but simulated ones only {known}; code both alike"
                    )
        if self.scale is not None and self.are_counts.any():
            parts += [self.scale(numbers + end * self.are_counts) - parts[0] for end in (-0.5, 0.5)]
        return np.hstack(parts, dtype=np.float32).reshape(*x.shape[:-1], -1)


@dataclass(eq=False)
class TrialDensity:
    prior: Prior
    parameter_scale: ParameterScale
    channels: Channels
    likelihood: TrialMixture
    #: The density of the standardized theta, where the prior's own is unknown or cannot be saved.
    learnt_prior: Conditional | None
    #: The standardized theta that it was fitted to.
    simulated: np.ndarray
    #: `[simulations, trials, channels]`: a few, which show whether an observation is like them.
    examples: np.ndarray

    is_weighted = True
    statistics = Statistics("trials")

    def log_prior(self, standard: np.ndarray) -> np.ndarray:
        scale = self.parameter_scale
        if self.learnt_prior is None:
            return scale.standard_log_prob(self.prior.log_prob, standard).clip(NO_WEIGHT)
        log_prob = self.learnt_prior.log_prob(standard, np.zeros((1, 1)))
        return np.where(scale.contains(standard), np.nan_to_num(log_prob, nan=NO_WEIGHT), NO_WEIGHT)

    def given(self, x: np.ndarray) -> Iterator[Conditioned]:
        """The posterior at each row."""
        return (_AtTrials(self, self.channels(trials)) for trials in x)

    def log_prob(self, standard: np.ndarray, x: np.ndarray, draws: int) -> np.ndarray:
        """`x` has one row, or one for each. A normalizer takes that many `draws`."""
        distinct, which = np.unique(x, axis=0, return_inverse=True)
        which = np.broadcast_to(which.ravel(), len(standard))
        log_prob = np.empty(len(standard))
        for number, posterior in enumerate(self.given(distinct)):
            rows = which == number
            log_prob[rows] = posterior.unnormalized(standard[rows]) - posterior.log_normalizer(draws)
        return log_prob


class _AtTrials(Conditioned):
    def __init__(self, density: TrialDensity, trials: np.ndarray) -> None:
        self.density = density
        self.scale = density.parameter_scale
        self.trials = torch.from_numpy(trials)

    @torch.inference_mode()
    def _log_likelihood(self, standard: np.ndarray) -> np.ndarray:
        count = len(self.trials)
        contexts = torch.from_numpy(standard).float()
        passes = blocks(len(standard), _TRIALS_A_PASS // count + 1)
        means = torch.cat([self.density.likelihood.log_prob(self.trials[None], contexts[rows])[0] for rows in passes])
        return np.nan_to_num(count * means.double().numpy(), nan=NO_WEIGHT, neginf=NO_WEIGHT)

    @cached_property
    def _proposal(self) -> Proposal:
        return adapted(self.density.log_prior, self._log_likelihood, self.density.simulated)

    def unnormalized(self, standard: np.ndarray) -> np.ndarray:
        return self.density.log_prior(standard) + self._log_likelihood(standard)

    def draws(self, count: int, rng: np.random.Generator) -> Draws:
        standard, log_proposal = self._proposal.sample(count, rng)
        return Draws(standard, log_proposal, self.unnormalized(standard) - log_proposal)

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return resampled(self, count, rng)

    def has_simulations_near(self, count: int) -> bool:
        """The network learns single trials, so what counts is how many simulations could give a typical one.

        It takes twice as many, since the trials magnify any error.
        """
        return effective_size(self._log_likelihood(self.density.simulated) / len(self.trials)) >= 2 * count

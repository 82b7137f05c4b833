"""The fitted networks, in the user's units: q(theta | x), and a learnt likelihood that can sharpen it."""

import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy.special import logsumexp

from rgm_sdrl.flows.mixtures import MixtureFlow
from rgm_sdrl.inference.priors import Prior
from rgm_sdrl.inference.scales import ParameterScale, ValueScale
from rgm_sdrl.inference.statistics import Statistics
from rgm_sdrl.rows import blocks

_ROWS_A_PASS = 2048


def _rows(values: np.ndarray, block: slice) -> torch.Tensor:
    """Some rows, or the one row that stands for all."""
    return torch.from_numpy(np.ascontiguousarray(values if len(values) == 1 else values[block]))


@dataclass(eq=False)
class Conditional:
    """A `MixtureFlow` on arrays. It computes in float64, so that batching leaves no trace in a row."""

    flow: MixtureFlow

    @cached_property
    def _network(self) -> MixtureFlow:
        return copy.deepcopy(self.flow).double().requires_grad_(False)

    def log_prob(self, y: np.ndarray, context: np.ndarray) -> np.ndarray:
        rows = max(len(y), len(context))
        y = np.broadcast_to(y, (rows, y.shape[1])).copy()
        parts = [
            self._network.log_prob(torch.from_numpy(y[part]), _rows(context, part))[0]
            for part in blocks(rows, _ROWS_A_PASS)
        ]
        return torch.cat(parts).numpy()

    def sample(self, count: int, context: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """And their log densities."""
        uniform = torch.from_numpy(rng.random((count, *self.flow.out_shape, 2)))
        parts = [self._network.sample(uniform[part], _rows(context, part)) for part in blocks(count, _ROWS_A_PASS)]
        y, log_prob = map(torch.cat, zip(*parts))
        return y.numpy(), log_prob.numpy()


@dataclass(eq=False)
class Reweighting:
    """Moves q(theta | x) towards the prior times a learnt likelihood q(x | theta), by a `power` from 0 to 1."""

    likelihood: Conditional
    power: float


@dataclass(eq=False)
class Density:
    prior: Prior
    parameter_scale: ParameterScale
    statistics: Statistics
    value_scale: ValueScale
    posterior: Conditional
    reweighting: Reweighting | None = None

    def log_ratios(self, standard: np.ndarray, log_q: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Of the prior times the likelihood over q, up to a constant, at standardized parameters."""
        assert self.reweighting is not None
        theta = self.parameter_scale.inverse(standard)
        log_prior = self.prior.log_prob(theta) - self.parameter_scale.log_slope(theta)
        log_likelihood = self.reweighting.likelihood.log_prob(self.value_scale.z_scores(values), standard)
        return np.nan_to_num(log_prior + log_likelihood - log_q, nan=-1e30, neginf=-1e30)

    def proposals(
        self, count: int, values: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For one row of statistics: standardized draws from q, their log densities, and their log weights."""
        standard, log_q = self.posterior.sample(count, self.value_scale(values), rng)
        if self.reweighting is None:
            return standard, log_q, np.zeros(count)
        return standard, log_q, self.reweighting.power * self.log_ratios(standard, log_q, values)

    def unnormalized(self, theta: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The log density of standardized parameters, which lacks only the reweighting's normalizer."""
        standard = self.parameter_scale(theta)
        log_q = self.posterior.log_prob(standard, self.value_scale(values))
        return (
            log_q
            if self.reweighting is None
            else log_q + self.reweighting.power * self.log_ratios(standard, log_q, values)
        )

    def log_normalizers(self, values: np.ndarray, draws: int) -> np.ndarray:
        """For each row, by importance sampling. Each has the same seed, so it does not depend on the others."""
        if self.reweighting is None:
            return np.zeros(len(values))
        weights = (self.proposals(draws, row[None], np.random.default_rng(0))[2] for row in values)
        return np.array([logsumexp(each) - np.log(draws) for each in weights])

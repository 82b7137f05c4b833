"""The fitted networks, in the user's units: q(theta | x), and a learnt likelihood that can sharpen it."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

import numpy as np
import torch

from rgm_sdrl.flows.mixtures import MixtureFlow
from rgm_sdrl.inference.conditioned import Bulk, Conditioned, Draws
from rgm_sdrl.inference.priors import Prior
from rgm_sdrl.inference.sampling import resampled
from rgm_sdrl.inference.scales import ParameterScale, ValueScale
from rgm_sdrl.inference.statistics import Statistics
from rgm_sdrl.rows import ROWS_A_PASS, blocks

#: A simulation is near an observation if its theta lies in the region that holds this share of the posterior.
_NEAR = 0.99
#: The log of a weight that is as good as 0, and stays a number in sums.
NO_WEIGHT = -1e30


@dataclass(eq=False)
class Conditional:
    """A `MixtureFlow` on arrays. If `exact`, it computes in float64, so that batching leaves no trace in a row.

    Otherwise it computes in float32, which is twice as fast, and far finer than a Monte Carlo estimate.
    """

    flow: MixtureFlow

    @cached_property
    def _networks(self) -> dict[bool, MixtureFlow]:
        return {True: copy.deepcopy(self.flow).double(), False: self.flow}

    def _passes(self, exact: bool, *tables: np.ndarray) -> Iterator[list[torch.Tensor]]:
        """Some rows of each table, or its one row that stands for all."""
        for rows in blocks(len(tables[0]), ROWS_A_PASS):
            parts = (table if len(table) == 1 else table[rows] for table in tables)
            yield [torch.from_numpy(np.array(part, np.float64 if exact else np.float32)) for part in parts]

    @torch.inference_mode()
    def log_prob(self, y: np.ndarray, context: np.ndarray, exact: bool = False) -> np.ndarray:
        y = np.broadcast_to(y, (max(len(y), len(context)), y.shape[1]))
        parts = [self._networks[exact].log_prob(*part)[0] for part in self._passes(exact, y, context)]
        return torch.cat(parts).double().numpy()

    @torch.inference_mode()
    def sample(
        self, count: int, context: np.ndarray, rng: np.random.Generator, exact: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """And their log densities."""
        uniform = rng.random((count, *self.flow.out_shape, 2))
        parts = [self._networks[exact].sample(*part) for part in self._passes(exact, uniform, context)]
        y, log_prob = (torch.cat(each).double().numpy() for each in zip(*parts))
        return y, log_prob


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
    #: The standardized theta that it was fitted to. Formats before 7 kept none.
    simulated: np.ndarray | None = None

    @property
    def is_weighted(self) -> bool:
        return self.reweighting is not None

    def within_simulations(self) -> "Density":
        """Cut off at the range of its simulations' theta.

        After rounds the prior ends there. Beyond it the network has learnt nothing, and could give absurd draws.
        """
        assert self.simulated is not None
        flow = copy.deepcopy(self.posterior.flow)
        low, high = np.sort(self.simulated, axis=0)[[0, -1]]
        # A few gaps between neighbours further, so that it still reaches a bound of the prior.
        slack = 10 * (high - low) / len(self.simulated)
        flow.bounds.copy_(torch.from_numpy(np.stack([low - slack, high + slack])).clamp(*flow.bounds))
        return replace(self, posterior=Conditional(flow))

    def given(self, x: np.ndarray) -> Iterator["_AtStatistics"]:
        """The posterior at each row."""
        values = self.statistics(x)
        return (_AtStatistics(self, *rows) for rows in zip(values[:, None], self.value_scale(values)[:, None]))

    def log_weights(self, standard: np.ndarray, log_q: np.ndarray, values: np.ndarray, exact: bool) -> np.ndarray:
        """The prior times the likelihood over q, to the reweighting's power."""
        if self.reweighting is None:
            return np.zeros(len(standard))
        theta = self.parameter_scale.inverse(standard)
        log_prior = self.prior.log_prob(theta) - self.parameter_scale.log_slope(theta)
        log_likelihood = self.reweighting.likelihood.log_prob(self.value_scale.z_scores(values), standard, exact)
        log_ratios = np.nan_to_num(log_prior + log_likelihood - log_q, nan=NO_WEIGHT, neginf=NO_WEIGHT)
        return self.reweighting.power * log_ratios

    def draws_beside(self, standard: np.ndarray, x: np.ndarray, count: int, rng: np.random.Generator) -> Draws:
        """`[rows, 1 + count, ...]`: each row's own parameters, and then so many draws at its x."""
        values = self.statistics(x)
        context = self.value_scale(values)
        drawn, log_q = self.posterior.sample(len(x) * count, context.repeat(count, axis=0), rng)
        points = np.concatenate([standard[:, None], drawn.reshape(len(x), count, -1)], axis=1)
        log_q = np.column_stack([self.posterior.log_prob(standard, context), log_q.reshape(len(x), count)])
        log_weights = self.log_weights(
            np.concatenate(points), log_q.ravel(), values.repeat(1 + count, axis=0), exact=False
        )
        return Draws(points, log_q, log_weights.reshape(log_q.shape))

    def log_prob(self, standard: np.ndarray, x: np.ndarray, draws: int) -> np.ndarray:
        """`x` has one row, or one for each. A normalizer takes that many `draws`."""
        values = self.statistics(x)
        log_q = self.posterior.log_prob(standard, self.value_scale(values), exact=True)
        bounds = self.posterior.flow.bounds.numpy()
        is_cut_off = ~np.isclose(standard.clip(*bounds), standard, atol=1e-5).all(1)
        log_q = np.where(is_cut_off, -np.inf, log_q)
        if self.reweighting is None:
            return log_q
        distinct, which = np.unique(x, axis=0, return_inverse=True)
        normalizers = np.array([each.log_normalizer(draws) for each in self.given(distinct)])
        log_weights = self.log_weights(standard, log_q.clip(NO_WEIGHT), values, exact=True)
        return log_q + log_weights - normalizers[which.ravel()]


class _AtStatistics(Conditioned):
    def __init__(self, density: Density, values: np.ndarray, context: np.ndarray) -> None:
        self.density = density
        self.scale = density.parameter_scale
        self.values = values
        self.context = context

    def _weighted(self, standard: np.ndarray, log_q: np.ndarray) -> Draws:
        return Draws(standard, log_q, self.density.log_weights(standard, log_q, self.values, exact=False))

    def draws(self, count: int, rng: np.random.Generator) -> Draws:
        return self._weighted(*self.density.posterior.sample(count, self.context, rng))

    def unnormalized(self, standard: np.ndarray) -> np.ndarray:
        return self._weighted(standard, self.density.posterior.log_prob(standard, self.context)).unnormalized

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        if self.density.is_weighted:
            return resampled(self, count, rng)
        return self.density.posterior.sample(count, self.context, rng, exact=True)[0]

    def has_simulations_near(self, count: int) -> bool:
        simulated = self.density.simulated
        if simulated is None:
            return True
        bulk = Bulk(self, _NEAR, np.random.default_rng(0))
        counts = (bulk.holds(simulated[rows]).sum() for rows in blocks(len(simulated), ROWS_A_PASS))
        return any(total >= count for total in accumulate(counts))

"""What the simulations can vouch for at one observation."""

import warnings
from typing import NamedTuple

import numpy as np

from rgm_sdrl.errors import FewSimulationsWarning, InputError, UnlikeSimulationsWarning
from rgm_sdrl.inference import novelty
from rgm_sdrl.inference.conditioned import Conditioned
from rgm_sdrl.inference.fitting import AnyDensity
from rgm_sdrl.inference.rounds import is_near
from rgm_sdrl.inference.scales import KNEE
from rgm_sdrl.inference.trials import TrialDensity

#: An observation is flagged if at most this share of simulations lie as far out, or if fewer than this many are near.
_UNLIKE = 0.005
_FEWEST_NEAR = 10


class Trust(NamedTuple):
    density: AnyDensity
    neighbourhoods: list[novelty.Neighbourhood]
    #: The x that the fit was focused on.
    observed: np.ndarray | None

    def typicality(self, rows: np.ndarray) -> np.ndarray:
        neighbourhoods = self.neighbourhoods
        if isinstance(self.density, TrialDensity):
            neighbourhoods, rows = novelty.of_trials(self.density.examples, rows)
        p_values = np.vstack([each.p_values(rows) for each in neighbourhoods])
        return np.minimum(len(p_values) * p_values.min(0), 1)  # Bonferroni's correction

    def check_focus(self, rows: np.ndarray) -> None:
        if self.observed is None:
            return
        focused = next(self.density.given(self.observed[None]))
        for row in np.unique(rows, axis=0)[:, None]:
            if row[0].shape == self.observed.shape and np.allclose(row[0], self.observed, rtol=1e-6, atol=0):
                continue
            if self.typicality(row)[0] <= _UNLIKE or not is_near(next(self.density.given(row)), focused):
                raise InputError(
                    "this fit was focused on one observation, and this x is far from it; "
                    "fit again with observed=x, or without observed to serve any x"
                )

    def _given(self, row: np.ndarray) -> Conditioned:
        """The posterior at one observation, with a warning if it cannot be trusted."""
        self.check_focus(row)
        posterior = next(self.density.given(row))
        if self.typicality(row)[0] <= _UNLIKE:
            message = "this x is unlike the simulations, so its posterior is a guess; check the simulator and the prior"
            warnings.warn(message, UnlikeSimulationsWarning, stacklevel=4)
        if not posterior.has_simulations_near(_FEWEST_NEAR):
            cure = "run rounds, by fit_simulator(..., observed=x)" if self.observed is None else "run more simulations"
            message = f"few simulations lie near this x, so its posterior may be far off; {cure}"
            warnings.warn(message, FewSimulationsWarning, stacklevel=4)
        return posterior

    def _plausible_range(self, posterior: Conditioned, row: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """It holds the prior's body, the posterior's, and the theta of the simulations that are most like this one.

        Beyond the body, theta is learnt in logs. There a stray component of the mixture would give absurd numbers.
        """
        assert self.density.simulated is not None
        neighbours = self.density.simulated[self.neighbourhoods[0].nearest(row)]
        draws = posterior.draws(1000, np.random.default_rng(0)).standard
        body = np.quantile(draws, [0.05, 0.95], axis=0)
        supported = np.vstack([body, neighbours])
        span = body[1] - body[0]
        return supported.min(0).clip(max=-KNEE) - span, supported.max(0).clip(KNEE) + span

    def sample(self, count: int, row: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Standardized parameters, given `[1, ...]` of x."""
        posterior = self._given(row)
        samples = posterior.sample(count, rng)
        if self.density.is_weighted or self.density.simulated is None:  # a likelihood rules out strays by itself
            return samples
        low, high = self._plausible_range(posterior, row)
        while (is_stray := ((samples < low) | (samples > high)).any(1)).any():
            samples[is_stray] = posterior.sample(is_stray.sum(), rng)
        return samples

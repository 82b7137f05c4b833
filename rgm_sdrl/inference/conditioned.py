"""A posterior at one observation, and the region that holds most of it. Parameters are standardized here."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from rgm_sdrl.inference.scales import ParameterScale

#: The edge of a region is found from so many draws that about this many lie beyond it.
_DRAWS_BEYOND = 15


def effective_size(log_weights: np.ndarray) -> float:
    """How many equally weighted draws these are worth (Kish)."""
    return float(1 / np.sum(softmax(log_weights) ** 2))


class Draws(NamedTuple):
    """From a proposal. Their weights make them draws from the posterior."""

    standard: np.ndarray
    log_proposal: np.ndarray
    log_weights: np.ndarray

    @property
    def unnormalized(self) -> np.ndarray:
        return self.log_proposal + self.log_weights

    @property
    def weights(self) -> np.ndarray:
        return softmax(self.log_weights)


class Conditioned(ABC):
    scale: ParameterScale

    @abstractmethod
    def draws(self, count: int, rng: np.random.Generator) -> Draws: ...

    @abstractmethod
    def unnormalized(self, standard: np.ndarray) -> np.ndarray:
        """The log density, up to the constant of `log_normalizer`."""

    @abstractmethod
    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Of equal weight."""

    @abstractmethod
    def has_simulations_near(self, count: int) -> bool:
        """Whether at least this many of the simulations taught the fit about this observation."""

    def log_normalizer(self, draws: int) -> float:
        """By importance sampling, always with the same seed."""
        return float(logsumexp(self.draws(draws, np.random.default_rng(0)).log_weights) - np.log(draws))


class Bulk:
    """The region of highest density that holds a `share` of a posterior. It has a part for each mode.

    With a `margin`, it also holds the points whose log density is lower by up to that much.
    """

    def __init__(self, posterior: Conditioned, share: float, rng: np.random.Generator, margin: float = 0) -> None:
        self.posterior = posterior
        #: Those that marked its edge.
        self.draws = posterior.draws(round(_DRAWS_BEYOND / (1 - share)), rng)
        order = self.draws.unnormalized.argsort()
        beyond = np.searchsorted(self.draws.weights[order].cumsum(), 1 - share)
        self.least_log_density = self.draws.unnormalized[order[beyond]] - margin

    def holds(self, standard: np.ndarray) -> np.ndarray:
        return self.posterior.unnormalized(standard) >= self.least_log_density

    def holds_theta(self, theta: np.ndarray) -> np.ndarray:
        return self.holds(self.posterior.scale(theta))

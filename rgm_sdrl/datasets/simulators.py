"""Seven tasks of the benchmark sbibm (Lueckmann, Boelts, Greenberg, Goncalves and Macke 2021), from its definitions.

Each simulator takes `theta [rows, parameters]` and a generator.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import expit
from torch.distributions import Distribution, LogNormal, MultivariateNormal, Uniform

#: The benchmark draws its fixed constants from NumPy's old generator, with this seed.
_CONSTANTS_SEED = 42


def _box(half_width: float, parameters: int) -> Distribution:
    return Uniform(torch.full((parameters,), -half_width), torch.full((parameters,), half_width))


def two_moons(theta: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    angles = rng.uniform(-np.pi / 2, np.pi / 2, len(theta))
    radii = rng.normal(0.1, 0.01, len(theta))
    first, second = theta.T / np.sqrt(2)
    return np.column_stack(
        [radii * np.cos(angles) + 0.25 - np.abs(first + second), radii * np.sin(angles) + second - first]
    )


def gaussian_mixture(theta: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.normal(theta, rng.choice([1.0, 0.1], (len(theta), 1)))


def gaussian_linear_uniform(theta: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.normal(theta, np.sqrt(0.1))


def slcp(theta: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A simple likelihood with a complex posterior: four points of a Gaussian in the plane."""
    first, second = (theta[:, 2:4] ** 2).T
    covariance = np.tanh(theta[:, 4]) * first * second
    matrices = np.array([[first**2 + 1e-6, covariance], [covariance, second**2 + 1e-6]]).transpose(2, 0, 1)
    points = theta[:, None, :2] + rng.standard_normal((len(theta), 4, 2)) @ np.linalg.cholesky(matrices).transpose(
        0, 2, 1
    )
    return points.reshape(len(theta), 8)


@cache
def _distractors() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The centres and factors of 20 multivariate t distributions, and the order of all 100 columns."""
    constants = np.random.RandomState(_CONSTANTS_SEED)
    centres = 15 * constants.normal(size=(20, 92))
    factors = [
        3 * (np.tril(constants.normal(size=(92, 92))) + np.diag(np.exp(constants.normal(size=92)))) for _ in centres
    ]
    return centres, np.array(factors), constants.permutation(100)


def slcp_distractors(theta: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    centres, factors, order = _distractors()
    chosen = rng.integers(len(centres), size=len(theta))
    noise = rng.standard_normal((len(theta), 92)) / np.sqrt(rng.chisquare(2, (len(theta), 1)) / 2)
    for number in np.unique(chosen):
        noise[chosen == number] = centres[number] + noise[chosen == number] @ factors[number].T
    return np.hstack([slcp(theta, rng), noise])[:, order]


def _glm_prior() -> Distribution:
    """An offset, and a filter that is smooth."""
    difference = np.eye(9) - np.eye(9, k=-1)
    penalty = difference @ difference + np.diag(np.sqrt(np.arange(9) / 9))
    precision = np.zeros((10, 10))
    precision[0, 0] = 0.5
    precision[1:, 1:] = penalty.T @ penalty
    return MultivariateNormal(torch.zeros(10, dtype=torch.float64), precision_matrix=torch.from_numpy(precision))


def bernoulli_glm_raw(theta: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A neuron's 100 spikes or silences under a fixed stimulus."""
    stimulus = np.random.RandomState(_CONSTANTS_SEED).randn(100)
    design = np.column_stack([np.ones(100), *(np.pad(stimulus, (lag, 0))[:100] for lag in range(9))])
    return (rng.random((len(theta), 100)) < expit(theta @ design.T)).astype(float)


def sir(theta: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """An epidemic among a million people: of 1,000 who are tested every 17 days, those who are infected."""
    contact, recovery = theta.T
    steps_a_day = 4

    def slopes(state: np.ndarray) -> np.ndarray:
        """Of the logs of the susceptible and the infected share, which stay smooth however fast it spreads."""
        susceptible, infected = np.exp(state)
        return np.array([-contact * infected, contact * susceptible - recovery])

    # Runge and Kutta's method, since a library's solver would take the epidemics one at a time.
    state = np.log([[1 - 1e-6], [1e-6]]).repeat(len(theta), axis=1)
    shares = []
    for step in range(153 * steps_a_day + 1):
        if step % (17 * steps_a_day) == 0:
            shares.append(np.exp(state[1]))
        first = slopes(state) / steps_a_day
        second = slopes(state + first / 2) / steps_a_day
        third = slopes(state + second / 2) / steps_a_day
        state = state + (first + 2 * second + 2 * third + slopes(state + third) / steps_a_day) / 6
    return rng.binomial(1000, np.transpose(shares).clip(0, 1)).astype(float)


class Benchmark(NamedTuple):
    prior: Callable[[], Distribution]
    simulator: Callable[[np.ndarray, np.random.Generator], np.ndarray]
    #: The folder of sbibm that has its reference posteriors, and the name of an observation's file there.
    folder: str
    observation: str = "observation.csv"


BENCHMARKS = {
    "two_moons": Benchmark(lambda: _box(1.0, 2), two_moons, "two_moons"),
    "gaussian_mixture": Benchmark(lambda: _box(10.0, 2), gaussian_mixture, "gaussian_mixture"),
    "gaussian_linear_uniform": Benchmark(lambda: _box(1.0, 10), gaussian_linear_uniform, "gaussian_linear_uniform"),
    "slcp": Benchmark(lambda: _box(3.0, 5), slcp, "slcp"),
    "slcp_distractors": Benchmark(lambda: _box(3.0, 5), slcp_distractors, "slcp", "observation_distractors.csv"),
    "bernoulli_glm_raw": Benchmark(_glm_prior, bernoulli_glm_raw, "bernoulli_glm", "observation_raw.csv"),
    "sir": Benchmark(lambda: LogNormal(torch.tensor([0.4, 0.125]).log(), torch.tensor([0.5, 0.2])), sir, "sir"),
}

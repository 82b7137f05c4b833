"""Inference problems with a vague prior and an exact likelihood. Only `regimes` and `lighthouse` were tuned on.

Each observation is simulated at a stated truth. The reference sampler shares no code with the package.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats
from scipy.special import expit, log_ndtr, ndtr, softmax

Array = np.ndarray
_PARTICLES = 1000
_MOVES = 25
REFERENCE_SAMPLES = 4000


@dataclass(frozen=True)
class Problem:
    prior: Any
    simulate: Callable[[Array, np.random.Generator], Array]
    #: Of each row of theta at one x, up to a constant.
    log_likelihood: Callable[[Array, Array], Array]
    truth: tuple[float, ...]
    trials: bool = False

    @property
    def observed(self) -> Array:
        return self.simulate(np.array([self.truth], float), np.random.default_rng(0))[0]

    def theta_of(self, normal: Array) -> Array:
        """Turns standard normal numbers into draws from the prior."""
        if not isinstance(self.prior, dict):
            return self.prior.theta_of(normal)
        levels = ndtr(normal).clip(1e-12, 1 - 1e-12)
        return np.column_stack([each.ppf(column) for each, column in zip(self.prior.values(), levels.T)])

    def simulations(self, count: int, seed: int) -> tuple[Array, Array]:
        rng = np.random.default_rng(seed)
        theta = self.theta_of(rng.normal(size=(count, len(self.truth))))
        return theta, self.simulate(theta, rng)

    def reference(self, x: Array) -> Array:
        """By sequential Monte Carlo: the likelihood's power rises to 1, with resampling and a random walk between."""
        rng = np.random.default_rng(0)
        width = len(self.truth)

        def log_likelihood(normal: Array) -> Array:
            with np.errstate(all="ignore"):
                return np.nan_to_num(self.log_likelihood(self.theta_of(normal), x), nan=-1e30, neginf=-1e30)

        points = rng.normal(size=(_PARTICLES, width))
        values = log_likelihood(points)
        power = 0.0
        while power < 1:
            rise = 1 - power
            while np.sum(softmax(rise * values) ** 2) > 2 / _PARTICLES:
                rise *= 0.7
            power = 1.0 if rise == 1 - power else power + rise
            is_last = power == 1
            rows = rng.choice(_PARTICLES, REFERENCE_SAMPLES if is_last else _PARTICLES, p=softmax(rise * values))
            points, values = points[rows], values[rows]
            for _ in range(_MOVES * (2 if is_last else 1)):
                steps = rng.multivariate_normal(np.zeros(width), np.cov(points.T), len(points))
                proposed = points + rng.uniform(0.2, 2.5, (len(points), 1)) / width**0.5 * steps
                found = log_likelihood(proposed)
                log_odds = power * (found - values) + (points**2 - proposed**2).sum(1) / 2
                is_taken = np.log(rng.random(len(points))) < log_odds
                points[is_taken], values[is_taken] = proposed[is_taken], found[is_taken]
        return self.theta_of(points)


_LOG_DOSES = np.linspace(-3, 3, 24)


def _response(theta: Array) -> Array:
    floor, rise, log_half_dose, steepness, _ = theta.T[..., None]
    return floor + rise * expit(steepness * (_LOG_DOSES - log_half_dose))


def _responses(theta: Array, rng: np.random.Generator) -> Array:
    return rng.normal(_response(theta), theta[:, 4:])


def _of_responses(theta: Array, x: Array) -> Array:
    return stats.norm.logpdf(x, _response(theta), theta[:, 4:]).sum(1)


_PATIENTS = np.array([40, 90, 150, 220, 400, 700])


class _Clinics:
    """The mean and the spread of six clinics' log odds of a complication, and then those log odds."""

    def theta_of(self, normal: Array) -> Array:
        mean, spread = 3 * normal[:, :1], stats.expon.isf(ndtr(-normal[:, 1:2]))
        return np.hstack([mean, spread, mean + spread * normal[:, 2:]])

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        return self.theta_of(rng.normal(size=(count, 2 + len(_PATIENTS))))

    def log_prob(self, theta: Array) -> Array:
        of_clinics = stats.norm.logpdf(theta[:, 2:], theta[:, :1], theta[:, 1:2]).sum(1)
        return stats.norm.logpdf(theta[:, 0], 0, 3) + stats.expon.logpdf(theta[:, 1]) + of_clinics


def _complications(theta: Array, rng: np.random.Generator) -> Array:
    return rng.binomial(_PATIENTS, expit(theta[:, 2:])).astype(float)


def _of_complications(theta: Array, x: Array) -> Array:
    return (x * theta[:, 2:] - _PATIENTS * np.logaddexp(0, theta[:, 2:])).sum(1)


def _regimes(theta: Array, rng: np.random.Generator) -> Array:
    """Noise that switches between a calm and a stormy level, at each step with some chance."""
    calm, excess, chance = theta.T[..., None]
    switches = rng.random((len(theta), 400)) < chance
    is_stormy = (rng.integers(2, size=(len(theta), 1)) + switches.cumsum(1)) % 2
    return rng.normal(0, calm * (1 + excess * is_stormy))


def _of_regimes(theta: Array, x: Array) -> Array:
    """By the forward algorithm."""
    calm, excess, chance = theta.T
    storm = calm * (1 + excess)
    stormy_share, total = np.full(len(theta), 0.5), np.zeros(len(theta))
    for value in x:
        if_stormy = stormy_share * np.exp(-((value / storm) ** 2) / 2) / storm
        either = if_stormy + (1 - stormy_share) * np.exp(-((value / calm) ** 2) / 2) / calm
        total += np.log(either)
        stormy_share = chance + (1 - 2 * chance) * if_stormy / either
    return total


def _races(theta: Array, rng: np.random.Generator) -> Array:
    """200 races of two runners with log-normal times: the winner's time after a delay, and who won."""
    times = np.exp(rng.normal(theta[:, None, :2], theta[:, 2, None, None], (len(theta), 200, 2)))
    return np.stack([theta[:, 3:] + times.min(2), times.argmin(2)], axis=2)


def _of_races(theta: Array, x: Array) -> Array:
    first, second, spread, delay = theta.T[..., None]
    logs = np.log(x[:, 0] - delay)
    winner, loser = ((logs - np.where(x[:, 1] == who, second, first)) / spread for who in (1, 0))
    return (log_ndtr(-loser) - winner**2 / 2 - np.log(spread) - logs).sum(1)


def _flashes(theta: Array, rng: np.random.Generator) -> Array:
    """Where 60 flashes of a lighthouse, in random directions, meet a straight shore."""
    return theta[:, :1] + theta[:, 1:] * rng.standard_cauchy((len(theta), 60))


def _of_flashes(theta: Array, x: Array) -> Array:
    return stats.cauchy.logpdf(x.ravel(), theta[:, :1], theta[:, 1:]).sum(1)


def _expected_counts(theta: Array) -> Array:
    return theta[:, :1] * np.exp(-theta[:, 1:] * np.arange(5))


def _counts(theta: Array, rng: np.random.Generator) -> Array:
    return rng.poisson(_expected_counts(theta)).astype(float)


def _of_counts(theta: Array, x: Array) -> Array:
    return stats.poisson.logpmf(x, _expected_counts(theta)).sum(1)


PROBLEMS = {
    "dose_response": Problem(
        {
            "floor": stats.norm(0, 50),
            "rise": stats.norm(0, 100),
            "log_half_dose": stats.norm(0, 1.5),
            "steepness": stats.lognorm(0.7),
            "noise": stats.halfcauchy(0, 5),
        },
        _responses,
        _of_responses,
        (12, 70, 0.4, 1.8, 2.5),
    ),
    "clinics": Problem(_Clinics(), _complications, _of_complications, (-2, 0.5, -2.4, -1.5, -2.1, -2.7, -1.8, -1.6)),
    "regimes": Problem(
        {"calm": stats.lognorm(2), "excess": stats.expon(0, 3), "chance": stats.uniform(0, 0.3)},
        _regimes,
        _of_regimes,
        (0.6, 2, 0.04),
    ),
    "race": Problem(
        {
            "first": stats.norm(-0.5, 1),
            "second": stats.norm(-0.5, 1),
            "spread": stats.uniform(0.2, 1),
            "delay": stats.uniform(0, 0.6),
        },
        _races,
        _of_races,
        (-0.9, -0.5, 0.6, 0.25),
        trials=True,
    ),
    "lighthouse": Problem(
        {"along": stats.cauchy(0, 100), "out": stats.lognorm(2)}, _flashes, _of_flashes, (260, 1.5), trials=True
    ),
    "decay": Problem(
        {"start": stats.loguniform(10, 1000), "rate": stats.uniform(0, 1)}, _counts, _of_counts, (60, 0.5)
    ),
}

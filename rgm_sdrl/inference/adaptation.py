"""Adaptive importance sampling: a proposal that is moved from the prior to a posterior, by tempering its likelihood."""

import warnings
from collections.abc import Callable

import numpy as np
from scipy import stats
from scipy.optimize import brentq
from scipy.special import logsumexp, softmax
from sklearn.mixture import GaussianMixture

from rgm_sdrl.inference.conditioned import effective_size
from rgm_sdrl.rows import subsample, systematic_sample

LogDensity = Callable[[np.ndarray], np.ndarray]

_DRAWS_A_PARAMETER = 200
#: Each stage raises the likelihood's power until the draws are worth this share of what they were.
_KEPT_SHARE = 0.3
_MOST_STAGES = 40
_MOST_COMPONENTS = 8
_DEGREES_OF_FREEDOM = 5


class Proposal:
    """A mixture of Student's t, which can follow several modes, and whose tails keep the weights bounded."""

    def __init__(self, points: np.ndarray) -> None:
        rows, width = points.shape
        centre = points.mean(0)
        root = np.linalg.cholesky(np.atleast_2d(np.cov(points.T)) + 1e-14 * np.eye(width))
        count = int(np.clip(rows // (2 * _MOST_COMPONENTS + width**2), 1, _MOST_COMPONENTS))
        mixture = GaussianMixture(count, tol=0.02, init_params="k-means++", random_state=0)
        with warnings.catch_warnings(action="ignore"):  # a rough fit will do
            mixture.fit(np.linalg.solve(root, (points - centre).T).T)
        self.centre, self.root, self.shares = centre, root, mixture.weights_
        self.parts = [
            stats.multivariate_t(mean, shape, _DEGREES_OF_FREEDOM)
            for mean, shape in zip(mixture.means_, mixture.covariances_)
        ]

    def sample(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """And their log densities."""
        counts = rng.multinomial(count, self.shares)
        parts = [part.rvs(size, rng).reshape(size, -1) for part, size in zip(self.parts, counts) if size]
        whitened = rng.permutation(np.vstack(parts))
        of_parts = np.column_stack([part.logpdf(whitened) for part in self.parts])
        log_prob = logsumexp(of_parts, axis=1, b=self.shares) - np.log(self.root.diagonal()).sum()
        return self.centre + whitened @ self.root.T, log_prob


def _next_power(log_weights: np.ndarray, log_likelihoods: np.ndarray, power: float) -> float:
    """`log_weights` make the draws those of the prior."""
    wanted = _KEPT_SHARE * effective_size(log_weights + power * log_likelihoods)

    def excess(higher: float) -> float:
        return effective_size(log_weights + higher * log_likelihoods) - wanted

    return 1.0 if excess(1) >= 0 else float(brentq(excess, power, 1))


def adapted(log_prior: LogDensity, log_likelihood: LogDensity, of_prior: np.ndarray) -> Proposal:
    """`of_prior` are draws from the prior. The result depends on no seed."""
    rng = np.random.default_rng(0)
    width = of_prior.shape[1]
    count = _DRAWS_A_PARAMETER * (width + 1)
    points = of_prior[subsample(len(of_prior), count)].astype(float)
    log_weights = np.zeros(len(points))
    power = 0.0
    for _ in range(_MOST_STAGES):
        log_likelihoods = log_likelihood(points)
        # The first proposal at the full power comes from uneven weights, so one more follows it.
        is_last = power == 1
        power = _next_power(log_weights, log_likelihoods, power)
        tempered = log_weights + power * log_likelihoods
        chosen = systematic_sample(softmax(tempered), round(effective_size(tempered)))
        proposal = Proposal(points[np.union1d(chosen, tempered.argsort()[-2 * (width + 1) :])])
        if is_last:
            break
        points, log_proposal = proposal.sample(count, rng)
        log_weights = log_prior(points) - log_proposal
    return proposal

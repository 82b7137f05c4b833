"""Spends simulations where one observation's posterior lies.

Each round draws from the prior cut down to the bulk of the last round's posterior (Deistler, Goncalves and Macke
2022). That changes the posterior within the bulk by a constant alone, so it needs no weights and favours no mode.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rgm_sdrl.inference.conditioned import Bulk, Conditioned
from rgm_sdrl.inference.fitting import Fitted, Simulations
from rgm_sdrl.inference.stated_priors import StatedPrior
from rgm_sdrl.inference.truncation import topped_up, truncated_draws
from rgm_sdrl.training.seeds import Seeds

#: The next round keeps the region that holds this share of the posterior, and a margin in log density.
#: Without the margin, each posterior would learn the last cut as the end of its tails, and the regions would dwindle.
_KEPT_SHARE = 0.999
_MARGIN = 2
_MOST_ROUNDS = 5
_SIMULATIONS_A_ROUND = 500
#: A draft from fewer simulations than a third of these could not be trusted to cut anything off.
FEWEST_IN_ROUNDS = 300
#: Another observation is near if the region of the first share of the focused posterior holds the second of its own.
_NEAR = (0.9, 0.7)


def round_sizes(count: int) -> list[int]:
    """The last round is twice as large as each other one.

    Examples:
        >>> round_sizes(2000)
        [400, 400, 400, 800]
    """
    rounds = int(np.clip(count // _SIMULATIONS_A_ROUND, 2, _MOST_ROUNDS))
    early = [count // (rounds + 1)] * (rounds - 1)
    return [*early, count - sum(early)]


class Rounds(NamedTuple):
    prior: StatedPrior
    #: `[1, ...]`
    observed: np.ndarray
    #: From a round's number and its theta to its simulations. Those stored by an earlier call replace some.
    simulate: Callable[[int, np.ndarray], Simulations]
    #: From simulations, seeds and the statistics worth trying to a quick fit.
    draft: Callable[[Simulations, Seeds, list[str]], Fitted]

    def run(self, pool: Simulations, sizes: list[int], seeds: Seeds) -> tuple[Simulations, Bulk | None]:
        """From the first round's simulations, of the whole prior, to the last region and all those within it."""
        earlier: Bulk | None = None
        contenders: list[str] = []
        for number, size in enumerate(sizes, 2):
            fitted = self.draft(pool, Seeds(seeds[f"draft {number}"]), contenders)
            # Trying statistics takes most of a draft's time, so the worse half drops out.
            losses = fitted.choices["statistics"].losses
            contenders = sorted(losses, key=losses.__getitem__)[: max(len(losses) // 2, 2)]

            rng = np.random.default_rng(seeds[f"region {number}"])
            bulk = Bulk(next(fitted.density.given(self.observed)), _KEPT_SHARE, rng, _MARGIN)
            theta = truncated_draws(self.prior, bulk, size, rng)
            spare = np.flatnonzero(bulk.holds_theta(pool.theta))
            is_covered = np.ones(size, bool) if earlier is None else earlier.holds_theta(theta)
            theta, reused = topped_up(theta, is_covered, len(spare), rng)
            parts = pool.take(rng.permutation(spare)[:reused]), self.simulate(number, theta)
            pool = Simulations(*map(np.concatenate, zip(*parts)))
            earlier = bulk
        return pool, earlier


def is_near(posterior: Conditioned, focused: Conditioned) -> bool:
    """Whether it lies so far within the focused one that cutting down the prior has cost it nothing."""
    rng = np.random.default_rng(0)
    region, least_share = _NEAR
    draws = posterior.draws(1000, rng)
    return bool(draws.weights @ Bulk(focused, region, rng).holds(draws.standard) >= least_share)

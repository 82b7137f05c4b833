"""A prior as the user states it: distributions of SciPy, of torch or of their own, alone, in a list or in a dict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy import stats
from torch.distributions import Distribution

from rgm_sdrl.errors import InputError
from rgm_sdrl.inference.own_priors import OwnPart
from rgm_sdrl.inference.priors import Factor, Prior, by_parts
from rgm_sdrl.inference.simulator import global_seeds
from rgm_sdrl.inference.support import sample_of, support_of


class _TorchPart:
    names = None

    def __init__(self, distribution: Distribution) -> None:
        self.distribution = distribution
        self.bounds = support_of(distribution)
        self.factor = Factor.of_torch(distribution)

    def draw(self, count: int, _: np.random.Generator) -> np.ndarray:
        return sample_of(self.distribution, count).reshape(count, -1).cpu().double().numpy()

    def log_prob(self, theta: np.ndarray) -> np.ndarray:
        if self.factor is not None:
            return self.factor.log_prob(theta)
        with global_seeds(0):
            example = sample_of(self.distribution, 1)
        # In its own precision a point could round onto a bound, or a transform could take it past one.
        limits = torch.finfo(example.dtype)
        margins = 256 * limits.eps * np.nan_to_num(np.abs(self.bounds), posinf=0) + limits.tiny
        points = torch.from_numpy(theta.clip(self.bounds[0] + margins[0], self.bounds[1] - margins[1])).to(example)
        try:
            values = self.distribution.log_prob(points.reshape(len(theta), *example.shape[1:]))
        except NotImplementedError as error:
            name = type(self.distribution).__name__
            raise InputError(f"rounds need the density of the prior {name}; give it a method log_prob") from error
        return values.detach().reshape(len(theta), -1).sum(1).cpu().double().numpy()


class _ScipyPart:
    """A frozen distribution of one number. With arrays for its arguments, it stands for several."""

    names = None

    def __init__(self, frozen: Any) -> None:
        self.frozen = frozen
        self.shape = np.broadcast(0, *frozen.args, *frozen.kwds.values()).shape
        self.bounds = np.array([np.broadcast_to(end, self.shape).ravel() for end in frozen.support()], float)
        if np.isnan(self.bounds).any():
            raise InputError(f"the prior {frozen.dist.name} has arguments that SciPy does not allow; check them")
        self.factor = Factor.of_scipy(frozen, self.shape)

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self.frozen.rvs((count, *self.shape), rng).reshape(count, -1)

    def log_prob(self, theta: np.ndarray) -> np.ndarray:
        return self.frozen.logpdf(theta.reshape(len(theta), *self.shape)).reshape(len(theta), -1).sum(1)


Part = _TorchPart | _ScipyPart | OwnPart


def _lacks_only_support(distribution: Distribution) -> bool:
    kind = type(distribution)
    return kind.support is Distribution.support and kind.log_prob is not Distribution.log_prob


def _part(prior: Any) -> Part:
    if isinstance(prior, Distribution) and not _lacks_only_support(prior):
        return _TorchPart(prior)
    family = getattr(prior, "dist", prior)
    if isinstance(family, stats.rv_discrete):
        raise InputError(
            f"the prior {family.name} is discrete, but parameters must be continuous; round in the simulator"
        )
    if isinstance(prior, stats.rv_continuous):
        if prior.shapes:
            raise InputError(f"the prior {prior.name} needs its arguments, as in {prior.name}({prior.shapes})")
        return _ScipyPart(prior())
    return _ScipyPart(prior) if isinstance(family, stats.rv_continuous) else OwnPart(prior)


def _names(labels: Sequence[Any] | None, parts: list[Part]) -> list[Any] | None:
    """A dict's keys, numbered where one stands for several parameters; or the names that a lone object gives."""
    if labels is None:
        return parts[0].names if len(parts) == 1 else None
    names: list[Any] = []
    for label, part in zip(labels, parts):
        width = part.bounds.shape[1]
        names += [label] if width == 1 else part.names or [f"{label}{number}" for number in range(1, width + 1)]
    return names


@dataclass(frozen=True, eq=False)
class StatedPrior:
    #: Independent, and in the parameters' order. There are none if only bounds were given.
    parts: list[Part]
    #: What a saved model holds of it.
    stored: Prior
    names: list[Any] | None = None

    @classmethod
    def of(cls, prior: Any, bounds: Sequence[Any] | None, width: int | None = None) -> "StatedPrior":
        """`width` is the number of parameters that `bounds` are for, if that is known already."""
        if prior is None:
            return cls([], Prior.of_bounds(bounds, width))
        if bounds is not None:
            raise InputError("a prior has bounds of its own; give one or the other")
        labels = list(prior) if isinstance(prior, Mapping) else None
        given = prior.values() if labels is not None else prior if isinstance(prior, list | tuple) else [prior]
        parts = list(map(_part, given))
        if not parts:
            raise InputError("the prior is empty; give a distribution for each parameter")
        factors = [part.factor for part in parts if part.factor is not None]
        stored = Prior(np.hstack([part.bounds for part in parts]), factors if len(factors) == len(parts) else None)
        return cls(parts, stored, _names(labels, parts))

    def check_width(self, width: int) -> None:
        if width != self.stored.width:
            raise InputError(f"the prior has {self.stored.width} parameter(s), but theta has {width}; check both")

    def draw(self, count: int, seed: int) -> np.ndarray:
        """From the user's own distribution, or evenly within the bounds."""
        seed = int(
            np.random.default_rng([seed, 2]).integers(2**32)
        )  # the simulator gets the same, and must not echo it
        rng = np.random.default_rng(seed)
        if self.parts:
            with global_seeds(seed):
                return np.hstack([part.draw(count, rng) for part in self.parts])
        if self.stored.factors is None:
            raise InputError("running a simulator needs a prior to draw from, or bounds that are finite")
        low, high = self.stored.bounds
        return rng.uniform(low, high, (count, self.stored.width))

    def log_prob(self, theta: np.ndarray) -> np.ndarray:
        """Within the bounds, and up to a constant."""
        if not self.parts:
            return np.zeros(len(theta))
        return by_parts(self.parts, [part.bounds.shape[1] for part in self.parts], theta)

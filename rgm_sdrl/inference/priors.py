"""A prior as bounds and a density, in a form that a saved model can hold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import distributions
from torch.distributions import Distribution

from rgm_sdrl.errors import InputError
from rgm_sdrl.inference.support import support_of

#: The distributions that can be stored, each with the parameters that rebuild it.
_FAMILIES = {
    "Uniform": ("low", "high"),
    "MultivariateNormal": ("loc", "scale_tril"),
    "StudentT": ("df", "loc", "scale"),
    "Gamma": ("concentration", "rate"),
    "Beta": ("concentration1", "concentration0"),
    "Exponential": ("rate",),
    **dict.fromkeys(("Normal", "LogNormal", "Laplace", "Cauchy"), ("loc", "scale")),
    **dict.fromkeys(("HalfNormal", "HalfCauchy"), ("scale",)),
}


def factors_of(prior: Any) -> list[Distribution]:
    factors = list(prior) if isinstance(prior, list | tuple) else [prior]
    if not factors or not all(isinstance(factor, Distribution) for factor in factors):
        raise InputError(f"prior must be a torch distribution, a list of them, or None with bounds; not {prior!r}")
    return factors


def _width(factor: Distribution) -> int:
    return (factor.batch_shape + factor.event_shape).numel()


@dataclass(eq=False)
class Factor:
    """One of torch's distributions, over `width` parameters."""

    family: str
    parameters: list[np.ndarray]
    width: int

    @classmethod
    def of(cls, factor: Distribution) -> "Factor | None":
        """None for one that cannot be stored."""
        width = _width(factor)
        while isinstance(factor, distributions.Independent):
            factor = factor.base_dist
        family = type(factor).__name__
        if family not in _FAMILIES or type(factor) is not getattr(distributions, family):
            return None
        return cls(family, [getattr(factor, name).detach().cpu().double().numpy() for name in _FAMILIES[family]], width)

    def log_prob(self, theta: np.ndarray) -> np.ndarray:
        arguments = {name: torch.from_numpy(values) for name, values in zip(_FAMILIES[self.family], self.parameters)}
        factor = getattr(distributions, self.family)(**arguments, validate_args=False)
        points = torch.from_numpy(theta).reshape(len(theta), *factor.batch_shape, *factor.event_shape)
        return factor.log_prob(points).reshape(len(theta), -1).sum(1).numpy()


@dataclass(eq=False)
class Prior:
    #: `[2, parameters]`, with infinity for no bound.
    bounds: np.ndarray
    #: Independent parts, in the parameters' order. None where the density is unknown.
    factors: list[Factor] | None

    @classmethod
    def of(cls, prior: Any, bounds: Sequence[Any] | None, width: int | None) -> "Prior":
        """`width` is the number of parameters, if that is known already."""
        if prior is not None and bounds is not None:
            raise InputError("a prior has bounds of its own; give one or the other")
        if prior is None:
            return cls._of_bounds(bounds, width)
        factors = factors_of(prior)
        support = np.hstack([support_of(factor) for factor in factors])
        if width not in (None, support.shape[1]):
            raise InputError(f"the prior has {support.shape[1]} parameter(s), but theta has {width}; check both")
        stored = [each for each in map(Factor.of, factors) if each is not None]
        return cls(support, stored if len(stored) == len(factors) else None)

    @classmethod
    def _of_bounds(cls, bounds: Sequence[Any] | None, width: int | None) -> "Prior":
        try:
            low, high = (np.array(end, float) for end in (bounds if bounds is not None else (None, None)))
            low = np.where(np.isnan(low), -np.inf, low)
            high = np.where(np.isnan(high), np.inf, high)
            box = np.stack([np.broadcast_to(end, width or max(low.size, high.size)) for end in (low, high)])
        except (TypeError, ValueError) as error:
            each = "each parameter" if width is None else f"each of the {width} parameters"
            raise InputError(f"bounds must be (low, high): two numbers, or two lists with one for {each}") from error
        if not (box[0] < box[1]).all():
            raise InputError("each low bound must lie below its high one; give bounds as (lows, highs)")
        return cls(box, [Factor("Uniform", list(box), box.shape[1])] if np.isfinite(box).all() else None)

    @property
    def width(self) -> int:
        return self.bounds.shape[1]

    def contains(self, theta: np.ndarray) -> np.ndarray:
        return np.all((theta >= self.bounds[0]) & (theta <= self.bounds[1]), axis=1)

    def log_prob(self, theta: np.ndarray) -> np.ndarray:
        assert self.factors is not None
        parts = np.split(theta, np.cumsum([factor.width for factor in self.factors])[:-1], axis=1)
        return np.sum([factor.log_prob(np.ascontiguousarray(part)) for factor, part in zip(self.factors, parts)], 0)

"""A prior as bounds and a density, in a form that a saved model can hold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy import stats
from torch import distributions
from torch.distributions import Distribution

from rgm_sdrl.errors import InputError

#: torch's distributions that can be stored, each with the parameters that rebuild it.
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
_SCIPY = "scipy.stats."


def by_parts(parts: Sequence[Any], widths: list[int], theta: np.ndarray) -> np.ndarray:
    """The log density under independent parts, each of which has a `log_prob` of some columns."""
    columns = np.split(theta, np.cumsum(widths)[:-1], axis=1)
    return np.sum([part.log_prob(np.ascontiguousarray(each)) for part, each in zip(parts, columns)], 0)


@dataclass(eq=False)
class Factor:
    """One of torch's or SciPy's distributions, over `width` parameters."""

    family: str
    parameters: list[np.ndarray]
    width: int

    @classmethod
    def of_torch(cls, factor: Distribution) -> "Factor | None":
        """None for one that cannot be stored."""
        width = (factor.batch_shape + factor.event_shape).numel()
        while isinstance(factor, distributions.Independent):
            factor = factor.base_dist
        family = type(factor).__name__
        if family not in _FAMILIES or type(factor) is not getattr(distributions, family):
            return None
        return cls(family, [getattr(factor, name).detach().cpu().double().numpy() for name in _FAMILIES[family]], width)

    @classmethod
    def of_scipy(cls, frozen: Any, shape: tuple[int, ...]) -> "Factor | None":
        """None for a family of the user's own."""
        family = frozen.dist
        is_scipys = type(family).__module__.startswith("scipy.")
        if not is_scipys or not isinstance(getattr(stats, str(family.name), None), stats.rv_continuous):
            return None
        names = [*(family.shapes or "").replace(",", " ").split(), "loc", "scale"]
        given = {"loc": 0, "scale": 1} | dict(zip(names, frozen.args)) | frozen.kwds
        parameters = [np.broadcast_to(given[name], shape).astype(float).ravel() for name in names]
        return cls(_SCIPY + family.name, parameters, len(parameters[0]))

    def log_prob(self, theta: np.ndarray) -> np.ndarray:
        if self.family.startswith(_SCIPY):
            return getattr(stats, self.family.removeprefix(_SCIPY)).logpdf(theta, *self.parameters).sum(1)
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
    def of_bounds(cls, bounds: Sequence[Any] | None, width: int | None) -> "Prior":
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
        return by_parts(self.factors, [factor.width for factor in self.factors], theta)

"""Costs and kernels: an elementwise profile of a base matrix."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor

from rgm_sdrl.errors import InputError, check_choice, check_count, check_flag, check_number
from rgm_sdrl.measures.pairwise import floating, inner_products, safe_power, squared_distances

Base = Callable[[Tensor, Tensor | None], Tensor]
_STANDARDIZATION_ROWS = 1000


@dataclass(frozen=True, kw_only=True)
class Cost(ABC):
    """`(x [..., m, p], y [..., n, p]) -> [..., m, n]`.

    A subclass gives `profile`, and `base` unless that is the squared distance. With `standardize`,
    `fit` sets `shift` and `scale` to the median and standard deviation over pairs of points.
    """

    standardize: bool = False
    shift: float = 0.0
    scale: float = 1.0

    #: Whether it may be compiled or captured. Each class must say so itself: see `is_static`.
    static: ClassVar[bool] = False

    def __post_init__(self) -> None:
        check_flag("standardize", self.standardize)

    @property
    def base(self) -> Base:
        return squared_distances

    @abstractmethod
    def profile(self, base: Tensor) -> Tensor: ...

    def adapt(self, points: Tensor) -> Self:
        """A copy whose own parameters suit `points [n, p]`."""
        return self

    def feature_width(self, width: int) -> float:
        """The width of `features`, or infinity without an exact finite feature map."""
        return math.inf

    def features(self, points: Tensor) -> Tensor:
        """phi, such that the unscaled cost is phi(x) . phi(y)."""
        raise NotImplementedError

    @cached_property
    def unscaled(self) -> Self:
        return replace(self, standardize=False, shift=0.0, scale=1.0)

    def rescale(self, values: Tensor) -> Tensor:
        return values if (self.shift, self.scale) == (0, 1) else (values - self.shift) / self.scale

    def fit(self, points: Tensor) -> Self:
        """A fitted copy."""
        cost = self.adapt(floating(points))
        if not self.standardize:
            return cost
        rows = np.random.default_rng(0).permutation(len(points))[:_STANDARDIZATION_ROWS]
        values = cost.unscaled(points[rows].double())
        return replace(cost, shift=float(np.median(values.cpu().numpy())), scale=values.std().item() or 1.0)

    def __call__(self, x: Tensor, y: Tensor | None = None) -> Tensor:
        return self.rescale(self.profile(self.base(x, y)))


@dataclass(frozen=True)
class RBF(Cost):
    """exp(-|x - y|^2 / bandwidth).

    Parameters:
        bandwidth: A number, "auto" for the cloud's total variance, or "dim" for its width.

    Examples:
        >>> round(RBF(2.0)(torch.tensor([[0.0]]), torch.tensor([[2.0]])).log().item(), 5)
        -2.0
    """

    bandwidth: float | str = "auto"
    static = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.bandwidth, str):
            check_choice("bandwidth, unless a number,", self.bandwidth, ("auto", "dim"))
        else:
            check_number("bandwidth", self.bandwidth, positive=True)

    def adapt(self, points: Tensor) -> Self:
        if self.bandwidth == "auto":
            return replace(self, bandwidth=points.var(0, correction=0).sum().item() or 1.0)
        return replace(self, bandwidth=float(points.shape[-1])) if self.bandwidth == "dim" else self

    def profile(self, base: Tensor) -> Tensor:
        if isinstance(self.bandwidth, str):
            raise InputError(f"bandwidth={self.bandwidth!r} is learnt: call fit(points), or give a number")
        # exp2 is several times faster than exp on a CPU, and does not slow down as it underflows.
        return (base * (-math.log2(math.e) / self.bandwidth)).exp2_()


@dataclass(frozen=True)
class Distance(Cost):
    """|x - y|^power.

    Parameters:
        power: The exponent.

    Examples:
        >>> x, y = torch.tensor([[1.0, 2.0]]), torch.tensor([[4.0, 6.0]])
        >>> round(Distance()(x, y).item(), 4)
        5.0
    """

    power: float = 1.0
    static = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("power", self.power, positive=True)

    def profile(self, base: Tensor) -> Tensor:
        return safe_power(base, self.power / 2)


@dataclass(frozen=True)
class InnerProduct(Cost):
    """x . y

    Examples:
        >>> x, y = torch.tensor([[1.0, 2.0]]), torch.tensor([[4.0, 6.0]])
        >>> InnerProduct()(x, y).item()
        16.0
    """

    static = True

    @property
    def base(self) -> Base:
        return inner_products

    def profile(self, base: Tensor) -> Tensor:
        return base

    def feature_width(self, width: int) -> float:
        return width

    def features(self, points: Tensor) -> Tensor:
        return points


@dataclass(frozen=True)
class Polynomial(InnerProduct):
    """(x . y + offset)^degree.

    Parameters:
        degree: The exponent.
        offset: The constant.

    Examples:
        >>> x, y = torch.tensor([[1.0, 2.0]]), torch.tensor([[4.0, 6.0]])
        >>> Polynomial()(x, y).item()
        289.0
    """

    degree: int = 2
    offset: float = 1.0
    static = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("degree", self.degree)
        check_number("offset", self.offset)

    def profile(self, base: Tensor) -> Tensor:
        return (base + self.offset) ** self.degree

    def feature_width(self, width: int) -> float:
        return (width + 1) ** self.degree

    def features(self, points: Tensor) -> Tensor:
        powers = lifted = torch.nn.functional.pad(points, (0, 1), value=math.sqrt(self.offset))
        for _ in range(self.degree - 1):
            powers = (powers.unsqueeze(-1) * lifted.unsqueeze(-2)).flatten(-2)
        return powers


@dataclass(frozen=True, eq=False)
class Bilinear(InnerProduct):
    """x' A y.

    Parameters:
        matrix: A, positive semi-definite. None is the cloud's inverse covariance.

    Examples:
        >>> x, y = torch.tensor([[1.0, 2.0]]), torch.tensor([[4.0, 6.0]])
        >>> round(Bilinear([[1, 0], [0, 2]])(x, y).item(), 3)
        28.0
    """

    matrix: Any = None
    _roots: dict[tuple[torch.device, torch.dtype], Tensor] = field(default_factory=dict, init=False, repr=False)
    static = True

    # An array has no truth value, so these costs compare by identity.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    @property
    def base(self) -> Base:
        return self._products

    def _products(self, x: Tensor, y: Tensor | None = None) -> Tensor:
        return inner_products(self.features(x), None if y is None else self.features(y))

    def adapt(self, points: Tensor) -> Self:
        width = points.shape[-1]
        if self.matrix is None:
            covariance = points.double().T.cov().reshape(width, width)
            inverse = torch.linalg.pinv(covariance, rtol=1e-8, hermitian=True)
            return replace(self, matrix=inverse.cpu().numpy())
        if np.shape(self.matrix) != (width, width):
            raise InputError(f"the bilinear form must be {width} x {width}, as the cloud has {width} columns")
        self.features(points[:1])  # refuses an indefinite form before training starts
        return self

    def features(self, points: Tensor) -> Tensor:
        points = floating(points)
        key = points.device, points.dtype
        if key not in self._roots:
            matrix = np.asarray(self.matrix, dtype=float)
            values, vectors = np.linalg.eigh(matrix)
            tolerance = 1e-8 * np.abs(values).max()
            if np.abs(matrix - matrix.T).max() > tolerance or values.min() < -tolerance:
                raise InputError("the bilinear form must be symmetric and positive semi-definite")
            self._roots[key] = torch.from_numpy(vectors * np.sqrt(values.clip(0))).to(points)
        return points @ self._roots[key]

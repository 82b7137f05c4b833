"""The base matrices: `(x [..., m, p], y [..., n, p]) -> [..., m, n]`, where `y=None` means x itself."""

import torch
from torch import Tensor

from rgm_sdrl import shortcuts
from rgm_sdrl.shortcuts.distances import Power, SquaredDistances


def floating(points: Tensor, other: Tensor | None = None) -> Tensor:
    """In a floating dtype that `other` fits too. Whole numbers would overflow, or have no square root."""
    dtype = points.dtype if other is None else torch.promote_types(points.dtype, other.dtype)
    return points.to(dtype if dtype.is_floating_point else torch.get_default_dtype())


def squared_distances(x: Tensor, y: Tensor | None = None) -> Tensor:
    x, y = floating(x, y), None if y is None else floating(y, x)
    if shortcuts.enabled:
        return SquaredDistances.apply(x, y)
    return torch.cdist(x, x if y is None else y, compute_mode="donot_use_mm_for_euclid_dist").square()


def inner_products(x: Tensor, y: Tensor | None = None) -> Tensor:
    return floating(x, y) @ floating(x if y is None else y, x).mT


def safe_power(values: Tensor, exponent: float) -> Tensor:
    """`values ** exponent`, with gradient 0 instead of NaN where two points coincide."""
    if exponent == 1:
        return values
    return Power.apply(values, exponent) if shortcuts.enabled else values.where(values > 0, 0) ** exponent

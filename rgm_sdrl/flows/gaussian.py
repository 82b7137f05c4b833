"""The standard normal distribution, on any device."""

import math

import torch
from torch import Tensor


def normal_quantile(ranks: Tensor) -> Tensor:
    """The inverse of the standard normal distribution function, by `erfinv`, since Apple's GPUs lack `ndtri`."""
    # Within rounding of 0 or 1, a rank would have an infinite quantile.
    largest = 1 - torch.finfo(ranks.dtype).eps
    return math.sqrt(2) * torch.erfinv((2 * ranks - 1).clamp(-largest, largest))


def log_normal(values: Tensor) -> Tensor:
    return -0.5 * (values.square() + math.log(2 * math.pi))

"""Monotone rational-quadratic splines (Durkan, Bekasov, Murray and Papamakarios 2019).

They equal Zuko's `MonotonicRQSTransform`, in half as many tensor operations, which is what a small step costs.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

#: A spline bends within this many units of zero, and is the identity beyond.
BOUND = 4.0
# Slopes stay between 1/1000 and 1000.
_LARGEST_LOG_SLOPE = math.log(1000)
_INPUT, _OUTPUT = 0, 1


def _squeezed(values: Tensor, limit: float) -> Tensor:
    return values / (1 + values.abs() / limit)


class _Bin(NamedTuple):
    """The bin that each value falls in. Its corner and its size are `[columns, 2, rows]`: the input's, the output's."""

    corner: Tensor
    size: Tensor
    first_slope: Tensor
    last_slope: Tensor


class Spline:
    """One for each cell of `[columns, rows]`, from unconstrained `parameters [columns, 3 bins - 1, rows]`.

    Those are the bins' widths, their heights, and the slopes at the inner knots.
    """

    def __init__(self, parameters: Tensor) -> None:
        bins = (parameters.shape[1] + 1) // 3
        sizes, log_slopes = parameters.split([2 * bins, bins - 1], 1)
        self.sizes = 2 * BOUND * _squeezed(sizes, _LARGEST_LOG_SLOPE / 2).unflatten(1, (2, bins)).softmax(2)
        self.ends = self.sizes.cumsum(2) - BOUND
        self.log_slopes = functional.pad(log_slopes, (0, 0, 1, 1))

    def _bin(self, values: Tensor, axis: int) -> _Bin:
        number = (self.ends.detach()[:, axis, :-1] < values[:, None]).sum(1, keepdim=True)
        on_both_axes = number[:, None].expand(-1, 2, -1, -1)
        size = self.sizes.gather(2, on_both_axes).squeeze(2)
        corner = self.ends.gather(2, on_both_axes).squeeze(2) - size
        log_slopes = self.log_slopes.gather(1, torch.cat([number, number + 1], 1))
        return _Bin(corner, size, *_squeezed(log_slopes, _LARGEST_LOG_SLOPE).exp().unbind(1))

    def __call__(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The images, and the logs of the slopes there."""
        inner = x.clamp(-BOUND, BOUND)
        corner, size, first, last = self._bin(inner, _INPUT)
        left, bottom = corner.unbind(1)
        width, height = size.unbind(1)
        slope = height / width
        done = ((inner - left) / width).clamp(0, 1)
        rest = 1 - done
        # The image lies above the bin's bottom and below its top in this proportion.
        rising = torch.lerp(first, slope, done)
        falling = torch.lerp(slope, last, done)
        below = done * rising
        total = torch.addcmul(below, rest, falling)
        y = torch.addcmul(bottom, height, below / total)
        return y + (x - inner), ((slope / total).square() * torch.lerp(rising, falling, done)).log()

    def inverse(self, y: Tensor) -> Tensor:
        inner = y.clamp(-BOUND, BOUND)
        corner, size, first, last = self._bin(inner, _OUTPUT)
        left, bottom = corner.unbind(1)
        width, height = size.unbind(1)
        slope = height / width
        risen = ((inner - bottom) / height).clamp(0, 1)
        # The share of the bin that is done solves a quadratic, here in the form that does not cancel.
        linear = first - risen * (first + last - 2 * slope)
        constant = slope * risen
        done = 2 * constant / (linear + (linear.square() + 4 * (slope - linear) * constant).sqrt())
        return left + done * width + (y - inner)

"""Squared distances and their powers, with gradients in closed form, which spare passes over the matrix."""

from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import is_in_torch_dispatch_mode

from rgm_sdrl import shortcuts

#: MKL, behind torch's products, leaves AVX-512 unused on AMD processors, which alone have SSE4a.
SLOW_MKL = all(map(torch.cpu.get_capabilities().get, ("sse4a", "avx512_f")))
# Up to this width, differences taken column by column are exact and no slower than a product.
_NARROW = 3
_CENTRING_ROWS = 16
_ONEDNN_MULTIPLICATIONS = 4_000_000


def product(x: Tensor, y: Tensor) -> Tensor:
    """`x @ y.mT`, outside autograd."""
    m, (n, p) = x.shape[-2], y.shape[-2:]
    if SLOW_MKL and m * n * p >= _ONEDNN_MULTIPLICATIONS and x.is_cpu and x.dtype == torch.float32:
        lone = x.numel() == m * p and y.numel() == n * p and x.ndim == y.ndim
        if (
            lone and shortcuts.enabled and torch.backends.mkldnn.is_available() and not is_in_torch_dispatch_mode()
        ):  # not traced
            return torch.ops.mkldnn._linear_pointwise(x, y.reshape(n, p), None, "none", [], "")
    return x @ y.mT


def centre_of(points: Tensor) -> Tensor:
    """A rough centre to subtract: the expansion |x|^2 - 2 x.y + |y|^2 loses the digits that an offset takes up."""
    return points[..., :_CENTRING_ROWS, :].mean(-2, keepdim=True)


def plain_squared_distances(x: Tensor, y: Tensor | None = None) -> Tensor:
    """|x_i - y_j|^2, outside autograd."""
    if x.shape[-1] <= _NARROW:
        rows = x.unsqueeze(-2).unbind(-1)
        columns = (x if y is None else y).mT.contiguous().unsqueeze(-3).unbind(-2)
        squares = (rows[0] - columns[0]).square_()
        for row, column in zip(rows[1:], columns[1:]):
            difference = row - column
            squares.addcmul_(difference, difference)
        return squares
    centre = centre_of(x)
    left = x - centre
    right = left if y is None else y - centre
    left_norms = torch.linalg.vector_norm(left, dim=-1, keepdim=True).square_()
    right_norms = left_norms if y is None else torch.linalg.vector_norm(right, dim=-1, keepdim=True).square_()
    squares = product(left, right)
    torch.add(left_norms, squares, alpha=-2, out=squares).add_(right_norms.mT).clamp_min_(0)
    if y is None:
        squares.diagonal(dim1=-2, dim2=-1).zero_()
    return squares


def weighted_differences(weights: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """Row i is the sum over j of weights_ij (y_j - x_i)."""
    if x.shape[-1] <= _NARROW:  # a product is slow when its result has few columns, but not when it has few rows
        return (y.mT @ weights.mT).mT.addcmul_(weights.sum(-1, keepdim=True), x, value=-1)
    return product(weights, y.mT).addcmul_(weights.sum(-1, keepdim=True), x, value=-1)


class SquaredDistances(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, y: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, y)
        return plain_squared_distances(x, y)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, Tensor | None]:
        x, y = ctx.saved_tensors
        grad = -2 * grad
        if y is None:  # symmetry: one product where autograd would take two
            return weighted_differences(grad + grad.mT, x, x), None
        return (
            weighted_differences(grad, x, y) if ctx.needs_input_grad[0] else None,
            weighted_differences(grad.mT, y, x) if ctx.needs_input_grad[1] else None,
        )


class Power(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, exponent: float) -> Tensor:
        powers = values.pow(exponent)
        ctx.save_for_backward(values, powers)
        ctx.exponent = exponent
        return powers

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        values, powers = ctx.saved_tensors
        return (powers / values).nan_to_num_(0.0, 0.0).mul_(ctx.exponent) * grad, None

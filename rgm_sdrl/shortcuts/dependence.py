"""Distance covariance and its gradient tile by tile, in memory that is linear in the rows."""

from collections.abc import Iterator
from functools import reduce
from typing import Any

import torch
from torch import Tensor

from rgm_sdrl.rows import upper_tiles
from rgm_sdrl.shortcuts.distances import plain_squared_distances, weighted_differences

_TILE = 512
_WHOLE = slice(None)


class _CentredDistances:
    """The U-centred matrix of distances, or of squared distances, served tile by tile."""

    def __init__(self, points: Tensor, squared: bool) -> None:
        self.points, self.squared = points, squared
        n = points.shape[-2]
        self._whole = None
        if n <= _TILE:
            distances = self._distances(_WHOLE, _WHOLE)
            sums = distances.sum(-1, keepdim=True)
        else:
            sums = points.new_zeros(*points.shape[:-1], 1)
            for row, column in upper_tiles(n, _TILE):
                distances = self._distances(row, column)
                sums[..., row, :] += distances.sum(-1, keepdim=True)
                if row != column:
                    sums[..., column, :] += distances.sum(-2).unsqueeze(-1)
        self._offsets = sums.sub_(sums.sum(-2, keepdim=True), alpha=0.5 / (n - 1)).div_(n - 2)
        if n <= _TILE:
            self._whole = distances, self._centre(distances, _WHOLE, _WHOLE)

    def _distances(self, row: slice, column: slice) -> Tensor:
        other = None if row == column else _rows(self.points, column)
        squares = plain_squared_distances(_rows(self.points, row), other)
        return squares if self.squared else squares.sqrt_()

    def _centre(self, distances: Tensor, row: slice, column: slice) -> Tensor:
        centred = (distances - _rows(self._offsets, row)).sub_(_rows(self._offsets, column).mT)
        if row == column:
            centred.diagonal(dim1=-2, dim2=-1).zero_()
        return centred

    def tiles(self) -> Iterator[tuple[slice, slice, Tensor, Tensor]]:
        """Rows, columns, distances and centred distances, on and above the diagonal."""
        if self._whole is not None:
            yield _WHOLE, _WHOLE, *self._whole
            return
        for row, column in upper_tiles(self.points.shape[-2], _TILE):
            distances = self._distances(row, column)
            yield row, column, distances, self._centre(distances, row, column)


def _rows(points: Tensor, rows: slice) -> Tensor:
    return points if rows is _WHOLE else points[..., rows, :]


def _inner(a: Tensor, b: Tensor) -> Tensor:
    return (a * b).sum(-1).sum(-1)


def _tile_products(first: _CentredDistances, second: _CentredDistances, with_norms: bool) -> Iterator[Tensor]:
    """Each tile's share of <A, B>, or of <A, B>, <A, A> and <B, B>."""
    for (row, column, _, a), (*_, b) in zip(first.tiles(), second.tiles()):
        part = torch.stack([_inner(a, b), _inner(a, a), _inner(b, b)]) if with_norms else _inner(a, b)
        yield part if row == column else 2 * part


class TiledDependence(torch.autograd.Function):
    """<A, B> / (n (n - 3)), or the cosine of A and B, for the centred matrices A of z and B of y."""

    @staticmethod
    def forward(ctx: Any, z: Tensor, y: Tensor, squared: bool, normalize: bool) -> Tensor:
        n = z.shape[-2]
        ctx.sides = _CentredDistances(z, squared), _CentredDistances(y, squared)
        # A running sum: small tensors kept from each tile would stop the allocator from reusing the tiles' memory.
        totals = reduce(Tensor.add_, _tile_products(ctx.sides[0], ctx.sides[1], normalize))
        if not normalize:
            ctx.factor, ctx.overlap = 1 / (n * (n - 3)), None
            return totals * ctx.factor
        ab, aa, bb = totals
        # Where a side is constant, the correlation and its gradient are zero.
        ctx.factor = (aa.rsqrt() * bb.rsqrt()).nan_to_num(0.0, 0.0)
        ctx.overlap = (ab / aa).nan_to_num(0.0, 0.0, 0.0)[..., None, None]
        return ab * ctx.factor

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None, None]:
        # U-centring is an orthogonal projection, so the gradient passes through it unchanged.
        features = ctx.sides[0]
        z = features.points
        gradient = torch.zeros_like(z)
        for (row, column, distances, a), (*_, b) in zip(*(side.tiles() for side in ctx.sides)):
            weights = b if ctx.overlap is None else torch.addcmul(b, ctx.overlap, a, value=-1)
            if not features.squared:
                weights = (weights / distances).nan_to_num_(0.0, 0.0, 0.0)
            _rows(gradient, row).add_(weighted_differences(weights, _rows(z, row), _rows(z, column)))
            if row != column:
                _rows(gradient, column).add_(weighted_differences(weights.mT, _rows(z, column), _rows(z, row)))
        scale = grad * ctx.factor * (-4 if features.squared else -2)
        return gradient.mul_(scale[..., None, None]), None, None, None

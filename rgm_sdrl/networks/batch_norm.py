"""Batch normalization and ReLU, made for CPU threads and few channels that come last.

torch gives each thread a row of per-channel sums. With DenseNet's few channels those rows share cache
lines, and two threads are slower than one. Folding several pixels into one long row pulls them apart.
The two layers are one so that their gradient needs one new tensor, since fresh memory is slow.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import batch_norm
from torch.utils._python_dispatch import is_in_torch_dispatch_mode

_FOLD = 32


def _folded(maps: Tensor) -> Tensor:
    """`[n, c, h, w]` as rows of several pixels each."""
    count, channels, height, width = maps.shape
    return maps.permute(0, 2, 3, 1).reshape(-1, math.gcd(count * height * width, _FOLD) * channels)


class _FoldedBatchNormReLU(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, maps: Tensor, weight: Tensor, bias: Tensor, mean: Tensor, variance: Tensor, eps: float
    ) -> Tensor:
        output = batch_norm(maps, mean, variance, weight, bias, eps=eps).relu_()
        ctx.save_for_backward(maps, output, weight, mean, variance)
        ctx.eps = eps
        return output

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        maps, output, weight, mean, variance = ctx.saved_tensors
        grad = torch.ops.aten.threshold_backward(grad, output, 0).contiguous(memory_format=torch.channels_last)
        rows, grad_rows, inverse = _folded(maps), _folded(grad), (variance + ctx.eps).rsqrt()
        fold = rows.shape[1] // len(weight)
        weights, means, inverses = torch.stack([weight, mean, inverse]).repeat(1, fold)
        sums = torch.ops.aten.native_batch_norm_backward(
            grad_rows, rows, weights, None, None, means, inverses, True, ctx.eps, [False, True, True]
        )
        grad_weight, grad_bias = (total.view(fold, -1).sum(0) for total in sums[1:])
        # The part of the gradient that flows through the statistics is affine in the input.
        factor = -weight * inverse / (len(rows) * fold)
        slope = factor * grad_weight * inverse
        affine = torch.stack([weight * inverse, slope, factor * grad_bias - slope * mean])
        scales, slopes, shifts = affine.repeat(1, fold).to(grad.dtype)
        torch.addcmul(shifts, grad_rows, scales, out=grad_rows).addcmul_(rows, slopes)
        return grad, grad_weight, grad_bias, None, None, None


class BatchNormReLU(nn.BatchNorm2d):
    """`nn.BatchNorm2d` and then `nn.ReLU`, with the same results and the same state."""

    running_mean: Tensor
    running_var: Tensor
    num_batches_tracked: Tensor
    momentum: float

    def forward(self, input: Tensor) -> Tensor:
        threaded = input.is_cpu and torch.get_num_threads() > 1 and not is_in_torch_dispatch_mode()  # not traced
        if not (self.training and threaded and input.is_contiguous(memory_format=torch.channels_last)):
            return super().forward(input).relu_()
        with torch.no_grad():
            rows, count = _folded(input), input.numel() // self.num_features
            # Given running statistics, the kernel answers in their precision rather than the input's.
            unused = self.running_mean.new_zeros(2, rows.shape[1])
            parts = torch.batch_norm_update_stats(rows, unused[0], unused[1], 0.0)
            means, variances = (part.view(-1, self.num_features) for part in parts)
            mean = means.mean(0)
            variance = (variances + (means - mean).square()).mean(0)
            self.running_mean.lerp_(mean, self.momentum)
            self.running_var.lerp_(variance * (count / (count - 1)), self.momentum)
            self.num_batches_tracked += 1
        return _FoldedBatchNormReLU.apply(input, self.weight, self.bias, mean, variance, self.eps)

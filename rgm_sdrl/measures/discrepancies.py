"""How far apart two weighted samples are: the protocol, and the kernel discrepancies."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import torch
from torch import Tensor

from rgm_sdrl.errors import InputError
from rgm_sdrl.measures.costs import RBF, Cost, Distance
from rgm_sdrl.measures.joint_samples import JointSample, JointSamples, Pairs, weighted_mean
from rgm_sdrl.measures.pairwise import safe_power, squared_distances

_DISTANCE = Distance()


class Discrepancy(ABC):
    """How far apart two samples are: `(a [..., m, p], b [..., n, p]) -> [...]`.

    A subclass writes `__call__`, which serves both SDRL and RGM. Its optional weights each sum to one.
    """

    #: Whether it may be compiled or captured. Each class must say so itself: see `is_static`.
    static: ClassVar[bool] = False
    #: The most rows that it is evaluated on.
    max_rows: ClassVar[float] = 2000

    def fit(self, x: Tensor, y: Tensor) -> Self:
        """A copy that suits the clouds of RGM's two spaces. Calling it compares samples of the first."""
        return self

    @abstractmethod
    def __call__(
        self, a: Tensor, b: Tensor, weights_a: Tensor | None = None, weights_b: Tensor | None = None
    ) -> Tensor: ...

    def penalties(self, samples: JointSamples) -> Tensor:
        """RGM's `joint`, `marginal_x` and `marginal_y`, stacked on a new first axis.

        By default these are three calls. A subclass may share work among them.
        """
        a, b = samples.forward, samples.backward
        compared = (a.joined(), b.joined()), (a.x, b.x), (a.y, b.y)
        values = [self(first, second, a.weights, b.weights) for first, second in compared]
        if values[0].ndim == 0 and a.y.ndim > 2:
            raise InputError(f"{type(self).__name__} must give a value for each sample: reduce only the last two axes")
        return torch.stack(torch.broadcast_tensors(*values))


class _KernelDiscrepancy(Discrepancy):
    """The V-statistic: mean k(a, a) + mean k(b, b) - 2 mean k(a, b)."""

    max_rows = math.inf  # it is summed tile by tile

    @abstractmethod
    def _kernel(self, pairs: Pairs) -> Tensor: ...

    @abstractmethod
    def _kernels(self, x: Pairs, y: Pairs) -> Sequence[Tensor]:
        """The joint kernel and the two marginal ones."""

    def __call__(
        self, a: Tensor, b: Tensor, weights_a: Tensor | None = None, weights_b: Tensor | None = None
    ) -> Tensor:
        within_a = weighted_mean(self._kernel(Pairs(a)), weights_a, weights_a)
        within_b = weighted_mean(self._kernel(Pairs(b)), weights_b, weights_b)
        across = weighted_mean(self._kernel(Pairs(a, b)), weights_a, weights_b)
        return (within_a + within_b - 2 * across).clamp_min(0)

    def penalties(self, samples: JointSamples) -> Tensor:
        within = samples.within_forward.means(self._kernels) + samples.within_backward.means(self._kernels)
        return (within - 2 * samples.across.means(self._kernels)).clamp_min(0)


@dataclass(frozen=True)
class MMD(_KernelDiscrepancy):
    """The biased squared maximum mean discrepancy: mean k(a, a') + mean k(b, b') - 2 mean k(a, b).

    Parameters:
        kernel: k. RGM's joint term uses the product of the two spaces' kernels.
        kernel_y: That of Y, if it differs.

    Examples:
        >>> a = torch.tensor([[0.0], [1.0]])
        >>> MMD(RBF(1.0))(a, a.flip(0)).item()
        0.0
    """

    kernel: Cost = field(default_factory=RBF)
    kernel_y: Cost | None = None
    static = True

    def __post_init__(self) -> None:
        for kernel in (self.kernel, self._kernel_y):
            if not isinstance(kernel, Cost) or isinstance(kernel, Distance) or kernel.standardize:
                raise InputError("MMD needs a positive definite kernel, such as RBF() or Polynomial()")

    @property
    def _kernel_y(self) -> Cost:
        return self.kernel if self.kernel_y is None else self.kernel_y

    def fit(self, x: Tensor, y: Tensor) -> Self:
        return replace(self, kernel=self.kernel.fit(x), kernel_y=self._kernel_y.fit(y))

    def _kernel(self, pairs: Pairs) -> Tensor:
        return pairs.cost(self.kernel)

    def _kernels(self, x: Pairs, y: Pairs) -> Sequence[Tensor]:
        kernel_x = x.cost(self.kernel)
        kernel_y = y.cost(self._kernel_y)
        return kernel_x * kernel_y, kernel_x, kernel_y

    def penalties(self, samples: JointSamples) -> Tensor:
        if not samples.prefers_features(math.prod(samples.feature_widths(self.kernel, self._kernel_y))):
            return super().penalties(samples)
        embeddings = zip(self._mean_embeddings(samples.forward), self._mean_embeddings(samples.backward))
        return torch.stack(torch.broadcast_tensors(*((a - b).square().sum(-1) for a, b in embeddings)))

    def _mean_embeddings(self, sample: JointSample) -> Sequence[Tensor]:
        in_x = sample.weigh(self.kernel.features(sample.x))
        in_y = self._kernel_y.features(sample.y)
        return (in_x.mT @ in_y).flatten(-2), in_x.sum(-2), sample.masses @ in_y


@dataclass(frozen=True)
class Energy(_KernelDiscrepancy):
    """2 E|a - b| - E|a - a'| - E|b - b'|: the MMD whose kernel is minus the distance.

    Examples:
        >>> a, b = torch.tensor([[0.0]]), torch.tensor([[3.0]])
        >>> round(Energy()(a, b).item(), 3)
        6.0
    """

    static = True

    def _kernel(self, pairs: Pairs) -> Tensor:
        return -pairs.cost(_DISTANCE)

    def _kernels(self, x: Pairs, y: Pairs) -> Sequence[Tensor]:
        # A product of two such kernels would go negative, so joined points are compared by their distance.
        joined = safe_power(x.base(squared_distances) + y.base(squared_distances), 0.5)
        return -joined, self._kernel(x), self._kernel(y)

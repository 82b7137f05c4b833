"""The unbiased distance covariance and its relatives.

Each takes `z [..., n, d]` and `y [..., n, q]` with n >= 4, and is differentiable in z alone.
"""

import torch
from torch import Tensor

from rgm_sdrl import shortcuts
from rgm_sdrl.errors import InputError
from rgm_sdrl.measures.pairwise import floating, safe_power, squared_distances
from rgm_sdrl.shortcuts.dependence import TiledDependence

MIN_ROWS = 4


def _checked(z: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    if (n := z.shape[-2]) < MIN_ROWS:
        raise InputError(f"distance covariance needs at least {MIN_ROWS} rows, not {n}")
    return floating(z, y), floating(y, z)


def _distances(points: Tensor, squared: bool = False) -> Tensor:
    return safe_power(squared_distances(points), 1 if squared else 0.5)


def _centred(distances: Tensor) -> Tensor:
    """U-centred, and flattened."""
    sums = distances.sum(-1, keepdim=True)
    n = distances.shape[-1]
    centred = distances - (sums + sums.mT) / (n - 2) + sums.sum(-2, keepdim=True) / ((n - 1) * (n - 2))
    return (centred * (1 - torch.eye(n, device=distances.device))).flatten(-2)


def _dependence(z: Tensor, y: Tensor, squared: bool, normalize: bool) -> Tensor:
    z, y = _checked(z, y)
    n = z.shape[-2]
    if shortcuts.enabled:
        return TiledDependence.apply(z, y, squared, normalize)
    a, b = (_centred(_distances(points, squared)) for points in (z, y.detach()))
    return torch.cosine_similarity(a, b, -1, 1e-30) if normalize else (a * b).sum(-1) / (n * (n - 3))


def distance_covariance(z: Tensor, y: Tensor) -> Tensor:
    """The unbiased squared distance covariance: equation (5) of the SDRL paper."""
    return _dependence(z, y, False, False)


def distance_correlation(z: Tensor, y: Tensor) -> Tensor:
    """The bias-corrected squared distance correlation.

    >>> z = torch.arange(6.0).view(6, 1)
    >>> round(distance_correlation(z, 3 - 2 * z).item(), 5)
    1.0
    """
    return _dependence(z, y, False, True)


def rv_coefficient(z: Tensor, y: Tensor) -> Tensor:
    """The same statistic as `distance_correlation`, on squared distances."""
    return _dependence(z, y, True, True)


def biased_rv_coefficient(z: Tensor, y: Tensor) -> Tensor:
    """Escoufier's RV coefficient, with no correction for bias: the cosine between the centred Gram matrices."""
    z, y = floating(z, y), floating(y, z)
    z = z - z.mean(-2, keepdim=True)
    y = (y - y.mean(-2, keepdim=True)).detach()
    sizes = torch.linalg.matrix_norm(z.mT @ z) * torch.linalg.matrix_norm(y.mT @ y)
    return (z.mT @ y).square().sum((-2, -1)) / sizes.clamp_min(1e-30)


def bounded_correlation(z: Tensor, y: Tensor) -> Tensor:
    """`distance_correlation` with each distance r in z replaced by 1 - exp(-2 r / sqrt(d)). It holds all pairs at once.

    Classes that already lie far apart gain nothing by moving further, so the gradient goes to those that overlap.
    """
    z, y = _checked(z, y)
    bounded = -torch.expm1(_distances(z) * (-2 / z.shape[-1] ** 0.5))
    return torch.cosine_similarity(_centred(bounded), _centred(_distances(y.detach())), -1, 1e-30)


def r_squared(predicted: Tensor, y: Tensor) -> Tensor:
    """The share of y's variance, summed over its columns, that a prediction explains.

    >>> y = torch.tensor([[0.0], [2.0]])
    >>> r_squared(torch.tensor([[0.5], [1.5]]), y).item()
    0.75
    """
    total = (y - y.mean(-2, keepdim=True)).square().sum((-2, -1))
    unexplained = (y - predicted).square().sum((-2, -1))
    # A batch of one class has no variance, and says nothing.
    return torch.where(total > 0, 1 - unexplained / total.clamp_min(1e-12), 0)


#: "r2" takes a linear regression's prediction of y from the features, and the others the features themselves.
DEPENDENCES = {
    "dcov": distance_covariance,
    "dcor": distance_correlation,
    "rv": rv_coefficient,
    "biased_rv": biased_rv_coefficient,
    "bounded": bounded_correlation,
    "r2": r_squared,
}

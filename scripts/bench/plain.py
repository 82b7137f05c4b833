"""Both methods as one would transcribe them from the papers. They are the baselines, and the tests' oracles."""

import math
from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus


def mlp(widths: list[int], activation: Callable[[], nn.Module], *last: nn.Module) -> nn.Sequential:
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), activation())]
    return nn.Sequential(*layers[:-1], *last)


def rbf(a: Tensor, b: Tensor) -> Tensor:
    squares = a.square().sum(1)[:, None] + b.square().sum(1) - 2 * a @ b.T
    return torch.exp(-squares / a.shape[1])


def rgm_cost(x: Tensor, fx: Tensor, by: Tensor, y: Tensor, moments: tuple[float, ...]) -> Tensor:
    median_x, deviation_x, median_y, deviation_y = moments
    return ((rbf(x, by) - median_x) / deviation_x - (rbf(fx, y) - median_y) / deviation_y).square().mean()


def mmd_penalties(x: Tensor, fx: Tensor, by: Tensor, y: Tensor) -> Tensor:
    joint = (rbf(x, x) * rbf(fx, fx)).mean() + (rbf(by, by) * rbf(y, y)).mean() - 2 * (rbf(x, by) * rbf(fx, y)).mean()
    marginal_x = rbf(x, x).mean() + rbf(by, by).mean() - 2 * rbf(x, by).mean()
    marginal_y = rbf(fx, fx).mean() + rbf(y, y).mean() - 2 * rbf(fx, y).mean()
    return joint + marginal_x + marginal_y


def sinkhorn_penalties(x: Tensor, fx: Tensor, by: Tensor, y: Tensor, scaling: float = 0.5) -> Tensor:
    from geomloss import SamplesLoss

    loss = SamplesLoss(blur=math.sqrt(1e-4 / 2), scaling=scaling, backend="tensorized")
    return 2 * (loss(torch.cat([x, fx], 1), torch.cat([by, y], 1)) + loss(x, by) + loss(fx, y))


def u_centred(points: Tensor) -> Tensor:
    n, distances = len(points), torch.cdist(points, points)
    sums = distances.sum(1)
    centred = distances - (sums[:, None] + sums) / (n - 2) + sums.sum() / ((n - 1) * (n - 2))
    return centred.fill_diagonal_(0)


def dcov(z: Tensor, y: Tensor) -> Tensor:
    return (torch.cdist(z, z) * u_centred(y)).sum() / (len(z) * (len(z) - 3))


def dcor(z: Tensor, y: Tensor) -> Tensor:
    a, b = u_centred(z), u_centred(y)
    return (a * b).sum() / (a.norm() * b.norm())


def _norm_relu_conv(inputs: int, outputs: int, kernel: int) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    nn.init.kaiming_normal_(convolution.weight, mode="fan_out")
    return [nn.BatchNorm2d(inputs), nn.ReLU(inplace=True), convolution]


class _DenseLayer(nn.Sequential):
    def forward(self, input: Tensor) -> Tensor:
        return torch.cat([input, super().forward(input)], 1)


def densenet20(outputs: int) -> nn.Module:
    """DenseNet-BC with growth 12 for grey images, from torch's own layers."""
    layers: list[nn.Module] = [nn.Conv2d(1, 24, 3, padding=1, bias=False)]
    channels = 24
    for block in range(3):
        for _ in range(2):
            layers.append(_DenseLayer(*_norm_relu_conv(channels, 48, 1), *_norm_relu_conv(48, 12, 3)))
            channels += 12
        if block < 2:
            layers += [*_norm_relu_conv(channels, channels // 2, 1), nn.AvgPool2d(2)]
            channels //= 2
    layers += [nn.BatchNorm2d(channels), nn.ReLU(inplace=True), nn.AdaptiveAvgPool2d(1), nn.Flatten()]
    return nn.Sequential(*layers, nn.Linear(channels, outputs))


class PlainSDRL:
    """One fold, eagerly, in float32."""

    def __init__(
        self, features: nn.Module, critic: nn.Module, dependence: Callable, lam: float, step_size: float
    ) -> None:
        self.features, self.critic, self.dependence, self.lam, self.step_size = (
            features,
            critic,
            dependence,
            lam,
            step_size,
        )
        self.optimizers = [torch.optim.Adam(net.parameters(), 1e-3, weight_decay=1e-4) for net in (features, critic)]

    def step(self, x: Tensor, y: Tensor) -> Tensor:
        z = self.features(x)
        particles = z.detach()
        descend(
            self.optimizers[1], (softplus(self.critic(particles)) + softplus(-self.critic(torch.randn_like(z)))).mean()
        )
        particles.requires_grad_()
        moved = particles.detach() + self.step_size * torch.autograd.grad(self.critic(particles).sum(), particles)[0]
        return descend(self.optimizers[0], self.lam * (z - moved).square().sum(1).mean() - self.dependence(z, y))


def descend(optimizer: torch.optim.Optimizer, loss: Tensor) -> Tensor:
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.detach()

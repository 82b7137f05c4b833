"""DenseNet-BC (Huang et al. 2017), sized as in the SDRL paper's appendix, and a decoder for images."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from rgm_sdrl.errors import InputError, check_count
from rgm_sdrl.networks.base import ModuleSpec, Shape


class _BatchNormReLU(nn.BatchNorm2d):
    """One module, since stored weights are numbered by their place."""

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input).relu_()


def _unit(inputs: int, outputs: int, kernel: int) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    nn.init.kaiming_normal_(convolution.weight, mode="fan_out")
    return [_BatchNormReLU(inputs), convolution]


class _Bottleneck(nn.Module):
    def __init__(self, channels: int, growth: int) -> None:
        super().__init__()
        self.body = nn.Sequential(*_unit(channels, 4 * growth, 1), *_unit(4 * growth, growth, 3))

    def forward(self, maps: Tensor) -> Tensor:
        return torch.cat([maps, self.body(maps)], 1)


class _Head(nn.Linear):
    """Average pooling and the last layer, kept in full precision for the features' sake."""

    def forward(self, input: Tensor) -> Tensor:
        with torch.autocast(input.device.type, enabled=False):
            return super().forward(input.mean((2, 3), dtype=self.weight.dtype))


@dataclass(frozen=True)
class DenseNet(ModuleSpec):
    """DenseNet-BC (Huang et al. 2017), with compression 0.5.

    Parameters:
        depth: Each of three blocks has `(depth - 4) // 6` bottleneck layers.
        growth: The channels that each adds.

    Examples:
        >>> sum(weight.numel() for weight in DenseNet(20).module((1, 28, 28), (16,)).parameters())
        44272
    """

    depth: int = 20
    growth: int = 12
    channels_last = True
    channels_last_on = ("cpu", "cuda")  # its pooling has no padding
    static = True

    def __post_init__(self) -> None:
        check_count("depth", self.depth, 10)
        check_count("growth", self.growth)

    def module(self, in_shape: Shape, out_shape: Shape) -> nn.Module:
        if len(in_shape) != 3 or min(in_shape[1:]) < 4:
            raise InputError(f"DenseNet needs images of at least 4 x 4, not rows of shape {in_shape}; use an MLP")
        channels = 2 * self.growth
        stages: list[nn.Module] = [nn.Conv2d(in_shape[0], channels, 3, padding=1, bias=False)]
        for block in range(3):
            layers = []
            for _ in range((self.depth - 4) // 6):
                layers.append(_Bottleneck(channels, self.growth))
                channels += self.growth
            stages.append(nn.Sequential(*layers))
            if block < 2:
                norm, convolution = _unit(channels, channels // 2, 1)
                stages.append(nn.Sequential(norm, nn.AvgPool2d(2), convolution))
                channels //= 2
        stages.append(nn.Sequential(_BatchNormReLU(channels), _Head(channels, math.prod(out_shape))))
        return nn.Sequential(*stages)


@dataclass(frozen=True)
class ImageDecoder(ModuleSpec):
    """A linear layer and two transposed convolutions, from a code to an image."""

    channels: int = 32
    channels_last = True
    static = True

    def module(self, in_shape: Shape, out_shape: Shape) -> nn.Module:
        colours, height, width = out_shape
        seed = (self.channels, math.ceil(height / 4), math.ceil(width / 4))
        return nn.Sequential(
            nn.Linear(math.prod(in_shape), math.prod(seed)),
            nn.ReLU(),
            nn.Unflatten(1, seed),
            nn.ConvTranspose2d(self.channels, self.channels // 2, 4, stride=2, padding=1),
            nn.ReLU(),
            nn.ConvTranspose2d(self.channels // 2, colours, 4, stride=2, padding=1),
            nn.ZeroPad2d((0, width - 4 * seed[2], 0, height - 4 * seed[1])),  # negative padding crops
        )

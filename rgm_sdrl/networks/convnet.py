"""A small convolutional network, for comparisons that a laptop can finish."""

import math
from dataclasses import dataclass

from torch import nn

from rgm_sdrl.errors import InputError
from rgm_sdrl.networks.base import ModuleSpec, Shape

_CHANNELS = (16, 32, 64)
_UNITS = 128


@dataclass(frozen=True)
class ConvNet(ModuleSpec):
    """Ours: three convolutions of stride 2 with batch normalization, then 128 units.

    Examples:
        >>> ConvNet().module((1, 28, 28), (16,))[-3]
        Linear(in_features=1024, out_features=128, bias=True)
    """

    channels_last = True
    static = True

    def module(self, in_shape: Shape, out_shape: Shape) -> nn.Module:
        if len(in_shape) != 3:
            raise InputError(f"ConvNet needs images, not rows of shape {in_shape}; use an MLP")
        inputs, height, width = in_shape
        layers: list[nn.Module] = []
        for channels in _CHANNELS:
            convolution = nn.Conv2d(inputs, channels, 3, stride=2, padding=1, bias=False)
            layers += [convolution, nn.BatchNorm2d(channels), nn.ReLU(inplace=True)]
            inputs = channels
            height = math.ceil(height / 2)
            width = math.ceil(width / 2)
        head = [nn.Linear(inputs * height * width, _UNITS), nn.ReLU(), nn.Linear(_UNITS, math.prod(out_shape))]
        return nn.Sequential(*layers, nn.Flatten(), *head)

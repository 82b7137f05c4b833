"""A timm backbone under a small head, for transfer learning."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rgm_sdrl.errors import InputError, check_choice, check_count, check_number
from rgm_sdrl.networks.base import ModuleSpec, Network, NetworkSpec, Shape


class SpinalHead(nn.Module):
    """Four narrow layers, each fed an alternate half of the features and the layer before it."""

    def __init__(self, features: int, width: int, outputs: int) -> None:
        super().__init__()
        halves = (features - features // 2, features // 2)
        self.segments = nn.ModuleList(nn.Linear(halves[i % 2] + (width if i else 0), width) for i in range(4))
        self.last = nn.Linear(4 * width, outputs)

    def forward(self, features: Tensor) -> Tensor:
        halves = features.chunk(2, 1)
        outputs: list[Tensor] = []
        for index, segment in enumerate(self.segments):
            outputs.append(segment(torch.cat([halves[index % 2], *outputs[-1:]], 1)).relu())
        return self.last(torch.cat(outputs, 1))


@dataclass(frozen=True)
class Head(ModuleSpec):
    """The head of `Pretrained` on its own, for features that a frozen backbone has already given."""

    head: str = "spinal"
    head_width: int = 20
    static = True

    def __post_init__(self) -> None:
        check_choice("head", self.head, ("spinal", "mlp"))
        check_count("head_width", self.head_width)

    def layers(self, features: int, outputs: int) -> list[nn.Module]:
        if self.head == "spinal":
            return [SpinalHead(features, self.head_width, outputs)]
        return [nn.BatchNorm1d(features), nn.Linear(features, 128), nn.SiLU(), nn.Linear(128, outputs)]

    def module(self, in_shape: Shape, out_shape: Shape) -> nn.Module:
        return nn.Sequential(nn.Flatten(), *self.layers(math.prod(in_shape), math.prod(out_shape)))


class _Resize(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size

    def forward(self, images: Tensor) -> Tensor:
        return functional.interpolate(images, (self.size, self.size), mode="bilinear")


class _SteadyBackbone(nn.Sequential):
    """Trains with the backbone's own statistics: those of a batch of other images undo much of what it knows."""

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self[1].eval()
        return self


@dataclass(frozen=True)
class Pretrained(ModuleSpec):
    """A timm backbone under a small head.

    Parameters:
        name: Its name in timm.
        size: Images are resized to this many pixels a side.
        head_width: That of the spinal head's layers.
        download: With False, the weights are random.
        head: The paper's "spinal", or "mlp": 128 units on the standardized features.
        backbone_rate: Below 1, the head trains alone at first, and the backbone then at this share of its rate,
            with its pretrained batch statistics and no dropout.

    Examples:
        >>> Pretrained("test_resnet", 32, download=False).module((3, 8, 8), (4,))(torch.rand(2, 3, 8, 8)).shape
        torch.Size([2, 4])
    """

    name: str = "wide_resnet101_2"
    size: int = 224
    head_width: int = 20
    download: bool = True
    head: str = "spinal"
    backbone_rate: float = 1.0
    channels_last = True
    static = True

    def __post_init__(self) -> None:
        check_count("size", self.size)
        Head(self.head, self.head_width)  # which checks them
        check_number("backbone_rate", self.backbone_rate)

    def skeleton(self, in_shape: Shape, out_shape: Shape) -> Network:
        network = NetworkSpec.skeleton(replace(self, download=False), in_shape, out_shape)
        network.spec = self
        return network

    def working_shape(self, in_shape: Shape) -> Shape:
        return in_shape[0], self.size, self.size

    def _config(self) -> Any:
        import timm

        # timm also accepts hub addresses and folders, which a saved model must not be able to name.
        if not timm.is_model(self.name):
            raise InputError(f"timm has no model {self.name!r}; timm.list_models() gives the names")
        try:
            return timm.get_pretrained_cfg(self.name) or timm.models.PretrainedCfg()
        except RuntimeError as error:
            architecture, _, tag = self.name.partition(".")
            raise InputError(
                f"timm has no weights tagged {tag!r} for {architecture!r}; leave the tag out, "
                f"or choose among timm.list_pretrained('{architecture}.*')"
            ) from error

    def pixel_moments(self, channels: int) -> np.ndarray:
        """`[2, channels, 1, 1]`: the mean and deviation that it was trained with, for pixels from 0 to 1."""
        moments = np.array([self._config().mean, self._config().std])
        return (moments if moments.shape[1] == channels else moments.mean(1, keepdims=True).repeat(channels, 1))[
            ..., None, None
        ]

    def trunk(self, in_shape: Shape) -> nn.Sequential:
        """From scaled images to the backbone's features."""
        import timm

        if len(in_shape) != 3:
            raise InputError(f"a pretrained backbone needs images, not rows of shape {in_shape}; use an MLP")
        sized: Any = {"img_size": self.size} if self._config().fixed_input_size else {}  # as in ViT and Swin
        try:
            backbone = timm.create_model(self.name, self.download, num_classes=0, in_chans=in_shape[0], **sized)
        except (TypeError, AssertionError) as error:
            raise InputError(f"{self.name!r} cannot take images of {self.size} pixels; change network.size") from error
        except Exception as error:  # the hub's client has errors of many kinds
            raise InputError(
                f"cannot load the weights of {self.name!r} ({type(error).__name__}); "
                "check the connection to huggingface.co, or choose another network.name"
            ) from error
        return nn.Sequential(_Resize(self.size), backbone)

    def module(self, in_shape: Shape, out_shape: Shape) -> nn.Module:
        resize, backbone = self.trunk(in_shape)
        width: Any = getattr(backbone, "head_hidden_size", None) or backbone.num_features
        backbone.relative_rate = self.backbone_rate  # type: ignore[assignment]
        head = Head(self.head, self.head_width).layers(width, math.prod(out_shape))
        chain = _SteadyBackbone if self.backbone_rate < 1 else nn.Sequential
        return chain(resize, backbone, *head).train()

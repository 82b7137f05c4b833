"""How images reach a network: in which layout, and how many at a time."""

import numpy as np
import pytest
import torch
from torch import nn

from rgm_sdrl import SDRL
from rgm_sdrl.networks import DenseNet, Pretrained
from rgm_sdrl.networks.base import Factory, seeded
from rgm_sdrl.sdrl import stopping
from tests.devices.stand_in import DEVICE
from tests.devices.uses import brief

SHAPE = (3, 8, 8)
BACKBONE = Pretrained("test_resnet", 16, download=False)


def pooling(shape, outputs):
    return nn.Sequential(
        nn.Conv2d(3, 2, 3), nn.AvgPool2d(3, padding=1), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(2, outputs)
    )


def convolves_channels_last(network, images):
    seen = set()

    def record(module, inputs, output):
        if isinstance(module, nn.Conv2d) and min(output.shape[2:]) > 1:
            seen.add(not inputs[0].is_contiguous() or not module.weight.is_contiguous())

    with nn.modules.module.register_module_forward_hook(record):
        network(images[None])
    return seen


@pytest.mark.parametrize("spec", [DenseNet(10, 2), BACKBONE, Factory(pooling)], ids=lambda spec: type(spec).__name__)
def test_channels_are_last_on_the_cpu_but_not_on_another_device(spec, second_device):
    images = torch.rand(2, *SHAPE).to(memory_format=torch.channels_last)
    network = spec.build(SHAPE, (2,))
    with second_device():
        assert convolves_channels_last(network.to(DEVICE), images.to(DEVICE)) == {False}
        network.cpu()
    assert convolves_channels_last(network, images.contiguous()) == {spec.channels_last}


def test_a_backbones_gradients_are_the_same_in_both_layouts(second_device):
    def gradients(network, images):
        return [part.cpu() for part in torch.autograd.grad(network(images).square().sum(), list(network.parameters()))]

    with seeded(0):
        network, images = BACKBONE.build(SHAPE, (2,)), torch.rand(1, 8, *SHAPE)
    expected = gradients(network, images)
    with second_device():
        found = gradients(network.to(DEVICE), images.to(DEVICE))
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4)


def test_on_cuda_only_a_network_without_padded_pooling_has_its_channels_last():
    dense, backbone = DenseNet(10, 2).build(SHAPE, (2,)), BACKBONE.build(SHAPE, (2,))
    assert not any(part.padding for part in dense.modules() if isinstance(part, nn.AvgPool2d))
    assert dense._layout(torch.device("cuda")) == torch.channels_last
    assert dense._layout(torch.device("mps")) == backbone._layout(torch.device("cuda")) == torch.contiguous_format


def most_images_at_once(network, images):
    counts = []

    def record(module, inputs, output):
        if isinstance(module, nn.Conv2d):
            counts.append(len(output))

    with nn.modules.module.register_module_forward_hook(record):
        SDRL(**brief(network=network, validation_fraction=0.2)).fit(images, np.arange(len(images)) % 2)
    return max(counts)


def test_validation_goes_in_blocks_and_gives_the_loss_of_one_pass(monkeypatch):
    images = np.random.default_rng(0).integers(0, 256, (100, 3, 40, 40), np.uint8)
    losses = []
    score = stopping.HeldOutLoss.__call__
    monkeypatch.setattr(stopping.HeldOutLoss, "__call__", lambda loss: losses.append(score(loss)) or losses[-1])
    assert most_images_at_once(pooling, images) == 64
    in_blocks = losses.copy()

    losses.clear()
    monkeypatch.setattr(stopping, "block_size", lambda _: len(images))
    assert most_images_at_once(pooling, images) == 80
    assert in_blocks
    torch.testing.assert_close(in_blocks, losses)

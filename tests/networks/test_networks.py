import numpy as np
import pytest
import torch
from scipy import stats
from torch import nn

from rgm_sdrl import SDRL, RGMSampler, Trainer
from rgm_sdrl.errors import InputError
from rgm_sdrl.estimators.base import block_size
from rgm_sdrl.flows.gaussian import normal_quantile
from rgm_sdrl.networks import MLP, DenseNet, Pretrained, as_network
from rgm_sdrl.networks.densenet import ImageDecoder
from rgm_sdrl.networks.pretrained import SpinalHead
from scripts.bench import plain


@pytest.mark.parametrize(
    ("depth", "image", "channels"),
    [
        (10, (1, 20, 20), [24, 36, 18, 30, 15, 27]),  # Table A4, with its two swapped sizes put right
        (20, (1, 28, 28), [24, 48, 24, 48, 24, 48]),  # Table A9
        (100, (1, 28, 28), [24, 216, 108, 300, 150, 342]),  # Table A10
        (100, (3, 32, 32), [24, 216, 108, 300, 150, 342]),  # Table A11
    ],
)
def test_densenet_shapes_follow_the_papers_tables(depth, image, channels):
    *stages, head = DenseNet(depth).module(image, (16,))
    maps = torch.zeros(2, *image)
    for index, stage in enumerate(stages):
        maps = stage(maps)
        assert maps.shape[1:] == (channels[index], *[image[1] // 2 ** (index // 2)] * 2)
    assert head(maps).shape == (2, 16)


def test_densenet_100_has_the_reference_size():
    assert sum(weight.numel() for weight in DenseNet(100).module((1, 28, 28), (16,)).parameters()) == 770_788


def test_a_stacked_mlp_is_ordinary_layers():
    network, x = MLP((5,), "leaky_relu", "tanh").build((3,), (300,), replicas=4), torch.randn(4, 7, 3).requires_grad_()
    first, first_bias, last, last_bias = network.replica_tensors(2)
    expected = torch.tanh(nn.functional.leaky_relu(x[2] @ first + first_bias, 0.2) @ last + last_bias)
    torch.testing.assert_close(network(x)[2], expected)
    torch.testing.assert_close(
        *(torch.autograd.grad(output.sum(), x) for output in (network(x)[2], expected)), atol=1e-4, rtol=1e-4
    )
    torch.testing.assert_close(network.replica(2)(x[2:3])[0], expected)


def test_the_spinal_head_alternates_halves_and_passes_each_layer_on():
    head = SpinalHead(11, 20, 3)
    assert [layer.in_features for layer in head.segments] == [6, 25, 26, 25]
    assert head(torch.zeros(2, 11)).shape == (2, 3)


def test_a_backbone_is_built_by_its_timm_name():
    assert Pretrained("resnet18", 32, download=False).build((1, 8, 8), (4,))(torch.randn(1, 2, 1, 8, 8)).shape == (
        1,
        2,
        4,
    )
    with pytest.raises(InputError, match="timm has no model"):
        Pretrained("local-dir:elsewhere").build((3, 8, 8), (4,))


def test_small_images_go_through_a_backbone_in_blocks_that_suit_their_enlarged_size():
    assert block_size(Pretrained("test_resnet", 224, download=False).build((1, 8, 8), (4,))) == 64


def test_an_unknown_tag_of_a_known_backbone_is_named():
    model = SDRL(network=Pretrained("resnet18.imagenet", 32))
    with pytest.raises(InputError, match=r"no weights tagged 'imagenet' for 'resnet18'"):
        model.fit(np.random.default_rng(0).integers(0, 256, (8, 3, 8, 8), np.uint8), ["a", "b"] * 4)


@pytest.mark.parametrize(("precision", "dtype"), [("auto", torch.float32), ("bfloat16", torch.bfloat16)])
def test_a_cpu_convolves_in_bfloat16_only_when_asked_to(precision, dtype, monkeypatch):
    capabilities = {**torch.cpu.get_capabilities(), "avx512_bf16": True, "amx_bf16": True}
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: capabilities)
    seen = set()

    def record(module, inputs, output):
        if isinstance(module, nn.Conv2d) and module.training:
            seen.add(output.dtype)

    images = np.random.default_rng(0).integers(0, 256, (8, 1, 32, 32), np.uint8)
    trainer = Trainer(steps=1, device="cpu", precision=precision)
    with nn.modules.module.register_module_forward_hook(record):
        SDRL(network=DenseNet(10), trainer=trainer, random_state=0).fit(images, ["a", "b"] * 4)
    assert seen == {dtype}


def test_a_sampler_gives_its_training_values_back_even_beside_a_wide_gap():
    rows = np.random.default_rng(0).normal(size=(400, 3))
    rows[:200, 0] += 1000
    sampler = RGMSampler(protect=False, trainer=Trainer(steps=5, device="cpu"), random_state=0).fit(rows)
    np.testing.assert_allclose(sampler.inverse_transform(sampler.transform(rows)), rows, rtol=0, atol=1e-8)
    # Protection draws in each column's extremes, and must leave the other values as they are.
    sampler.set_params(protect=True).fit(rows)
    inner = (rows > np.quantile(rows, 0.02, 0)) & (rows < np.quantile(rows, 0.98, 0))
    np.testing.assert_allclose(
        sampler.inverse_transform(sampler.transform(rows))[inner], rows[inner], rtol=0, atol=1e-8
    )


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.float64, 1e-12)])
def test_the_normal_quantile_is_scipys_and_stays_finite(dtype, tolerance):
    ranks = torch.linspace(0.001, 0.999, 999, dtype=dtype)
    np.testing.assert_allclose(normal_quantile(ranks), stats.norm.ppf(ranks.double()), rtol=0, atol=tolerance)
    lowest, highest = normal_quantile(torch.tensor([0, 1], dtype=dtype))
    assert 5 < highest == -lowest < 9


def test_the_decoder_gives_any_image_size():
    assert ImageDecoder().build((4,), (3, 9, 14))(torch.zeros(1, 2, 4)).shape == (1, 2, 3, 9, 14)


def test_a_wrong_factory_is_explained():
    with pytest.raises(InputError, match="not a module itself"):
        as_network("network", nn.Linear(2, 2), MLP())
    with pytest.raises(InputError, match=r"shape \(9,\)"):
        as_network("network", lambda inputs, _: nn.Linear(inputs, 9), MLP()).build((3,), (2,))


def test_densenet_gives_the_values_and_gradients_of_a_plain_one():
    torch.manual_seed(0)
    ours, theirs = DenseNet(20).build((1, 12, 12), (3,)).double(), plain.densenet20(3).double()
    for target, source in zip(ours.parameters(), theirs.parameters(), strict=True):
        target.data.copy_(source.data.add_(0.1 * torch.randn_like(source)))
    images = torch.randn(5, 1, 12, 12, dtype=torch.float64)
    results = [
        [output, *torch.autograd.grad(output.square().sum(), list(network.parameters())), *network.buffers()]
        for network, output in ((ours, ours(images[None])[0]), (theirs, theirs(images)))
    ]
    torch.testing.assert_close(*results)


@pytest.mark.parametrize("name", ["test_vit", "test_resnet"])
def test_a_backbone_gets_its_own_input_size_and_pixel_scale(name):
    import timm

    images, config = np.random.default_rng(0).integers(0, 256, (8, 3, 8, 8), np.uint8), timm.get_pretrained_cfg(name)
    model = SDRL(network=Pretrained(name, 32, download=False), trainer=Trainer(steps=1)).fit(images, ["a", "b"] * 4)
    expected = (images / 255 - np.reshape(config.mean, (3, 1, 1))) / np.reshape(config.std, (3, 1, 1))
    np.testing.assert_allclose(model.encoding_.encode(images), expected, atol=1e-5)
    assert np.isfinite(model.transform(images)).all()


@pytest.mark.parametrize(("rate", "kept"), [(0.01, True), (1.0, False)])
def test_a_slow_backbone_keeps_its_statistics_while_its_weights_learn(rate, kept):
    images = np.random.default_rng(0).integers(0, 256, (16, 3, 8, 8), np.uint8)
    network = Pretrained("test_resnet", 16, download=False, head="mlp", backbone_rate=rate)
    model = SDRL(network=network, trainer=Trainer(steps=3), random_state=0).fit(images, ["a", "b"] * 8)
    _, backbone, head_norm, *_ = model.network_.members[0]
    assert (not backbone.bn1.running_mean.any()) == kept
    assert backbone.bn1.bias.any() and head_norm.running_mean.any()

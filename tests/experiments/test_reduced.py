"""The reduced set-up of SDRL's image tables."""

import numpy as np
import pytest
import timm
import torch
from torch.nn import functional

from rgm_sdrl.datasets import frozen
from rgm_sdrl.errors import DamagedFileError
from rgm_sdrl.experiments.composing import composing
from rgm_sdrl.experiments.config import select
from rgm_sdrl.experiments.identity import run_name
from rgm_sdrl.networks import Pretrained

SCRATCH = ["dataset=fashion_mnist", "reduced=scratch"]
TRANSFER = ["dataset=cifar10", "reduced=transfer"]


def resolved(*commands):
    with composing(None) as composer:
        return [composer.resolved(words) for words in commands]


@pytest.mark.parametrize("words", [["method=sdrl", *SCRATCH], ["method=cn", "preset=cn_transfer", *TRANSFER]])
def test_the_papers_budget_stays_as_printed(words):
    printed = ["budget=paper", "recipe=printed", *words]
    with_it, without = resolved(printed, printed[:-1])
    assert run_name(with_it, "") == run_name(without, "")


@pytest.mark.parametrize(
    "pair",
    [
        (["method=sdrl", *SCRATCH], ["method=dcorae", *SCRATCH]),
        (["method=sdrl", "preset=sdrl_transfer", *TRANSFER], ["method=cn", "preset=cn_transfer", *TRANSFER]),
    ],
)
def test_sdrl_and_its_baselines_are_trained_alike(pair):
    sdrl, baseline = resolved([*pair[0], "recipe=authors"], [*pair[1], "recipe=printed"])
    for key in ("dataset", "trainer", "method.network", "method.optimizer", "method.augment"):
        assert select(sdrl, key) == select(baseline, key), key
    assert select(sdrl, "method.network._target_").endswith(("ConvNet", "Head"))
    assert select(sdrl, "method.optimizer._target_").endswith("Adam")


def test_frozen_features_are_the_backbones_own_and_are_computed_once(monkeypatch):
    backbone = timm.create_model("test_resnet", num_classes=0).eval()
    built = []
    monkeypatch.setattr(timm, "create_model", lambda *_, **__: built.append(1) or backbone)
    images = np.random.default_rng(0).integers(0, 256, (70, 3, 8, 8), dtype=np.uint8)
    config = timm.get_pretrained_cfg("test_resnet")
    mean, deviation = (torch.tensor(moment)[:, None, None] for moment in (config.mean, config.std))
    scaled = (torch.tensor(images) / 255 - mean) / deviation
    with torch.no_grad():
        expected = backbone(functional.interpolate(scaled, 32, mode="bilinear"))

    network = Pretrained("test_resnet", 32)
    for _ in range(2):
        np.testing.assert_allclose(frozen.frozen_features(images, network)[:, 0, 0], expected, atol=1e-4)
    assert len(built) == 1

    (file,) = frozen.data_folder().glob("features/*.npy")
    np.testing.assert_allclose(frozen.frozen_features(images[::-1], network)[::-1, 0, 0], expected, atol=1e-4)
    file.write_bytes(file.read_bytes()[:200])
    with pytest.raises(DamagedFileError, match="delete it"):
        frozen.frozen_features(images, network)

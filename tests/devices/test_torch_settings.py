"""Whatever the caller has told torch, every answer is the same, and torch is left as it was."""

import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest
import torch
from torch import backends, nn

from rgm_sdrl import SDRL
from rgm_sdrl.errors import InputError
from rgm_sdrl.networks import DenseNet
from tests.devices import uses
from tests.devices.uses import IMAGES, LABELS, TARGET, X, brief

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
PRODUCTS = [backends.cuda.matmul, backends.mkldnn.matmul]
CONVOLUTIONS = [backends.cudnn.conv, backends.mkldnn.conv]


def settings():
    """With what each switch would be under each global precision, which tells an inherited value from its own."""
    found = [torch.get_default_dtype(), torch.is_autocast_enabled("cpu"), backends.fp32_precision]
    for precision in ("none", "ieee", "tf32"):
        with backends.flags(precision):
            found += [switch.fp32_precision for switch in PRODUCTS + CONVOLUTIONS]
    with backends.flags("none"):
        return [*found, torch.get_float32_matmul_precision()]


@contextmanager
def default_float64():
    torch.set_default_dtype(torch.float64)
    try:
        yield
    finally:
        torch.set_default_dtype(torch.float32)


@contextmanager
def matmul_precision(precision):
    torch.set_float32_matmul_precision(precision)
    try:
        yield
    finally:
        torch.set_float32_matmul_precision("highest")
        for switch in PRODUCTS:
            switch.fp32_precision = "none"


SURROUNDINGS = {
    "autocast": partial(torch.autocast, "cpu"),
    "high": partial(matmul_precision, "high"),
    "medium": partial(matmul_precision, "medium"),
    "tf32": partial(backends.flags, "tf32"),
    "ieee": partial(backends.flags, "ieee"),
    "cudnn": partial(backends.cudnn.flags, enabled=True),
    "float64": default_float64,
}


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        "aligner",
        "aligner, unbalanced pairs",
        "aligner, own network",
        "flow",
        "sampler",
        "posterior, with a likelihood",
        "sdrl, stable",
        "sdrl, images",
        "cross-entropy",
        "convex",
        "bounds",
        "SIR",
    ],
)
def test_the_answers_are_the_same_to_the_last_bit(name, tmp_path):
    expected = uses.USES[name](tmp_path)
    with torch.autocast("cpu"), matmul_precision("medium"), backends.cudnn.flags(enabled=True), default_float64():
        found = uses.USES[name](tmp_path)
    uses.assert_same(found, expected, tolerance=0)


@pytest.mark.parametrize("name", SURROUNDINGS)
def test_nothing_is_rounded_inside_and_every_setting_is_put_back(name):
    """The switches themselves are read, since most processors ignore them."""
    seen = set()

    def record(module, inputs, output):
        if isinstance(module, nn.Conv2d):
            seen.update([output.dtype, *(switch.fp32_precision for switch in PRODUCTS + CONVOLUTIONS)])
            seen.add(backends.cuda.matmul.allow_tf32)

    with SURROUNDINGS[name]():
        before = settings()
        with nn.modules.module.register_module_forward_hook(record):
            SDRL(**brief(network=DenseNet(10, 2))).fit(IMAGES, LABELS).predict(IMAGES)
        assert settings() == before
        with pytest.raises(InputError):
            SDRL(0).fit(X, TARGET)
        assert settings() == before
    assert seen - {"none"} == {torch.float32, "ieee", False}


class WithoutCudnn(nn.Linear):
    def forward(self, rows):
        with backends.cudnn.flags(enabled=False):
            return super().forward(rows)


def test_a_users_network_may_set_cudnns_flags():
    found = SDRL(**brief(network=WithoutCudnn)).fit_transform(X, TARGET)
    assert (found == SDRL(**brief(network=nn.Linear)).fit_transform(X, TARGET)).all()


FRESH_PROCESS = """
import torch
from rgm_sdrl import SDRL, Trainer

def convolutions():
    found = []
    for precision in ("none", "ieee"):
        with torch.backends.flags(precision):
            found.append(torch.backends.cudnn.conv.fp32_precision)
    return found

before = convolutions()
SDRL(trainer=Trainer(steps=1)).fit(torch.rand(8, 1, 8, 8), ["a", "b"] * 4)
assert convolutions() == before
"""


@pytest.mark.slow
def test_convolutions_still_follow_the_global_precision():
    """In a process of its own, because `cudnn.flags` ends that for good."""
    subprocess.run([sys.executable, "-c", FRESH_PROCESS], check=True, cwd=Path(__file__).parents[2])

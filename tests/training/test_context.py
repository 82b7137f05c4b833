"""A fit gives the same result whatever surrounds it, and leaves the process as it was."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from torch import nn
from tqdm.auto import tqdm

from rgm_sdrl import SDRL, RGMAligner, RGMSampler, Trainer

X = np.random.default_rng(0).exponential(size=(60, 3))
BRIEF = {"trainer": Trainer(steps=15), "random_state": 0}
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def dropping(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 8), nn.Dropout(), nn.Linear(8, outputs))


FITS = [
    lambda: SDRL(network=dropping, **BRIEF).fit(X, X[:, 0]).transform(X),
    lambda: RGMSampler(**BRIEF).fit(X).transform(X),
    lambda: RGMAligner(n_init=1, init="random", **BRIEF).fit(X, X[::-1]).transform(X),
]


@pytest.mark.slow
def test_fits_in_threads_and_in_inference_mode_are_the_same_fits():
    in_turn = [fit() for fit in FITS]
    with ThreadPoolExecutor(3) as pool:
        at_once = list(pool.map(lambda fit: fit(), FITS * 2))
    with torch.inference_mode():
        at_once += [fit() for fit in FITS]
    for found, expected in zip(at_once, in_turn * 3, strict=True):
        np.testing.assert_array_equal(found, expected)


class Spy(nn.Linear):
    """Records the number of threads with which it trains."""

    seen = set()  # noqa: RUF012

    def forward(self, rows):
        if self.training:
            self.seen.add(torch.get_num_threads())
        return super().forward(rows)


@pytest.mark.parametrize(("batch", "threads"), [(30, 1), (300, 2)])
def test_small_steps_take_one_thread(batch, threads):
    before = torch.get_num_threads()
    rows = np.tile(X, (5, 1))
    torch.set_num_threads(2)
    Spy.seen.clear()
    try:
        SDRL(network=Spy, recipe="stable", trainer=Trainer(steps=2, batch_size=batch)).fit(rows, rows[:, 0])
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(before)
    assert Spy.seen == {threads}


def test_every_long_stage_has_a_bar_if_the_trainer_asks(monkeypatch):
    labels, bar = set(), tqdm

    def recording(items, label, disable, **options):
        labels.update([label] * (disable is not True))
        return bar(items, disable=True)

    monkeypatch.setattr("tqdm.auto.tqdm", recording)
    RGMAligner(n_init=2, init="consensus", **BRIEF).fit(X, X)
    assert not labels
    RGMAligner(n_init=2, init="consensus", trainer=Trainer(steps=5, progress=True)).fit(X, X)
    assert labels >= {"settling a map", "training"}
    RGMAligner(n_init=2, init="gw", trainer=Trainer(steps=5, progress=True)).fit(X, X)
    assert labels >= {"landmarks", "trial", "evaluating"}

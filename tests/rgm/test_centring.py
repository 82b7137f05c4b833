"""B's centred input, and the epsilon that goes with a scaled loss."""

import numpy as np
import pytest
import torch

from rgm_sdrl import SDRL, RGMSampler, Trainer, load
from rgm_sdrl.errors import UnusedOptionError
from rgm_sdrl.networks import MLP
from rgm_sdrl.training import Adam
from rgm_sdrl.training.optimizers import Optimizer

CENTRED = MLP((8,), "relu", centred=True)


def test_a_centred_map_is_a_plain_one_with_another_bias(tmp_path, device):
    rows = 5 + np.random.default_rng(0).normal(size=(80, 4))
    options = {"network_back": CENTRED, "scale": False, "trainer": Trainer(steps=3, device=device)}
    RGMSampler(n_components=2, **options, random_state=0).fit(rows).save(tmp_path / "model")
    centred = load(tmp_path / "model").aligner_.backward_
    np.testing.assert_allclose(centred.centre.flatten(), rows.mean(0), rtol=0.01)

    plain = MLP((8,), "relu").skeleton((4,), (2,))
    plain.load_state_dict(centred.state_dict(), strict=False)
    plain.layers[0].bias.data -= centred.centre @ centred.layers[0].weight.data
    points = torch.tensor(rows[None]).float()
    torch.testing.assert_close(centred(points), plain(points))


def test_sdrl_refuses_it():
    x = np.random.default_rng(0).normal(size=(40, 3))
    with pytest.raises(UnusedOptionError, match="centred"):
        SDRL(network=CENTRED, trainer=Trainer(steps=1)).fit(x, x[:, 0])


def test_adams_epsilon_is_torchs():
    ours, theirs = torch.nn.Linear(3, 1), torch.nn.Linear(3, 1)
    theirs.load_state_dict(ours.state_dict())
    optimizer = Optimizer(Adam(0.1, schedule="constant", epsilon=0.5), [ours])
    oracle = torch.optim.Adam(theirs.parameters(), 0.1, eps=0.5)
    for _ in range(3):
        optimizer.descend(ours(torch.ones(3)).square())
        oracle.zero_grad()
        theirs(torch.ones(3)).square().backward()
        oracle.step()
    torch.testing.assert_close(ours.weight, theirs.weight)

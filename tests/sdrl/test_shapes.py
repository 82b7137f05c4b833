"""Features keep what sets y's spread, skew or modes, as well as its mean."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from rgm_sdrl.sdrl.stopping import EnergyScore
from scripts.compare.sdrl import measure_shape

pytestmark = pytest.mark.filterwarnings("ignore::rgm_sdrl.errors.LinearFeaturesWarning")
TRAINING = slice(1000)
NEW = slice(1000, None)


def draws(seed):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(3000, 10)), rng.normal(size=3000)


@given(st.integers(9, 40), st.integers(1, 3), st.integers(0, 100))
def test_the_energy_score_is_its_formula(rows, width, seed):
    rng = np.random.default_rng(seed)
    known, y, new, truth = (rng.normal(size=(count, width)) for count in (rows, rows, 5, 5))
    count = int(rows**0.5)
    scores = []
    for features, value in zip(new, truth):
        forecast = y[np.linalg.norm((known - features) / known.std(0), axis=1).argsort()[:count]]
        pairs = [np.linalg.norm(a - b) for i, a in enumerate(forecast) for b in forecast[:i]]
        scores.append(np.linalg.norm(forecast - value, axis=1).mean() - np.mean(pairs) / 2)
    blind = np.linalg.norm(y[:, None] - y, axis=-1).mean() / 2
    found = EnergyScore(*map(torch.from_numpy, (y, truth)))(*map(torch.from_numpy, (known, new)))
    assert found.item() == pytest.approx(np.mean(scores) / blind, abs=1e-6)


def test_the_energy_score_sees_modes_where_mean_and_variance_are_the_same():
    x, noise = draws(0)
    y = torch.from_numpy(np.where(x[:, 0] > 0, np.sign(noise), noise)[:, None])
    score = EnergyScore(y[TRAINING], y[NEW])
    telling, useless = (score(*torch.from_numpy(x[:, [column]]).split([1000, 2000])) for column in (0, 1))
    assert telling < useless - 0.02


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shape", "least"), [("spread: x₁ ε", 0.9), ("mean and spread: x₁ + ½ exp(0.75 x₂) ε", 0.85), ("skew", 0.75)]
)
def test_auto_keeps_an_index_that_sets_only_the_shape(shape, least):
    found = measure_shape(shape, seed=0)
    assert found["SDRL"] > least and found["True dimension found"]

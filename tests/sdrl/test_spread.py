"""Features keep what sets y's spread, as well as its mean."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.neighbors import KNeighborsRegressor

from rgm_sdrl import SDRL
from rgm_sdrl.sdrl.spread import log_losses
from rgm_sdrl.sdrl.spread_directions import spread_directions
from rgm_sdrl.sdrl.validation import EnergyScore

pytestmark = pytest.mark.filterwarnings("ignore::rgm_sdrl.errors.LinearFeaturesWarning")
TRAINING = slice(1000)
NEW = slice(1000, None)


def draws(seed):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(3000, 10)), rng.normal(size=3000)


def recovered(model, x, index):
    """The R² of the true index from the features, on new rows."""
    features = model.transform(x)
    return KNeighborsRegressor(25).fit(features[TRAINING], index[TRAINING]).score(features[NEW], index[NEW])


def test_the_log_loss_is_near_that_of_the_true_laplace_distribution():
    rng = np.random.default_rng(0)
    z = rng.uniform(-1, 1, (6000, 1))
    truth = stats.laplace(3 * z, np.exp(z))
    y = truth.rvs(random_state=rng)
    found = log_losses(z[:4000], y[:4000], z[4000:], y[4000:], neighbours=40)
    assert found.mean() + np.log(2) == pytest.approx(-truth.logpdf(y)[4000:].mean(), abs=0.03)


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


@pytest.mark.parametrize("scale", [np.exp, np.abs])
def test_a_spread_that_grows_along_a_column_or_away_from_its_middle_is_found(scale):
    x, noise = draws(0)
    assert abs(spread_directions(x, scale(x[:, 3]) * noise)[0][3]) > 0.98
    assert spread_directions(x, noise) == []


@pytest.mark.slow
@pytest.mark.parametrize("scale", [np.exp, np.positive])
@pytest.mark.parametrize("seed", range(3))
def test_an_index_that_sets_only_the_spread_is_kept(seed, scale):
    x, noise = draws(seed)
    y = scale(x[:, 0]) * noise
    model = SDRL(1, random_state=seed).fit(x[TRAINING], y[TRAINING])
    assert recovered(model, x, x[:, 0]) > 0.9


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_auto_gives_one_feature_to_the_mean_and_one_to_the_spread(seed):
    x, noise = draws(seed)
    y = x[:, 0] + 0.5 * np.exp(0.75 * x[:, 1]) * noise
    model = SDRL("auto", random_state=seed).fit(x[TRAINING], y[TRAINING])
    assert model.n_components_ == 2
    assert min(recovered(model, x, x[:, 0]), recovered(model, x, x[:, 1])) > 0.75

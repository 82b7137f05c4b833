"""Features keep what sets y's spread, as well as its mean."""

import numpy as np
import pytest
from scipy import stats
from sklearn.neighbors import KNeighborsRegressor

from rgm_sdrl import SDRL
from rgm_sdrl.sdrl.spread import log_losses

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


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_an_index_that_sets_only_the_spread_is_kept(seed):
    x, noise = draws(seed)
    y = np.exp(x[:, 0]) * noise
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

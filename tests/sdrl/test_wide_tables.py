"""Tables with more columns than rows, whose training rows any map can fit exactly."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import r2_score
from sklearn.neighbors import KNeighborsClassifier

from rgm_sdrl import SDRL, Trainer, load

pytestmark = pytest.mark.filterwarnings("ignore::rgm_sdrl.errors.LinearFeaturesWarning")


@pytest.mark.parametrize("classes", [2, 3])
def test_new_rows_are_classified_as_well_as_by_logistic_regression(classes, tmp_path):
    rng = np.random.default_rng(0)
    labels = np.arange(360) % classes
    rows = 0.2 * rng.normal(size=(classes, 800))[labels] + rng.normal(size=(360, 800))
    x, new = np.split(rows, [60])
    y, truth = np.split(labels, [60])
    SDRL(trainer=Trainer(steps=2), random_state=0).fit(x, y).save(tmp_path / "model")
    model = load(tmp_path / "model")
    least = LogisticRegression().fit(x, y).score(new, truth) - 0.05
    assert np.mean(model.predict(new) == truth) > least
    assert KNeighborsClassifier().fit(model.transform(x), y).score(model.transform(new), truth) > least


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 3])
def test_new_numbers_are_predicted_as_well_as_by_ridge(seed):
    rng = np.random.default_rng(seed)
    factors = rng.normal(size=(380, 3))
    x, new = np.split(0.15 * factors @ rng.normal(size=(3, 1000)) + rng.normal(size=(380, 1000)), [80])
    y, truth = np.split(factors[:, 0] + 0.3 * rng.normal(size=380), [80])
    by_ridge = RidgeCV(np.logspace(-2, 5, 15)).fit(x, y).score(new, truth)
    assert r2_score(truth, SDRL(random_state=seed).fit(x, y).predict(new)) > by_ridge - 0.03

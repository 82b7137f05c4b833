import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from rgm_sdrl import SAVE, SDRL, SIR, ConvexRGM, Posterior, RGMAligner, RGMSampler, Trainer, load
from rgm_sdrl.baselines.linear import OLS, PCA, SparsePCA
from rgm_sdrl.baselines.neural import CrossEntropyNetwork, DCorAE
from rgm_sdrl.errors import InputError
from rgm_sdrl.metrics import scores
from rgm_sdrl.rgm.gromov import GromovWasserstein

SHORT = Trainer(steps=3, device="cpu")
X = np.random.default_rng(0).normal(size=(120, 3))


@pytest.mark.slow
@parametrize_with_checks(
    [
        *(kind(trainer=SHORT) for kind in (SDRL, DCorAE, CrossEntropyNetwork)),
        RGMSampler(trainer=SHORT),
        RGMSampler(trainer=SHORT, network="linear", cost="inner_product", discrepancy="mmd_polynomial"),
        *(kind() for kind in (SIR, SAVE, PCA, SparsePCA, OLS)),
    ],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "batches and held-out rows are drawn",
        "check_sample_weight_equivalence_on_sparse_data": "batches and held-out rows are drawn",
        "check_classifiers_regression_target": "SDRL is a classifier only until it is fitted to numbers",
        "check_classifier_multioutput": "several columns of y are numbers",
    },
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


EVERY_ESTIMATOR = [
    *(kind(trainer=SHORT, random_state=0) for kind in (SDRL, DCorAE, CrossEntropyNetwork, RGMSampler, RGMAligner)),
    *(kind() for kind in (SIR, SAVE, PCA, SparsePCA, OLS, ConvexRGM)),
    GromovWasserstein(n_init=2, random_state=0),
    Posterior(trainer=SHORT, random_state=0),
]


@pytest.mark.filterwarnings("ignore::rgm_sdrl.errors.AmbiguousAlignmentWarning")
@pytest.mark.parametrize("model", EVERY_ESTIMATOR, ids=lambda model: type(model).__name__)
def test_every_estimator_keeps_the_contract(model, tmp_path):
    x, model = pd.DataFrame(X, columns=list("abc")), clone(model)
    y = X[:, :2] ** 2 if isinstance(model, RGMAligner | ConvexRGM | GromovWasserstein | Posterior) else X[:, 0] > 0
    parameters = model.get_params()
    # A posterior takes its parameters first, and answers with their density.
    data = (y, x) if isinstance(model, Posterior) else (x, y)

    def output(fitted, rows=x):
        return np.asarray(
            fitted.log_prob(y[: len(rows)], rows) if isinstance(model, Posterior) else fitted.transform(rows)
        )

    with pytest.raises(NotFittedError):
        model.save(tmp_path / "model")
    with pytest.raises(InputError, match="inf"):
        clone(model).fit(x.replace(X[0, 0], np.inf), y)
    assert model.fit(*data) is model and model.get_params() == parameters and (x.to_numpy() == X).all()
    model.save(tmp_path / "model")
    copies = clone(model).fit(*data), load(tmp_path / "model"), pickle.loads(pickle.dumps(model))
    if isinstance(model, GromovWasserstein):
        assert all(copy.bounds_ == model.bounds_ for copy in copies)
        return
    assert all((output(copy) == output(model)).all() for copy in copies)
    assert list(model.feature_names_in_) == list("abc") and model.n_features_in_ == 3
    np.testing.assert_allclose(output(model, x.iloc[:4, ::-1]), output(model)[:4], atol=1e-6)
    with pytest.raises(InputError, match="lacks the column 'b'"):
        output(model, x.drop(columns="b"))


def test_pipelines_and_grid_search():
    pipeline = make_pipeline(SDRL(1, trainer=Trainer(steps=5), random_state=0), LinearRegression())
    search = GridSearchCV(pipeline, {"sdrl__trainer__steps": [2, 4]}, cv=2).fit(X, X[:, 0])
    assert search.best_score_ > 0.95 and search.best_estimator_[0].n_steps_ <= 4
    search = GridSearchCV(RGMSampler(2, random_state=0), {"trainer": [Trainer(steps=1), Trainer(steps=60)]}, cv=2).fit(
        X
    )
    assert search.best_params_["trainer"].steps == 60


def test_a_rows_output_ignores_the_other_rows_despite_batch_norm():
    images = np.random.default_rng(0).random((40, 8, 8))
    model = SDRL(network="densenet10", trainer=SHORT).fit(images, np.arange(40) % 2)
    np.testing.assert_allclose(model.transform(images[:1]), model.transform(images)[:1], atol=1e-5)


def test_foscttm_by_brute_force_and_at_its_extremes():
    mapped = X + np.random.default_rng(1).normal(size=X.shape)
    distances = cdist(mapped, X)
    assert scores.foscttm_one_way(mapped, X) == pytest.approx(
        np.sum(distances < np.diag(distances)[:, None]) / (120 * 119)
    )
    assert scores.foscttm_one_way(X, X) == 0 and scores.foscttm_one_way(0 * X, X) == pytest.approx(0.5)


def test_gaussian_ks_sees_scale_and_knows_its_floor():
    assert scores.gaussian_ks(3 * X) > 0.2
    assert scores.gaussian_ks_reference(360, 2) == pytest.approx(0.06, abs=0.015)


def test_the_package_and_a_mistyped_option_load_nothing_heavy():
    script = "import sys, rgm_sdrl.cli as c; c.run(['method.lamm=1']); print({'torch', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"

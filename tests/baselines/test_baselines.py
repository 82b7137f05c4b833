import numpy as np
import pytest
from scipy.linalg import subspace_angles
from sklearn import decomposition
from sklearn.preprocessing import scale
from statsmodels.regression import dimred

from rgm_sdrl import SAVE, SDRL, SIR, Trainer
from rgm_sdrl.baselines.linear import PCA, SparsePCA
from rgm_sdrl.baselines.neural import CrossEntropyNetwork, DCorAE
from rgm_sdrl.datasets.simulated import classes
from rgm_sdrl.errors import UnusedOptionError
from rgm_sdrl.metrics import scores

RNG = np.random.default_rng(0)
X = RNG.normal(size=(1000, 5)) @ RNG.normal(size=(5, 5))
Y = X[:, 0] + X[:, 1] ** 2 + RNG.normal(size=1000)


@pytest.mark.parametrize("ours", [SIR, SAVE])
def test_sliced_methods_match_statsmodels(ours):
    peer = getattr(dimred, ours.__name__)(Y, X).fit(slice_n=100)
    assert subspace_angles(ours().fit_transform(X, Y), (X - X.mean(0)) @ peer.params[:, :2]).max() < 1e-6


@pytest.mark.parametrize("method", [SIR, SAVE])
def test_tied_responses_make_row_order_irrelevant(method):
    tied, order = np.round(Y), RNG.permutation(1000)
    model = method(response="numbers")
    np.testing.assert_allclose(
        model.fit(X, tied).transform(X), model.fit(X[order], tied[order]).transform(X), atol=1e-8
    )


@pytest.mark.parametrize(
    "model", [SIR(n_slices=5), SAVE(n_slices=5), CrossEntropyNetwork(augment=True), DCorAE(augment=True)], ids=repr
)
def test_an_option_that_rows_with_classes_leave_unused_is_refused(model):
    with pytest.raises(UnusedOptionError, match=r"n_slices|augment"):
        model.fit(X, Y > 0)


def test_the_unsupervised_baselines_are_scikit_learns():
    np.testing.assert_allclose(PCA().fit_transform(X, Y), decomposition.PCA(2).fit_transform(scale(X)), atol=1e-8)
    expected = decomposition.SparsePCA(2, method="cd", tol=1e-5, random_state=0).fit_transform(scale(X))
    np.testing.assert_allclose(SparsePCA().fit_transform(X, Y), expected, atol=1e-6)


@pytest.mark.parametrize(
    "model",
    # No Gaussianizing step for `stable`: two classes cannot be both far apart and Gaussian.
    [
        CrossEntropyNetwork(),
        DCorAE(),
        SDRL(recipe="authors", classifier_weight=1),
        SDRL(recipe="stable", gaussianize=False),
    ],
    ids=repr,
)
@pytest.mark.slow
def test_every_neural_method_learns_images(model, device):
    data = classes("moons", n=300)
    x, x_test = data.x[..., :8, :8], data.x_test[..., :8, :8]
    model.set_params(network="densenet10", trainer=Trainer(steps=300, batch_size=32, device=device), random_state=0)
    known, new = scores.standardized(model.fit_transform(x, data.y), model.transform(x_test))
    assert scores.knn_accuracy(known, data.y, new, data.y_test) > 0.95
    assert model.score(x_test, data.y_test) > 0.8

"""The default on tables: the likelihood, its folds, and the choices that are made on them."""

import warnings

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from rgm_sdrl import SDRL, Trainer
from rgm_sdrl.errors import InputError, TooFewFeaturesWarning
from rgm_sdrl.estimators.fold import Fold
from rgm_sdrl.estimators.neural import Stack
from rgm_sdrl.networks import MLP
from rgm_sdrl.networks.averaged import mean_of_replicas
from rgm_sdrl.sdrl.pulls import SlicedPull
from rgm_sdrl.sdrl.tables.likelihood import Heads
from rgm_sdrl.sdrl.tables.linear import LinearMap
from rgm_sdrl.sdrl.tables.network import CrossFitted
from rgm_sdrl.sdrl.tables.regularizers import independence
from rgm_sdrl.training.seeds import Seeds
from scripts.compare.sdrl_cases import several_outputs

pytestmark = pytest.mark.filterwarnings("ignore::rgm_sdrl.errors.LinearFeaturesWarning")
RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 4))


def brief(components=2, steps=2, **options):
    return SDRL(components, trainer=Trainer(steps=steps), random_state=0, **options)


def losses_and_outputs(y):
    """Of a head that ignores the features."""
    fold = Fold.of(X, y, "auto", "columns")
    heads = Heads(Stack([fold], Trainer(device="cpu"), Seeds(0)), fold, [2]).requires_grad_(False)
    weight, bias = heads.output.parameters()
    weight.zero_()
    return fold.y, heads(torch.zeros(300, 2), torch.from_numpy(fold.y)).numpy(), bias.ravel().numpy()


def test_the_loss_of_a_class_is_its_log_loss():
    labels = (np.arange(300) < 15).astype(int)
    _, losses, logits = losses_and_outputs(labels)
    np.testing.assert_allclose(losses, -special.log_softmax(logits)[labels], 1e-5)


def test_the_loss_of_a_number_counts_its_bin_its_mean_and_its_spread():
    y, losses, (*logits, mean, spread) = losses_and_outputs(X[:, 0])
    bins = (stats.rankdata(y) - 0.5) * 8 // 300
    of_spread = -stats.laplace(mean, np.logaddexp(0, spread) + 0.05).logpdf(y[:, 0]) - np.log(2)
    expected = -special.log_softmax(logits)[bins.astype(int)] + (y[:, 0] - mean) ** 2 + of_spread
    assert np.isclose(losses, expected, 1e-4).mean() > 0.98  # a row on an edge may fall either way


@given(st.integers(0, 100))
def test_the_sliced_pull_of_a_shifted_sample_is_the_squared_shift(seed):
    points = torch.from_numpy(np.random.default_rng(seed).normal(size=(1, 50, 1))).float()
    assert SlicedPull(1, torch.device("cpu"))(points + 3, points.flip(1)).item() == pytest.approx(9)


def test_the_stored_network_is_the_mean_of_the_folds_leading_features():
    network = MLP((8,)).build((4,), (3,), replicas=5)
    rows = torch.randn(1, 7, 4)
    torch.testing.assert_close(mean_of_replicas(network, 2)(rows)[0], network(rows).mean(0)[:, :2])


@pytest.mark.parametrize(("columns", "copies"), [(10, 1), (10, 4), (1000, 1)])
def test_independence_is_the_share_of_distinct_columns_even_in_a_wide_table(columns, copies):
    x = np.tile(np.random.default_rng(0).normal(size=(300, columns)), copies)
    assert independence(x - x.mean(0)) == pytest.approx(1 / copies, rel=0.1)


@pytest.mark.parametrize("source", ["network", "linear"])
def test_out_of_fold_features_know_nothing_of_labels_that_were_memorized(source):
    x, labels = RNG.normal(size=(200, 300)), np.arange(200) % 2
    fold = Fold.of(x, labels, "classes", "columns")
    if source == "linear":
        fitted = LinearMap.fit(fold, 1)
        network = fitted.network(1)
    else:
        fitted = CrossFitted(fold, [1], SDRL(regularize=False).settings_for(x, labels), Trainer(steps=30), Seeds(0))
        network = fitted.trained(1).network
    seen = network(torch.from_numpy(fold.x)[None]).detach().ravel()
    assert abs(np.corrcoef(seen, labels)[0, 1]) > 0.7
    assert abs(np.corrcoef(fitted.out_of_fold(fold)[:, 0], labels)[0, 1]) < 0.25


def test_the_lasso_switches_useless_columns_off():
    x = RNG.normal(size=(300, 30))
    networks = (brief(1, 150, regularize=each).fit(x, np.abs(x[:, 0])).network_ for each in (True, False))
    regularized, plain = (network.input_norms()[0].detach() for network in networks)
    assert regularized[1:].median() / regularized[0] < 0.1 < plain[1:].median() / plain[0]


def test_too_few_features_for_the_outputs_are_named_and_auto_finds_enough():
    data = several_outputs(4, seed=0)
    x, y = data.x[:300], data.y[:300]
    with pytest.warns(TooFewFeaturesWarning, match="2 feature.*4 predict.*n_components"):
        assert brief().fit(x, y).choices_.made["n_components"].margin < 0
    assert brief("auto").fit(x, y).n_components_ == 4


def test_outputs_that_share_two_features_raise_no_warning():
    with warnings.catch_warnings():
        warnings.simplefilter("error", TooFewFeaturesWarning)
        model = brief().fit(X, X[:, :2] @ RNG.normal(size=(2, 4)) + 0.3 * RNG.normal(size=(300, 4)))
    assert set(model.choices_.made["features"].losses) == {"linear", "network"}


def test_a_snapshot_is_the_mean_network_at_its_step():
    trainer = Trainer(steps=4, snapshots=[0, 1])
    model = SDRL(regularize=False, gaussianize=False, trainer=trainer, random_state=0).fit(X, X[:, 0])
    assert (model.snapshots_[4].transform(X) == model.transform(X)).all()
    assert not np.allclose(model.snapshots_[0].transform(X), model.transform(X))


@pytest.mark.parametrize(
    "options", [{"validation_fraction": 0}, {"network": torch.nn.Linear}, {"classifier_weight": 1}]
)
def test_options_that_rule_the_likelihood_out_get_distance_correlation(options):
    assert SDRL(**options).settings_for(X, X[:, 0] > 0).recipe.dependence == "dcor"
    with pytest.raises(InputError, match="needs an MLP on rows"):
        SDRL(dependence="likelihood", **options).fit(X, X[:, 0] > 0)


def test_auto_gives_each_of_five_outputs_its_feature():
    x = np.random.default_rng(0).normal(size=(300, 8))
    model = SDRL("auto", trainer=Trainer(steps=30), random_state=0).fit(x, x[:, :5])
    assert model.n_components_ == 5

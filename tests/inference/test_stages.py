"""Each stage of a fit reaches the posterior. The linear start alone solves a Gaussian problem, so one step will do."""

import pickle

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import FunctionTransformer

from rgm_sdrl import SDRL, Posterior, Trainer, load
from rgm_sdrl.errors import InputError
from rgm_sdrl.flows import mixture_fitting
from rgm_sdrl.flows.conjugate_gradients import stopped_regressions
from rgm_sdrl.inference import projections
from rgm_sdrl.inference.calibration import JOINT


def gaussian(rows, seed=0, noise=1.0):
    rng = np.random.default_rng(seed)
    theta = rng.normal(size=(rows, 1))
    return theta, rng.normal(theta, noise)


def brief(steps=1, snapshots=(), **options):
    return Posterior(trainer=Trainer(steps=steps, snapshots=snapshots, device="cpu"), random_state=0, **options)


def test_the_widening_is_applied(monkeypatch):
    def variance(factor):
        monkeypatch.setattr("rgm_sdrl.inference.fitting.widening", lambda *_: np.log(factor))
        return brief().fit(*gaussian(500)).sample(4000, 0, 0).var()

    # The components' means lie apart, and only their own spread widens.
    assert 1.7 < variance(1.5) / variance(1) < 1.5**2


@pytest.mark.parametrize(("means", "power"), [((0.2, 0.5, 0.3), 0.75), ((0.01, 0.02, -1), 0)])
def test_the_best_power_reweights_if_it_clearly_gains(means, power, monkeypatch):
    gains = np.random.default_rng(0).normal(means, 0.01, (50, 3))
    monkeypatch.setattr("rgm_sdrl.inference.fitting._gains", lambda *_: gains)
    theta, x = gaussian(200)
    model = brief(bounds=(0, 1)).fit(stats.norm.cdf(theta), x)
    assert model.choices_["reweighting"] == power == getattr(model.density_.reweighting, "power", 0)


def test_calibration_counts_how_often_the_truth_is_covered():
    model = brief().fit(*gaussian(1000))
    low, high = np.quantile(model.sample(10_000, 0, 0), [0.05, 0.95])
    theta = np.random.default_rng(0).normal(0, 2.5, (100, 1))
    found = model.calibration(theta, np.zeros((100, 1)))
    np.testing.assert_allclose(found["coverage_90"], np.mean((low < theta) & (theta < high)), atol=0.06)
    assert found.at[JOINT, "coverage_90"] < 0.6 and found.at[JOINT, "rank_p_value"] < 1e-6


def test_the_winning_decay_goes_on_as_if_it_had_run_alone(monkeypatch, untuned):
    """With equal decays and one replica copied to all, the race changes nothing but the number of loops."""
    monkeypatch.setattr("rgm_sdrl.inference.fitting.DECAYS", (0.7, 0.7 + 1e-9, 0.7 + 2e-9))
    monkeypatch.setattr("rgm_sdrl.flows.mixtures.random_weights", same_in_each_replica)
    theta, x = gaussian(600, noise=0.1)

    def fit(race):
        monkeypatch.setattr("rgm_sdrl.flows.density_training._SHORTEST_RACE", race)
        return brief(18, snapshots=[1 / 6, 1]).fit(x**2, theta)

    in_two_parts, whole = fit(6), fit(18)
    np.testing.assert_allclose(in_two_parts.history_, whole.history_, atol=1e-3)
    assert list(in_two_parts.snapshots_) == [3, 18] and len(in_two_parts.choices_.made["weight_decay"].losses) == 3
    assert in_two_parts.score(x**2, theta) == pytest.approx(whole.score(x**2, theta), abs=1e-3)


def same_in_each_replica(replicas, *shape, gain=1.0):
    return torch.nn.Parameter((gain * torch.randn(*shape) / shape[-2] ** 0.5).repeat(replicas, *[1] * len(shape)))


def test_snapshots_show_the_posterior_learning():
    theta, x = gaussian(600, noise=0.1)
    model = brief(40, snapshots=[0, 1]).fit(x**2, theta)  # which no regression can learn
    scores = {step: each.score(x**2, theta) for step, each in model.snapshots_.items()}
    assert list(scores) == [0, 40] and scores[40] > scores[0] + 0.5 and not model.snapshots_[0].snapshots_


@given(st.integers(0, 2**32 - 1))
def test_conjugate_gradients_find_an_exact_law_from_the_columns_that_each_output_sees(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(60, 5))
    is_seen = rng.random((5, 3)) < 0.7
    law = is_seen * rng.normal(size=(5, 3))
    coefficients, errors = stopped_regressions(x, x @ law, is_seen)
    np.testing.assert_allclose(coefficients, law, atol=1e-6)
    assert not coefficients[~is_seen].any() and errors.max() < 1e-6


def test_a_large_projection_is_as_good_as_ridges(monkeypatch):
    rng = np.random.default_rng(0)
    theta = rng.normal(2, 1, (1000, 1))
    x = rng.normal(theta @ rng.normal(0, 0.2, (1, 100)) + 5)
    exact = projections.regression(x[:500], theta[:500])
    monkeypatch.setattr(projections, "WIDEST_RIDGE", 50)
    monkeypatch.delattr(projections, "ridge")
    errors = [np.std(theta[500:] - x[500:] @ each) for each in (projections.regression(x[:500], theta[:500]), exact)]
    assert errors[0] < 1.05 * errors[1]


def test_a_wide_context_is_regressed_about_as_well_as_by_ridge_without_its_cubic_cost(monkeypatch):
    monkeypatch.delattr(mixture_fitting, "ridge")
    rng = np.random.default_rng(0)
    y = rng.normal(size=(1500, 2))
    context = rng.normal(y @ rng.normal(0, 0.2, (2, 400)))
    coefficients, spreads = mixture_fitting._regressions(mixture_fitting.Examples(y[:500], context[:500]))
    ours = np.std(y[500:, 0] - context[500:] @ coefficients[:400, 0])
    ridge = RidgeCV(np.logspace(0, 4, 9)).fit(context[:500], y[:500, 0])
    assert ours < 1.1 * np.std(y[500:, 0] - ridge.predict(context[500:])) and spreads[0] == pytest.approx(ours, rel=0.2)
    assert not coefficients[400:, 0].any() and not coefficients[401, 1]


def pictures(shape, rows=60):
    theta, _ = gaussian(rows)
    return theta, np.random.default_rng(1).normal(theta[..., None], 1, (rows, *shape))


def test_summaries_get_x_in_its_own_shape_unless_they_refuse_it(untuned):
    theta, x = pictures((4, 5))
    of_columns = FunctionTransformer(np.mean, kw_args={"axis": 1})
    np.testing.assert_allclose(brief(summaries=of_columns).fit(theta, x).summarize(x), x.mean(1))
    assert brief(summaries=PCA(2)).fit(theta, x).summaries_.n_features_in_ == 20


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("shape", "axes"), [((24, 24), 3), ((30, 2), 1)], ids=["image", "series"])
def test_sdrl_reads_an_image_as_one_and_a_series_as_a_row(shape, axes, tmp_path):
    theta, x = pictures(shape)
    model = brief(summaries=SDRL(1, trainer=Trainer(steps=1))).fit(theta, x)
    model.save(tmp_path / "model")
    assert len(model.summaries_.input_encoding().shape) == axes
    np.testing.assert_array_equal(load(tmp_path / "model").sample(5, x[0], 0), model.sample(5, x[0], 0))


def test_summaries_that_a_saved_model_cannot_hold_are_refused_and_can_be_pickled(tmp_path, untuned):
    model = brief(summaries=PCA(1)).fit(*gaussian(60))
    with pytest.raises(InputError, match="cannot hold summaries=PCA"):
        model.save(tmp_path / "model")
    assert not list(tmp_path.iterdir()) and pickle.loads(pickle.dumps(model)).sample(5, 0).shape == (5, 1)

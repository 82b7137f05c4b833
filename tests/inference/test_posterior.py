"""Against posteriors that are known in closed form."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats
from torch import distributions

from rgm_sdrl import SDRL, Posterior, Trainer, load
from rgm_sdrl.errors import FewSimulationsWarning, InputError, UnlikeSimulationsWarning
from rgm_sdrl.inference.calibration import JOINT
from rgm_sdrl.inference.statistics import screen
from rgm_sdrl.training.supervision import Supervision, supervised
from rgm_sdrl.validation.ablation import without
from rgm_sdrl.validation.choices import Choice

pytestmark = pytest.mark.filterwarnings("ignore:.*gave NaN or inf")


def brief(steps, *arguments, **options):
    return Posterior(*arguments, trainer=Trainer(steps=steps, device="cpu"), random_state=0, **options)


def noisy(rows, seed=0):
    rng = np.random.default_rng(seed)
    theta = pd.DataFrame(rng.uniform([0, 0], [1, 100], (rows, 2)), columns=["a", "b"])
    return theta, pd.DataFrame(rng.normal(theta, [0.2, 10]), columns=["u", "v"])


@pytest.fixture(scope="module")
def posterior():
    with without("reweighting", "several weight decays"):
        return brief(200, bounds=([0, 0], [1, 100])).fit(*noisy(4000))


@pytest.mark.slow
def test_a_uniform_prior_gives_the_truncated_normal():
    posterior = brief(200, bounds=([0, 0], [1, 100])).fit(*noisy(4000))
    observed = {"v": 95, "u": 0.1}
    truths = stats.truncnorm(-0.5, 4.5, 0.1, 0.2), stats.truncnorm(-9.5, 0.5, 95, 10)
    samples = posterior.sample(3000, observed, 0)
    assert samples["a"].between(0, 1).all() and samples["b"].between(0, 100).all()
    assert max(stats.kstest(samples[name], truth.cdf).statistic for name, truth in zip("ab", truths)) < 0.06
    exact = truths[0].logpdf(samples["a"]) + truths[1].logpdf(samples["b"])
    assert np.abs(posterior.log_prob(samples[["b", "a"]], observed) - exact).mean() < 0.12
    assert posterior.log_prob([[1.1, 50]], observed) == -np.inf


@pytest.mark.slow
def test_counts_under_a_gamma_prior_give_the_conjugate_posterior():
    model = brief(300, distributions.Gamma(3.0, 1.0)).fit_simulator(
        lambda rate, rng: rng.poisson(rate, (len(rate), 5)), 5000, vectorized=True
    )
    truth = stats.gamma(3 + 7, scale=1 / (1 + 5))
    assert stats.kstest(model.sample(3000, [1, 0, 3, 2, 1], 0)[:, 0], truth.cdf).statistic < 0.07
    grid = np.linspace(0.005, 9.995, 1000)
    assert np.exp(model.log_prob(grid, [1, 0, 3, 2, 1])).sum() * 0.01 == pytest.approx(1, abs=0.002)


@pytest.mark.slow
def test_reweighting_by_the_likelihood_keeps_the_density_normalized_and_the_samples_true_to_it(monkeypatch, tmp_path):
    monkeypatch.setattr("rgm_sdrl.inference.fitting._best_power", lambda _: Choice(1.0))
    prior = distributions.LogNormal(0.0, 0.5)
    brief(100, prior).fit_simulator(lambda theta, rng: rng.normal(np.log(theta), 0.5), 3000).save(tmp_path / "model")
    model = load(tmp_path / "model")
    truth = stats.lognorm(0.5 / 2**0.5, scale=np.exp(0.3))
    grid = np.linspace(0.005, 9.995, 1000)
    assert model.choices_["reweighting"] == 1 and np.exp(model.log_prob(grid, 0.6)).sum() * 0.01 == pytest.approx(
        1, abs=0.01
    )
    assert stats.kstest(model.sample(3000, 0.6, 0)[:, 0], truth.cdf).statistic < 0.06


@pytest.mark.slow
def test_failures_that_depend_on_theta_are_counted_and_give_the_true_posterior():
    """An x that was observed did not fail, which is itself evidence: here, a factor of theta."""

    def simulate(theta, rng):
        return np.where(rng.random(theta.shape) < theta, rng.normal(theta, 0.5), np.inf)

    with pytest.warns(UserWarning, match="gave NaN or inf"):
        model = brief(200, bounds=(0, 1)).fit_simulator(simulate, 8000)
    grid = np.linspace(0, 1, 1001)
    weights = grid * stats.norm.pdf(0.2, grid, 0.5)
    assert model.n_failed_ == np.isinf(model.simulations_.x).sum() > 3000 and not model.choices_["reweighting"]
    assert model.sample(4000, 0.2, 0).mean() == pytest.approx(grid @ weights / weights.sum(), abs=0.025)


@pytest.mark.slow
def test_calibration_passes_the_true_simulator_and_fails_a_noisier_one(posterior):
    theta, x = noisy(500, 1)
    found = posterior.calibration(theta, x)
    np.testing.assert_allclose(found[["coverage_50", "coverage_90"]], [[0.5, 0.9]] * 3, atol=0.06)
    assert found["rank_p_value"].min() > 0.01 and found.at["b", "contraction"] == pytest.approx(0.9, abs=0.03)
    noisier = posterior.calibration(theta, x + 0.7 * (x - theta.to_numpy()))
    assert noisier.at[JOINT, "coverage_90"] < 0.75 and noisier.at[JOINT, "rank_p_value"] < 1e-6


def test_an_impossible_observation_is_flagged_and_still_sampled_within_the_prior(posterior):
    assert np.mean(posterior.typicality(noisy(1000, 1)[1]) <= 0.005) < 0.015
    with pytest.warns(UnlikeSimulationsWarning):
        samples = posterior.sample(100, [1e6, -1e6])
    assert samples["a"].between(0, 1).all() and samples["b"].between(0, 100).all()


def test_an_observation_that_few_simulations_lie_near_gets_a_warning(untuned):
    """Under this prior 0.04% of the simulations lie in the posterior's bulk, and 12% with the greater noise."""
    theta = np.random.default_rng(0).normal(0, 100, (1000, 2))
    sharp, blurred = (brief(1).fit(theta, np.random.default_rng(1).normal(theta, noise)) for noise in (1, 17))
    with pytest.warns(FewSimulationsWarning, match="observed=x"):
        sharp.sample(5, [3, 4])
    with warnings.catch_warnings(action="error"):
        blurred.sample(5, [3, 4])


def test_the_predictive_check_passes_the_true_simulator_and_fails_another(untuned):
    def line(theta, rng):
        return rng.normal(theta * np.arange(8), 1)

    model = brief(1, stats.norm()).fit_simulator(line, 500, vectorized=True)
    observed = line(np.array([0.5]), np.random.default_rng(0))
    check = model.predictive_check(line, observed, 400, vectorized=True)
    table = check.table()
    slope = observed @ np.arange(8) / 141
    np.testing.assert_allclose(table["median"], slope * np.arange(8), atol=0.5)
    assert check.p_value > 0.1 and table.at[0, "high"] - table.at[0, "low"] == pytest.approx(3.29, abs=0.4)
    np.testing.assert_array_equal(check.plot().axes[0].lines[0].get_ydata(), observed)
    with warnings.catch_warnings(action="ignore"):
        assert model.predictive_check(line, observed + 3 * (-1) ** np.arange(8), vectorized=True).p_value < 0.02


def test_the_corner_plot_and_a_pickle(posterior):
    axes = pickle.loads(pickle.dumps(posterior)).plot([0.5, 50], truth=[0.4, 60]).axes
    assert [each.get_xlabel() for each in axes if each.get_visible()] == ["", "a", "b"]


def test_the_screen_keeps_the_columns_whose_mean_or_spread_depends_on_theta():
    rng = np.random.default_rng(0)
    theta = rng.uniform(-1, 1, (2000, 2))
    x = rng.standard_t(2, (2000, 30))
    x[:, 3] += theta[:, 0]
    x[:, 17] *= theta[:, 1] ** 2
    assert screen(x, theta).tolist() == [3, 17]


@pytest.mark.slow
def test_repeated_trials_give_the_posterior_of_their_mean():
    def simulate(theta, rng):
        return rng.normal(theta, 1, (40, 2))

    model = brief(100, distributions.Normal(torch.zeros(2), 1)).fit_simulator(simulate, 2000)
    observed = simulate(np.array([1, -0.5]), np.random.default_rng(0))
    samples = model.sample(2000, observed, 0)
    np.testing.assert_allclose(samples.mean(0), observed.sum(0) / 41, atol=0.06)
    np.testing.assert_allclose(samples.std(0), 41**-0.5, rtol=0.15)


def test_sdrl_gives_summaries_to_look_at(tmp_path):
    theta, x = noisy(600)
    padded = np.hstack([x, np.random.default_rng(0).normal(size=(600, 6))])
    with warnings.catch_warnings(action="ignore"):
        brief(20, summaries=SDRL(2, trainer=Trainer(steps=50))).fit(theta, padded).save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert model.summarize(padded).shape == (600, 2) and isinstance(model.summaries_, SDRL)
    assert model.sample(500, padded[0], 0)["b"].mean() == pytest.approx(x.at[0, "v"], abs=10)


def test_an_interrupted_fit_resumes_to_the_same_weights(tmp_path):
    def fit(on_log=None):
        with supervised(Supervision(tmp_path, 0, on_log)):
            return brief(20).fit(*noisy(300)).sample(5, [0.5, 50], 0)

    def interrupt(step, _):
        if step == 10:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(interrupt)
    steps = []
    resumed = fit(lambda step, _: steps.append(step))
    assert steps[0] == 10 and resumed.equals(brief(20).fit(*noisy(300)).sample(5, [0.5, 50], 0))


@pytest.mark.parametrize(
    ("x", "words"),
    [
        ([0.5], r"shape \(1,\), but that of one simulation is \(2,\)"),
        ([0.5, np.nan], "gap or inf in row 0, at 'v'"),
        ({"u": 0.5, "w": 3}, "lacks the column 'v'"),
        ([[0.5, 50]] * 2, "one observation"),
        (["a", "b"], "numbers alone"),
    ],
)
def test_a_wrong_observation_is_refused(posterior, x, words):
    with pytest.raises(InputError, match=words):
        posterior.sample(5, x)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"bounds": (0, 1)}, "'b' is .* outside the prior"),
        ({"bounds": ([0, 0, 0], [1, 1, 1])}, "each of the 2 parameters"),
        ({"bounds": (100, 0)}, "below its high"),
        ({"prior": distributions.Normal(0.0, 1.0)}, "1 parameter.*theta has 2"),
        ({"prior": distributions.Dirichlet(torch.ones(2))}, "a box of real numbers"),
        ({"prior": "uniform"}, "a distribution of SciPy or torch"),
        ({"prior": {}}, "the prior is empty"),
        ({"prior": [stats.poisson(3), stats.norm()]}, "poisson is discrete"),
        ({"prior": [stats.gamma, stats.norm]}, r"gamma\(a\)"),
        ({"prior": stats.norm(0, [1, -1])}, "does not allow"),
        ({"prior": {"a": stats.uniform(), "c": stats.norm()}}, "lacks the column 'c'"),
    ],
)
def test_a_wrong_prior_is_refused(options, words):
    with pytest.raises(InputError, match=words):
        brief(2, **options).fit(*noisy(50))


@pytest.mark.slow
def test_a_file_of_simulations_goes_to_posterior_samples(command):
    theta, x = noisy(400)
    theta.join(x.mask(x["u"] > 1.2)).to_csv("runs.csv", index=False)
    line = "method=posterior dataset=table dataset.path=runs.csv dataset.target=[a,b] method.bounds=[[0,0],[1,100]]"
    answer = command(line, "trainer.steps=20", "trainer.snapshots=[0,0.2]")
    assert np.load(answer.folder / "figure_data.npz")["snapshot_posteriors"].shape == (2, 5000, 2)
    assert answer.result["metrics"]["failed_simulations"] > 0 and (answer.folder / "figures/posterior.png").is_file()
    pd.DataFrame({"v": [10, 90], "u": [0.5, 0.5]}).to_csv("observed.csv", index=False)
    command("sample", answer.folder, "--given", "observed.csv", "-n", 200, "-o", "out.csv")
    means = pd.read_csv("out.csv").groupby("observation")["b"].mean()
    assert means.tolist() == pytest.approx([14, 86], abs=6)
    assert command("sample", answer.folder, "-o", "out.csv").refused("needs an observation")

import joblib
import numpy as np
import pytest
import torch
from scipy.integrate import solve_ivp

from rgm_sdrl import Posterior, Trainer
from rgm_sdrl.datasets import simulators
from rgm_sdrl.datasets.simulations import simulations
from rgm_sdrl.errors import InputError
from rgm_sdrl.files.binary import load_arrays
from rgm_sdrl.metrics.two_sample import quick_c2st, sbibm_c2st


def brief():
    return Posterior(bounds=([0, 0], [1, 1]), trainer=Trainer(steps=1), random_state=0)


@pytest.fixture(autouse=True)
def no_likelihood(monkeypatch):
    monkeypatch.setattr("rgm_sdrl.inference.fitting._MOST_LIKELIHOOD_VALUES", 0)


@pytest.mark.parametrize(
    "simulate",
    [
        lambda theta, rng: rng.normal(theta, 0.01),
        lambda theta: np.column_stack([theta[:, 0], theta[:, 1]]) + 0.01 * np.random.randn(len(theta), 2),
        lambda theta: [theta[0] + 0.01 * np.random.randn(), theta[1] + 0.01 * np.random.randn()],
        lambda theta: theta + 0.01 * torch.randn_like(theta),
    ],
    ids=["with a generator", "batches", "one row", "tensors"],
)
def test_a_simulator_is_called_as_it_wants_and_repeats_under_a_seed(simulate):
    before = np.random.get_state()[1].copy()
    theta, x = brief().fit_simulator(simulate, 300).simulations_
    assert np.std(x - theta) == pytest.approx(0.01, rel=0.15) and len(np.unique(x - theta)) > 590
    np.testing.assert_array_equal(brief().fit_simulator(simulate, 300).simulations_.x, x)
    np.testing.assert_array_equal(np.random.get_state()[1], before)


@pytest.mark.parametrize("on_disk", [False, True])
def test_finished_simulations_outlive_an_interruption(on_disk, tmp_path):
    calls = []

    def simulate(theta, rng):
        calls.append(len(theta))
        if len(calls) == 50:
            raise KeyboardInterrupt
        return rng.normal(theta)

    model = brief()
    folder = tmp_path / "simulations" if on_disk else None
    with pytest.raises(KeyboardInterrupt):
        model.fit_simulator(simulate, 1000, folder=folder)
    assert len(model.simulations_.x) > 500
    resumed = (brief() if on_disk else model).fit_simulator(simulate, 1000, folder=folder)
    assert sum(calls) < 1030
    np.testing.assert_array_equal(resumed.simulations_.x, brief().fit_simulator(simulate, 1000).simulations_.x)


@pytest.mark.slow
def test_workers_give_the_same_simulations_and_never_repeat_their_noise():
    def simulate(theta):
        return theta + np.random.normal(size=theta.shape)

    alone, together = (brief().fit_simulator(simulate, 200, n_jobs=jobs).simulations_.x for jobs in (1, 2))
    np.testing.assert_array_equal(together, alone)
    rng = np.random.default_rng(0)
    with pytest.raises(InputError, match="repeat the noise"), joblib.parallel_config(n_jobs=2):
        brief().fit_simulator(lambda theta: rng.normal(theta), 200)


def test_a_broken_simulator_is_named():
    with pytest.raises(InputError, match=r"the simulator failed.*ZeroDivisionError"):
        brief().fit_simulator(lambda theta: 1 / 0, 100)
    with pytest.raises(InputError, match="0 of 100 simulations have a finite x"):
        brief().fit_simulator(lambda theta: theta * np.nan, 100)


def test_the_epidemic_follows_scipys_solver():
    class Expected:
        def binomial(self, count, shares):
            return count * shares

    def slopes(_, state):
        infections = 0.9 * state[0] * state[1]
        return -infections, infections - 0.11 * state[1]

    solved = solve_ivp(slopes, (0, 153), (1 - 1e-6, 1e-6), t_eval=range(0, 154, 17), rtol=1e-10, atol=1e-14)
    np.testing.assert_allclose(simulators.sir(np.array([[0.9, 0.11]]), Expected())[0], 1000 * solved.y[1], atol=0.01)


@pytest.mark.parametrize("name", simulators.BENCHMARKS)
def test_sbibms_observations_are_typical_of_our_simulator_at_their_true_parameters(real_data, name):
    arrays = load_arrays(real_data / "inference" / f"{name}.npz")
    for theta, observed in zip(arrays["parameters"].astype(float), arrays["observations"]):
        x = simulators.BENCHMARKS[name].simulator(np.tile(theta, (2000, 1)), np.random.default_rng(0))
        low, high = np.quantile(x, [0.025, 0.975], axis=0)
        assert np.mean((observed >= x.min(0)) & (observed <= x.max(0))) > 0.98
        assert np.mean((observed >= low) & (observed <= high)) >= 0.5
    assert simulations(name, 5, 0)[0].shape == (5, arrays["parameters"].shape[1])


@pytest.mark.slow
@pytest.mark.parametrize("c2st", [quick_c2st, sbibm_c2st])
def test_the_two_sample_test_reaches_the_best_accuracy(c2st):
    first, second = np.random.default_rng(0).normal(size=(2, 1500, 1))
    assert c2st(first, second) == pytest.approx(0.5, abs=0.04)
    assert c2st(first + 1, second) == pytest.approx(0.691, abs=0.04)  # the normal distribution function at 1/2

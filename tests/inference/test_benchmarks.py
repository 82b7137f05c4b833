import numpy as np
import pytest
from scipy.integrate import solve_ivp

from rgm_sdrl.datasets import simulators
from rgm_sdrl.datasets.simulations import simulations
from rgm_sdrl.files.binary import load_arrays
from rgm_sdrl.metrics.two_sample import quick_c2st, sbibm_c2st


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

"""Stored simulations belong to one simulator and one prior, and none is lost or counted twice."""

from functools import partial

import numpy as np
import pytest
import torch

from rgm_sdrl import Posterior
from rgm_sdrl.errors import InputError


@pytest.fixture(autouse=True)
def few_batches(monkeypatch):
    monkeypatch.setattr("rgm_sdrl.inference.simulating._BATCHES", 12)


def unit_square(random_state=0):
    return Posterior(bounds=([0, 0], [1, 1]), random_state=random_state)


def noisy(theta, rng, spread=0.05):
    return rng.normal(theta, spread)


class Counting:
    def __init__(self, stop=None, function=noisy):
        self.calls = 0
        self.stop = stop
        self.function = function

    def run(self, theta, rng):
        self.calls += 1
        if self.calls == self.stop:
            raise KeyboardInterrupt
        return self.function(theta, rng)


@pytest.mark.parametrize("on_disk", [False, True])
@pytest.mark.parametrize("wrap", [lambda method: method, partial], ids=["method", "partial"])
def test_finished_simulations_outlive_an_interruption(simulated, on_disk, wrap, tmp_path):
    model, counting = unit_square(), Counting(stop=200)
    folder = tmp_path if on_disk else None
    with pytest.raises(KeyboardInterrupt):
        simulated(wrap(counting.run), 300, model, folder=folder)
    assert len(model.simulations_.x) > 150
    resumed = simulated(wrap(counting.run), 300, unit_square() if on_disk else model, folder=folder)
    assert counting.calls < 380
    np.testing.assert_array_equal(resumed.x, simulated(noisy, 300).x)


@pytest.mark.parametrize("vectorized", [None, True])
def test_an_error_names_theta_and_the_corrected_simulator_goes_on(simulated, vectorized):
    fatal = simulated(noisy, 300).theta[250]

    def fragile(theta, rng):
        if (theta == fatal).all(-1).any():
            raise OverflowError
        return noisy(theta, rng)

    model, counting = unit_square(), Counting()
    with pytest.raises(InputError, match=rf"theta = \[{fatal[0]}, {fatal[1]}\] \(OverflowError"):
        simulated(fragile, 300, model, vectorized=vectorized)
    assert len(simulated(counting.run, 300, model, vectorized=vectorized).x) == 300 and counting.calls < 100


def test_an_interrupted_call_starts_anew_after_a_change(simulated):
    def interrupted():
        model = unit_square()
        with pytest.raises(KeyboardInterrupt):
            simulated(Counting(stop=50).run, 60, model)
        return model

    finer = partial(noisy, spread=0.04)
    np.testing.assert_array_equal(simulated(finer, 60, interrupted()).x, simulated(finer, 60).x)
    assert (simulated(noisy, 60, interrupted().set_params(bounds=([2, 2], [3, 3]))).theta > 2).all()


@pytest.mark.parametrize("vectorized", [None, True])
@pytest.mark.parametrize(
    ("function", "model", "words"),
    [
        (partial(noisy, spread=0.051), unit_square, "another simulator"),
        (lambda theta, rng: noisy(theta, rng)[..., :1], unit_square, "another simulator"),
        (noisy, lambda: Posterior(bounds=([0, 0], [1, 1.01])), "another prior"),
        (noisy, lambda: Posterior(bounds=([0, 0, 0], 1)), "another prior"),
        (noisy, lambda: Posterior(torch.distributions.Beta(torch.ones(2), 1.1)), "another prior"),
    ],
)
def test_a_folder_is_refused_after_a_change_and_left_as_it_was(simulated, function, model, words, vectorized, tmp_path):
    simulated(noisy, 20, folder=tmp_path, vectorized=vectorized)
    files = set(tmp_path.iterdir())
    with pytest.raises(InputError, match=words):
        simulated(function, 20, model(), folder=tmp_path)
    assert set(tmp_path.iterdir()) == files


@pytest.mark.filterwarnings("error")
def test_a_folder_grows_under_any_seed(simulated, tmp_path):
    first = simulated(noisy, 30, folder=tmp_path, vectorized=True)
    for count, seed in [(50, 0), (70, 1), (90, None)]:
        theta, x = simulated(noisy, count, unit_square(seed), folder=tmp_path)
        assert len(np.unique(theta)) == len(np.unique((x - theta).round(9))) == 2 * count
    assert np.isin(first.x, x).all()


def test_deleted_and_damaged_files_are_run_again(simulated, tmp_path):
    whole = simulated(noisy, folder=tmp_path)
    files = sorted(tmp_path.iterdir())
    files[2].unlink()
    files[5].write_bytes(files[5].read_bytes()[:100])
    with pytest.warns(UserWarning, match="set aside"):
        np.testing.assert_array_equal(simulated(noisy, folder=tmp_path).x, whole.x)


@pytest.mark.parametrize(("other_seed", "distinct"), [(1, 120), (0, 60)])
def test_two_jobs_share_a_folder(simulated, other_seed, distinct, tmp_path):
    def meanwhile(theta, rng):
        if counting.calls == 30:
            stored = sum(len(np.load(file)["x"]) for file in tmp_path.iterdir())
            simulated(noisy, 60 + stored * other_seed, unit_square(other_seed), folder=tmp_path)
        return noisy(theta, rng)

    counting = Counting(function=meanwhile)
    simulated(counting.run, folder=tmp_path)
    theta, _ = simulated(noisy, 20, folder=tmp_path)
    assert len(np.unique(theta, axis=0)) == len(theta) == distinct


@pytest.mark.parametrize("on_disk", [False, True])
def test_simulations_that_all_failed_are_run_again(on_disk, tmp_path, request):
    model, folder = unit_square(), tmp_path if on_disk else None
    with pytest.raises(InputError, match="0 of 20"):
        model.fit_simulator(lambda theta: None, 20, folder=folder)
    simulated = request.getfixturevalue("simulated")
    for _ in range(2):
        assert np.isfinite(simulated(noisy, 20, model, folder=folder).x).all()


def test_a_simulator_that_no_seed_repeats_is_compared_by_its_distribution(simulated, tmp_path, monkeypatch):
    monkeypatch.setattr("rgm_sdrl.inference.noise._repeats_in_new_processes", lambda *_: False)
    own = np.random.default_rng(0)
    first = simulated(lambda theta: noisy(theta, own), folder=tmp_path)
    with pytest.warns(UserWarning, match="no seed repeats"):
        np.testing.assert_array_equal(simulated(lambda theta: noisy(theta, own), folder=tmp_path).x, first.x)
    with pytest.raises(InputError, match="another simulator"):
        simulated(lambda theta: noisy(theta + 0.3, own), folder=tmp_path)


def as_release_0_3_0(folder, function):
    rng = np.random.default_rng(0)
    theta = rng.random((200, 2))
    for start in range(0, 200, 20):
        rows = theta[start : start + 20]
        np.savez(folder / f"simulations-{start:09}.npz", theta=rows, x=function(rows, rng))
    return theta


def test_a_folder_without_seeds_opens_and_grows(simulated, tmp_path):
    theta = as_release_0_3_0(tmp_path, noisy)
    for count in (230, 260):
        with pytest.warns(UserWarning, match="no seed repeats"):
            found = simulated(noisy, count, folder=tmp_path).theta
        assert len(np.unique(found, axis=0)) == count and (found[:200] == theta).all()


@pytest.mark.parametrize(
    ("function", "bounds", "words"),
    [
        (lambda theta, rng: theta + rng.normal(size=2), 1, "share their noise"),
        (lambda theta, rng: rng.poisson(1000 * theta / theta.sum()), 1, "another simulator"),
        (noisy, 2, "another prior"),
    ],
)
def test_a_wrong_folder_without_seeds_is_refused(simulated, function, bounds, words, tmp_path):
    as_release_0_3_0(tmp_path, function)
    with pytest.raises(InputError, match=words):
        simulated(function, 200, Posterior(bounds=([0, 0], bounds), random_state=0), folder=tmp_path)

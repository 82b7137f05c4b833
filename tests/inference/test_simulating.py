"""Each simulation has its own row, its own noise and its names, however the simulator is written."""

import importlib
import random
from collections import namedtuple

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from rgm_sdrl import Posterior, Trainer, load
from rgm_sdrl.errors import InputError
from rgm_sdrl.inference.values import read_values

Pair = namedtuple("Pair", "u v")


def brief(**options):
    return Posterior(**{"bounds": ([0, 0], [1, 1]), "trainer": Trainer(steps=1), "random_state": 0} | options)


def catching_its_errors(theta, rng):
    try:
        first, second = theta
    except ValueError:
        return np.nan
    return rng.normal([first, second], 0.01)


def reusing_its_output(theta, rng, out=np.zeros(2)):  # noqa: B008
    out[:] = rng.normal(theta, 0.01)
    return out


STYLES = {
    "either": lambda theta, rng: rng.normal(theta, 0.01),
    "batches": lambda theta: np.column_stack([theta[:, 0], theta[:, 1]]) + 0.01 * np.random.randn(len(theta), 2),
    "batches that run on a row": lambda theta, rng: rng.normal(theta, np.full((len(theta), 1), 0.01)),
    "a row": lambda theta: [random.gauss(theta[0], 0.01), random.gauss(theta[1], 0.01)],
    "a row that broadcasts": lambda theta, rng: theta + 0.01 * rng.normal(size=2),
    "a row with its length": lambda theta, rng: theta + 0.01 * rng.normal(size=len(theta)),
    "a row that sums": lambda theta, rng: rng.normal(theta.sum() - np.flip(theta, -1), 0.01),
    "tensors": lambda theta: theta + 0.01 * torch.randn_like(theta),
    "catching": catching_its_errors,
    "reusing": reusing_its_output,
}


@pytest.mark.parametrize("function", STYLES.values(), ids=STYLES)
def test_every_value_has_noise_of_its_own_and_repeats_under_a_seed(function, simulated, monkeypatch):
    monkeypatch.setattr("rgm_sdrl.inference.simulating._BATCHES", 4)
    before = np.random.get_state()[1].copy(), random.getstate(), torch.get_rng_state()
    theta, x = simulated(function, 200)
    assert np.std(x - theta) == pytest.approx(0.01, rel=0.15) and len(np.unique((x - theta).round(9))) > 395
    np.testing.assert_array_equal(simulated(function, 200).x, x)
    assert (np.random.get_state()[1] == before[0]).all() and random.getstate() == before[1]
    assert torch.equal(torch.get_rng_state(), before[2])


def test_no_generator_echoes_another_or_theta(simulated):
    theta, x = simulated(lambda _, rng: [rng.random(), np.random.rand(), random.random(), torch.rand(()).item()])
    assert np.abs(np.corrcoef(np.hstack([theta, x]).T) - np.eye(6)).max() < 0.45


def test_the_gpus_generator_gets_a_new_seed_for_each_batch(simulated, monkeypatch):
    seeds = [0]
    monkeypatch.setattr(torch.cuda, "manual_seed_all", seeds.append)
    _, x = simulated(lambda _: [seeds[-1]], 20)
    assert len(np.unique(x)) == 20 and seeds[-1] == torch.initial_seed()


def test_only_a_vectorized_simulator_gets_whole_batches(simulated):
    def function(theta, rng):
        return rng.normal(np.full((len(theta), 1), len(theta)), 0.01)

    assert simulated(function, 250, vectorized=True).x[0].round() == 3
    assert simulated(function, 250).x.round().max() == 1


def test_a_simulator_that_reads_a_batch_differently_must_say_which_it_wants(simulated):
    def function(theta, rng):
        return rng.normal(theta[::-1], 0.01)

    with pytest.raises(InputError, match="pass vectorized=False"):
        simulated(function)
    theta, x = simulated(function, vectorized=False)
    np.testing.assert_allclose(x, theta[:, ::-1], atol=0.05)


def test_shared_noise_is_refused(simulated):
    with pytest.raises(InputError, match="leave out vectorized=True"):
        simulated(STYLES["a row that broadcasts"], vectorized=True)
    with pytest.raises(InputError, match="remove its seed"):
        simulated(lambda theta: np.random.default_rng(0).normal(theta))
    with pytest.warns(UserWarning, match="the same x whenever theta is the same"):
        simulated(lambda theta: theta + np.random.default_rng(0).normal(size=2))


@pytest.mark.filterwarnings("error")
def test_a_single_choice_is_not_taken_for_a_lack_of_noise(simulated):
    assert set(simulated(lambda theta, rng: rng.random() < theta[0], vectorized=False).x) == {0, 1}


@pytest.mark.slow
def test_workers_give_the_same_simulations_and_never_repeat_their_noise(simulated, tmp_path, monkeypatch):
    alone, together = (simulated(STYLES["batches"], n_jobs=jobs).x for jobs in (1, 2))
    np.testing.assert_array_equal(together, alone)
    theta, x = simulated(lambda theta: np.random.default_rng().normal(theta), n_jobs=2)
    assert len(np.unique((x - theta).round(9))) == x.size

    source = (
        "import numpy\nRNG = numpy.random.default_rng(0)\ndef run(theta, rng): return rng.normal(RNG.normal(theta))"
    )
    (tmp_path / "holding.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError, match="repeat the noise"):
        simulated(importlib.import_module("holding").run, n_jobs=2)
    rng = np.random.default_rng(0)
    with pytest.raises(InputError, match="repeat the noise"):
        simulated(lambda theta: rng.normal(theta), folder=tmp_path / "simulations")


def in_any_order(theta, rng):
    u, v = rng.normal(theta, 0.01)
    return {"u": u, "v": v} if rng.random() < 0.5 else {"v": v, "u": u}


NAMED = {
    "dict": in_any_order,
    "Series": lambda theta, rng: pd.Series(in_any_order(theta, rng)),
    "named tuple": lambda theta, rng: Pair(**in_any_order(theta, rng)),
    "one row of a table": lambda theta, rng: pd.DataFrame([in_any_order(theta, rng)]),
    "table": lambda theta, rng: pd.DataFrame(rng.normal(theta, 0.01), columns=["u", "v"]),
    "dict of columns": lambda theta, rng: {"v": rng.normal(theta[:, 1], 0.01), "u": rng.normal(theta[:, 0], 0.01)},
}


@pytest.mark.parametrize("function", NAMED.values(), ids=NAMED)
def test_an_observation_is_matched_to_the_simulators_names(function, untuned):
    model = brief().fit_simulator(function, 60)
    for observed in ({"v": 0.7, "u": 0.3}, Pair(0.3, 0.7)):
        np.testing.assert_allclose(model.sample(100, observed).mean(0), [0.3, 0.7], atol=0.08)


def test_channels_keep_their_names_in_a_folder_and_in_a_saved_model(tmp_path, untuned):
    def function(theta, rng):
        return pd.DataFrame(rng.normal(theta, 0.01, (2, 2)), columns=["u", "v"])

    brief().fit_simulator(function, 40, folder=tmp_path / "runs")
    brief().fit_simulator(function, 40, folder=tmp_path / "runs").save(tmp_path / "model")
    samples = load(tmp_path / "model").sample(100, pd.DataFrame({"v": [0.7, 0.7], "u": [0.3, 0.3]}))
    np.testing.assert_allclose(samples.mean(0), [0.3, 0.7], atol=0.08)


@given(st.lists(st.permutations("abcd"), min_size=1, max_size=5))
def test_records_are_read_by_name_in_any_order(orders):
    records = [{name: 10 * row + ord(name) for name in order} for row, order in enumerate(orders)]
    values = read_values([None, *records], "x")
    assert np.isnan(values.array[0]).all() and (values.array[1:] == pd.DataFrame(records)[values.names]).all(axis=None)


def test_a_masked_value_is_a_gap():
    np.testing.assert_array_equal(read_values(np.ma.masked_less([1, -999], 0), "x").array, [1, np.nan])


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda theta: 1 / 0, "the simulator failed.*ZeroDivisionError"),
        (lambda theta: theta * np.nan, "0 of 100 simulations have a finite x"),
        (lambda theta, rng: rng.random(rng.integers(2, 4)), "pad or summarize"),
        (lambda theta, rng: {rng.choice(["u", "v"]): rng.random(), "w": 1}, "only some simulations have a value"),
        (lambda theta: {"mean": 1, "series": [1, 2]}, "differ in shape"),
        ("simulate", "must be a function"),
    ],
)
def test_a_broken_simulator_is_named(function, words):
    with pytest.raises(InputError, match=words):
        brief().fit_simulator(function, 100)


@pytest.mark.parametrize(
    ("options", "values", "names", "words"),
    [
        ({"bounds": (np.zeros(101), 1)}, 2, None, "at most 100 parameters"),
        ({}, 100_001, None, "above the limit"),
        ({}, 2, ["a", "a"], "a different name"),
        ({}, 2, "ab", "a different name"),
        ({"summaries": np.mean}, 2, None, "a scikit-learn transformer"),
    ],
)
def test_limits_are_checked_before_the_simulations_run(options, values, names, words):
    calls = []

    def function(theta, rng):
        calls.append(theta)
        return rng.random(values)

    with pytest.raises(InputError, match=words):
        brief(**options).fit_simulator(function, 1000, names=names)
    assert len(calls) <= 4


def test_a_simulator_that_asks_for_a_parameter_by_name_is_told_what_it_gets(simulated):
    with pytest.raises(InputError, match="an array, in the prior's order"):
        simulated(lambda theta: theta["rate"])

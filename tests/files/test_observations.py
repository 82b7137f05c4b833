"""The file that `sample --given` reads."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rgm_sdrl import Posterior, Trainer

pytestmark = pytest.mark.filterwarnings("ignore")


def saved_posterior(shape):
    rng = np.random.default_rng(0)
    theta = rng.random(100)
    x = rng.normal(theta, 0.1, (*shape[::-1], 100)).T
    posterior = Posterior(bounds=(0, 1), trainer=Trainer(steps=1), random_state=0).fit(theta, x)
    posterior.save("model")
    return posterior, x[0]


def test_a_files_rows_are_the_trials_of_one_observation(command):
    posterior, trials = saved_posterior((4, 2))
    pd.DataFrame(trials, columns=["før", "etter"]).to_csv("x.csv", encoding="cp1252")
    line = "sample model -n 5 --seed 0 -o out.csv --given x.csv"
    assert command(line).refused("--encoding=cp1252")
    assert command(line, "--encoding=cp1252").status == 0
    np.testing.assert_allclose(pd.read_csv("out.csv"), posterior.sample(5, trials, 0))


def test_trials_of_one_value_each_may_come_in_a_column(command):
    posterior, trials = saved_posterior((4,))
    Path("x.csv").write_text("\n".join(map(str, trials)))
    line = "sample model -n 5 --seed 0 -o out.csv --given x.csv"
    assert command(line).refused("--transpose")
    assert command(line, "--transpose").status == 0
    np.testing.assert_allclose(pd.read_csv("out.csv"), posterior.sample(5, trials, 0))


def test_a_reading_option_without_a_file_is_refused(command):
    assert command("sample model -o out.csv --skip-rows=2").refused("--skip-rows", "--given")

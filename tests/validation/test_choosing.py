"""Standard errors, choices and ridge regression, against SciPy, scikit-learn and brute force."""

import copy
import json
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.linear_model import Ridge, RidgeCV

from rgm_sdrl.persistence.format import Reader, Writer
from rgm_sdrl.validation.choices import Choice, Choices, choose
from rgm_sdrl.validation.compare import clearly_better, standard_error
from rgm_sdrl.validation.ridge import PENALTIES, ridge

SEEDS = st.integers(0, 10**6)


@given(SEEDS, st.integers(1, 9))
def test_copies_within_a_group_add_no_certainty(seed, copies):
    values = np.random.default_rng(seed).normal(size=12)
    groups = np.repeat(np.arange(12), copies)
    assert standard_error(values[groups], groups) == pytest.approx(stats.sem(values))


@given(SEEDS)
def test_clearly_better_is_a_paired_t_test(seed):
    losses, rival = np.random.default_rng(seed).normal([[0], [0.7]], size=(2, 15))
    assert clearly_better(losses, rival) == (stats.ttest_rel(rival, losses).statistic > 2)


def test_a_gain_in_two_people_is_not_clear_however_many_rows_they_have():
    people = np.repeat(np.arange(10), 50)
    losses = {"simple": np.ones(500), "fancy": 1.0 - (people < 2), "broken": np.full(500, np.nan)}
    assert choose(losses, "error", errors=2).winner == "fancy"
    choice = choose(losses, "error", errors=2, groups=people)
    assert (choice.winner, choice.runner_up, choice.margin) == ("simple", "fancy", pytest.approx(-0.2))


def test_choices_are_a_dict_that_survives_copying_and_saving():
    choices = Choices({"decay": choose({0.1: [1, 2], 1.0: [3, 5]}, "error"), "fixed": Choice(["a", "b"])})
    assert json.loads(json.dumps(choices)) == {"decay": 0.1, "fixed": ["a", "b"]}
    assert choices.table()["chosen"].tolist() == [True, False, True]
    stored = json.loads(json.dumps(Writer().write(choices)))
    for twin in (copy.deepcopy(choices), pickle.loads(pickle.dumps(choices)), Reader({}, {}).read(stored)):
        assert twin == choices and twin.made == choices.made


def centred_problem(seed, rows, columns):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns))
    y = x[:, :2] + rng.normal(size=(rows, 2))
    return x - x.mean(0), y - y.mean(0)


@pytest.mark.parametrize("columns", [4, 50])
def test_ridge_is_scikit_learns_and_its_held_out_predictions_are_refits(columns):
    x, y = centred_problem(0, 20, columns)
    found = ridge(x, y)
    theirs = RidgeCV(20 * PENALTIES).fit(x, y)
    assert found.coefficients == pytest.approx(theirs.coef_.T)
    assert found.held_out[:1] == pytest.approx(Ridge(theirs.alpha_).fit(x[1:], y[1:]).predict(x[:1]), abs=1e-6)


def test_ridge_with_groups_does_not_learn_people_by_heart():
    rng = np.random.default_rng(0)
    people = np.repeat(np.arange(30), 5)
    x = rng.normal(size=(30, 60))[people] + 0.01 * rng.normal(size=(150, 60))
    y = rng.normal(size=(30, 1))[people]
    x, y = x - x.mean(0), y - y.mean(0)
    by_rows, by_people = (np.mean((y - ridge(x, y, groups).held_out) ** 2) / y.var() for groups in (None, people))
    assert by_rows < 0.01 and 0.8 < by_people < 1.2

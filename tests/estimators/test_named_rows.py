"""Whatever goes with the rows is matched by their names, or refused; and scikit-learn's tools work."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import is_classifier, is_regressor
from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rgm_sdrl import SDRL, SIR, RGMAligner, RGMSampler, Trainer
from rgm_sdrl.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.gamma(2, size=(60, 3)), [f"row{n}" for n in range(60)], list("abc"))
SHORT = {"trainer": Trainer(steps=3), "random_state": 0}


def shuffled(values):
    return values.sample(frac=1, random_state=1)


def test_y_weights_and_labels_follow_the_names_of_the_rows():
    y, weights = X["a"], X["b"]
    expected = SDRL(**SHORT).fit(X, y, weights)
    found = SDRL(**SHORT).fit(X, shuffled(y), shuffled(weights))
    np.testing.assert_array_equal(found.predict(X), expected.predict(X))
    assert found.score(X, shuffled(y)) == expected.score(X, y)

    aligner = RGMAligner(n_init=1, init="random", **SHORT)
    expected = aligner.fit(X, X, weights_y=weights).transfer_labels(X, X, y > 2)
    assert aligner.fit(X, X, weights_y=shuffled(weights)).transfer_labels(X, X, shuffled(y > 2)).equals(expected)


def test_an_index_that_leaves_doubt_is_refused_and_mere_numbers_are_not_names():
    numbered = X.reset_index(drop=True)
    with pytest.raises(InputError, match="another order"):
        SIR().fit(shuffled(numbered), numbered["a"])
    with pytest.raises(InputError, match="'row0'"):
        SIR().fit(X, X["a"].rename({"row0": "other"}))
    assert SIR(1).fit(X, numbered["a"]).score(X, X["a"]) > 0.9


def test_folds_of_sorted_classes_are_stratified_at_the_defaults():
    model = SDRL(trainer=Trainer(steps=5), random_state=0)
    assert cross_val_score(model, *load_wine(return_X_y=True), cv=3, scoring="accuracy").min() > 0.85
    assert cross_val_score(model, X, X["a"], cv=3, scoring="r2").min() > 0.8
    assert is_regressor(SDRL(response="numbers")) and not is_classifier(model.fit(X, X["a"]))


@pytest.mark.slow
def test_global_pandas_output_and_metadata_routing_change_no_result():
    def outcome():
        pipeline = make_pipeline(StandardScaler(), SDRL(**SHORT)).fit(X, X["a"])
        aligner = RGMAligner(n_init=2, **SHORT).fit(X, X**2)
        sampler = RGMSampler(**SHORT).fit(X)
        figures = pipeline[-1].plot(X.to_numpy(), X["a"]), aligner.plot(X, X**2)
        return pipeline.score(X, X["a"]), len(figures), sampler.score(X), sampler.sample(1, 0).to_numpy().tolist()

    expected = outcome()
    with sklearn.config_context(transform_output="pandas", enable_metadata_routing=True):
        assert outcome() == expected


def test_a_sampler_refuses_what_it_would_have_to_ignore_and_pickles_no_rows():
    sampler = RGMSampler(condition_on=["a"], **SHORT).fit(X)
    with pytest.raises(InputError, match=r"never saw.*500"):
        sampler.sample(given={"a": 500})
    with pytest.raises(InputError, match="'d', which is not among the columns"):
        sampler.sample(given=X.assign(d=1))
    assert not any(row.tobytes() in pickle.dumps(sampler) for row in X.to_numpy())


@pytest.mark.parametrize(("values", "words"), [(np.zeros(60), "constant"), (np.arange(60) % 2, "labels_x")])
def test_a_shared_column_that_cannot_match_rows_is_refused(values, words):
    with pytest.raises(InputError, match=words):
        RGMAligner(**SHORT).fit(X.assign(s=values), X.assign(s=values), shared=[("s", "s")])

"""`predict` answers in y's own units and type, whatever its tail, and an outlier in x spoils nothing else."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from rgm_sdrl import SDRL, SIR, Trainer, load
from rgm_sdrl.columns.encoding import Encoding

pytestmark = pytest.mark.filterwarnings("ignore::rgm_sdrl.errors.LinearFeaturesWarning")


def brief(steps=5):
    return SDRL(1, trainer=Trainer(steps=steps), random_state=0)


@pytest.mark.slow
@pytest.mark.parametrize(("rows", "share"), [(3000, 0.03), (3000, 0.012), (50_000, 0.005)])
def test_predicted_losses_add_up_to_the_losses(rows, share):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 2))
    losses = np.where(rng.random(rows) < share, rng.lognormal(5 + x[:, 0], 2), 0)
    assert brief().fit(x, losses).predict(x).sum() == pytest.approx(losses.sum(), rel=0.03)


def test_a_y_that_is_never_negative_is_not_predicted_so_and_keeps_its_total():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 2))
    visits = rng.poisson(np.exp(2 * x[:, 0]).clip(max=30))
    predicted = brief().fit(x, np.column_stack([visits, x[:, 0]])).predict(x)
    assert predicted[:, 0].min() == 0 and predicted[:, 0].sum() == pytest.approx(visits.sum(), rel=1e-3)
    assert predicted[:, 1].min() < -1


@pytest.mark.slow
def test_two_small_groups_with_huge_responses_are_told_apart():
    rng = np.random.default_rng(0)
    group = np.repeat([0, 1, 2], [2976, 12, 12])
    x = pd.DataFrame({"a": rng.normal(size=3000), "group": np.array(list("uvw"))[group]})
    y = x["a"] + np.array([0, 500, 5000])[group]
    predicted = brief(100).fit(x, y).predict(x)
    assert pd.Series(predicted).groupby(group).mean().tolist() == pytest.approx([0, 500, 5000], rel=0.2, abs=5)


def test_a_typing_error_in_y_is_named_and_spoils_no_prediction():
    x = np.random.default_rng(0).normal(size=(600, 2))
    y = 3 * x[:, 0]
    with pytest.warns(UserWarning, match=r"1e\+09"):
        model = brief().fit(x, np.r_[1e9, y[1:]])
    assert np.abs(model.predict(x) - y).mean() < 0.2


def test_an_outlier_leaves_the_other_large_values_of_its_column_alone():
    x = np.random.default_rng(0).normal(size=(1000, 1))
    x[:4, 0] = 20, 30, 40, 1e9
    with pytest.warns(UserWarning, match="capped"):
        encoding = Encoding.fit(x, "columns")
        back = encoding.decode(encoding.encode(x, dtype=float))
    np.testing.assert_allclose(back[:4, 0], [20, 30, 40, 40])


def test_an_outlier_in_a_new_row_is_capped_and_a_new_extreme_is_not():
    x = np.random.default_rng(0).uniform(0, 1, (300, 2))
    encoding = Encoding.fit(x, "columns")
    with pytest.warns(UserWarning, match="column 1 of X"):
        back = encoding.decode(encoding.encode([[5, 1e6]], dtype=float))
    assert back[0] == pytest.approx([5, 2], abs=0.1)


def test_the_few_values_of_a_mostly_zero_column_are_no_outliers():
    x = sparse.random(3000, 200, 0.011, random_state=np.random.default_rng(0)).toarray()
    with warnings.catch_warnings(action="error"):
        assert not Encoding.fit(x, "columns").describe()["capped"].any()


@pytest.mark.parametrize(
    "origin", [pd.Timedelta(0), pd.Timestamp("2024-05-01"), pd.Timestamp("2024-05-01", tz="Asia/Tokyo")], ids=str
)
def test_durations_and_times_are_predicted_as_such(origin, tmp_path):
    x = np.random.default_rng(0).uniform(0, 1000, (200, 2)).round()
    y = pd.Series(origin + pd.to_timedelta(x[:, 0], "min"))
    brief().fit(x, y).save(tmp_path / "model")
    predicted = pd.Series(load(tmp_path / "model").predict(x))
    assert predicted.dtype == y.dtype and (predicted - y).abs().mean() < pd.Timedelta("15min")


def test_long_whole_numbers_stay_distinct_classes_beside_a_missing_one():
    classes = np.array([2**60, 2**60 + 1])
    y = pd.Series([*classes[np.arange(99) % 2], None], dtype="Int64")
    x = np.random.default_rng(0).normal(size=(100, 2)) + 9 * (np.arange(100) % 2)[:, None]
    with pytest.warns(UserWarning, match="without a target"):
        assert brief().fit(x, y).predict(x[:2]).tolist() == classes.tolist()


@pytest.mark.parametrize("model", [brief(), SIR(1)], ids=["SDRL", "SIR"])
def test_empty_sparse_columns_change_nothing(model):
    rng = np.random.default_rng(0)
    counts = rng.poisson(1, (80, 6)).astype(float)
    places = np.sort(rng.choice(2**20, 6, replace=False))
    entries = sparse.coo_array(counts)
    hashed = sparse.csr_array((entries.data, (entries.row, places[entries.col])), (80, 2**20))
    expected = model.fit(counts, counts[:, 2] + 0.5).transform(counts)
    np.testing.assert_allclose(model.fit(hashed, counts[:, 2] + 0.5).transform(hashed), expected, atol=1e-6)
    weights = model.feature_importances_ if isinstance(model, SDRL) else np.abs(model.directions_[:, 0])
    assert weights.argmax() == places[2]

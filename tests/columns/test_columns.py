import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.preprocessing import scale

from rgm_sdrl import SDRL, SIR, RGMAligner, RGMSampler, Trainer, load, measures
from rgm_sdrl.baselines.linear import OLS
from rgm_sdrl.columns.encoding import Encoding
from rgm_sdrl.columns.kinds import parse
from rgm_sdrl.errors import InputError

RNG = np.random.default_rng(0)
X, COUNTS = RNG.normal(size=(200, 3)), RNG.poisson(0.5, (200, 6)).astype(float)
SHORT = {"trainer": Trainer(steps=5, device="cpu"), "random_state": 0}
ALIGNER = SHORT | {"n_init": 1, "init": "random"}
TABLE = pd.DataFrame(
    {
        "mass": np.where(X[:, 1] > 1, np.nan, X[:, 0]),
        "count": RNG.integers(0, 9, 200),
        "rooms": pd.array(RNG.choice([1, 2, None], 200), "Int64"),
        "flag": X[:, 2] > 0,
        "day": pd.Timestamp("2024-03-01") + pd.to_timedelta(RNG.integers(0, 90, 200), "D"),
        "moment": pd.date_range("2024", periods=200, freq="h", tz="Europe/Paris"),
        "kind": RNG.choice(["u", "v", np.nan], 200),
        "grade": pd.Categorical(RNG.integers(1, 4, 200), [3, 2, 1, 0], ordered=True),
    }
).replace({"kind": {"nan": np.nan}})


def test_every_kind_of_column_comes_back_as_it_went_in(tmp_path):
    SIR().fit(TABLE, X[:, 0]).save(tmp_path / "model")
    model = load(tmp_path / "model")
    pd.testing.assert_frame_equal(model.encoding_.decode(model.encoding_.encode(TABLE, dtype=float)), TABLE)
    assert " ".join(model.columns_["kind"]) == "number whole number whole number boolean date date text text"
    assert model.columns_["gaps"].tolist() == TABLE.isna().sum().tolist()


@given(st.integers(0, 10**6), st.sampled_from([1e-200, 1, 1e200]))
def test_scaling_is_scikit_learns_at_any_size_with_gaps_at_the_centre(seed, size):
    x = np.random.default_rng(seed).normal(3, 1, (30, 2))
    x[:5, 1] = np.nan
    encoded = Encoding.fit(x * size, "columns", mixed=True).encode(x * size, dtype=float)
    np.testing.assert_allclose(encoded[:, :2], np.nan_to_num(scale(x)), atol=1e-9)
    assert ((encoded[:, 2] > 0) == np.isnan(x[:, 1])).all()


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (["1,200.5", "n/a", "3", "#DIV/0!", "."], "number", [1200.5, 3]),
        (["TRUE", "false", "?"], "boolean", [True, False]),
        (["13/02/2024", "01/03/2024"], "date", [pd.Timestamp("2024-02-13"), pd.Timestamp("2024-03-01")]),
        (["5 Mar 2024", "2024-03-06T01:00:00"], "date", [pd.Timestamp("2024-03-05"), pd.Timestamp("2024-03-06 01:00")]),
        (["10-19", "20-29", "NA"], "text", ["10-19", "20-29"]),
        (["1st", "2nd", "3rd"], "text", ["1st", "2nd", "3rd"]),
    ],
)
def test_the_one_rule(cells, kind, values):
    parsed = parse(pd.Series(cells))
    assert (parsed.kind, parsed.values.dropna().tolist(), parsed.unreadable.any()) == (kind, values, False)


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (["ND"] * 150 + list(map(str, range(50))), "'ND' at row 0"),
        (["€3", "€4"] * 100, "'€3' at row 0"),
        (["1,234", "5,678"] * 100, "two ways"),
        (["01/02/2024", "03/04/2024"] * 100, "two ways"),
    ],
)
def test_numbers_and_dates_never_become_categories_or_guesses(cells, words):
    with pytest.raises(InputError, match=words):
        SIR(1).fit(pd.DataFrame({"a": cells}), X[:, 0])


def test_gaps_inform_a_reduction_and_the_aligner_names_their_column():
    assert OLS().fit(TABLE, TABLE["mass"].isna()).score(TABLE, TABLE["mass"].isna()) == pytest.approx(1)
    with pytest.raises(InputError, match="column 'mass'"):
        RGMAligner(**ALIGNER).fit(TABLE[["count", "mass"]], X)


@pytest.mark.parametrize("gap", [np.nan, None, "?"])
def test_rows_without_a_target_are_left_out_and_counted(gap):
    with pytest.warns(UserWarning, match="7 row"):
        model = SIR().fit(X, [gap] * 7 + list(X[7:, 0]))
    np.testing.assert_allclose(model.transform(X), SIR().fit(X[7:], X[7:, 0]).transform(X))


def test_a_date_as_the_target_is_a_number():
    model = OLS().fit(TABLE[["day", "count"]], TABLE["day"])
    assert model.response_.classes is None and model.score(TABLE, TABLE["day"]) == pytest.approx(1)


def test_text_with_many_levels_keeps_what_the_common_ones_say():
    codes = np.r_[np.arange(3000) % 300, 300 + np.arange(2000)]
    frame, y = pd.DataFrame({"zip": [f"z{code}" for code in codes]}), np.where(codes < 300, codes % 7 + 0.5, 3.5)
    assert np.corrcoef(OLS().fit_transform(frame, y)[:, 0], y)[0, 1] == pytest.approx(1)


def test_a_public_id_gets_a_warning_and_stays_in_the_samples():
    frame = pd.DataFrame({"patient_id": range(200), "name": [f"p{n}" for n in range(200)], "a": X[:, 0]})
    with pytest.warns(UserWarning, match="looks like an id") as caught:
        samples = RGMSampler(protect=False, **SHORT).fit(frame).sample(5)
    assert len(caught) == 2 and samples.dtypes.equals(frame.dtypes)


@pytest.mark.parametrize("names", [[400, 450, 500], [0, 1, 2], [0.5, "b", 3], pd.date_range("2024", periods=3)])
def test_names_of_any_type_are_matched(names, tmp_path):
    frame = pd.DataFrame(X, columns=names)
    SIR().fit(frame, X[:, 0]).save(tmp_path / "model")
    np.testing.assert_allclose(load(tmp_path / "model").transform(frame.iloc[:, ::-1]), SIR().fit_transform(X, X[:, 0]))


def test_a_stray_value_in_x_or_y_is_capped_and_shown():
    x, y = X.copy(), X[:, 0].copy()
    x[5, 0], y[9] = 1e9, -1e9
    with pytest.warns(UserWarning, match="far from all others"):
        model = OLS().fit(x, y)
    assert model.columns_["capped"].tolist() == [True, False, False] and model.score(X, X[:, 0]) > 0.97


@pytest.mark.parametrize("model", [SDRL(**SHORT), SIR(), RGMSampler(2, **SHORT), RGMAligner(**ALIGNER)], ids=repr)
def test_sparse_rows_give_the_dense_result(model):
    expected = model.fit(COUNTS, X[:, :1]).transform(COUNTS)
    found = model.fit(sparse.coo_array(COUNTS), X[:, :1]).transform(sparse.csc_matrix(COUNTS))
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.slow
def test_sparse_rows_are_made_dense_a_block_at_a_time(monkeypatch):
    rows = sparse.csr_array(sparse.random(6000, 2000, 0.01, random_state=np.random.default_rng(0)))
    sizes, toarray = [], sparse.csr_array.toarray
    monkeypatch.setattr(sparse.csr_array, "toarray", lambda part: sizes.append(part.shape[0]) or toarray(part))
    assert SDRL(regularize=False, **SHORT).fit_transform(rows, np.arange(6000) % 2).shape == (6000, 2)
    assert max(sizes) <= 2500


def test_pairs_by_row_name_and_weights_on_sparse_rows():
    x, y = pd.DataFrame(X, [f"c{n}" for n in range(200)]), sparse.csr_array(X**2)
    by_name, by_place = (
        RGMAligner(**ALIGNER).fit(x, y, pairs, weights_y=np.ones(200)).transform(x) for pairs in ([("c7", 3)], [(7, 3)])
    )
    np.testing.assert_array_equal(by_name, by_place)
    with pytest.raises(InputError, match="'d', which is not a row of X"):
        RGMAligner(**ALIGNER).fit(x, y, [("d", 3)])


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int64])
def test_measures_take_whole_numbers(dtype):
    a, b = torch.tensor(RNG.integers(0, 200, (2, 9, 5)), dtype=dtype)
    functions = [measures.distance_correlation, measures.Energy(), measures.Sinkhorn(), measures.Wasserstein()]
    functions += [kind().fit(a) for kind in (measures.RBF, measures.Distance, measures.Bilinear, measures.Polynomial)]
    for function in functions:
        torch.testing.assert_close(function(a, b), function(a.float(), b.float()))


def test_torchs_default_dtype_may_be_float64():
    torch.set_default_dtype(torch.float64)
    try:
        for model in (
            SDRL(**SHORT),
            SDRL(recipe="stable", **SHORT),
            RGMAligner(n_init=1, **SHORT),
            RGMSampler(**SHORT),
        ):
            assert np.isfinite(model.fit(X, X[:, :1]).transform(X)).all()
    finally:
        torch.set_default_dtype(torch.float32)

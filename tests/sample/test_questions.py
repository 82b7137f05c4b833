"""`given` and `impute`, against Gaussians whose conditional distributions are known."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from rgm_sdrl import RGMSampler, Trainer
from rgm_sdrl.errors import InputError


def table(rows, seed=0):
    """The flow takes kind, then x, then y, so a condition on y has to work backwards."""
    rng = np.random.default_rng(seed)
    kind = rng.choice(["low", "high"], rows)
    x = rng.normal(size=rows)
    frame = pd.DataFrame({"kind": kind, "x": x, "y": 0.8 * x + 0.6 * rng.normal(size=rows)})
    return frame.assign(z=(frame["kind"] == "high") + rng.normal(size=rows), town=rng.choice(list("abc"), rows))


@pytest.fixture(scope="module")
def sampler():
    training = table(6000)
    training.loc[:2, "town"] = "tiny"
    training.loc[::10, "z"] = np.nan
    return RGMSampler(trainer=Trainer(steps=30, device="cpu"), random_state=0).fit(training)


def test_a_value_of_a_later_column_moves_the_earlier_ones(sampler):
    samples = sampler.sample(2000, 0, given={"y": 1.5, "z": 1.5})
    assert samples["y"].eq(1.5).all() and samples["x"].is_unique
    assert samples["x"].agg(["mean", "std"]).tolist() == pytest.approx([1.2, 0.6], abs=0.07)
    assert samples["kind"].eq("high").mean() == pytest.approx(1 / (1 + np.exp(-1)), abs=0.05)
    assert samples["x"][:1000].mean() == pytest.approx(samples["x"][1000:].mean(), abs=0.08)


def test_a_range_gives_the_truncated_distribution(sampler):
    samples = sampler.sample(2000, 0, given={"y": (1, None), "town": ["a", "b"], "z": None})
    truth = stats.truncnorm(1, np.inf)
    assert samples["y"].min() >= 1 and stats.kstest(samples["y"], truth.cdf).statistic < 0.06
    assert samples["x"].mean() == pytest.approx(0.8 * truth.mean(), abs=0.07)
    assert set(samples["town"]) == {"a", "b"} and samples["z"].isna().all()


def test_a_list_of_numbers_is_a_choice_that_moves_earlier_columns():
    rows = table(2000)[["x", "y"]].round({"y": 0})
    samples = RGMSampler(trainer=Trainer(steps=1), random_state=0).fit(rows).sample(1000, given={"y": [-1, 2]})
    real = rows[rows["y"].isin([-1, 2])]
    assert set(samples["y"]) == {-1, 2} and samples["y"].mean() == pytest.approx(real["y"].mean(), abs=0.15)
    assert samples.groupby("y")["x"].mean().tolist() == pytest.approx(real.groupby("y")["x"].mean().tolist(), abs=0.25)


@pytest.mark.slow
def test_a_long_list_of_levels_keeps_their_shares():
    towns = [f"t{number}" for number in range(1100)]
    frame = pd.DataFrame({"town": towns * 5 + ["t0"] * 4995})
    samples = RGMSampler(trainer=Trainer(steps=1), random_state=0).fit(frame).sample(500, given={"town": towns[:1001]})
    assert samples["town"].isin(towns[:1001]).all() and samples["town"].eq("t0").mean() == pytest.approx(0.5, abs=0.08)


def test_each_row_of_a_frame_is_a_condition_of_its_own(sampler):
    known = table(600, 1)[["y"]].set_axis(range(1000, 1600))
    samples = sampler.sample(random_state=0, given=known)
    assert samples[["y"]].equals(known)
    fit = stats.linregress(samples["y"], samples["x"])
    assert (fit.slope, np.std(samples["x"] - 0.8 * samples["y"])) == pytest.approx((0.8, 0.6), abs=0.07)


def test_a_frame_keeps_its_pooled_values(sampler):
    with pytest.warns(UserWarning, match="rare or new, such as 'tiny'"):
        assert sampler.sample(given=pd.DataFrame({"town": ["a", "tiny"]}))["town"].tolist() == ["a", "tiny"]


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ({"town": "tiny"}, "fewer than 5 rows, which is too rare"),
        ({"y": (9, 10)}, "too rare"),
        ({"y": 9}, "never saw 9"),
        ({"y": (2, 1)}, "starts above its end"),
        ({"y": (1, 2, 3)}, r"must be \(low, high\)"),
        ({"y": [0.5, 1]}, "write a range as a tuple"),
        ({"town": []}, "no value"),
        ({"w": 1}, "not among the columns"),
        ({"x": None}, "never saw None"),
        ([1], "must be a dict"),
    ],
)
def test_a_condition_that_cannot_be_honoured_says_so(sampler, condition, words):
    with pytest.raises(InputError, match=words):
        sampler.sample(5, given=condition)


def test_columns_that_never_go_together_are_said_to_be_rare(sampler):
    with pytest.warns(UserWarning, match="so rare"):
        sampler.sample(5, 0, given={"x": (2, None), "y": (None, -2)})


def test_imputing_gives_the_conditional_mean_and_changes_nothing_else(sampler):
    rows = table(300, 1).assign(note="kept").set_axis([f"r{number % 150}" for number in range(300)]).iloc[:, ::-1]
    rows.iloc[0, rows.columns.get_loc("town")] = "tiny"
    gappy = rows.assign(x=np.nan, kind=rows["kind"].mask(np.arange(300) % 2 == 0))
    filled = sampler.impute(gappy)
    assert gappy["x"].isna().all() and not filled.isna().any().any() and filled.dtypes.equals(rows.dtypes)
    assert filled.mask(gappy.isna().to_numpy()).equals(gappy)
    assert np.sqrt(np.mean((filled["x"] - 0.8 * rows["y"]) ** 2)) < 0.1
    clear = (np.abs(rows["z"] - 0.5) > 0.5).to_numpy() & gappy["kind"].isna().to_numpy()
    assert np.mean((filled["kind"] == "high").to_numpy()[clear] == (rows["z"] > 0.5).to_numpy()[clear]) > 0.95


def test_an_array_is_imputed_as_an_array():
    rows = table(500)[["x", "y"]].to_numpy()
    sampler = RGMSampler(trainer=Trainer(steps=3), random_state=0).fit(rows)
    filled = sampler.impute(np.array([[np.nan, 1.0], [0.5, 0.25]]))
    assert filled[0, 0] == pytest.approx(0.8, abs=0.15) and filled.ravel()[1:].tolist() == [1, 0.5, 0.25]


def test_masked_cells_are_gaps():
    rows = np.ma.masked_equal(np.column_stack([np.arange(60), np.where(np.arange(60) % 4, np.arange(60), -999)]), -999)
    sampler = RGMSampler(trainer=Trainer(steps=1), random_state=0).fit(rows)
    assert sampler.columns_["gaps"].tolist() == [0, 15] and sampler.impute(rows).min() >= 0


def test_imputing_at_random_draws_from_the_conditional_distribution(sampler):
    rows = table(400, 1).assign(x=np.nan)
    filled = sampler.impute(rows, random_state=0)
    assert filled.drop(columns="x").equals(rows.drop(columns="x"))
    assert (filled["x"] - 0.8 * rows["y"]).agg(["mean", "std"]).tolist() == pytest.approx([0, 0.6], abs=0.08)
    assert not sampler.impute(rows[:5], random_state=1).equals(sampler.impute(rows[:5], random_state=2))


def test_the_commands_take_ranges_and_fill_a_file(sampler, command):
    sampler.save("model")
    command("sample model -n 20 --given y=0.5..1 --given x=..1 --given town=a --given town=c -o out.csv")
    samples = pd.read_csv("out.csv")
    assert samples["y"].between(0.5, 1).all() and samples["x"].max() <= 1 and set(samples["town"]) == {"a", "c"}

    with open("rows.csv", "w") as file:
        file.write("row_id,town,kind,x,y,z,note\n007,tiny,,1.25,,3.0,NA\n008,a,low,0.5,0.5,0.0,\n")
    assert "filled 2 cells" in command("impute model rows.csv -o filled.csv").out
    filled = pd.read_csv("filled.csv", dtype=str, keep_default_na=False)
    assert float(filled.pop("y")[0]) == pytest.approx(1, abs=0.15)
    assert filled.to_numpy().tolist() == [
        ["007", "tiny", "high", "1.25", "3.0", "NA"],
        ["008", "a", "low", "0.5", "0.0", ""],
    ]
    assert command("impute model rows.csv -o rows.csv").refused("is the input")

"""The flows here are all but untrained, so whatever holds in their samples is the rules' doing."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rgm_sdrl import RGMSampler, Trainer, load
from rgm_sdrl.columns.schema import Schema
from rgm_sdrl.errors import InputError
from rgm_sdrl.sample.reparametrization import Parts
from rgm_sdrl.sample.rules.declared import read_rules
from rgm_sdrl.sample.rules.facts import Facts
from scripts.compare.tables import load_table

SHORT = {"trainer": Trainer(steps=3, device="cpu"), "random_state": 0}
BOROUGHS = dict(zip("abcdef", "NNSSEE"))


def bills(rows=600, seed=0):
    rng = np.random.default_rng(seed)
    days = pd.bdate_range("2024-03-01", "2024-04-30")[rng.integers(0, 43, rows)]
    hours = rng.choice([9, 10, 11, 13, 14, 15, 16], rows)
    start = days + pd.to_timedelta(60 * hours + 15 * rng.integers(0, 4, rows), "min")
    frame = pd.DataFrame({"start": start.tz_localize("Europe/Oslo"), "zone": rng.choice(list(BOROUGHS), rows)})
    frame["end"] = frame["start"] + pd.to_timedelta(rng.integers(1, 3000, rows), "s")
    frame["weekday"] = frame["start"].dt.day_name()
    frame["borough"] = frame["zone"].map(BOROUGHS)
    frame["payment"] = rng.choice(["cash", "card"], rows)
    frame["price"] = rng.gamma(5, 3, rows).round(2)
    frame["units"] = rng.integers(1, 6, rows)
    frame["net"] = (frame["price"] * frame["units"]).round(2)
    frame["tip"] = np.where(frame["payment"] == "cash", 0, rng.gamma(3, 1, rows).round(2))
    frame["total"] = (frame["net"] + frame["tip"]).round(2)
    frame["age"] = rng.integers(5, 80, rows)
    frame["group"] = np.where(frame["age"] < 18, "child", "adult")
    frame["low"], frame["high"] = np.sort(rng.normal(size=(2, rows)), axis=0)
    return frame


def assert_makes_sense(rows):
    assert (rows["end"] > rows["start"]).all() and (rows["high"] > rows["low"]).all()
    assert rows["start"].dt.hour.isin([9, 10, 11, 13, 14, 15, 16]).all() and (rows["start"].dt.day_of_week < 5).all()
    assert (rows["start"].dt.minute % 15 == 0).all() and (rows["start"].dt.second == 0).all()
    assert (
        rows["weekday"].eq(rows["start"].dt.day_name()).all() and rows["borough"].eq(rows["zone"].map(BOROUGHS)).all()
    )
    assert rows["tip"][rows["payment"] == "cash"].eq(0).all() and rows["group"].eq("child").equals(rows["age"] < 18)
    np.testing.assert_allclose(rows["total"], rows["net"] + rows["tip"], atol=1e-9)
    np.testing.assert_allclose(rows["net"], rows["price"] * rows["units"], atol=1e-9)


@pytest.fixture(scope="module")
def sampler():
    return RGMSampler(**SHORT).fit(bills())


def test_samples_keep_sums_products_orders_lookups_and_calendars(sampler, tmp_path):
    samples = sampler.sample(2000, 0)
    assert_makes_sense(samples)
    assert (
        samples.dtypes.equals(bills().dtypes) and samples["start"].between(*bills()["start"].agg(["min", "max"])).all()
    )
    sampler.save(tmp_path / "model")
    assert load(tmp_path / "model").sample(2000, 0).equals(samples)


def test_rules_are_listed_in_words(sampler):
    assert set(sampler.rules_) >= {
        "total = net + tip",
        "net = price * units",
        "end >= start",
        "high > low",
        "zone fixes borough",
        "the weekday of start fixes weekday",
        "where payment is 'card', tip is not 0; where payment is 'cash', tip is 0",
        "group is 'child' just where age is < 17.5",
        "start falls on Monday to Friday, and lies from 9:00 to 12:00, 13:00 to 17:00",
    }


@pytest.mark.parametrize("seed", range(3))
def test_independent_columns_have_no_rules(seed):
    shuffled = bills(300, seed).drop(columns=["start", "end"])
    rng = np.random.default_rng(seed)
    assert RGMSampler(**SHORT).fit(shuffled.apply(lambda column: rng.permutation(column))).rules_ == []


@pytest.mark.parametrize(
    "condition",
    [
        {"total": 50.0, "payment": "card"},
        {"borough": "S", "tip": (2, 3)},
        {"end": ("2024-04-02", "2024-04-05")},
        {"high": -0.5, "age": 9},
    ],
    ids=str,
)
def test_given_samples_keep_the_rules_too(sampler, condition):
    samples = sampler.sample(30, 0, given=condition)
    assert_makes_sense(samples)
    for name, value in condition.items():
        assert samples[name].between(*(value if isinstance(value, tuple) else (value, value))).all()


def test_a_condition_that_breaks_a_rule_is_refused(sampler):
    with pytest.raises(InputError, match="where payment is 'cash', tip is 0"):
        sampler.sample(given={"payment": "cash", "tip": 2.5})


@pytest.mark.parametrize("name", ["tip", "total", "price", "borough", "weekday", "group"])
def test_a_gap_that_a_rule_settles_is_filled_exactly(sampler, name):
    rows = bills(40, 1)
    pd.testing.assert_frame_equal(sampler.impute(rows.assign(**{name: rows[name].where(rows.index % 2 == 0)})), rows)


@pytest.mark.slow
def test_the_report_counts_broken_rules_and_its_detector_sees_differences(sampler):
    held_out = bills(600, 1)
    fresh = bills(600, 2)
    assert (
        sampler.report(held_out, samples=fresh).loc[["detector_auc", "broken_rules"], "sampler"].lt([0.56, 0.05]).all()
    )
    fresh["end"] -= pd.Timedelta(1, "h")
    assert sampler.report(held_out, samples=fresh).loc[["detector_auc", "broken_rules"], "sampler"].gt(0.99).all()


def test_many_addends_a_rate_unrounded_floats_and_gaps():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.poisson(5, (300, 7)), columns=list("abcdefg")).assign(x=rng.random(300), y=rng.random(300))
    frame = frame.assign(count=frame[list("abcdefg")].sum(axis=1), z=frame["x"] + frame["y"])
    frame["net"] = rng.gamma(9, 9, 300).round(2).astype("float32")
    frame["gross"] = (1.19 * frame["net"]).round(2)
    frame.loc[:20, "a"] = np.nan
    samples = RGMSampler(**SHORT).fit(frame).sample(500, 0).dropna()
    assert samples["count"].eq(samples[list("abcdefg")].sum(axis=1)).all() and len(samples) > 400
    np.testing.assert_allclose(samples["z"], samples["x"] + samples["y"], atol=1e-12)
    np.testing.assert_allclose(samples["gross"], 1.19 * samples["net"], atol=0.0051)


def test_a_ratio_days_between_dates_and_a_gap_that_must_stay():
    rng = np.random.default_rng(0)
    tries = rng.integers(0, 600, 300)
    frame = pd.DataFrame({"tries": tries, "hits": rng.binomial(tries, 0.3), "delay": rng.integers(0, 60, 300)})
    frame["rate"] = (frame["hits"] / frame["tries"]).round(3).fillna(0)
    frame["applied"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, 300), "D")
    frame["wed"] = frame["applied"] + pd.to_timedelta(frame.pop("delay"), "D")
    frame["delay"] = (frame["wed"] - frame["applied"]).dt.days
    frame["earlier"] = rng.integers(0, 2, 300)
    frame["ended_by"] = pd.Series(rng.choice(["death", "divorce"], 300)).where(frame["earlier"] > 0)
    sampler = RGMSampler(**SHORT).fit(frame)
    samples = sampler.sample(500, 0).query("tries > 0")
    np.testing.assert_allclose(samples["rate"], samples["hits"] / samples["tries"], atol=0.00051)
    assert samples["delay"].equals((samples["wed"] - samples["applied"]).dt.days)
    assert sampler.impute(frame[:40].assign(ended_by=None))["ended_by"].isna().equals(frame["earlier"][:40] == 0)


def test_a_lookup_is_found_among_thousands_of_keys():
    parts = np.random.default_rng(0).permutation(np.arange(4000).repeat(5))
    samples = RGMSampler(**SHORT).fit(pd.DataFrame({"part": parts, "bin": parts % 37})).sample(300, 0)
    assert samples["bin"].equals(samples["part"] % 37)


def test_a_lookup_survives_a_typo_and_a_key_with_two_values(tmp_path):
    towns = np.arange(30).repeat(20)
    frame = pd.DataFrame({"town": [f"t{town}" for town in towns], "county": [f"c{town % 10}" for town in towns]})
    frame.loc[:4, "county"] = "c7"
    frame.loc[599, "county"] = "c3"
    sampler = RGMSampler(**SHORT).fit(frame)
    samples = sampler.sample(6000, 0)
    assert sampler.rules_ == ["town fixes county, with a few exceptions"]
    assert len(samples.merge(frame[:599].drop_duplicates())) == 6000
    twofold = samples.query("town == 't0'")["county"]
    assert len(twofold) == pytest.approx(200, abs=50) and twofold.eq("c7").mean() == pytest.approx(0.25, abs=0.1)
    judged = sampler.encoding_.numbers(frame[:2].assign(county=["c7", "c1"]))
    assert sampler.model_.rules[0].broken(judged).tolist() == [False, True]
    sampler.save(tmp_path / "model")
    assert load(tmp_path / "model").sample(6000, 0).equals(samples)


def test_exactly_one_of_a_categorys_dummies_is_true():
    dummies = pd.get_dummies(np.random.default_rng(0).choice(list("wxyz"), 200, p=[0.7, 0.15, 0.1, 0.05]))
    samples = RGMSampler(**SHORT).fit(dummies).sample(500, 0)
    assert samples.sum(axis=1).eq(1).all() and samples.dtypes.equals(dummies.dtypes)


@pytest.mark.parametrize(("rule", "shift"), [("start == end", 0), ("start != end", 1)])
def test_a_rule_between_text_columns_holds_among_pooled_values(rule, shift):
    stops = [*["x", "y", "z"] * 20, *(f"stop {number % 20}" for number in range(40))]
    frame = pd.DataFrame({"start": stops, "end": np.roll(stops, shift)})
    samples = RGMSampler(rules=[rule], **SHORT).fit(frame).sample(300, 0)
    assert samples.eval(rule).all() and "(other)" in set(samples["start"])


def test_declared_rules_are_kept():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.random(400), "list price": rng.random(400), "to": rng.choice(list("xyz"), 400)})
    frame = frame.assign(source=rng.choice(list("wxy"), 400), ratio=frame["a"] / (1 + frame["list price"]))
    rules = ["a + `list price` <= 1.2", "to != source", "ratio = a / (1 + `list price`)", "to != 'z' or a > 0.3"]
    query = " and ".join(f"({rule})" for rule in rules if "ratio" not in rule)
    sampler = RGMSampler(rules=rules, **SHORT).fit(frame.query(query))
    samples = sampler.sample(1000, 0)
    assert sampler.rules_[:4] == rules and len(samples.query(query)) == 1000
    np.testing.assert_allclose(samples["ratio"], samples["a"] / (1 + samples["list price"]))


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ("age >= 6", r"is broken by row 'r\d+', and by \d+ row"),
        ("ned >= start", "'ned', which is not among the columns"),
        ("end >=", "cannot be read"),
        ("price + tip", "compares no column"),
        ("zone > 'a'", "orders the text column"),
        ("zone == 'q'", "a value that few rows or none have"),
        ("len(zone) > 0", "use only columns"),
        (3, "must be text"),
    ],
)
def test_a_wrong_rule_is_refused(rule, words):
    with pytest.raises(InputError, match=words):
        RGMSampler(rules=[rule], **SHORT).fit(bills(300).rename(index="r{}".format))


@given(st.lists(st.sampled_from(["a", "b", "2", "(a - 1)"]), min_size=4, max_size=4), st.data())
def test_a_rule_is_broken_just_where_pandas_finds_it_false(terms, data):
    signs = [data.draw(st.sampled_from(choices)) for choices in ("+-*", ["<", "<=", "==", "!=", ">=", ">"], "+-*")]
    text = "a + " + " ".join(word for pair in zip(terms, [*signs, ""]) for word in pair)
    frame = pd.DataFrame(np.random.default_rng(0).integers(-4, 5, (60, 2)), columns=["a", "b"])
    schema, numbers = Schema.fit(frame, "X")
    holds = frame.eval(text).to_numpy()
    if holds.sum() > 1:
        (rule,), _ = read_rules([text], Facts.of(schema, numbers[holds]), None)
        np.testing.assert_array_equal(rule.broken(numbers.astype(float)), ~holds)


@given(st.integers(0, 99), st.sampled_from(["ms", "s", "15min", "h", "D"]), st.sampled_from([None, "Asia/Kathmandu"]))
def test_dates_come_back_from_their_digits(seed, step, zone):
    offsets = pd.to_timedelta(np.random.default_rng(seed).integers(0, 10**12, 50), "ms")
    times = pd.Series(pd.Timestamp("1960-01-01") + offsets).dt.floor(step).dt.tz_localize(zone, nonexistent="NaT")
    schema, numbers = Schema.fit(pd.DataFrame({"time": times.mask(times.index == 3)}), "X")
    parts = Parts.of(Facts.of(schema, numbers), [])
    digits = parts.split(numbers)
    np.testing.assert_array_equal(digits[4:, 1], times.dt.day_of_week[4:])
    np.testing.assert_allclose(parts.join(digits), numbers, rtol=0, atol=1e-4)


@pytest.mark.slow
def test_taxis_and_the_titanic_make_sense(real_data):
    trips = RGMSampler(random_state=0).fit(load_table("taxis")[0]).sample(5000, 0)
    assert (trips["dropoff"] >= trips["pickup"]).all() and trips["tip"][trips["payment"] == "cash"].eq(0).all()
    assert trips[trips["pickup_zone"] != "(other)"].groupby("pickup_zone")["pickup_borough"].nunique().max() == 1
    people = RGMSampler(random_state=0).fit(load_table("titanic")[0]).sample(5000, 0)
    assert people["alone"].equals(people["sibsp"] + people["parch"] == 0)
    assert people["adult_male"].equals(people["who"] == "man") and people["alive"].eq("yes").equals(
        people["survived"] == 1
    )
    assert people["age"][people["who"] == "child"].max() < 16 and people["sex"][people["who"] == "man"].eq("male").all()


def test_an_order_with_a_typo_is_kept_by_every_sample():
    rng = np.random.default_rng(0)
    games = rng.integers(1, 160, 2000)
    frame = pd.DataFrame({"games": games, "starts": rng.integers(0, games + 1)})
    frame.loc[:1, "starts"] = games[:2] + 1
    sampler = RGMSampler(trainer=Trainer(steps=3, device="cpu"), random_state=0).fit(frame)
    assert sampler.rules_ == ["games >= starts, with a few exceptions"]
    assert sampler.sample(2000, 0).eval("games >= starts").all()


def test_a_lookup_holds_for_the_named_keys_where_most_rows_are_pooled():
    products = np.random.default_rng(0).zipf(1.15, 1000) % 5000
    table = pd.DataFrame({"product": [f"item {n}" for n in products], "aisle": [f"a{n % 7}" for n in products]})
    samples = RGMSampler(trainer=Trainer(steps=2), random_state=0).fit(table).sample(300).merge(table, on="product")
    assert len(samples) and samples["aisle_x"].equals(samples["aisle_y"])

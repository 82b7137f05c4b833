"""People, and then their rows."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import config_context
from sklearn.pipeline import make_pipeline

from rgm_sdrl import RGMSampler, Trainer, load
from rgm_sdrl.columns.quantiles import QuantileTransform
from rgm_sdrl.errors import InputError
from rgm_sdrl.metrics.samples import detector_auc
from rgm_sdrl.sample.changes import AsBefore, Difference
from rgm_sdrl.sample.constraints import Limits
from rgm_sdrl.sample.histories.timeline import Timeline
from rgm_sdrl.sample.people_report import match_rates

SHORT = {"trainer": Trainer(steps=3, device="cpu"), "random_state": 0}
FIXED = ["sex", "born"]


def careers(count=150, seed=0):
    """A wage grows slowly, a firm is mostly kept, and the bonus is new each year."""
    rng = np.random.default_rng(seed)
    person = np.arange(count).repeat(rng.integers(1, 9, count))
    rows = pd.DataFrame({"worker": person + 1000 * seed})
    step = rows.groupby(person).cumcount()
    rows["sex"] = rng.choice(["f", "m"], count)[person]
    rows["born"] = rng.integers(1950, 1990, count)[person]
    rows["year"] = rng.integers(2000, 2003, count)[person] + step
    growth = pd.Series(rng.normal(30, 20, len(rows))).groupby(person).cumsum()
    rows["wage"] = (rng.uniform(1000, 5000, count)[person] + growth).round().astype(int)
    moves = pd.Series(rng.random(len(rows)) < 0.15).groupby(person).cumsum()
    rows["firm"] = np.array(["Ash", "Elm", "Oak"])[(rng.integers(3, size=count)[person] + moves) % 3]
    rows["bonus"] = rng.integers(0, 500, len(rows))
    return rows.assign(paid=rows["wage"] + rows["bonus"])


def change_rate(rows, name):
    before = rows.groupby("worker")[name].shift()
    return (rows[name] != before)[before.notna()].mean()


@pytest.fixture(scope="module")
def sampler():
    return RGMSampler(**SHORT).fit(careers().sample(frac=1, random_state=0), groups="worker")


@pytest.fixture(scope="module")
def people(sampler):
    return sampler.sample(groups=600, random_state=0)


def test_the_columns_roles_are_found_in_shuffled_rows(sampler):
    choices = sampler.choices_
    assert choices["groups"] == "worker" and choices["time"] == "year"
    assert choices["fixed columns"] == ["worker", *FIXED]
    assert choices["wage from row to row"] == "its difference" and "bonus from row to row" not in choices
    assert choices["firm from row to row"].startswith("as before")


def test_new_people_have_histories_like_the_real_ones(people):
    real = careers()
    by_person = people.groupby("worker")
    assert people.dtypes.equals(real.dtypes) and by_person.ngroups == 600
    assert not people["worker"].isin(real["worker"]).any() and (by_person[FIXED].nunique() == 1).all(axis=None)
    assert by_person.size().mean() == pytest.approx(len(real) / 150, rel=0.1) and by_person.size().max() == 8
    assert by_person["year"].diff().dropna().eq(1).all() and people["year"].max() <= real["year"].max()
    growth = by_person["wage"].diff()
    assert (growth.mean(), growth.std()) == pytest.approx((30, 20), abs=3)
    assert change_rate(people, "firm") == pytest.approx(change_rate(real, "firm"), abs=0.025)
    assert people["paid"].equals(people["wage"] + people["bonus"])


def test_rows_come_as_histories_unless_a_varying_column_is_given(sampler):
    rows = sampler.sample(101, 0, given={"sex": "f"})
    assert len(rows) == 101 and rows["worker"].nunique() < 40 and set(rows["sex"]) == {"f"}
    single = sampler.sample(20, 0, given={"firm": "Oak"})
    assert single["worker"].is_unique and set(single["firm"]) == {"Oak"}


def test_people_can_be_given_their_fixed_columns(sampler):
    known = pd.DataFrame({"sex": ["m", "f", "m"], "born": [1960, 1970, 1980]})
    drawn = sampler.sample(groups=3, given=known, random_state=0)
    assert drawn.drop_duplicates(["worker", *FIXED])[FIXED].reset_index(drop=True).equals(known)
    assert sampler.sample(groups=30, given={"born": (1960, 1965)})["born"].between(1960, 1965).all()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"groups": 5, "given": {"firm": "Oak"}}, "varies within a person"),
        ({"groups": 5, "given": pd.DataFrame({"sex": ["f"]})}, "one for each person"),
        ({"groups": 5, "n_samples": 9}, "leave one of them out"),
        ({"groups": 0}, "groups"),
    ],
)
def test_a_wrong_request_is_refused(sampler, options, words):
    with pytest.raises(InputError, match=words):
        sampler.sample(**options)


def test_a_saved_model_draws_the_same_people(sampler, people, tmp_path):
    sampler.save(tmp_path / "model")
    opened = load(tmp_path / "model")
    assert opened.sample(groups=600, random_state=0).equals(people) and str(opened.choices_) == str(sampler.choices_)
    np.testing.assert_allclose(opened.transform(careers(9)), sampler.transform(careers(9)))


def test_a_fixed_column_is_imputed_once_for_each_person(sampler):
    real = careers(12)
    is_hidden = real["worker"].duplicated() | (real["worker"] < 6)
    filled = sampler.impute(real.assign(born=real["born"].mask(is_hidden)), random_state=0)
    assert filled["born"].notna().all() and filled.groupby("worker")["born"].nunique().eq(1).all()
    assert filled["born"].eq(real["born"])[real["worker"] >= 6].all()


def test_the_report_holds_out_people_and_its_detector_sees_histories(sampler):
    fresh = careers(100, seed=2)
    strangers = fresh.assign(wage=np.random.default_rng(0).permutation(fresh["wage"]), bonus=2 * fresh["bonus"])
    with pytest.warns(UserWarning, match="in training, by 'worker'; they are left out"):
        report = sampler.report(pd.concat([careers(60, seed=1), careers()[:9]]), "worker", samples=strangers)["sampler"]
    assert report["detector_auc"] > 0.9
    assert report["total of bonus"] == pytest.approx(2 * fresh["bonus"].sum() / 100 / (careers()["bonus"].sum() / 150))


def test_the_detector_cannot_know_a_person_from_their_other_rows():
    people = np.arange(60).repeat(10)
    first, second = np.random.default_rng(0).normal(size=(2, 60, 3))[:, people]
    numbers = np.zeros(3, bool)
    assert detector_auc(first, second, numbers, (people, people)) < 0.65 < 0.95 < detector_auc(first, second, numbers)


def test_matches_are_counted_by_person(sampler):
    schema = sampler.encoding_.schema
    real = np.zeros((100, schema.width))
    real[:, 2] = np.arange(100) // 2  # 50 people, who lie 0.02 apart in rank
    real[:, 3] = np.arange(100)
    samples = real[[0, 0, 0, 10, 20, 30]]
    samples[3:, 2] = 5.5, np.nan, np.nan
    rates = match_rates(samples, np.array([0, 0, 0, 1, 2, 3]), real, np.arange(100) // 2, schema)
    assert list(rates.values()) == [0.25, 0, 0.5, 1]


def visits(days, lengths):
    rng = np.random.default_rng(0)
    person = np.arange(len(lengths)).repeat(lengths)
    return pd.DataFrame(
        {"patient_id": [f"P{n:03}" for n in person], "day": days(person, rng), "x": rng.random(len(person))}
    )


def test_a_repeating_id_is_found_unaided_and_daily_rows_stay_daily():
    def daily(person, rng):
        days = rng.integers(0, 300, 40)[person] + np.arange(len(person)) % 9
        return pd.Timestamp("2024") + pd.to_timedelta(days, "D")

    rows = visits(daily, [9] * 40)[::-1]
    samples = RGMSampler(**SHORT).fit(rows).sample(groups=50)
    assert samples.groupby("patient_id")["day"].diff().dropna().eq(pd.Timedelta(days=1)).all()
    flat = RGMSampler(**SHORT).fit(rows, groups=False)
    assert flat.sample(50)["patient_id"].is_unique and flat.people_ == ["patient_id"]
    with pytest.raises(InputError, match="no histories"):
        flat.sample(groups=2)


def test_times_keep_their_order_and_hours_and_an_order_keeps_its_number():
    def appointments(person, rng):
        days = rng.choice(pd.bdate_range("2020", "2023"), len(person) // 2)
        return (days + pd.to_timedelta(rng.choice([9, 10, 15], len(days), p=[0.8, 0.1, 0.1]), "h")).repeat(2)

    rows = visits(appointments, [12] * 60).assign(order_id=np.arange(720) // 2)
    samples = RGMSampler(**SHORT).fit(rows).sample(groups=100, random_state=0)
    assert samples.groupby("patient_id")["day"].is_monotonic_increasing.all()
    assert samples["day"].dt.day_of_week.max() == 4 and (samples["day"].dt.hour == 9).mean() > 0.65
    assert samples.groupby("order_id")[["patient_id", "day"]].nunique().eq(1).all(axis=None)
    assert samples["order_id"].nunique() == len(samples[["patient_id", "day"]].drop_duplicates()) < 0.9 * len(samples)


def test_one_huge_group_single_rows_and_missing_ids():
    rows = visits(lambda person, _: np.arange(len(person)), [3000] + [1, 2, 3] * 20)
    rows.loc[rows.index[-30:], "patient_id"] = None
    samples = RGMSampler(**SHORT).fit(rows, groups="patient_id").sample(groups=300, random_state=0)
    assert samples["patient_id"].value_counts().max() == 3
    assert samples["patient_id"].nunique() + samples["patient_id"].isna().sum() == 300


def test_people_who_are_known_by_name_get_different_names():
    names = [f"Dr. {first} {last}" for first in "ABCDEF" for last in ("Berg", "Dahl", "Holm", "Lund")]
    rows = pd.DataFrame({"name": names * 3, "x": np.random.default_rng(0).random(72)})
    assert RGMSampler(**SHORT).fit(rows).sample(groups=2000)["name"].nunique() == 2000


def test_groups_as_an_array_a_series_and_through_a_pipeline():
    rows = careers(30)
    ids = rows["worker"]
    assert RGMSampler(**SHORT).fit(rows[["worker", "wage"]], groups=ids).choices_["groups"] == "worker"
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(RGMSampler(protect=False, **SHORT).set_fit_request(groups=True))
        pipeline.fit_transform(rows[["born", "year"]].to_numpy(), groups=ids.to_numpy())
    samples = pipeline[0].sample(groups=7)
    assert samples.groupby("group")[0].nunique().tolist() == [1] * 7 and pipeline[0].sample(9).shape == (9, 2)


def test_groups_that_cannot_give_histories():
    rows = careers(30)
    for table, groups, options, words in (
        (rows, "sex", {}, "there are 2 groups"),
        (rows, "worker", {"protect": {"worker": False}}, "needs a made-up 'worker'"),
        (sparse.eye_array(20).tocsr(), np.arange(20) // 2, {}, "dense"),
    ):
        with pytest.raises(InputError, match=words):
            RGMSampler(**options).fit(table, groups=groups)
    with pytest.warns(UserWarning, match="no histories are learnt"):
        RGMSampler(**SHORT).fit(rows.drop_duplicates("worker")[["worker", "wage"]], groups="worker")


@given(st.integers(0, 10**6), st.sampled_from([AsBefore(9.0), Difference(4.0, 0)]))
def test_a_change_gives_its_value_back_and_its_limits_allow_it(seed, change):
    rng = np.random.default_rng(seed)
    values, previous = rng.choice([np.nan, 1, 2, 5, 9], (2, 30))
    cells = change.cells(values, previous)
    np.testing.assert_array_equal(change.values(cells, previous), values)
    for slack in (0, 3):
        assert change.limits(Limits.between(values - slack, values + slack), previous).allow(cells).all()


def test_a_new_value_is_never_the_previous_one():
    column = QuantileTransform.fit(np.repeat([0.0, 1, 2, 3], [10, 20, 30, 400]))
    drawn = AsBefore(2.0).other_than(np.ones(4000), column, np.random.default_rng(0))
    assert np.bincount(drawn.astype(int)) / 4000 == pytest.approx([0.25, 0, 0.75], abs=0.02)


@given(st.integers(0, 10**6))
def test_training_and_sampling_remember_the_same(sampler, seed):
    rng = np.random.default_rng(seed)
    table = sampler.encoding_.numbers(careers(8))[:6]
    table[rng.random(table.shape) < 0.3] = np.nan
    memory = sampler.model_.memory
    at_once = memory.context(memory.of_later_rows(table, Timeline.of(np.zeros(6, int))))
    past = memory.after_first(table[:1], np.array([6]))
    for expected, row in zip(at_once, table[1:]):
        np.testing.assert_allclose(memory.context(past)[0], expected)
        past = memory.after(past, row[None])


@pytest.mark.slow
def test_later_rows_follow_their_person_and_their_past():
    rng = np.random.default_rng(0)
    person = np.arange(300).repeat(6)
    is_smoker = rng.random(300)[person] < 0.5
    level = rng.normal(size=300)[person]
    rows = pd.DataFrame({"smokes": is_smoker, "pulse": 3 * is_smoker + level + 1.5 * rng.normal(size=1800)})
    samples = (
        RGMSampler(trainer=Trainer(steps=100, device="cpu"), random_state=0)
        .fit(rows, groups=person)
        .sample(groups=2000, random_state=0)
    )
    rest = (samples["pulse"] - 3 * samples["smokes"]).to_numpy().reshape(-1, 6)
    assert np.corrcoef(rest[:, 0], rest[:, -1])[0, 1] == pytest.approx(1 / 3.25, abs=0.1)
    assert samples.groupby("smokes")["pulse"].mean().tolist() == pytest.approx([0, 3], abs=0.4)


@pytest.mark.slow
def test_a_run_learns_the_histories_of_the_data_sets_groups(command, no_figures):
    careers(60).to_csv("careers.csv", index=False)
    answer = command(
        "method=rgm dataset=table dataset.path=careers.csv dataset.group=worker budget=smoke", "method.protect=false"
    )
    assert {"row_detector_auc", "near_people_among_real"} <= answer.result["metrics"].keys()
    assert "totals, as shares of the real ones" in answer.out
    assert load(answer.folder).sample(groups=5)["worker"].nunique() == 5


def test_an_imputed_time_lies_between_its_neighbours(sampler):
    real = careers(12).sort_values(["worker", "year"], ignore_index=True)
    filled = sampler.impute(real.assign(year=real["year"].mask(real.index % 3 == 1)), random_state=0)
    assert filled["year"].notna().all() and filled.groupby("worker")["year"].diff().min() >= 0

"""Tables with several rows for each person."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file
from scipy.spatial import KDTree

from rgm_sdrl import RGMSampler, Trainer, load
from rgm_sdrl.columns.groups import read_groups
from rgm_sdrl.columns.privacy.blurring import blurred
from rgm_sdrl.columns.privacy.policy import Protection
from rgm_sdrl.columns.schema import Schema
from rgm_sdrl.flows import fit_flow

SHORT = {"trainer": Trainer(steps=3, device="cpu"), "random_state": 0}
OWN = ["born", "salary", "km"]
WITHOUT_ID = "ignore:the values of .* repeat together"


def staff(count=40, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "employee_id": [f"E{number:03}" for number in range(count)],
            "呼び名": [f"仮{chr(0x4E00 + 7 * number)}" for number in range(count)],
            "born": pd.Timestamp("1960") + pd.to_timedelta(rng.choice(14_000, count, replace=False), "D"),
            "salary": rng.choice(60_000, count, replace=False) + 30_000,
            "km": rng.gamma(3, 5, count).round(5),
            "team": ["board"] * 4 + ["north", "south"] * (count // 2 - 2),
        }
    )


def payroll(months=12):
    rows = staff().loc[lambda people: people.index.repeat(months)].reset_index(drop=True)
    rows["bonus"] = np.random.default_rng(1).integers(0, 9000, len(rows))
    return rows.assign(paid=rows["salary"] + rows["bonus"])


def people_of(frame, protect=True):
    schema, _, people = Schema.fit_with_people(frame, "X", protection=Protection.of(protect, gives_rows=True))
    return [schema.label(place) for place in people.found_by]


def assert_holds_no_ones_numbers(folder):
    """A distance has five decimals, so that no draw hits a real one."""
    real = staff()
    for file in folder.rglob("*.*"):
        arrays = load_file(file) if file.suffix == ".safetensors" else np.load(file) if file.suffix == ".npz" else {}
        for name, array in arrays.items():
            assert array.dtype.kind != "f" or not np.isin(array, real["km"]).any(), (file, name)
        text = file.read_text() if file.suffix == ".json" else ""
        spelt = [*real["km"].astype(str), *real["呼び名"], *(ascii(name)[1:-1] for name in real["呼び名"]), "board"]
        assert not [secret for secret in spelt if secret in text], file


@pytest.mark.filterwarnings(WITHOUT_ID)
@pytest.mark.parametrize(("model", "dropped"), [("flow", []), ("flow", ["employee_id"]), ("networks", [])])
def test_no_one_is_sampled_or_saved(model, dropped, tmp_path):
    sampler = RGMSampler(model=model, **SHORT).fit(payroll().drop(columns=dropped))
    samples = sampler.sample(5000, 0)
    assert samples[OWN].merge(staff(), on=["born", "salary"]).empty and not samples["km"].isin(staff()["km"]).any()
    assert set(samples["呼び名"]) == {"(other)"} and set(samples["team"]) <= {"north", "south", "(other)"}
    assert not [words for words in sampler.rules_ if "fixes" in words]
    if model == "flow":
        assert samples["paid"].equals(samples["salary"] + samples["bonus"])
        assert samples["salary"].median() == pytest.approx(staff()["salary"].median(), rel=0.1)
    sampler.save(tmp_path / "model")
    assert_holds_no_ones_numbers(tmp_path / "model")
    assert load(tmp_path / "model").people_ == sampler.people_ != []


def test_a_guess_at_people_is_announced_and_can_be_overruled():
    shops = payroll()[["km", "salary", "bonus"]]
    with pytest.warns(UserWarning, match=r"set protect=\{'km': False, 'salary': False\}"):
        RGMSampler(**SHORT).fit(shops)
    assert people_of(shops, {"km": False, "salary": False}) == []
    assert people_of(shops.to_numpy()) == [0, 1]


@pytest.mark.filterwarnings(WITHOUT_ID)
@pytest.mark.parametrize("form", ["KT {:04} AB", "user_{}"])
def test_a_handle_that_fixes_only_coarse_columns_is_a_persons(form):
    rng = np.random.default_rng(0)
    handles = [form.format(number) for number in rng.choice(9999, 40, replace=False)]
    people = pd.DataFrame({"kjennemerke": handles, "age": rng.integers(20, 70, 40), "sex": rng.choice(["f", "m"], 40)})
    rows = people.loc[people.index.repeat(8)].assign(toll=rng.integers(9, size=320))
    assert set(RGMSampler(**SHORT).fit(rows).sample(200, 0)["kjennemerke"]) == {"(other)"}
    towns = rows.assign(
        kjennemerke=rows["kjennemerke"].map(dict(zip(handles, (f"Å{chr(0x100 + n)}" for n in range(40)))))
    )
    assert people_of(towns) == people_of(rows.drop(columns="age")) == []


def test_who_counts_as_people():
    rng = np.random.default_rng(0)
    rows = payroll()[["employee_id", "born", "salary", "km"]]
    anonymous = rows.drop(columns="employee_id")
    assert people_of(rows.assign(slip_id=np.arange(480) // 2)) == ["employee_id"]
    assert people_of(rows.rename(columns={"employee_id": "subject"})) == ["subject"]
    assert people_of(pd.concat([anonymous, anonymous.iloc[[0] * 600]])) == OWN  # one person has most rows
    assert people_of(staff()) == []
    named = pd.concat([rows["employee_id"].str.replace("E", "Dr. E").rename("name"), rows], axis=1)
    assert read_groups(named, None).column == "employee_id"
    numbered = rows.assign(employee_id=np.arange(480) // 12).rename(columns={"employee_id": "id"})
    assert read_groups(numbered, None).column == "id"
    assert read_groups(numbered.assign(id=np.arange(480)), None) is None
    assert read_groups(rows.assign(id=np.arange(480) // 2), None).column == "employee_id"
    assert people_of(anonymous[["salary"]].assign(taxed=anonymous["salary"] * 0.7)) == []
    assert people_of(anonymous.assign(product=rows["employee_id"])) == []
    days = pd.date_range("2020", periods=90).repeat(6)
    assert people_of(pd.DataFrame({"day": days, "of_month": days.day, "sales": rng.random(540)})) == []
    assert people_of(pd.DataFrame(rng.random((500, 2)) * (rng.random((500, 1)) < 0.3))) == []


def test_a_second_set_of_people_keeps_its_own_numbers_too():
    rng = np.random.default_rng(0)
    doctors = staff().rename(columns={"employee_id": "doctor_id"})[["doctor_id", *OWN]]
    visits = doctors.iloc[rng.integers(40, size=600)].assign(patient_id=rng.integers(1000, 1200, 600))
    assert not RGMSampler(**SHORT).fit(visits).sample(300, 0)["km"].isin(doctors["km"]).any()


def test_keys_that_many_people_share_stay_categories():
    rng = np.random.default_rng(0)
    item = rng.integers(30, size=480)
    insurers = np.array([rng.bytes(16).hex() for _ in range(30)])
    rows = payroll()[["employee_id", "bonus"]].assign(item_id=item + 500, cover=insurers[rng.integers(30, size=480)])
    rows["item"] = [f"kit {number}" for number in item]
    samples = RGMSampler(**SHORT).fit(rows).sample(300, 0)
    assert samples["cover"].isin(insurers).all() and not samples["employee_id"].isin(rows["employee_id"]).any()
    assert samples["item"].eq("kit " + (samples["item_id"] - 500).astype(str)).all()


def test_the_report_counts_samples_that_are_real_people(monkeypatch):
    monkeypatch.setattr("rgm_sdrl.sample.report.detector_auc", lambda *_: 0.5)  # which is slow
    rows = payroll()[["employee_id", *OWN, "team"]]
    sampler = RGMSampler(**SHORT).fit(rows, groups=False)
    samples = sampler.sample(100, 0)
    samples.loc[:29, OWN] = staff().loc[:29, OWN]
    samples.loc[30:34, "team"] = "board"
    with pytest.warns(UserWarning, match="hold out whole people"):
        report = sampler.report(rows[::9], "employee_id", samples=samples)["sampler"]
    assert report["copied_values"] == 0.35 and report["matched_people_among_real"] == 0
    assert 0.05 < report["matched_people"] <= report["near_people"] < 0.4  # the team was not copied


def test_the_flow_learns_rows_but_no_person_by_heart():
    rng = np.random.default_rng(0)
    people = np.arange(40).repeat(30)
    own = rng.integers(0, 8, (40, 4)).astype(float)
    first = rng.integers(0, 4, 1200)
    rows = np.column_stack([first, (first + 1) % 4, own[people]])
    options = {"text": np.ones(6, bool), "trainer": Trainer(steps=80, device="cpu"), "random_state": 0}
    samples = fit_flow(rows, people=people, **options).flow.sample(2000, seed=0)
    assert np.mean(samples[:, 1] == (samples[:, 0] + 1) % 4) > 0.8  # by chance, 0.25
    assert np.mean(KDTree(own).query(samples[:, 2:])[0] == 0) < 0.05  # by chance, 0.02


@given(st.integers(0, 10**6), st.integers(1, 40), st.integers(1, 8))
def test_blurring_keeps_common_values_and_no_others(seed, count, rows_each):
    rng = np.random.default_rng(seed)
    people = np.arange(count).repeat(rows_each)
    cells = np.where(rng.random(count) < 0.3, rng.choice([np.nan, 0.0], count), rng.normal(size=count))[people]
    is_common = pd.Series(people).groupby(cells).transform("nunique").to_numpy() >= 5
    drawn = blurred(cells, people, rng)
    np.testing.assert_array_equal(np.isnan(drawn), np.isnan(cells))
    np.testing.assert_array_equal(drawn[is_common], cells[is_common])
    assert not np.isin(drawn, cells[~is_common & (cells != 0)]).any()


def test_blurred_rows_do_not_say_which_of_five_people_they_were():
    people = np.arange(20).repeat(500)
    drawn = blurred(people + 0.123456789, people, np.random.default_rng(0)).reshape(4, 5, 500)
    assert np.ptp(drawn.mean(2), axis=1).max() < 0.3
    np.testing.assert_allclose(drawn[1:3].mean((1, 2)), [7.12, 12.12], atol=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("dropped", [[], ["employee_id"]])
def test_a_run_leaves_no_ones_numbers_in_its_files(dropped, command, no_figures):
    payroll().drop(columns=dropped).to_csv("payroll.csv", index=False)
    answer = command("method=rgm dataset=table dataset.path=payroll.csv budget=smoke")
    assert "people: told apart by" in answer.out and answer.result["metrics"]["copied_values"] < 0.002
    assert_holds_no_ones_numbers(answer.folder)

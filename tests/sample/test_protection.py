import pickle
import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from faker import Faker
from faker.utils.checksums import luhn_checksum
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file

from rgm_sdrl import SDRL, RGMSampler, Trainer, load
from rgm_sdrl.columns.privacy.extremes import without_lone_extremes
from rgm_sdrl.columns.privacy.identifiers import identifier_kind
from rgm_sdrl.columns.privacy.stand_ins import MadeUpNames, stand_in_for
from rgm_sdrl.errors import InputError

SHORT = {"trainer": Trainer(steps=5, device="cpu"), "random_state": 0}
IDENTIFIERS = ["customer_id", "name", "first_name", "email", "phone", "card", "iban", "ticket"]
RICHEST = 9_876_543


def made(provider, count=60, locale="en_US"):
    faker = Faker(locale)
    faker.seed_instance(0)
    return [getattr(faker, provider)() for _ in range(count)]


@pytest.fixture(scope="module")
def orders():
    """Forty customers with ten orders each, so that no pooling could hide them."""
    rng = np.random.default_rng(0)
    people = pd.DataFrame(
        {
            "customer_id": np.arange(1001, 1041),
            "name": made("name", 40),
            "first_name": made("first_name", 40),
            "email": made("free_email", 40),
            "phone": [f"+47 {number // 10_000} {number % 10_000:04}" for number in rng.integers(4e7, 9e7, 40)],
            "card": [int(number) for number in made("credit_card_number", 400) if len(number) == 16][:40],
            "iban": made("iban", 40, "de_DE"),
        }
    )
    frame = people.loc[people.index.repeat(10)].reset_index(drop=True)
    frame["ticket"] = [f"T-{number:05}" for number in range(400)]
    frame["diagnosis"] = ["progeria", *["kuru"] * 4, *["gout"] * 5, *rng.choice(["flu", "none"], 390)]
    frame["income"] = [*rng.integers(20_000, 90_000, 399), RICHEST]
    frame["age"] = [17, 99, *rng.integers(20, 70, 398)]
    return frame


def secrets(orders):
    return {"progeria", "kuru", "gout", str(RICHEST)} | set(orders[IDENTIFIERS[1:]].astype(str).to_numpy().ravel())


def assert_holds_no_secret(folder, orders, numbers=True):
    for file in filter(Path.is_file, Path(folder).rglob("*")):
        arrays = load_file(file) if file.suffix == ".safetensors" else np.load(file) if file.suffix == ".npz" else {}
        text = " ".join(map(str, (array.tolist() for array in arrays.values() if array.dtype.kind == "U")))
        text += file.read_text() if file.suffix in (".json", ".yaml", ".csv", ".txt") else ""
        hidden = secrets(orders) - (set() if numbers else {"progeria", "kuru", "gout", str(RICHEST)})
        assert not [secret for secret in hidden if secret in text], file
        for array in (array for array in arrays.values() if array.dtype.kind in "iuf"):
            assert not np.isin(array, [RICHEST] * numbers + orders["card"].tolist()).any(), file


@pytest.mark.parametrize("model", ["flow", "networks"])
def test_no_identifier_rare_value_or_lone_extreme_is_sampled_saved_or_pickled(orders, model, tmp_path):
    sampler = RGMSampler(model=model, **SHORT).fit(orders)
    samples = sampler.sample(3000, 0)
    assert samples.dtypes.equals(orders.dtypes)
    for name in IDENTIFIERS:
        assert not samples[name].isin(orders[name]).any(), name
    people = samples.drop_duplicates("customer_id")
    assert samples["ticket"].is_unique and all(people[name].is_unique for name in ("email", "phone", "card", "iban"))
    assert set(samples["diagnosis"]) <= {"flu", "none", "(other)"}
    assert samples["income"].max() < 90_000 and samples["age"].between(20, 69).all()

    sampler.save(tmp_path / "model")
    assert_holds_no_secret(tmp_path / "model", orders)
    pickled = pickle.dumps(sampler)
    assert not [secret for secret in secrets(orders) if secret.encode() in pickled]
    assert all(np.array(RICHEST, dtype).tobytes() not in pickled for dtype in (float, int))
    assert load(tmp_path / "model").sample(50, 1).equals(sampler.sample(50, 1))


def test_stand_ins_have_the_form_of_the_real_values_and_agree_within_a_row(orders):
    sampler = RGMSampler(**SHORT).fit(orders)
    samples = sampler.sample(500, 0)
    forms = {"phone": r"\+47 \d{4} \d{4}", "iban": r"DE\d{20}", "ticket": r"T-\d{5}", "card": r"\d{16}"}
    for name, form in (forms | {"email": r"[a-z]+\.[a-z]+\d+@example\.(com|org|net)"}).items():
        assert samples[name].astype(str).str.fullmatch(form).all(), name
    assert not any(map(luhn_checksum, samples["card"]))
    assert samples["name"].str.split().str[0].equals(samples["first_name"].astype(object))
    two_people = RGMSampler(**SHORT).fit(orders[["name", "age"]].assign(agent=made("name", 8) * 50)).sample(50, 0)
    assert not two_people["name"].eq(two_people["agent"]).any()
    assert sampler.columns_["replaced"].ne("").tolist() == [name in IDENTIFIERS for name in orders]
    assert sampler.columns_["pooled"].to_dict() == dict.fromkeys(orders, 0) | {"diagnosis": 3}
    assert sampler.transform(orders.drop(columns=IDENTIFIERS)) == pytest.approx(sampler.transform(orders))


@pytest.mark.slow
def test_public_data_are_sampled_as_they_are_and_the_report_counts_that(orders):
    public = RGMSampler(protect=False, **SHORT)
    with pytest.warns(UserWarning, match="looks like an id"):
        samples = public.fit(orders, groups=False).sample(2000, 0)
    assert samples["name"].isin(orders["name"]).all() and "progeria" in set(samples["diagnosis"])
    assert public.report(orders[::9]).at["copied_values", "sampler"] == 1

    sampler = RGMSampler(**SHORT).fit(orders)
    samples = sampler.sample(100, 0)
    samples.loc[0, "email"] = orders.at[0, "email"]
    samples.loc[1, "diagnosis"] = "kuru"
    samples.loc[2, "income"] = RICHEST
    assert sampler.report(orders[::9], samples=samples).at["copied_values", "sampler"] == 0.03


def test_single_columns_can_be_named_as_public_or_as_identifiers(orders):
    frame = orders[["name", "diagnosis", "age", "income"]]
    samples = RGMSampler(protect={"name": False, "age": True}, **SHORT).fit(frame).sample(200, 0)
    assert samples["name"].isin(frame["name"]).all() and not samples["age"].isin(frame["age"]).any()
    for protect, words in (({"nmae": True}, "not among the columns"), ("yes", "True, False, or a dict")):
        with pytest.raises(InputError, match=words):
            RGMSampler(protect=protect, **SHORT).fit(frame)


def test_sdrl_leaves_identifiers_out(orders, tmp_path):
    X = orders.drop(columns="income")
    with pytest.warns(UserWarning, match="looks like an identifier"):
        model = SDRL(1, **SHORT).fit(X, orders["age"] + 0.5)
    model.save(tmp_path / "model")
    assert_holds_no_secret(tmp_path / "model", orders, numbers=False)
    assert model.predict(X.assign(name="Nobody Known", card=1)) == pytest.approx(model.predict(X))
    with warnings.catch_warnings(action="ignore"):
        assert SDRL(1, protect=False, **SHORT).fit(X, orders["age"] + 0.5).columns_["replaced"].eq("").all()


@pytest.mark.slow
def test_a_run_replaces_ids_says_so_and_leaves_no_secret_in_its_files(orders, command, no_figures):
    orders.to_csv("orders.csv", index=False)
    answer = command("method=rgm dataset=table dataset.path=orders.csv budget=smoke")
    assert "replaced: email, by a made-up e-mail address" in answer.out and "rare value(s) of diagnosis" in answer.out
    assert answer.result["metrics"]["copied_values"] == answer.result["metrics"]["broken_rules"] == 0
    assert_holds_no_secret(answer.folder, orders)
    command("sample", answer.folder, "-n", 500, "-o", "out.csv")
    samples = pd.read_csv("out.csv")
    assert list(samples) == list(orders) and samples["ticket"].is_unique and samples["customer_id"].nunique() == 50
    assert not any(samples[name].isin(orders[name]).any() for name in IDENTIFIERS)
    command("transform", answer.folder, "orders.csv", "-o", "z.csv")
    assert pd.read_csv("z.csv")[["customer_id", "ticket"]].equals(orders[["customer_id", "ticket"]])


def test_categories_that_no_row_has_and_contact_details_within_text_are_not_stored():
    notes = ["call 555-123-4567 first"] * 10 + ["write to kim@corp.example"] * 10 + ["none", "late"] * 20
    frame = pd.DataFrame({"note": pd.Categorical(notes, [*set(notes), "held out"]), "x": np.arange(60.0)})
    assert set(RGMSampler(**SHORT).fit(frame).sample(5)["note"].cat.categories) == {"none", "late", "(other)"}


def test_text_that_quotes_a_replaced_name_or_is_a_card_number_is_pooled(orders):
    notes = [f"ask {orders.at[0, 'name'].upper()}.", "4012888888881881", "late", "early"] * 100
    samples = RGMSampler(**SHORT).fit(orders[["name", "age"]].assign(note=notes)).sample(200, 0)
    assert set(samples["note"]) == {"late", "early", "(other)"}


def test_the_code_of_a_pooled_value_is_hidden_too():
    codes = np.array([1100, 5200, 9300] * 30 + [7777] * 3)
    sampler = RGMSampler(**SHORT).fit(pd.DataFrame({"code": codes, "illness": [f"no. {code}" for code in codes]}))
    assert 7777 not in sampler.model_.flow.columns[0].values
    named = sampler.sample(300, 0).query("illness != '(other)'")
    assert named["illness"].eq("no. " + named["code"].astype(str)).all()


def test_dates_and_fractions_can_be_named_as_identifiers():
    frame = pd.DataFrame({"day": pd.date_range("2001", periods=30), "dose": np.arange(30) / 7, "x": np.arange(30)})
    samples = RGMSampler(protect={"day": True, "dose": True}, **SHORT).fit(frame).sample(50, 0)
    assert all(samples[name].is_unique and samples[name].str.startswith("hidden-").all() for name in ("day", "dose"))


def test_masked_numbers_keep_their_form_and_are_never_real():
    real = pd.Series([f"XXXX XXXX {number:04}" for number in range(3, 10_000, 9)], dtype="string")
    made_up = pd.Series(stand_in_for(real, "account number", MadeUpNames([]))(np.arange(500)))
    assert made_up.str.fullmatch(r"XXXX XXXX \d{4}").all() and not made_up.isin(real).any()


def test_long_codes_that_repeat_stay_exact_unless_they_are_rare():
    common = [2**60 + 1, 2**61 + 1, 2**62 + 1]
    frame = pd.DataFrame({"lot": common * 20 + [2**59 + 1], "x": np.arange(61.0)})
    assert set(RGMSampler(**SHORT).fit(frame).sample(500, 0)["lot"].tolist()) == set(common)


def test_a_sampler_from_before_protection_protects_when_it_is_fitted_again():
    assert load(Path(__file__).parents[1] / "fixtures/format3/models/flow").get_params()["protect"] is True


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("c1", made("name"), "name"),
        ("c1", made("name", locale="de_DE"), "name"),
        ("c1", [name.upper() for name in made("name", 8)], "name"),
        ("c1", made("last_name"), "last name"),
        ("Surname", ["Okonkwo", "Zhou"], "last name"),
        ("姓名", made("name", locale="zh_CN"), "first name"),
        ("assignedTo", made("first_name", 4), "first name"),
        ("c1", made("email", 2), "e-mail address"),
        ("c1", made("phone_number"), "phone number"),
        ("mobile", [91234567 + 1013 * number for number in range(9)], "phone number"),
        ("c1", [5550123456.0 + 987_001 * number for number in range(30)] + [np.nan], "account number"),
        ("c1", made("credit_card_number"), "card number"),
        ("c1", made("ssn"), "account number"),
        ("c1", made("uuid4"), "id"),
        ("c1", made("address"), "address"),
        ("c1", made("ipv6"), "IP address"),
        ("c1", [f"{address}:8080" for address in made("ipv4")], "IP address"),
        ("c1", [f"{name} ({number})" for number, name in enumerate(made("name"))], "name"),
        ("tel_evening", [f"{number} 41 07 {number}" for number in range(21, 30)], "phone number"),
        ("account_from", range(31_415_926, 99_000_000, 999_983), "account number"),
        ("c1", ["12:30:05", "08:15:00"], None),
        ("acct_no", [10_001, 10_002, 10_950], "account number"),
        ("PatientID", range(12), "id"),
        ("home_address", made("street_address"), "address"),
        ("ship_to", made("street_address", 15), "address"),
        ("c1", ["Dr Khan", "Dr Oyelaran"], "name"),
        ("c1", [f"{name}, A" for name in made("last_name", 9)], "name"),
        ("c1", made("ipv4"), "IP address"),
        ("c1", ["1 bedroom", "2 bedrooms", "Route 66", "3 days"], None),
        ("c1", ["red", "Black", "White", "Green", "Brown", "Gray"], None),
        ("c1", list(pd.date_range("2020-01-01", periods=12, freq="MS").month_name()), None),
        ("c1", made("state", 200), None),
        ("c1", made("date"), None),
        ("product_name", ["Chair", "Oak Table", "Lamp"], None),
        ("customer", ["Loyal Customer", "Small Business"], None),
        ("phone", ["yes", "no"], None),
        ("card", ["visa", "amex"], None),
        ("account_balance", range(10_000, 10_090), None),
        ("store_id", [1, 2, 3] * 9, None),
        ("c1", [1_700_000_000 + 86_413 * number for number in range(40)], None),
        ("zip", made("zipcode"), None),
    ],
)
def test_what_counts_as_an_identifier(name, cells, kind):
    assert identifier_kind(pd.Series(list(cells) * 6, name=name)) == kind


@given(
    st.sets(st.integers(0, 10**4) | st.integers(10**4, 10**4 + 50), min_size=1, max_size=300),
    st.sampled_from(["{}", "{:05}", "C{}", "AB-{:06}-Z", "{:09}", "{:x}", "{:032x}"]),
    st.integers(0, 2**40),
    st.integers(1, 3000),
)
def test_made_up_ids_are_distinct_and_never_real(numbers, form, start, count):
    real = pd.Series([form.format(number) for number in numbers], dtype="string")
    made_up = stand_in_for(real, "id", MadeUpNames([]))(start + np.arange(count))
    assert len(set(made_up)) == count and set(made_up).isdisjoint(real)
    assert all(re.fullmatch(r"[\w-]+", value) for value in made_up)


@given(st.lists(st.integers(-50, 50) | st.integers(-(10**9), 10**9), min_size=10, max_size=40), st.integers(1, 10**6))
def test_a_lone_extreme_moves_in_and_has_no_say_in_where_to(cells, excess):
    cells = np.array([*cells, max(cells) + 2], float)
    moved = without_lone_extremes(cells)
    assert moved.max() < cells.max() and (moved != cells).sum() <= 4
    cells[-1] += excess
    np.testing.assert_array_equal(without_lone_extremes(cells), moved)

"""Columns come back as they went in: with their type, on their grid, and also from a saved model."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from rgm_sdrl import SIR, RGMSampler, Trainer, load
from rgm_sdrl.columns.codecs import Date, Text, codec_for
from rgm_sdrl.columns.schema import Schema
from rgm_sdrl.errors import InputError

ROWS = 80
RNG = np.random.default_rng(0)
NUMBERS = RNG.choice(900, ROWS, replace=False)
NOISE = RNG.normal(size=ROWS)
DAYS = pd.Series(pd.Timestamp("2019-02-01") + pd.to_timedelta(NUMBERS, "D"))
MONTHS = pd.Series(pd.period_range("1960-01", periods=900, freq="M")[NUMBERS])
WORDS = RNG.choice(["oak", "elm", "yew"], ROWS).tolist()
CENTS = [Decimal(int(number)).scaleb(-2) for number in NUMBERS]
CLOCKS = [dt.time(number // 60, number % 60) for number in NUMBERS]
LONG = 2**62 + NUMBERS


def arrow(cells, arrow_type):
    return pd.arrays.ArrowExtensionArray(pa.array(cells).cast(arrow_type))


COLUMNS = {
    "arrow int": arrow(NUMBERS, pa.int16()),
    "arrow float": arrow(NOISE, pa.float64()),
    "arrow half": arrow(NOISE.astype("float16"), pa.float16()),
    "arrow bool": arrow(NOISE > 0, pa.bool_()),
    "arrow text": arrow(WORDS, pa.large_string()),
    "arrow dictionary": arrow(WORDS, pa.dictionary(pa.int32(), pa.string())),
    "arrow date": arrow(DAYS, pa.date32()),
    "arrow zoned": arrow(DAYS, pa.timestamp("ms", "Asia/Tokyo")),
    "arrow duration": arrow(NUMBERS, pa.duration("s")),
    "arrow time": arrow(CLOCKS, pa.time32("s")),
    "arrow decimal": arrow(CENTS, pa.decimal128(3, 2)),
    "arrow long decimal": arrow(LONG, pa.decimal128(38, 0)),
    "arrow null": arrow([None] * ROWS, pa.null()),
    "sparse": pd.arrays.SparseArray(NUMBERS % 3 / 2, fill_value=0.0),
    "nullable float": pd.array(NOISE, "Float32"),
    "string": pd.array(WORDS, "string[pyarrow]"),
    "text": WORDS,
    "objects": pd.Series(WORDS, dtype=object),
    "codes": [f"{number % 7:04}" for number in NUMBERS],
    "half": NOISE.astype("float16"),
    "single cents": (NUMBERS / 100 + 30).astype("float32"),
    "decimals": CENTS,
    "long": pd.array(LONG, "Int64"),
    "long unsigned": pd.array(NUMBERS.astype("uint64") * 2**54 + 1, "UInt64"),
    "long codes": pd.array(2**62 + NUMBERS % 3, "Int64"),
    "bands": pd.cut(NOISE, 4),
    "whole bands": pd.cut(NUMBERS, [-1, 300, 900], right=False),
    "bands of dates": pd.cut(DAYS, 3),
    "intervals": pd.arrays.IntervalArray.from_arrays(NUMBERS % 3 / 2, NUMBERS % 3 + 1.5),
    "categories of dates": DAYS.dt.to_period("Y").dt.start_time.astype("category"),
    "categories of periods": DAYS.dt.to_period("Y").astype("category"),
    "categories of strings": pd.array(WORDS, "string").astype("category"),
    "categories of date objects": DAYS.dt.to_period("Y").dt.start_time.dt.date.astype("category"),
    "sparse counts": pd.arrays.SparseArray(NUMBERS % 3),
    "date objects": DAYS.dt.date,
    "months": MONTHS,
    "weeks": DAYS.dt.to_period("W"),
    "month starts": MONTHS.dt.start_time,
    "month ends": MONTHS.dt.end_time.dt.normalize().dt.tz_localize("America/New_York"),
    "fridays": pd.Timestamp("2021-01-01") + pd.to_timedelta(7 * NUMBERS, "D"),
    "local midnights": DAYS.dt.tz_localize("dateutil/Australia/Sydney"),
    "local mornings": (DAYS + pd.Timedelta(hours=7)).dt.tz_localize("Europe/Lisbon"),
    "hours as clocks go back": pd.date_range("2022-10-29", periods=ROWS, freq="h", tz="Europe/Rome"),
    "offset": DAYS.dt.tz_localize(dt.timezone(-dt.timedelta(hours=3, minutes=30))),
    "milliseconds": DAYS + pd.to_timedelta(NUMBERS, "ms"),
    "quarters of an hour": pd.to_timedelta(15 * NUMBERS, "min"),
    "nanoseconds": pd.to_timedelta(NUMBERS, "ns"),
    "times of day": CLOCKS,
    "empty dates": pd.Series(pd.NaT, range(ROWS)),
}
TABLE = pd.DataFrame(COLUMNS)


@pytest.fixture(scope="module")
def sampler(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sampler") / "model"
    RGMSampler(trainer=Trainer(steps=2), random_state=0).fit(TABLE).save(folder)
    return load(folder)


@pytest.fixture(scope="module")
def samples(sampler):
    return sampler.sample(400, random_state=0)


@pytest.mark.parametrize("missing", [0, 5])
@pytest.mark.parametrize("name", COLUMNS)
def test_a_column_is_decoded_as_it_was_encoded(name, missing):
    frame = TABLE[[name]].iloc[missing:].reindex(range(ROWS)).assign(noise=NOISE)
    schema, numbers = Schema.fit(frame, "X")
    decoded = schema.table(numbers, typed=True)[name]
    assert decoded.dtype == frame[name].dtype
    assert decoded.isna().tolist() == frame[name].isna().tolist()
    assert decoded.dropna().tolist() == frame[name].dropna().tolist()


def test_a_saved_samplers_columns_have_their_types(samples):
    assert samples.dtypes.to_dict() == TABLE.dtypes.to_dict()


@pytest.mark.parametrize("name", ["long", "long unsigned", "long codes", "arrow long decimal", "codes", "bands"])
def test_samples_of_public_data_are_real_values(name):
    samples = RGMSampler(protect=False, trainer=Trainer(steps=2), random_state=0).fit(TABLE[[name]]).sample(400)
    assert len(set(samples[name])) > 2 and set(samples[name]) <= set(TABLE[name])


ON_THE_GRID = {
    "month starts": lambda times: times.dt.is_month_start & (times.dt.hour == 0),
    "month ends": lambda times: times.dt.is_month_end & (times.dt.hour == 0),
    "fridays": lambda times: times.dt.strftime("%w %H:%M") == "5 00:00",
    "local midnights": lambda times: times.dt.time == dt.time(0),
    "local mornings": lambda times: times.dt.time == dt.time(7),
    "offset": lambda times: times.dt.time == dt.time(0),
    "milliseconds": lambda times: times.dt.microsecond % 1000 == 0,
    "quarters of an hour": lambda spans: spans.dt.total_seconds() % 900 == 0,
    "times of day": lambda times: times.map(lambda time: time.second == time.microsecond == 0),
    "single cents": lambda prices: prices.map("{:.2f}".format).astype("float32") == prices,
    "decimals": lambda prices: prices.map(lambda price: price == round(price, 2)),
}


@pytest.mark.parametrize("name", ON_THE_GRID)
def test_new_values_lie_on_their_columns_grid(samples, name):
    assert ON_THE_GRID[name](samples[name]).all()
    assert set(samples[name]) - set(TABLE[name])


@pytest.mark.parametrize("name", ["months", "month starts", "month ends", "local midnights", "fridays"])
def test_a_time_goes_to_the_nearest_on_the_grid(name):
    codec = codec_for(TABLE[name])
    for error in (-30_000, 30_000):
        assert list(codec.decode(codec.encode(TABLE[name]) + error)) == TABLE[name].tolist()


def test_a_sampler_of_networks_keeps_the_types_too():
    sampler = RGMSampler(2, trainer=Trainer(steps=2), random_state=0).fit(TABLE)
    assert sampler.sample(50).dtypes.to_dict() == TABLE.dtypes.to_dict()


def test_long_integers_stay_distinct_and_in_order():
    numbers = Schema.fit(pd.DataFrame({"n": np.sort(LONG), "noise": NOISE}), "X")[1][:, 0]
    assert (np.diff(numbers) > 0).all()
    np.testing.assert_allclose(numbers, np.sort(LONG), rtol=1e-12)


def test_text_saved_under_pandas_3_keeps_its_missing_values():
    assert pd.isna(Text(["oak"], dtype="str").decode(np.array([0, np.nan]))).tolist() == [False, True]


def test_a_stored_zone_that_pandas_cannot_parse_does_not_stop_encoding():
    stored = Date("datetime64[ns, tzfile('Australia/Sydney')]", 3600)
    midnights = TABLE["local midnights"]
    assert stored.encode(midnights).tolist() == [midnight.timestamp() for midnight in midnights]


def test_new_dates_are_read_as_those_of_training():
    born = pd.Series(pd.date_range("1922-01-25", "2001-01-25", freq="365D"))
    codec = codec_for(born)
    assert codec.encode(pd.Series(["01/25/22"])) == pd.Timestamp("1922-01-25").timestamp()
    zoned = codec_for(TABLE["local mornings"])
    assert zoned.encode(pd.Series(["2020-07-01 07:00"])) == pd.Timestamp("2020-07-01T07:00+01:00").timestamp()
    with pytest.raises(InputError, match="held dates in training"):
        codec.encode(TABLE["times of day"])


@pytest.mark.parametrize("empty", [np.nan, None, "", pd.NaT])
def test_a_column_that_was_empty_in_training_is_ignored(empty):
    frame = pd.DataFrame({"a": NOISE, "b": NUMBERS, "remark": empty})
    model = SIR(1).fit(frame, NOISE)
    for later in (WORDS, NUMBERS, DAYS):
        np.testing.assert_array_equal(model.transform(frame.assign(remark=later)), model.transform(frame))


@pytest.mark.parametrize(
    "lists", [[[1, 2]] * ROWS, arrow([[1, 2]] * ROWS, pa.list_(pa.int64()))], ids=["objects", "arrow"]
)
def test_lists_in_cells_are_refused_by_name(lists):
    with pytest.raises(InputError, match="column 'tags' holds several values"):
        Schema.fit(pd.DataFrame({"tags": lists}), "X")


@pytest.mark.parametrize("dtype", [object, "string"])
def test_postcodes_that_are_text_come_back_as_text(dtype):
    codes = pd.Series(["90210", "10001", None, "60614"], dtype=dtype, name="zip")
    codec = codec_for(codes)
    decoded = pd.Series(codec.decode(codec.encode(codes)), dtype=dtype)
    assert decoded.fillna("").tolist() == ["90210", "10001", "", "60614"]

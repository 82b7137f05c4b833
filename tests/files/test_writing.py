import csv
import stat

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rgm_sdrl import storage
from rgm_sdrl.errors import InputError
from rgm_sdrl.files.formulas import unescaped
from rgm_sdrl.files.writing import write_table

TEXT_TYPES = [
    object,
    "string",
    "category",
    *map(pd.ArrowDtype, (pa.string(), pa.large_string(), pa.dictionary(pa.int32(), pa.string()))),
]


@pytest.mark.parametrize("dtype", TEXT_TYPES, ids=str)
@given(cells=st.lists(st.text("=+@a' \t\r\n\",", min_size=1, max_size=4), min_size=1, max_size=6))
def test_no_text_becomes_a_formula_or_another_row(tmp_path_factory, dtype, cells):
    cells = [*cells, "a\r=1"]
    path = tmp_path_factory.mktemp("table") / "out.csv"
    write_table(pd.DataFrame({"text": pd.Series(cells, dtype=dtype), "n": 1}), path)
    with path.open(newline="") as file:
        found = [row[0] for row in csv.reader(file)][1:]
    assert not any(cell.lstrip().startswith(("=", "+", "@")) for cell in found)
    assert list(map(unescaped, found)) == cells


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "npz"])
def test_zones_durations_and_long_classes_are_kept(suffix, tmp_path):
    frame = pd.DataFrame(
        {
            "time": pd.date_range("2024-03-01 08:00", periods=2, tz="Asia/Tokyo"),
            "span": pd.to_timedelta([90, 45], "min"),
            "item": pd.Categorical([2**60 + 1, 2**60 + 2]),
        }
    )
    path = tmp_path / f"out.{suffix}"
    write_table(frame, path)
    readers = {
        "csv": pd.read_csv,
        "parquet": pd.read_parquet,
        "npz": lambda path: pd.DataFrame(dict(np.load(path))),
        "xlsx": lambda path: pd.DataFrame(list(openpyxl.load_workbook(path).active.values)[1:], columns=list(frame)),
    }
    found = readers[suffix](path)
    assert [pd.Timestamp(time).isoformat() for time in found["time"]] == [time.isoformat() for time in frame["time"]]
    assert pd.to_timedelta(found["span"]).tolist() == frame["span"].tolist()
    assert list(map(int, found["item"])) == frame["item"].tolist()


def test_an_npy_file_never_rounds_a_long_class(tmp_path):
    with pytest.raises(InputError, match="column 'item'"):
        write_table(pd.DataFrame({"item": [2**60 + 1], "probability": [0.5]}), tmp_path / "out.npy")


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_a_replaced_file_keeps_its_permissions_and_is_private_meanwhile(mode, tmp_path):
    path = tmp_path / "out.csv"
    path.touch()
    path.chmod(mode)
    with storage.replacing(path) as scratch:
        scratch.write_text("new")
        assert stat.S_IMODE(scratch.stat().st_mode) == 0o600
    assert stat.S_IMODE(path.stat().st_mode) == mode
    assert path.read_text() == "new"

import csv
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rgm_sdrl.datasets import user
from rgm_sdrl.datasets.pairs import pair
from rgm_sdrl.errors import InputError
from rgm_sdrl.files.options import ReadOptions
from rgm_sdrl.files.tables import TableFile
from rgm_sdrl.files.writing import write_table

CLEAN = pd.DataFrame(
    {
        "id": [f"{n:03}" for n in range(20)],
        "Mass": np.arange(20) * 1.25 - 3,
        "kind": ["a, b", "c"] * 10,
        "y": np.arange(20.0) ** 2,
    }
)
TEXT = CLEAN.to_csv(index=False)
VARIANTS = {
    "semicolons": CLEAN.to_csv(index=False, sep=";"),
    "decimal commas": CLEAN.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": CLEAN.to_csv(index=False, decimal=","),
    "tabs": CLEAN.to_csv(index=False, sep="\t"),
    "bom": "\ufeff" + TEXT,
    "crlf": TEXT.replace("\n", "\r\n"),
    "cr": TEXT.replace("\n", "\r"),
    "blank rows": "\n" + TEXT.replace("\n005", "\n\n,,,\n005") + "\n\n",
    "title": "Results; spring\n\n" + TEXT,
    "padded title": "Results,,,\n,,,\n" + TEXT,
    "trailing separators": TEXT.replace("\n", ",\n"),
    "spaces": TEXT.replace("Mass,", " Mass , "),
}


def read(path, **options):
    table = TableFile(path, ReadOptions(**options))
    table.settle_decimal(table.names)
    return table.read(table.names, {"id": "text"}, complete=table.names)


def written(folder, text, name="table.csv"):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / name


@pytest.mark.parametrize("variant", VARIANTS)
def test_files_as_people_save_them_give_the_clean_result(variant, tmp_path):
    assert read(written(tmp_path, VARIANTS[variant])).to_dict("list") == CLEAN.to_dict("list")


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet", "npz"])
def test_every_format_round_trips(suffix, tmp_path):
    write_table(CLEAN, tmp_path / f"table.{suffix}")
    assert read(tmp_path / f"table.{suffix}").to_dict("list") == CLEAN.to_dict("list")


@given(
    st.lists(st.lists(st.floats(-1e12, 1e12), min_size=3, max_size=3), min_size=2, max_size=6),
    st.sampled_from([(",", "."), (";", "."), (";", ","), ("\t", ",")]),
    st.booleans(),
)
def test_numbers_are_read_exactly_with_or_without_a_header(tmp_path_factory, rows, marks, header):
    rows = [[0.5, -2.25, 3.0], *rows]
    text = pd.DataFrame(rows, columns=["a", "b", "c"]).to_csv(
        index=False, header=header, sep=marks[0], decimal=marks[1]
    )
    assert read(written(tmp_path_factory.mktemp("table"), text)).to_numpy().tolist() == rows


@given(
    st.binary(max_size=60) | st.text('ab1.,;"\n\t-', max_size=60).map(str.encode),
    st.sampled_from(["csv", "xlsx", "npy", "parquet"]),
)
def test_any_bytes_give_a_table_or_a_message(tmp_path_factory, content, suffix):
    try:
        assert len(read(written(tmp_path_factory.mktemp("table"), content, f"table.{suffix}"))) > 0
    except InputError as error:
        assert "table." in str(error)


@pytest.mark.parametrize(
    ("text", "words", "settled_by", "first"),
    [
        ("a;b\n1,234;2\n5,678;3\n", "dataset.decimal=comma", {"decimal": "comma"}, [1.234, 2]),
        ("name,2020,2021,x\n1,2,3,4\n5,6,7,8\n", "dataset.header=true", {"header": True}, [1, 2, 3, 4]),
        ("é,b\n1,2\n".encode("cp1252"), "dataset.encoding=cp1252", {"encoding": "cp1252"}, [1, 2]),
        ("a,b\n1,2\n\noops,3\n4,5\n", "row 4, column 'a'.*'oops'", {"drop_invalid": True}, [1, 2]),
        ("a,b\n1,\n2,3\n4,5\n", "row 2, column 'b'.*is empty", {"drop_invalid": True}, [2, 3]),
        ("a,b\n1,NA\n2,NA\n3,inf\n4,5\n6,7\n", "row 2, column 'b'", {"drop_invalid": True}, [4, 5]),
        (
            "name,450,520\n" + "".join(f"r{n},0.5,{n}.5\n" for n in range(3)),
            "dataset.header=true",
            {"header": True},
            ["r0", 0.5, 0.5],
        ),
        (",,,4,5\n" + "1,2,3,4,5\n" * 3, "dataset.header", {"header": False, "drop_invalid": True}, [1, 2, 3, 4, 5]),
        ("one,two,three\na,b\n1,2\n3,4\n", "dataset.skip_rows", {"skip_rows": 1}, [1, 2]),
    ],
)
def test_a_doubtful_file_names_its_cause_and_the_option_that_settles_it(text, words, settled_by, first, tmp_path):
    with pytest.raises(InputError, match=words):
        read(written(tmp_path, text))
    assert read(written(tmp_path, text), **settled_by).iloc[0].tolist() == first


@pytest.mark.parametrize(
    "cells", [("12%", "15%"), ("$3", "$4"), ("3 kg", "0.5kg"), ("USD 3", "USD 4"), ("3 m2", "4 m2"), ("39:30", "40:15")]
)
def test_dressed_numbers_never_become_categories_or_ids(cells, tmp_path):
    with pytest.raises(InputError, match="row 2, column 'a'"):
        user.table(written(tmp_path, f"a,b\n{cells[0]},1\n{cells[1]},2\n"), "b")


def test_an_unclosed_quote_never_swallows_rows(tmp_path):
    with pytest.raises(InputError, match=r"in row 3.*quotes"):
        read(written(tmp_path, 'a,note\n1,x\n2,"odd\n3,y\n'))


@pytest.mark.parametrize(
    ("text", "rows"),
    [("M,0.5,2\n", [["M", 0.5, 2]]), ('a,g\n1,"p;q"\n2,"p;q"\n3,"p;q"\n', [[n, "p;q"] for n in (1, 2, 3)])],
)
def test_a_lone_row_and_separators_inside_text(text, rows, tmp_path):
    assert read(written(tmp_path, text)).to_numpy().tolist() == rows


def test_other_programs_spellings_of_flags_and_codes(tmp_path):
    table = TableFile(written(tmp_path, "flag,code\nTRUE,2.0\nFalse,3\n"), ReadOptions())
    assert table.read(["flag", "code"], {"code": "text"}).to_numpy().tolist() == [[1, "2"], [0, "3"]]


def test_numeric_ids_are_not_taken_for_rows_and_a_mistyped_column_is_noticed(tmp_path):
    x = written(tmp_path, "id,a\n3,1.5\n2,2.5\n1,4.5\n")
    data = pair(x, x, pairs=[[1, 3]])
    assert data.pairs.tolist() == [[2, 0]] and data.id_columns == ["id"]
    with pytest.raises(InputError, match="neither file has the column 'b'"):
        pair(x, x, ignore="b")


def test_a_row_of_totals_is_not_data(tmp_path):
    with pytest.raises(InputError, match=r"row 4 .* is a summary"):
        read(written(tmp_path, "id,a\nx,1\ny,2\nTotal,3\n"))


def test_the_data_set_leaves_out_ids_counts_dropped_rows_and_finds_any_case(tmp_path):
    data = user.table(written(tmp_path, TEXT.replace("-1.75", "oops")), "Y", drop_invalid=True)
    assert list(data.x) == ["Mass", "kind"] and data.id_columns == ["id"]
    assert sum(data.rows) == 19 and data.caveats == ["1 invalid row(s) dropped"]


def test_duplicate_rows_stay_on_one_side_of_the_split(tmp_path):
    data = user.table(written(tmp_path, pd.concat([CLEAN] * 3).to_csv(index=False)), -1)
    assert not set(data.x["Mass"]) & set(data.x_test["Mass"])


def test_a_pair_is_matched_by_id(tmp_path):
    x, y = written(tmp_path, TEXT), written(tmp_path, CLEAN[:4:-1].to_csv(index=False), "other.csv")
    data = pair(x, y, partners="id", label="kind", pairs=[["019", "018"]])
    assert len(data.partners) == 15 and data.pairs.tolist() == [[19, 1]]
    np.testing.assert_array_equal(data.x.to_numpy()[data.partners[:, 0]], data.y.to_numpy()[data.partners[:, 1]])


def test_real_tables(real_data):
    wine, abalone = (
        user.table(real_data / "tables/winequality-red.csv", "quality"),
        user.table(real_data / "tables/abalone.data", -1),
    )
    assert (sum(wine.rows), wine.x.shape[1], sum(abalone.rows)) == (1599, 11, 4177)
    assert sorted(abalone.x["column1"].unique()) == ["F", "I", "M"]


def test_formulas_stay_text(tmp_path):
    frame = pd.DataFrame({"=name": ["=1+1", "@SUM(A1)", "-2+3", "-5"], "value": [-1.5] * 4})
    write_table(frame, tmp_path / "out.csv")
    rows = list(csv.reader(io.StringIO((tmp_path / "out.csv").read_text())))
    assert [row[0] for row in rows] == ["'=name", "'=1+1", "'@SUM(A1)", "'-2+3", "-5"] and rows[1][1] == "-1.5"
    write_table(frame, tmp_path / "out.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"]
    assert [(cell.value, cell.data_type) for cell in cells[:2]] == [("=name", "s"), ("=1+1", "s")]


def test_a_failed_write_keeps_the_old_file(tmp_path):
    (tmp_path / "out.xlsx").write_text("old")
    with pytest.raises(InputError, match="control characters"):
        write_table(pd.DataFrame({"a": ["\x01"]}), tmp_path / "out.xlsx")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.xlsx", "old")]

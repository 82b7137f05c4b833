import gzip
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib import format as npy
from pyarrow import parquet
from scipy import sparse

from rgm_sdrl.datasets.pairs import pair
from rgm_sdrl.datasets.user import table
from rgm_sdrl.errors import InputError
from rgm_sdrl.files.options import ReadOptions
from rgm_sdrl.files.tables import TableFile
from rgm_sdrl.files.writing import write_table

RNG = np.random.default_rng(1)
CLEAN = pd.DataFrame({"site": ["hill", "lake", "town"] * 8, "mass": RNG.random(24).round(3), "n": RNG.poisson(50, 24)})
TEXT = CLEAN.to_csv(index=False)
LONG = 2**60 + 1


def read(path, **options):
    file = TableFile(path, ReadOptions(**options))
    file.settle_decimal(file.names)
    return file.read(file.names)


def written(folder, text, name="t.csv"):
    (folder / name).write_bytes(text.encode())
    return folder / name


def workbook(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    return path


def test_the_last_row_of_a_long_file_does_not_change_how_the_first_is_read(tmp_path):
    filler = ";1" * 500
    names = "price;code;zip" + "".join(f";c{n}" for n in range(500))
    rows = [names, *[f"2,125;007;12345{filler}"] * 2500, f"7.000,25;x7;00501{filler}"]
    file = TableFile(written(tmp_path, "\n".join(rows)), ReadOptions())
    file.settle_decimal(["price"])
    assert file.read(["price"])["price"].unique().tolist() == [2.125, 7000.25]
    assert file.cells["code"].unique().tolist() == ["007", "x7"]
    assert file.cells["zip"].unique().tolist() == ["12345", "00501"]


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
@pytest.mark.parametrize("cells", [["75001", "01000", "NA"], ["3.9", "3.10", "3.11"], [str(LONG), "NA", "5"]], ids=str)
def test_codes_and_long_integers_keep_their_spelling(cells, separator, tmp_path):
    frame = pd.DataFrame({"code": cells * 4, "price": ["2.50", "10.25", "0.75"] * 4, "count": ["0", "10", "200"] * 4})
    path = written(tmp_path, frame.to_csv(index=False, sep=separator), "t.txt")
    found = TableFile(path, ReadOptions()).cells
    assert found["code"].fillna("NA").tolist() == cells * 4
    assert found[["price", "count"]].dtypes.tolist() == [float, int]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "npz"])
@pytest.mark.parametrize("cells", [[LONG, LONG + 1, None], ["0042", "0043", None]], ids=str)
def test_codes_and_long_integers_are_written_and_read_as_targets(cells, suffix, tmp_path):
    write_table(pd.DataFrame({"x": np.arange(24.5, 0.5, -1), "y": pd.array(cells * 8)}), tmp_path / f"t.{suffix}")
    data = table(tmp_path / f"t.{suffix}", "y")
    assert {*data.y.tolist(), *data.y_test.tolist()} == set(cells[:2])


def test_parquet_from_arrow_columns_reads_as_any_other(tmp_path):
    plain = CLEAN.assign(day=pd.date_range("2020-01-01", periods=24, tz="Asia/Tokyo"), flag=CLEAN.n > 50)
    plain.to_parquet(tmp_path / "plain.parquet")
    backed = plain.convert_dtypes(dtype_backend="pyarrow")
    backed["site"] = pd.arrays.ArrowExtensionArray(pa.array(CLEAN.site.tolist()).dictionary_encode())
    backed.to_parquet(tmp_path / "backed.parquet")
    found = read(tmp_path / "backed.parquet")
    assert found.to_dict("list") == read(tmp_path / "plain.parquet").to_dict("list")
    assert not any(isinstance(dtype, pd.ArrowDtype) for dtype in found.dtypes)


def test_long_integers_with_gaps_in_parquet_that_pandas_did_not_write(tmp_path):
    parquet.write_table(pa.table({"key": [LONG, None, LONG + 1]}), tmp_path / "t.parquet")
    assert read(tmp_path / "t.parquet")["key"].dropna().tolist() == [LONG, LONG + 1]


@pytest.mark.parametrize("options", [{}, {"decimal": "comma"}])
def test_a_sheets_text_follows_the_decimal_mark_and_its_numbers_need_none(options, tmp_path):
    rows = [["typed", "rate", "stored"], ["4.250", "0,5", 4.125], ["12.000", "1,25", 1.375]]
    found = read(workbook(tmp_path / "t.xlsx", rows), **options)
    assert found.to_numpy().tolist() == [[4250, 0.5, 4.125], [12_000, 1.25, 1.375]]


def test_a_transposed_file_follows_the_decimal_mark(tmp_path):
    path = written(tmp_path, "gene;s1;s2\ng;1.250;2.500\nh;3;4\n")
    assert read(path, decimal="comma", transpose=True)["g"].tolist() == [1250, 2500]


@pytest.mark.parametrize(("stored", "calculated"), [("<v></v>", False), ("<v>0</v>", False), ("<v>6</v>", True)])
def test_a_formula_counts_only_with_a_computed_value(stored, calculated, tmp_path):
    source = workbook(tmp_path / "source.xlsx", [["a", "b"], [0, 1], [3, "=A3*2"]])
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(tmp_path / "t.xlsx", "w") as new:
        for name in old.namelist():
            text = old.read(name).decode()
            for empty in ("<v></v>", "<v />", "<v/>"):
                text = text.replace(f"</f>{empty}", f"</f>{stored}")
            new.writestr(name, text)
    if calculated:
        assert read(tmp_path / "t.xlsx").to_numpy().tolist() == [[0, 1], [3, 6]]
    else:
        with pytest.raises(InputError, match=r"cell B3 .* formula"):
            read(tmp_path / "t.xlsx")


def test_a_sheets_padded_numbers_are_codes(tmp_path):
    book = openpyxl.load_workbook(workbook(tmp_path / "t.xlsx", [["zip", "a"], [501, 1], [10001, 2]]))
    book.active["A2"].number_format = "00000"
    book.save(tmp_path / "t.xlsx")
    assert TableFile(tmp_path / "t.xlsx", ReadOptions()).cells["zip"].tolist() == ["00501", "10001"]


def test_a_cell_merged_down_a_column_counts_in_each_row(tmp_path):
    book = openpyxl.load_workbook(workbook(tmp_path / "t.xlsx", [["site", "a"], ["hill", 1], [None, 2], [None, 3]]))
    book.active.merge_cells("A2:A3")
    book.save(tmp_path / "t.xlsx")
    assert TableFile(tmp_path / "t.xlsx", ReadOptions()).cells["site"].fillna("").tolist() == ["hill", "hill", ""]


def test_a_heading_among_the_rows_is_never_a_row(tmp_path):
    lines = TEXT.splitlines()
    path = written(tmp_path, "\n".join([*lines[:9], "Autumn", *lines[9:]]))
    with pytest.raises(InputError, match=r"row 10 .* heading"):
        read(path)
    assert read(path, drop_invalid=True).to_dict("list") == CLEAN.to_dict("list")


def counts_under(names):
    rows = pd.DataFrame(RNG.integers(1, 900, (30, len(names))), [f"r{n}" for n in range(30)], names)
    return rows.to_csv(index_label="region")


@pytest.mark.parametrize("years", [["1990", "2000"], ["2023", "2022", "2021", "2019"]])
def test_years_above_other_numbers_are_names(years, tmp_path):
    assert list(read(written(tmp_path, counts_under(years)))) == ["region", *years]


@pytest.mark.parametrize("names", [["2020"], ["400", "410", "420"], ["1", "2", "5", "10", "20", "50", "100", "200"]])
def test_other_numbers_that_stand_out_are_not_taken_for_data(names, tmp_path):
    with pytest.raises(InputError, match="could be a header"):
        read(written(tmp_path, counts_under(names)))


def test_years_above_years_are_data(tmp_path):
    assert len(read(written(tmp_path, "".join(f"{1950 + n},{1990 + n}\n" for n in range(20))))) == 20


@given(st.lists(st.text('ab 1,;"#\t', max_size=12), min_size=1, max_size=300), st.sampled_from(",; \t"))
def test_any_comments_above_a_table_are_skipped(tmp_path_factory, comments, separator):
    text = "".join(f"#{comment}\n" for comment in comments) + CLEAN.to_csv(index=False, sep=separator)
    found = read(written(tmp_path_factory.mktemp("table"), text, "t.txt"))
    assert found.to_dict("list") == CLEAN.to_dict("list")
    assert found.index[0] == len(comments) + 2


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("# made by hand\n#,a\n1,2\n2,5\n", ["#", "a"], 2),
        ("#ff0000,1.5\n#00ff00,2.5\nnone,3.5\n", ["column1", "column2"], 3),
        ("# two rows\n1.5 2\n2.5 3\n", ["column1", "column2"], 2),
    ],
)
def test_a_hash_may_also_start_a_header_or_a_row(text, names, rows, tmp_path):
    found = read(written(tmp_path, text, "t.txt"))
    assert list(found) == names
    assert len(found) == rows


@pytest.mark.parametrize("further", [[",kg,-"], ["Where?,How heavy?,How many?", "text,float,int"]])
def test_units_and_questions_below_the_names_are_named_and_can_be_skipped(further, tmp_path):
    names, *rows = TEXT.splitlines()
    path = written(tmp_path, "\n".join([names, *further, *rows]))
    with pytest.raises(InputError, match=f"part of the header.*dataset.header_rows={len(further) + 1}"):
        read(path)
    assert read(path, header_rows=len(further) + 1).to_dict("list") == CLEAN.to_dict("list")


@pytest.mark.parametrize("line", ["END", "\x1a", "(24 rows)", "24"])
def test_a_closing_line_is_never_a_row(line, tmp_path):
    with pytest.raises(InputError, match=r"row 26 .*skip_footer=1"):
        read(written(tmp_path, f"{TEXT}{line}\n"))
    assert read(written(tmp_path, f"{TEXT}\n{line}\n")).to_dict("list") == CLEAN.to_dict("list")
    assert len(read(written(tmp_path, f"{TEXT}hill,,\n"))) == 25


def test_an_empty_cell_between_spaces_does_not_shift_its_row(tmp_path):
    text = CLEAN.assign(mass=CLEAN.mass.mask(CLEAN.index == 5)).to_string(index=False, na_rep="")
    with pytest.raises(InputError, match=r"row 7 .* 2 cells"):
        read(written(tmp_path, text, "t.txt"))


@pytest.mark.parametrize("row", [0, 20])
def test_a_very_long_cell(row, tmp_path):
    frame = CLEAN.assign(site=CLEAN.site.mask(CLEAN.index == row, "a, b" * 50_000))
    assert read(written(tmp_path, frame.to_csv(index=False))).to_dict("list") == frame.to_dict("list")


def test_a_folder_is_named_with_what_to_give_instead(tmp_path):
    with pytest.raises(InputError, match=r"is a folder.*dataset=image_folder"):
        table(tmp_path)
    (tmp_path / "matrix.mtx.gz").touch()
    with pytest.raises(InputError, match=r"is a folder.*matrix\.mtx\.gz"):
        table(tmp_path)


def test_the_raw_matrix_of_an_h5ad_file_has_its_own_genes(tmp_path):
    anndata = pytest.importorskip("anndata")
    anndata.settings.allow_write_nullable_strings = True
    counts = RNG.poisson(2, (10, 6)).astype("float32")
    cells = anndata.AnnData(sparse.csr_matrix(counts))
    cells.raw = cells
    cells[:, :3].copy().write_h5ad(tmp_path / "t.h5ad")
    data = pair(tmp_path / "t.h5ad", tmp_path / "t.h5ad", matrix=["raw", "X"])
    np.testing.assert_array_equal(data.x.X.toarray(), counts)
    assert [len(data.x.var_names), len(data.y.var_names)] == [6, 3]


def headers_alone(path, shapes):
    """An npz file whose arrays end after their headers, so that loading any of them fails."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, shape in shapes.items():
            with archive.open(f"{name}.npy", "w") as member:
                npy.write_array_header_1_0(member, {"descr": "|i1", "fortran_order": False, "shape": shape})


def repeated_text(path):
    cells = pa.DictionaryArray.from_arrays(np.zeros(60_000, "int32"), ["x" * 100_000])
    parquet.write_table(pa.table({"note": cells}), path, store_schema=False)


def sheet_without_dimensions(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", b"<c></c>" * 11_000_000)


TOO_LARGE = {
    "spaces.txt.gz": (lambda path: path.write_bytes(gzip.compress(b"1 2 3\n" * 1_000_000) * 100), "cells"),
    "column.csv.gz": (lambda path: path.write_bytes(gzip.compress(b"1\n" * 1_000_000) * 300), "cells"),
    "columns.npz": (lambda path: headers_alone(path, dict.fromkeys("abc", (10**8,))), "cells"),
    "matrix.npz": (lambda path: headers_alone(path, {"x": (3, 300_000)}), "columns"),
    "sparse.npz": (lambda path: sparse.save_npz(path, sparse.coo_array((2, 2**25))), "rows or columns"),
    "text.parquet": (repeated_text, "bytes unpacked"),
    "sheet.xlsx": (sheet_without_dimensions, "cells"),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", TOO_LARGE)
def test_each_format_is_refused_above_its_limit_unparsed(name, tmp_path, monkeypatch):
    write, unit = TOO_LARGE[name]
    write(tmp_path / name)
    monkeypatch.setattr(pd, "read_csv", None)
    monkeypatch.setattr(parquet.ParquetFile, "read", None)
    with pytest.raises(InputError, match=f"{unit}, above the limit"):
        table(tmp_path / name)


@pytest.mark.parametrize(("copied", "filled"), [(1, 100), (100, 100), (1, 30)])
def test_addresses_are_ids_despite_copied_rows_and_gaps(copied, filled, tmp_path):
    people = pd.DataFrame({"mail": [f"p{n}@example.com" for n in range(filled)]}).reindex(range(100))
    people = people.assign(team=[f"team {n % 40}" for n in range(100)], age=RNG.random(100))
    data = table(written(tmp_path, pd.concat([people, people[:copied]]).to_csv(index=False)))
    assert data.id_columns == ["mail"]
    assert list(data.x) == ["team", "age"]

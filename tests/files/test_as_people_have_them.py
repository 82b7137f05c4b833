import gzip
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import io, sparse

from rgm_sdrl import load
from rgm_sdrl.datasets.user import table
from rgm_sdrl.errors import InputError

RNG = np.random.default_rng(0)
CLEAN = pd.DataFrame({"a": RNG.integers(1000, 9999, 40), "b": RNG.random(40).round(4), "y": RNG.random(40).round(4)})
NAMED = CLEAN.set_axis([f"r{n}" for n in range(40)])
GROUPED = CLEAN.a.map("{:,}".format)
TEXT = CLEAN.to_csv(index=False)
SIR = "method=sir method.n_components=1 dataset=table dataset.path=t.csv dataset.target=y"


def zipped(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("data/t.csv", TEXT)
        archive.writestr("__MACOSX/._t.csv", "")


def two_sheets(path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame([["Notes"], ["none"]]).to_excel(book, sheet_name="About", index=False)
        CLEAN.to_excel(book, sheet_name="1_2", index=False, startrow=2, startcol=1)


SAVED = {
    "t.csv.gz": lambda path: path.write_bytes(gzip.compress(TEXT.encode())),
    "t.zip": zipped,
    "r.txt": lambda path: NAMED.to_csv(path, sep=" ", index_label=False, quoting=2),
    "aligned.txt": lambda path: path.write_text(CLEAN.to_string(index=False).replace("  ", "\t", 1)),
    "index.parquet": NAMED.to_parquet,
    "sheets.xlsx": two_sheets,
    "german.csv": lambda path: CLEAN.assign(a=GROUPED.str.replace(",", ".")).to_csv(path, sep=";", decimal=","),
    "grouped.csv": lambda path: CLEAN.assign(a=GROUPED).to_csv(path, index=False),
    "notes.csv": lambda path: path.write_text(f"Survey, 2009\n\n{TEXT}\nSource: our own\n"),
    "transposed.csv": NAMED.T.to_csv,
}


@pytest.mark.parametrize("name", SAVED)
def test_each_form_gives_the_clean_table(name, tmp_path):
    SAVED[name](tmp_path / name)
    data = table(tmp_path / name, "y", transpose=name == "transposed.csv")
    rows = pd.concat([data.x.assign(y=data.y), data.x_test.assign(y=data.y_test)]).sort_index()
    assert rows.to_dict("list") == CLEAN.to_dict("list")


def test_genes_in_rows_with_the_classes_among_them_or_apart(tmp_path):
    kinds = pd.Series(["u", "v"] * 20, NAMED.index, name="kind")
    NAMED.assign(kind=kinds).T.to_csv(tmp_path / "among.csv")
    NAMED.T.to_csv(tmp_path / "genes.csv")
    kinds[::-1].to_csv(tmp_path / "kinds.csv")
    among = table(tmp_path / "among.csv", "kind", transpose=True)
    apart = table(tmp_path / "genes.csv", "kind", transpose=True, target_file=tmp_path / "kinds.csv")
    assert among.y.tolist() == apart.y.tolist() == kinds.iloc[among.y.index - 2].tolist()
    np.testing.assert_array_equal(among.x, apart.x)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["t.mtx", "t.npz"])
def test_a_sparse_file_gives_the_dense_files_features(name, command):
    counts = RNG.poisson(1, (60, 8)).astype(float)
    np.save("t.npy", counts)
    (io.mmwrite if name == "t.mtx" else sparse.save_npz)(name, sparse.csr_array(counts.T))
    line = "method=sir dataset=table dataset.target=-1"
    ours, dense = command(line, f"dataset.path={name}", "dataset.transpose=true"), command(line, "dataset.path=t.npy")
    assert ours.result["metrics"] == pytest.approx(dense.result["metrics"])
    sparse.save_npz("new.npz", sparse.csr_array(counts[:, :-1].T))
    assert "wrote 60 rows" in command("transform", ours.folder, "new.npz", "-o", "z.csv").out


def test_output_rows_match_input_rows_or_the_line_is_named(command):
    Path("t.csv").write_text(TEXT)
    folder, lines = command(SIR).folder, TEXT.splitlines()

    def applied(*rows):
        Path("new.csv").write_text("\n".join(rows))
        return command("transform", folder, "new.csv", "-o", "z.csv")

    assert applied(*lines[:3], ",,", "", *lines[3:]).status == 0
    features = pd.read_csv("z.csv").to_numpy()
    np.testing.assert_allclose(np.delete(features, 2, 0), load(folder).transform(CLEAN))
    assert applied(*lines, "Total,1,2", "Mean ± SD,1 ± 2,3").refused("row 42", "summary", "--skip-footer=2")
    assert applied(*lines, "* all in grams").refused("row 42", "note")


def test_a_run_remembers_how_its_file_was_read(command):
    frame = CLEAN.assign(day=pd.date_range("2024-01-01", periods=40).strftime("%d/%m/%Y"), é=CLEAN.a / 1000)
    frame.to_csv("t.csv", sep=";", decimal=",", index=False, encoding="cp1252")
    folder = command(SIR, "dataset.encoding=cp1252").folder
    # Alone, these rows could be read in two ways.
    frame[1:3].assign(b=1).drop(columns="y").to_csv("new.csv", sep=";", decimal=",", index=False, encoding="cp1252")
    command("transform", folder, "new.csv", "-o", "z.csv")
    expected = frame[1:3].assign(b=1, day=pd.date_range("2024-01-02", periods=2))
    np.testing.assert_allclose(pd.read_csv("z.csv"), load(folder).transform(expected))


def test_a_first_row_that_counts_is_data_where_training_had_no_header(command):
    np.savetxt("t.csv", RNG.random((40, 4)), delimiter=",")
    folder = command(SIR, "dataset.target=-1").folder
    Path("new.csv").write_text("0,1,2,3\n" + Path("t.csv").read_text())
    assert "wrote 41 rows" in command("transform", folder, "new.csv", "-o", "z.csv").out


@pytest.mark.parametrize(("id_name", "output"), [("file", "z.npz"), ("self", "z.csv"), ("=id", "z.xlsx")])
def test_awkward_names_go_in_and_come_back(id_name, output, command):
    frame = NAMED.set_axis(["=1+1", "-log10", "1_2"], axis=1).assign(t=CLEAN.b.to_numpy() ** 2, T=range(40))
    frame.rename_axis(id_name).to_csv("t.csv")
    folder = command(SIR, "dataset.target=1_2").folder
    assert list(load(folder).feature_names_in_) == ["=1+1", "-log10", "t", "T"]
    frame.rename_axis(id_name).rename(columns=lambda name: "'" * (name[0] in "=-") + name).to_csv("new.csv")
    assert command("transform", folder, "new.csv", "-o", output).status == 0
    assert list(table(output, "z1", id=None).x) == [id_name]
    frame.drop(columns="t").to_csv("new.csv")
    assert command("transform", folder, "new.csv", "-o", output).refused("no column 't'")


def test_a_column_that_would_cost_most_rows_is_named_and_dropping_is_not_advised(tmp_path):
    CLEAN.assign(code=["x"] * 34 + list("123456")).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(InputError, match=r"column 'code'.*34 of 40 rows.*dataset.categorical$"):
        table(tmp_path / "t.csv", "y")


@pytest.mark.slow
def test_input_past_a_limit_is_refused_before_it_is_read(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    book.active["XFD1"] = book.active["A1048576"] = 1
    book.save(tmp_path / "corners.xlsx")
    (tmp_path / "wide.csv").write_text(("1," * 300_000 + "1\n") * 3)
    (tmp_path / "t.mtx").write_text("%%MatrixMarket matrix coordinate real general\n9999999999 2 1\n1 1 1\n")
    (tmp_path / "large.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 5_000_000) * 400)
    monkeypatch.setattr(pd, "read_csv", None)
    for file in tmp_path.iterdir():
        with pytest.raises(InputError, match="above the limit"):
            table(file)


@pytest.mark.parametrize("broken", ["experiments.figures.panels.features", "baselines.linear.PCA._directions"])
def test_a_failed_figure_or_comparison_costs_no_model(broken, command, monkeypatch):
    Path("t.csv").write_text(TEXT)
    monkeypatch.setattr(f"rgm_sdrl.{broken}", lambda *_: 1 / 0)
    answer = command(SIR, "compare=true")
    assert "the run goes on without it" in answer.err and load(answer.folder).n_components_ == 1


@pytest.mark.slow
def test_a_huge_constant_and_rows_without_a_target(command):
    CLEAN.assign(stamp=1.7e18, y=CLEAN.y.mask(CLEAN.index < 3)).to_csv("t.csv", index=False)
    answer = command("method=rgm dataset=table dataset.path=t.csv dataset.target=y budget=smoke")
    assert "failed" not in answer.err and "3 row(s) without a target left out" in answer.out
    assert (load(answer.folder).sample(3)["stamp"] == 1.7e18).all()


@pytest.mark.parametrize(
    ("name", "target"), [("housing", "median_house_value"), ("adult", "income"), ("penguins", "species")]
)
def test_real_tables_need_only_a_path_and_a_target(name, target, real_data):
    data, frame = table(real_data / f"tables/{name}.csv", target), pd.read_csv(real_data / f"tables/{name}.csv")
    assert sum(data.rows) == len(frame) and list(data.x) == list(frame.drop(columns=target))
    assert (data.x.isna().sum() + data.x_test.isna().sum()).equals(frame.drop(columns=target).isna().sum())


@pytest.mark.parametrize(("words", "levels"), [(["EU", "NA", "AS"], 3), (["EU", "NA"], 2), (["red", "NA", "blue"], 2)])
def test_na_is_a_level_among_codes_and_a_gap_among_words(words, levels, tmp_path):
    pd.DataFrame({"a": np.arange(60.0), "place": np.resize(words, 60)}).to_csv(tmp_path / "t.csv", index=False)
    for options in ({"target": "place"}, {}):
        data = table(tmp_path / "t.csv", **options)
        assert (data.y if options else data.x["place"]).nunique() == levels
    assert table(tmp_path / "t.csv", "place", categorical="place").y.nunique() == len(words)

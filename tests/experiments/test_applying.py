import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rgm_sdrl import SIR, RGMSampler, Trainer, load
from rgm_sdrl.experiments.destinations import training_files

pytestmark = pytest.mark.usefixtures("no_figures")
ROWS = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)).round(3), columns=["a", "b", "y"])
RUN = "method=sir method.n_components=1 compare=false dataset=table dataset.path=rows.csv"


def test_an_output_replaces_no_training_file_and_none_of_a_run(command, tmp_path, monkeypatch):
    ROWS[["a", "b"]].to_csv("rows.csv", index=False)
    ROWS[["y"]].to_csv("y.csv", index=False)
    ROWS.to_csv("new.csv", index=False)
    run = command(RUN, "dataset.target_file=y.csv").folder.resolve()
    other = command(RUN, "dataset.target=b").folder.resolve()
    Path("elsewhere").mkdir()
    shutil.copy("rows.csv", "elsewhere/moved.csv")
    Path("rows.csv").write_text("edited since")
    monkeypatch.chdir("elsewhere")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.csv")}
    for model in (run, run / "model"):
        for output in ("../rows.csv", "../y.csv", "moved.csv"):
            assert command("transform", model, "../new.csv", "-o", output).refused("was trained on")
        for output in (run / "history.csv", other / "figure_data.npz"):
            assert command("transform", model, "../new.csv", "-o", output).refused("folder of a run")
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.csv")} == before
    assert [command("transform", run, "../new.csv", "-o", "z.csv").status for _ in range(2)] == [0, 0]


@pytest.mark.slow
def test_reports_replace_only_their_own_files(command):
    ROWS.to_csv("rows.csv", index=False)
    sweep = command("-m", *RUN.split(), "dataset.target=y", "seed=0").sweep
    theirs = {
        sweep / "report.csv": f"report {sweep}",
        Path("outputs/report.html"): "report",
        Path("outputs/rgm-table1/report.md"): "reproduce rgm-table1 budget=smoke",
    }
    for path, line in theirs.items():
        path.parent.mkdir(exist_ok=True)
        path.write_text("my notes")
        assert command(line).refused(path.name, "not written by rgm-sdrl")
        assert path.read_text() == "my notes"
        path.unlink()
    assert [command("report", sweep).status for _ in range(2)] == [0, 0]


@pytest.mark.parametrize(("columns", "words"), [(["column2", "other"], "no column 'column1'"), (["id", "a"], "has 1")])
def test_names_that_contradict_the_order_stop_the_command(columns, words, command):
    SIR(1).fit(ROWS[["a", "b"]].to_numpy(), ROWS.y).save("model")
    ROWS[["a", "b"]].to_csv("new.csv", index=False, header=columns)
    assert command("transform model new.csv -o z.csv").refused(words)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("Survey\nof 2020\n" + ROWS.to_csv(index=False, header=False), ["dataset.skip_rows=2"]),
        (ROWS.to_csv(index=False, header=False) + "Total,1,2\n", ["dataset.skip_footer=1"]),
        (ROWS.to_csv(index=False).replace("y\n", "y\nm,s,kg\n"), ["dataset.header_rows=2"]),
    ],
    ids=["titles", "totals", "units"],
)
def test_rows_that_training_skipped_are_skipped_only_where_a_file_has_them(text, options, command):
    Path("rows.csv").write_text(text)
    run = command(RUN, "dataset.target=-1", *options).folder
    ROWS.to_csv("plain.csv", index=False, header=text.startswith("a,b"))
    for name in ("rows.csv", "plain.csv"):
        assert "wrote 40 rows" in command("transform", run, name, "-o", "z.csv").out


def test_a_given_file_keeps_its_ids_and_codes_and_names_the_columns_left_out(command, monkeypatch):
    training = ROWS.assign(area=pd.Categorical(["01", "1"] * 20))
    RGMSampler(condition_on=["area"], trainer=Trainer(steps=2), random_state=0).fit(training).save("model")
    Path("given.csv").write_text("id,AREA,weight\n007,01,2\n008,1,3\n")
    assert "no such column: weight" in command("sample model --given given.csv -o out.csv").err
    assert pd.read_csv("out.csv", dtype=str)[["id", "area"]].to_numpy().tolist() == [["007", "01"], ["008", "1"]]

    monkeypatch.setattr(RGMSampler, "sample", lambda *_, given: given)
    Path("given.csv").write_text("area,b\n01,0.5\n")
    command("sample model --given given.csv -o out.csv")
    assert Path("out.csv").read_text().split() == ["b,area", "0.5,01"]


def test_two_digit_years_in_new_rows_lie_in_trainings_century(command):
    years = np.arange(20, 80)
    born = pd.DataFrame({"born": [f"25/06/{year}" for year in years], "y": years + 0.5})
    born.to_csv("rows.csv", index=False)
    born[:3].to_csv("oldest.csv", index=False)
    run = command(RUN, "dataset.target=y").folder
    assert [command("transform", run, name, "-o", f"z_{name}").status for name in ("rows.csv", "oldest.csv")] == [0, 0]
    pd.testing.assert_frame_equal(pd.read_csv("z_oldest.csv"), pd.read_csv("z_rows.csv")[:3])


def test_points_that_may_mark_thousands_in_a_column_of_whole_numbers_need_a_choice(command):
    rows = pd.DataFrame({"pay": np.arange(40) * 1237, "town": ["u", "v"] * 20})
    SIR(1).fit(rows, np.arange(40.0)).save("model")
    Path("new.csv").write_text("pay;town\n12.370;u\n950;v\n")
    assert command("transform model new.csv -o out.csv").refused("could mark thousands; set --decimal")
    assert command("transform model new.csv -o out.csv --decimal comma").status == 0
    expected = load("model").transform(pd.DataFrame({"pay": [12_370, 950], "town": ["u", "v"]}))
    np.testing.assert_allclose(pd.read_csv("out.csv"), expected)
    Path("new.csv").write_text("pay;town\n12.370;u\n950.5;v\n")
    assert command("transform model new.csv -o out.csv").status == 0


def test_a_file_of_node_features_is_among_the_training_files_that_no_output_replaces(tmp_path):
    (tmp_path / "nodes.csv").write_text("node,age\na,1\n")
    for key in ("features_x", "features_y"):
        (file,) = training_files({"dataset": {key: str(tmp_path / "nodes.csv")}})
        assert file["bytes"] == 13

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rgm_sdrl import load
from scripts.bench.alignment import skewed_pair

pytestmark = pytest.mark.usefixtures("no_figures")
REDUCE = "method=sdrl dataset=table dataset.path=rows.csv dataset.target=y"


@pytest.fixture
def rows(command):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"id": [f"=r{n}" for n in range(300)], "a": rng.normal(size=300), "b": rng.normal(50, 9, 300)})
    frame = frame.assign(kind=rng.choice(["u", "v"], 300), y=frame["a"] ** 2)
    frame.to_csv("rows.csv", index=False)
    return frame


def test_a_table_is_reduced_and_new_files_are_matched_by_name(command, rows):
    answer = command(REDUCE, "trainer.steps=300")
    metrics = answer.result["metrics"]
    assert metrics["rmse"] < 0.6 * min(metrics["pca_rmse"], metrics["sir_rmse"])
    new = rows[::-1][["kind", "b", "id", "a"]]
    new.rename(columns=str.upper).to_csv("new.csv", index=False, sep=";", decimal=",")
    assert command("transform", answer.folder, "new.csv", "-o", "out.csv").status == 0
    out = pd.read_csv("out.csv")
    assert list(out) == ["ID", "z1", "z2"] and out["ID"].tolist() == ["'" + name for name in new["id"]]
    np.testing.assert_allclose(out[["z1", "z2"]], load(answer.folder).transform(new), atol=1e-9)

    new.drop(columns="b").to_csv("new.csv", index=False)
    assert command("transform", answer.folder, "new.csv", "-o", "other.csv").refused("no column 'b'")
    new.astype(object).replace(new["b"].iloc[3], "oops").to_csv("new.csv", index=False)
    assert command("transform", answer.folder, "new.csv", "-o", "other.csv").refused(
        "row 5, column 'b'", "--drop-invalid"
    )
    assert not Path("other.csv").exists()
    assert "wrote 299 rows" in command("transform", answer.folder, "new.csv", "-o", "other.csv", "--drop-invalid").out
    assert command("transform", answer.folder, "new.csv", "-o", "new.csv").refused("is the input")
    assert command("sample", answer.folder, "-o", "out.csv").refused("has no sample")


@pytest.mark.slow
def test_a_changed_file_is_a_new_run_and_a_moved_one_is_not(command, rows):
    first = command(REDUCE, "budget=smoke").folder
    rows.to_csv("moved.csv", index=False, sep=";")
    assert command(REDUCE, "budget=smoke", "dataset.path=moved.csv").folder == first
    rows.assign(b=rows["b"] + 1).to_csv("rows.csv", index=False)
    assert command(REDUCE, "budget=smoke").folder != first


@pytest.mark.slow
def test_shuffled_labels_score_at_chance_even_with_duplicate_rows(command):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(600, 20))).add_prefix("x").assign(y=rng.choice(["no", "yes"], 600))
    pd.concat([frame] * 3).to_csv("rows.csv", index=False)
    metrics = command(REDUCE, "trainer.steps=300").result["metrics"]
    assert metrics["knn_accuracy"] == pytest.approx(0.5, abs=0.12) and metrics["dcor"] < 0.05


@pytest.mark.slow
def test_a_sampler_writes_the_numeric_columns_and_embeds_back(command, rows):
    folder = command(
        "method=rgm dataset=table dataset.path=rows.csv dataset.numeric_only=true trainer.steps=200"
    ).folder
    command("sample", folder, "-n", 500, "-o", "samples.parquet", "--seed", 1)
    samples = pd.read_parquet("samples.parquet")
    assert list(samples) == ["a", "b", "y"] and len(samples) == 500 and samples["b"].mean() == pytest.approx(50, abs=2)
    command("transform", folder, "rows.csv", "-o", "z.xlsx")
    command("inverse-transform", folder, "z.xlsx", "-o", "back.parquet")
    back = pd.read_parquet("back.parquet")
    assert back["id"].tolist() == rows["id"].tolist() and back["b"].corr(rows["b"]) > 0.9


def test_a_model_from_a_file_without_a_header_matches_by_position_and_says_so(command, rows):
    rows[["a", "b", "y"]].to_csv("rows.csv", index=False, header=False)
    folder = command(REDUCE, "dataset.target=-1", "budget=smoke").folder
    assert "column1 as column1, column2 as column2" in command("transform", folder, "rows.csv", "-o", "one.csv").err
    rows[["b", "a"]].to_csv("named.csv", index=False, header=["column2", "column1"])
    command("transform", folder, "named.csv", "-o", "other.csv")
    assert Path("one.csv").read_text() == Path("other.csv").read_text()


@pytest.mark.slow
def test_a_pair_of_files_is_aligned_and_scored(command):
    x, y = skewed_pair(300)
    label = np.where(x[:, 0] > 2.5, "$high", "_low$")
    pd.DataFrame(x).add_prefix("x").assign(type=label).to_csv("x.csv", index=False)
    pd.DataFrame(y).add_prefix("y").assign(type=label).to_parquet("y.parquet")
    line = "method=rgm dataset=pair dataset.x=x.csv dataset.y=y.parquet trainer.steps=200 method.n_init=4"
    assert command(line).refused("'type'", "dataset.label")
    answer = command(line, "dataset.label=type", "dataset.partners=rows")
    assert answer.result["metrics"]["foscttm"] < 0.02 and answer.result["metrics"]["label_transfer_accuracy"] > 0.9
    np.save("new.npy", y[:5])
    command("inverse-transform", answer.folder, "new.npy", "-o", "back.csv")
    back = pd.read_csv("back.csv")
    assert list(back) == ["x0", "x1", "x2"] and np.abs(back.to_numpy() - x[:5]).mean() < 0.4


def test_arrays_of_images_run_under_another_data_sets_preset(command):
    x = np.random.default_rng(0).integers(0, 255, (60, 8, 8, 3), dtype=np.uint8)
    np.savez("images.npz", x=x, y=np.arange(60) % 3)
    answer = command(
        "method=sdrl dataset=arrays dataset.path=images.npz preset=sdrl_cifar10 budget=smoke dataset.sample=true"
    )
    assert {note.split(":")[0] for note in answer.result["caveats"]} == {
        "data sample",
        "shortened run",
        "substitute network",
    }
    command("transform", answer.folder, "images.npz", "-o", "z.npy")
    np.testing.assert_allclose(np.load("z.npy"), load(answer.folder).transform(x))


def test_a_missing_file_or_target_says_what_to_set(command, rows):
    assert command("method=sdrl dataset=table").refused("dataset.path=FILE")
    assert command("method=sdrl dataset=table dataset.path=rows.csv").refused("dataset.target=NAME")
    assert command(REDUCE, "dataset.target=z").refused("no column 'z'", "id, a, b")
    assert command("method=sdrl dataset=cifar10").refused("cifar-10-batches-py lacks", "put it there")


def test_a_null_id_makes_every_column_a_feature(command, rows):
    rows.assign(id=range(300)).to_csv("rows.csv", index=False)
    models = [load(command(REDUCE, "method=sir", *keys).folder) for keys in ([], ["dataset.id=null"])]
    assert ["id" in model.feature_names_in_ for model in models] == [False, True]


def test_a_run_holds_out_whole_groups_prints_its_choices_and_predicts_intervals(command, rows):
    rows.assign(ward=np.arange(300) // 5).to_csv("rows.csv", index=False)
    answer = command(REDUCE, "dataset.group=ward", "trainer.steps=100", "compare=false")
    model = load(answer.folder)
    assert "48 groups" in answer.out and str(model.choices_) in answer.out and "ward" not in model.columns_.index
    assert command("predict", answer.folder, "rows.csv", "-o", "out.csv", "--quantiles", "0.95,0.05").status == 0
    written = pd.read_csv("out.csv")[["quantile_0.05", "quantile_0.95"]]
    np.testing.assert_allclose(written, model.predict_quantiles(rows, [0.05, 0.95]), atol=1e-9)
    assert command("predict", answer.folder, "rows.csv", "-o", "bad.csv", "--quantiles", "5,95").refused("quantile")

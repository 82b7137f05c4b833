"""Release 0.3.0 stored one model of each kind, a run and a checkpoint. Never regenerate them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rgm_sdrl import Graph, load
from rgm_sdrl.estimators.base import Estimator
from rgm_sdrl.experiments.store import Run
from rgm_sdrl.persistence.registry import MODULES, class_named
from rgm_sdrl.training.supervision import Supervision

FOLDER = Path(__file__).parents[1] / "fixtures" / "release-0.3.0"
STORED = json.loads((FOLDER / "expected.json").read_text())
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def answers(name, model, rows):
    """The part of a model's name before the dash says what it can be asked."""
    vectors, wide, images, edges = (np.array(rows[key]) for key in ("vectors", "wide", "images", "edges"))
    table = pd.DataFrame(rows["table"]).astype({"b": float})
    match name.partition("-")[0]:
        case "aligner" | "convex":
            return {"transform": model.transform(vectors), "inverse": model.inverse_transform(vectors)}
        case "graphs":
            return {"match": model.match(Graph.from_edges(edges), Graph.from_edges(edges * 7 % 30))}
        case "gw":
            return {"bounds": [model.bounds_.gw2, model.bounds_.flb2, model.bounds_.slb2]}
        case "sampler":
            return {"transform": model.transform(table), "sample": model.sample(4, 1)[["a", "b", "total"]]}
        case "posterior":
            x = wide[0] if name == "posterior-scores" else vectors[0]
            return {"log_prob": model.log_prob([[0.2], [0.9]], x), "sample": model.sample(3, x, 0)}
        case "images":
            return {"transform": model.transform(images)}
        case "sdrl":
            return {"transform": model.transform(table), "predict": model.predict(table)}
    return {"transform": model.transform(table)}


@pytest.mark.parametrize("name", STORED["models"])
def test_a_model_gives_what_it_gave_as_stored_and_saved_again(name, tmp_path):
    load(FOLDER / "models" / name).save(tmp_path / "again")
    for folder in (FOLDER / "models" / name, tmp_path / "again"):
        found = answers(name, load(folder), STORED["rows"])
        for output, expected in STORED["models"][name].items():
            np.testing.assert_allclose(found[output], expected, rtol=1e-4, atol=1e-5, err_msg=output)


def test_every_estimator_that_can_be_saved_has_a_stored_model():
    estimators = {name for name in MODULES if issubclass(class_named(name), Estimator)}
    assert {type(load(folder)).__name__ for folder in (FOLDER / "models").iterdir()} == estimators


def test_the_stored_run_opens_and_samples(command):
    (folder,) = (FOLDER / "finished").iterdir()
    assert Run(folder).metrics == STORED["finished"]["metrics"]
    assert command("sample", folder, "-n", 3, "--seed", 0, "-o", "out.csv").status == 0
    np.testing.assert_allclose(pd.read_csv("out.csv")["a"], STORED["finished"]["sample"], atol=1e-4)


def test_the_stored_checkpoint_trains_on_to_the_stored_result(command, monkeypatch, no_figures):
    (stored,) = (FOLDER / "interrupted").glob("*/checkpoints/*")
    shutil.copy(stored, "stored.safetensors")
    monkeypatch.setattr(Supervision, "checkpoint_of", lambda *_: Path("stored.safetensors"))
    answer = command(STORED["interrupted"]["command"])
    assert "Resuming from step 10 of 20" in answer.err
    assert answer.result["metrics"]["rmse"] == pytest.approx(STORED["interrupted"]["rmse"], rel=1e-3)

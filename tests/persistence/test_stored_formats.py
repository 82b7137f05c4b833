"""Files that releases stored, which every later version must open. Never regenerate them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rgm_sdrl import SDRL, Graph, RGMAligner, load
from rgm_sdrl.errors import InputError
from rgm_sdrl.experiments.store import Run
from rgm_sdrl.persistence.format import stored_attributes, stored_parameters
from rgm_sdrl.persistence.migrations import FORMAT
from rgm_sdrl.persistence.registry import MODULES, class_named
from rgm_sdrl.training.supervision import Supervision

FIXTURES = Path(__file__).parents[1] / "fixtures"
FORMAT_1, FORMAT_2, RELEASE = (
    json.loads((FIXTURES / name / "expected.json").read_text()) for name in ("format1", "format2", "release-0.2.0")
)
pytestmark = pytest.mark.filterwarnings("ignore:.*far from all others")


@pytest.fixture(params=["as stored", "saved again"])
def opened(request, tmp_path):
    def open_model(folder):
        if request.param == "as stored":
            return load(folder)
        load(folder).save(tmp_path / "again")
        return load(tmp_path / "again")

    return open_model


@pytest.mark.parametrize("name", FORMAT_1["models"])
def test_a_model_of_format_1_gives_what_it_gave(name, opened):
    found = opened(FIXTURES / "format1/models" / name).transform(pd.DataFrame(FORMAT_1["rows"]))
    np.testing.assert_allclose(found, FORMAT_1["models"][name], atol=1e-7)


def test_what_format_1_never_had_is_named():
    assert not hasattr(load(FIXTURES / "format1/models/aligner"), "diagnosis_")
    with pytest.raises(InputError, match="before SDRL could predict"):
        load(FIXTURES / "format1/models/sdrl").predict(pd.DataFrame(FORMAT_1["rows"]))


def format_2_answers(model):
    if isinstance(model, RGMAligner):
        rows = np.array(FORMAT_2["rows"]["counts"])
        agreement = model.diagnosis_.evidence["agreement"]
        return {"transform": model.transform(rows), "back": model.inverse_transform(rows[:, :8]), "score": agreement}
    rows = pd.DataFrame(FORMAT_2["rows"]["table"]).astype({"day": "M8[ns]"})
    if isinstance(model, SDRL):
        predicted = getattr(model, "predict_proba", model.predict)(rows)
        return {"transform": model.transform(rows), "predict": predicted, "shares": model.feature_importances_}
    samples = model.sample(3, 0, given={"kind": "v"} if model.condition_on else None)
    likelihood = getattr(model, "score_samples", len)(rows)
    return {"transform": model.transform(rows), "samples": model.transform(samples), "likelihood": likelihood}


@pytest.mark.parametrize("name", FORMAT_2["models"])
def test_a_model_of_format_2_gives_what_it_gave(name, opened):
    found = format_2_answers(opened(FIXTURES / "format2" / name))
    for output, expected in FORMAT_2["models"][name].items():
        np.testing.assert_allclose(found[output], expected, atol=1e-6, err_msg=output)


def format_3_answers(name, model):
    rows = pd.DataFrame(json.loads((FIXTURES / "format3/rows.json").read_text())).astype({"a": float})
    rows = rows[["b", "c"]] if name == "aligner" else rows
    answers = {"transform": model.transform(rows)}
    if name == "sdrl":
        answers["predict"] = model.predict(rows)
    if name in ("flow", "networks"):
        answers["sample"] = model.sample(8, 1)[["a", "b", "c"]]
    if name == "flow":
        answers["likelihood"] = model.score_samples(rows)
    return answers


@pytest.mark.parametrize("name", ["aligner", "flow", "networks", "sdrl"])
def test_a_model_of_format_3_gives_what_it_gave(name, opened):
    found = format_3_answers(name, opened(FIXTURES / "format3/models" / name))
    for output, expected in json.loads((FIXTURES / "format3/expected.json").read_text())[name].items():
        np.testing.assert_allclose(found[output], expected, rtol=1e-5, atol=1e-5, err_msg=output)


def test_a_model_of_format_4_gives_what_it_gave(opened):
    stored = json.loads((FIXTURES / "format4/expected.json").read_text())
    model = opened(FIXTURES / "format4/models/sdrl")
    assert model.particle_steps == 2
    for output in ("transform", "predict_proba"):
        np.testing.assert_allclose(getattr(model, output)(stored["rows"]), stored[output], rtol=1e-5, atol=1e-6)


def format_5_answers(name, model):
    if name == "posterior":
        x = [0.3, 0.6]
        return {"log_prob": model.log_prob([[0.2, 0.5], [0.9, 0.1]], x), "sample": model.sample(3, x, 0)}
    if name == "graphs":
        # Node i of the first is node 7i mod 30 of the second.
        edges = np.array(json.loads((FIXTURES / "format5/edges.json").read_text()))
        x, y = Graph.from_edges(edges), Graph.from_edges(edges * 7 % 30)
        return {"match": model.match(x, y), "transform": model.transform(x)[:2]}
    samples = model.sample(4, 1)
    return {
        "amounts": samples[["net", "tax", "total"]],
        "days": samples["day"].dt.day_of_year,
        "stand-ins": samples["email"].str.contains("@").sum(),
        "rules": len(model.rules_),
    }


@pytest.mark.parametrize("name", ["graphs", "posterior", "sampler"])
def test_a_model_of_format_5_gives_what_it_gave(name, opened):
    found = format_5_answers(name, opened(FIXTURES / "format5/models" / name))
    for output, expected in json.loads((FIXTURES / "format5/expected.json").read_text())[name].items():
        np.testing.assert_allclose(found[output], expected, rtol=1e-4, atol=1e-5, err_msg=output)


def format_6_answers(name, model):
    if name == "people":
        samples = model.sample(4, 1)
        return {
            "amounts": samples[["income", "cost"]],
            "counties": samples["county"].str[1:].astype(int),
            "is by patients": model.people_ == ["patient_id"],
            "rules": len(model.rules_),
        }
    rows = np.sin(np.arange(3 * 64)).reshape(3, 64)
    return {"transform": model.transform(rows if name == "centred" else rows.reshape(3, 1, 8, 8))}


@pytest.mark.parametrize("name", ["people", "centred", "convnet", "head"])
def test_a_model_of_format_6_gives_what_it_gave(name, opened):
    found = format_6_answers(name, opened(FIXTURES / "format6/models" / name))
    for output, expected in json.loads((FIXTURES / "format6/expected.json").read_text())[name].items():
        np.testing.assert_allclose(found[output], expected, rtol=1e-4, atol=1e-5, err_msg=output)


def test_a_result_of_format_6_says_where_it_diverged_and_an_older_one_has_no_commit():
    run = Run(FIXTURES / "format6/diverged")
    assert (run.status, run.result["steps"], run.result["commit"]) == ("diverged", 581, "6c9d33a")
    (older,) = (FIXTURES / "release-0.3.0/finished").iterdir()
    assert Run(older).result["commit"] is None


def release_answers(name, model):
    counts, vectors, x, y = (np.array(RELEASE["rows"][key]) for key in ("counts", "vectors", "outliers", "outliers_y"))
    if name == "aligner":
        named = pd.DataFrame(vectors, columns=list("abc"))
        return {
            "transform": model.transform(named),
            "inverse": model.inverse_transform(counts),
            "prepared": model.prepared(counts, "Y"),
            "match": model.match(named, counts),
            "lagrangian": model.evaluate(named, counts)["lagrangian"],
            "agreement": model.diagnosis_.evidence["agreement"],
        }
    if name == "sdrl-capped":
        return {
            "transform": model.transform(x),
            "predict": model.predict(x),
            "score": model.score(x, y),
            "capped": model.columns_["capped"],
        }
    return {
        "transform": model.transform(vectors),
        "inverse": model.inverse_transform(vectors[:, :2]),
        "sample": model.sample(3, 1),
        "likelihood": model.score_samples(vectors),
        "lagrangian": model.evaluate(vectors)["lagrangian"],
        "through_aligner": model.model_.flow.scores_from_gaussian(vectors[:, :2]),
    }


@pytest.mark.parametrize("name", ["aligner", "sdrl-capped", "flow"])
def test_a_model_of_release_0_2_0_gives_what_it_gave(name, opened):
    found = release_answers(name, opened(FIXTURES / "release-0.2.0/models" / name))
    for output, expected in RELEASE["models"][name].items():
        np.testing.assert_allclose(found[output], expected, rtol=1e-5, atol=1e-6, err_msg=output)


def test_a_stored_model_of_dates_predicts_the_same_dates(opened):
    predicted = opened(FIXTURES / "release-0.2.0/models/sdrl-dates").predict(RELEASE["rows"]["vectors"])
    assert predicted.astype(str).tolist() == RELEASE["models"]["sdrl-dates"]["predict"]


@pytest.mark.parametrize(("name", "expected"), [("format1", FORMAT_1), ("release-0.2.0", RELEASE["finished"])])
def test_a_stored_run_opens_is_listed_and_is_marked(name, expected, command):
    shutil.copytree(FIXTURES / name / "finished", "outputs/runs")
    (folder,) = Path("outputs/runs").iterdir()
    run = Run(folder)
    assert run.metrics == expected["metrics"] and "made by an earlier version of this method" in run.caveats
    assert run.history["step"].iloc[-1] == load(folder).n_steps_ == run.result["steps"]
    assert f"{folder.name}  finished" in command("list").out


def test_a_stored_run_predicts_a_file_as_it_did(command):
    (folder,) = (FIXTURES / "release-0.2.0/finished").iterdir()
    pd.DataFrame(RELEASE["rows"]["vectors"], columns=list("abc")).assign(kind="u").to_csv("new.csv", index=False)
    assert command("predict", folder, "new.csv", "-o", "out.csv").status == 0
    np.testing.assert_allclose(pd.read_csv("out.csv")["prediction"], RELEASE["finished"]["predict"], atol=1e-6)


@pytest.mark.parametrize(("name", "expected"), [("format1", FORMAT_1), ("release-0.2.0", RELEASE["interrupted"])])
def test_a_stored_checkpoint_trains_on_to_the_stored_result(name, expected, command, monkeypatch, no_figures):
    """A run of an older version of its method starts anew, so the checkpoint is handed to today's run."""
    (stored,) = (FIXTURES / name / "interrupted").glob("*/checkpoints/*")
    shutil.copy(stored, "stored.safetensors")
    monkeypatch.setattr(Supervision, "checkpoint_of", lambda *_: Path("stored.safetensors"))
    answer = command(expected["command"])
    assert "Resuming from step 10 of 20" in answer.err
    # The null is the diagnosis's own, and owes nothing to the checkpoint.
    of_maps = {metric: value for metric, value in expected["metrics"].items() if metric != "null_agreement"}
    assert {metric: answer.result["metrics"][metric] for metric in of_maps} == pytest.approx(of_maps, rel=1e-3)


def test_what_is_stored_changes_only_with_the_format():
    """If this fails, a stored name has changed: raise FORMAT, add a migration, and list the new format's names."""
    classes = {name: class_named(name) for name in sorted(MODULES)}
    names = {name: " ".join([*stored_parameters(kind), *stored_attributes(kind)]) for name, kind in classes.items()}
    assert names == json.loads((FIXTURES / f"format{FORMAT}/names.json").read_text())

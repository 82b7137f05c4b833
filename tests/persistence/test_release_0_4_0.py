"""Release 0.4.0, whose format is 7, stored a model of each kind that it brought, and a run. Never regenerate them."""

import json
from pathlib import Path

import numpy as np
import pytest

from rgm_sdrl import Graph, load
from rgm_sdrl.experiments.store import Run

FIXTURES = Path(__file__).parents[1] / "fixtures"
KINDS = {
    "format7": ["likelihood", "histories", "refined", "rounds", "trials"],
    "release-0.4.0": ["counts", "curve", "volatile", "features", "unequal"],
}
EDGES = np.array([(node, node * factor % 29) for node in range(2, 29) for factor in (2, 5)] + [(2, 3), (3, 11)])
ROWS = np.linspace(-1, 2, 12).reshape(4, 3) ** [1, 2, 3]
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def networks():
    """Node i of the first is node 7i mod 29 of the second."""
    nodes = np.arange(1, 29)
    features = np.sin(nodes[:, None] * [1, 2])
    return [Graph.from_edges(EDGES * step % 29, nodes=nodes * step % 29, features=features) for step in (1, 7)]


def answers(name, model):
    match name:
        case "likelihood":
            return {"transform": model.transform(ROWS), "quantiles": model.predict_quantiles(ROWS)}
        case "histories":
            return {"sample": model.sample(groups=2, random_state=0)[["year", "born", "wage"]].to_numpy(float)}
        case "features":
            return {"match": model.match(*networks()), "transform": model.transform(networks()[0])[:2]}
        case "counts" | "curve" | "volatile":
            x = [0, 3, 41] if name == "counts" else np.sin(np.arange(64) ** 2) + np.linspace(0, 1, 64)
            return {"log_prob": model.log_prob([[0.2], [0.6]], x), "sample": model.sample(3, x, 0)}
        case "refined" | "unequal":
            return {"transform": model.transform(ROWS), "inverse": model.inverse_transform(ROWS)}
    x = ROWS[0] if name == "rounds" else [0.3, 0.1, 0.7]
    return {"log_prob": model.log_prob([[0.2], [0.6]], x)}


@pytest.mark.parametrize(("folder", "name"), [(folder, name) for folder, names in KINDS.items() for name in names])
def test_a_model_gives_what_it_gave_as_stored_and_saved_again(folder, name, tmp_path):
    stored = json.loads((FIXTURES / folder / "expected.json").read_text())[name]
    load(FIXTURES / folder / "models" / name).save(tmp_path / "again")
    for model in map(load, (FIXTURES / folder / "models" / name, tmp_path / "again")):
        assert str(model.choices_) == stored["choices"]
        for output, found in answers(name, model).items():
            np.testing.assert_allclose(found, stored[output], rtol=1e-3, atol=1e-3, err_msg=output)


def test_the_stored_run_opens_whole():
    (folder,) = (FIXTURES / "release-0.4.0/finished").iterdir()
    run = Run(folder)
    assert run.metrics == json.loads((FIXTURES / "release-0.4.0/expected.json").read_text())["finished"]
    assert run.history["step"].iloc[-1] == load(folder).n_steps_ == run.result["steps"]

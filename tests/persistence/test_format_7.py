"""Format 7 stored a model of each kind that it brought. Never regenerate them."""

import json
from pathlib import Path

import numpy as np
import pytest

from rgm_sdrl import load

FOLDER = Path(__file__).parents[1] / "fixtures" / "format7"
ROWS = np.linspace(-1, 2, 12).reshape(4, 3) ** [1, 2, 3]
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def answers(name, model):
    match name:
        case "likelihood":
            return {"transform": model.transform(ROWS), "quantiles": model.predict_quantiles(ROWS)}
        case "histories":
            return {"sample": model.sample(groups=2, random_state=0)[["year", "born", "wage"]].to_numpy(float)}
        case "refined":
            return {"transform": model.transform(ROWS), "inverse": model.inverse_transform(ROWS)}
    x = ROWS[0] if name == "rounds" else [0.3, 0.1, 0.7]
    return {"log_prob": model.log_prob([[0.2], [0.6]], x)}


@pytest.mark.parametrize("name", ["likelihood", "histories", "refined", "rounds", "trials"])
def test_a_model_gives_what_it_gave_as_stored_and_saved_again(name, tmp_path):
    stored = json.loads((FOLDER / "expected.json").read_text())[name]
    load(FOLDER / "models" / name).save(tmp_path / "again")
    for model in map(load, (FOLDER / "models" / name, tmp_path / "again")):
        assert str(model.choices_) == stored["choices"]
        for output, found in answers(name, model).items():
            np.testing.assert_allclose(found, stored[output], rtol=1e-3, atol=1e-3, err_msg=output)

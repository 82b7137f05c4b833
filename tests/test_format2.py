"""Models written in format 2, which every later version must open. Never regenerate them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rgm_sdrl import SDRL, RGMAligner, load

FIXTURES = Path(__file__).parent / "fixtures" / "format2"
EXPECTED = json.loads((FIXTURES / "expected.json").read_text())


def answers(model):
    table = pd.DataFrame(EXPECTED["rows"]["table"]).astype({"day": "M8[ns]"})
    rows = np.array(EXPECTED["rows"]["counts"]) if isinstance(model, RGMAligner) else table
    numbers = {"transform": model.transform(rows)}
    if isinstance(model, RGMAligner):
        numbers |= {"back": model.inverse_transform(rows[:, :8]), "score": model.diagnosis_.evidence["agreement"]}
    elif isinstance(model, SDRL):
        numbers |= {
            "predict": getattr(model, "predict_proba", model.predict)(rows),
            "shares": model.feature_importances_,
        }
    else:
        samples = model.sample(3, 0, given={"kind": "v"} if model.condition_on else None)
        numbers |= {"samples": model.transform(samples), "likelihood": getattr(model, "score_samples", len)(rows)}
    return {name: np.asarray(values).tolist() for name, values in numbers.items()}


@pytest.mark.parametrize("name", EXPECTED["models"])
def test_a_stored_model_gives_what_it_gave(name):
    found = answers(load(FIXTURES / name))
    for output, expected in EXPECTED["models"][name].items():
        np.testing.assert_allclose(found[output], expected, atol=1e-6, err_msg=output)

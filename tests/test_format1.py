"""Files written in format 1, which every later version must open. Never regenerate them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rgm_sdrl import load
from rgm_sdrl.experiments.config import METHOD_VERSIONS
from rgm_sdrl.experiments.store import Run

FIXTURES = Path(__file__).parent / "fixtures" / "format1"
EXPECTED = json.loads((FIXTURES / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED["models"])
def test_a_stored_model_gives_what_it_gave(name):
    rows = pd.DataFrame(EXPECTED["rows"])
    np.testing.assert_allclose(load(FIXTURES / "models" / name).transform(rows), EXPECTED["models"][name], atol=1e-7)


@pytest.fixture
def unchanged_method(monkeypatch):
    monkeypatch.setitem(METHOD_VERSIONS, "RGMAligner", 1)


def test_a_stored_run_of_a_method_that_has_changed_opens_and_is_marked():
    (folder,) = (FIXTURES / "finished").iterdir()
    assert "made by an earlier version of this method" in Run(folder).caveats
    assert Run(folder).metrics == EXPECTED["metrics"] and load(folder).n_steps_ == 20


def test_a_stored_result_is_read_and_its_run_is_still_recognized(command, unchanged_method):
    shutil.copytree(FIXTURES / "finished", "outputs/runs")
    (folder,) = Path("outputs/runs").iterdir()
    assert Run(folder).metrics == EXPECTED["metrics"]
    answer = command(EXPECTED["command"])
    assert answer.folder == folder and "already finished" in answer.err


def test_a_stored_checkpoint_resumes_to_the_stored_result(command, unchanged_method):
    shutil.copytree(FIXTURES / "interrupted", "outputs/runs")
    answer = command(EXPECTED["command"])
    assert "Resuming from step 10 of 20" in answer.err
    found = {name: answer.result["metrics"][name] for name in EXPECTED["metrics"]}  # a release may add others
    assert found == pytest.approx(EXPECTED["metrics"], rel=1e-3)

"""What a target's report counts, averages and refuses."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rgm_sdrl.drawing import canvas
from rgm_sdrl.errors import DivergedError
from rgm_sdrl.experiments.figures.layouts import Panel, row_of
from rgm_sdrl.experiments.reports.targets import Target
from rgm_sdrl.experiments.tasks.alignment import Alignment

pytestmark = pytest.mark.usefixtures("no_figures")
CONVEX = "method=convex dataset=segment_circle dataset.n=6"
REPRODUCE = "reproduce mine -cd own"


def declare(overrides, where="{}", metric="cost", more=""):
    Path("own/published").mkdir(parents=True, exist_ok=True)
    Path("own/published/mine.yaml").write_text(
        f"sweeps: [{{overrides: '{overrides}'}}]\n"
        f"tables: [{{columns: [{{label: c, where: {where}}}], rows: [{{label: r, metric: {metric}, {more}}}]}}]\n"
    )


def mine():
    return Target("mine", Path("outputs"), Path("own"))


def cell():
    return mine().tables()[0].rows[0][1][0]


def metrics(answer, name="cost"):
    return [json.loads((folder / "result.json").read_text())["metrics"][name] for folder in answer.folders]


def test_a_filter_reads_numbers_as_the_command_line_does(command):
    declare(f"{CONVEX} method.lam=1e-3,1", where="{method.lam: 1e-3}")
    answer = command(REPRODUCE)
    assert cell().mean == metrics(answer)[0] != metrics(answer)[1]
    assert "rgm-sdrl reproduce mine --config-dir own" in answer.out


def test_a_filter_that_picks_nothing_is_refused_before_anything_runs(command):
    declare(CONVEX, where="{method.lamda: 1}")
    assert command(REPRODUCE).refused("picks none", "method.lamda") and not Path("outputs").exists()


def test_a_mistyped_metric_is_an_error_that_lists_the_real_ones(command):
    declare(CONVEX, metric="costs")
    assert command(REPRODUCE).refused("costs", "marginal_x")


def test_a_run_that_another_command_made_counts_if_it_is_the_cells_own(command):
    declare(f"{CONVEX} method.lam=2")
    command(CONVEX, "method.lam=2", "method.lam_x=5")
    assert mine().state() == "0 of 1 cells done"
    plain = command(CONVEX, "method.lam=2")
    assert mine().state() == "1 of 1 cells done: 1 at budget quick" and cell().mean == metrics(plain)[0]


def test_seeds_on_a_file_that_has_changed_are_not_averaged(command):
    declare("method=ols dataset=table dataset.path=t.csv dataset.target=y compare=false seed=0,1", metric="rmse")
    x = np.random.default_rng(0).normal(size=(60, 3))
    for seed, scale in enumerate((1, 100)):
        pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": scale * x[:, 2]}).to_csv("t.csv", index=False)
        answer = command(REPRODUCE, f"seed={seed}")
    assert cell().runs == 1 and cell().mean == metrics(answer, "rmse")[0]
    assert mine().state() == "0 of 1 cells done; 1 with fewer seeds"


@pytest.fixture
def fits(monkeypatch):
    """Makes every fit raise the next of the errors in this list."""
    errors = []

    def fit(_):
        raise errors.pop(0)

    monkeypatch.setattr(Alignment, "fit", fit)
    return errors


def test_a_diverged_loss_is_a_result_and_is_not_run_again(command, fits):
    declare(CONVEX)
    fits.append(DivergedError(17))
    for _ in range(2):
        answer = command(REPRODUCE)
        assert answer.status == 0 and "| r | diverged at step 17 |" in answer.out
    assert mine().state() == "1 of 1 cells done: 1 at budget quick, 1 diverged"
    assert command(CONVEX).refused("diverged at step 17")


def test_any_other_failure_fails_the_target_and_is_counted(command, fits):
    declare(CONVEX)
    fits.append(RuntimeError("no memory"))
    assert command(REPRODUCE).status == 1 and mine().state() == "0 of 1 cells done; 1 failed"


def test_a_row_may_show_the_median(command):
    declare(f"{CONVEX} method.lam=0.1,1,100", more="average: median")
    costs = metrics(command(REPRODUCE))
    assert cell().mean == sorted(costs)[1] != pytest.approx(np.mean(costs))


def test_each_footnote_stands_under_its_own_panel(command):
    declare(f"{CONVEX} method.lam=1,2")
    command(REPRODUCE)
    runs = mine().runs
    runs.first({"method.lam": 2}).caveats = ["shortened run"]
    with canvas.styled():
        figure = row_of(runs, [Panel("", {"method.lam": lam}, lambda axes, run: None) for lam in (1, 2)])
    assert [axes.texts[0].get_text() for axes in figure.axes[2:]] == ["", "shortened run"]

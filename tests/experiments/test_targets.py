"""Targets: their cells, how they fill in pieces, and their plans."""

import json
import shutil
import statistics
from itertools import product
from pathlib import Path

import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from rgm_sdrl.errors import InputError
from rgm_sdrl.experiments.composing import composing
from rgm_sdrl.experiments.config import CONF, RESULTS, options, select
from rgm_sdrl.experiments.identity import METHOD_VERSIONS
from rgm_sdrl.experiments.launch import axes_of
from rgm_sdrl.experiments.reports import tables
from rgm_sdrl.experiments.reports.cells import as_sweeps, spelt
from rgm_sdrl.experiments.reports.targets import Target
from rgm_sdrl.training.loop import _Loop

pytestmark = pytest.mark.slow
OWN = """
title: My table
sweeps:
  - overrides: method=sir,pca dataset=model_a dataset.n=100 dataset.folds=2 dataset.sigma=0.1,3
tables:
  - caption: Errors
    metric: rmse
    columns:
      - {label: quiet, where: {dataset.sigma: 0.1}}
      - {label: noisy, where: {dataset.sigma: 3}}
    rows:
      - {label: Theirs, span: 0, published: ["1.0", "2.0"]}
      - {label: SIR, where: {method: sir}}
      - {label: PCA, where: {method: pca}}
"""
REPRODUCE = "reproduce mine --config-dir own"


@pytest.fixture
def own(command, no_figures):
    Path("own/published").mkdir(parents=True)
    file = Path("own/published/mine.yaml")
    file.write_text(OWN)
    return file


def mine(root="outputs"):
    return Target("mine", Path(root), Path("own"))


def means(target):
    return {label: [cell.mean for cell in cells] for label, cells in target.tables()[0].rows}


def rmse(answer):
    return [json.loads((folder / "result.json").read_text())["metrics"]["rmse"] for folder in answer.folders]


def test_cells_accumulate_and_the_report_counts_them(own, command):
    first = command(REPRODUCE, "method=sir", "dataset.sigma=3")
    assert "1 of 4 cells done" in first.out and "| Theirs, published | 1.0 | 2.0 |" in first.out
    second = command(REPRODUCE, "method=pca")
    assert "3 of 4 cells done: 3 at budget quick" in Path("outputs/mine/report.md").read_text()
    assert means(mine()) == {"Theirs": [None, None], "SIR": [None, *rmse(first)], "PCA": rmse(second)}
    assert command("report --config-dir own").status == 0
    assert "3 of 4 cells done" in Path("outputs/report.html").read_text()


def test_the_outputs_of_two_machines_can_be_copied_together(own, command):
    here = command(REPRODUCE, "method=sir", "dataset.sigma=3", "seed=0")
    there = command(REPRODUCE, "method=sir", "dataset.sigma=3", "seed=0,1", "output_root=other machine")
    shutil.copytree("other machine", "outputs", dirs_exist_ok=True)
    cell = mine().tables()[0].rows[1][1][1]
    assert rmse(here) == rmse(there)[:1] and cell.runs == 2 and cell.mean == statistics.fmean(rmse(there))
    assert "not the same in all" in command(REPRODUCE, "method=pca", "dataset.sigma=3", "seed=1,2").out


def test_a_cell_shows_its_largest_budget_then_its_latest_overrides_and_never_mixes_them(own, command):
    cell = f"{REPRODUCE} method=sir dataset.sigma=3"
    plain = command(cell)
    command(cell, "budget=smoke", "method.n_slices=2")
    assert command(cell, "method.n_slices=-1").status == 1
    assert means(mine())["SIR"] == [None, *rmse(plain)]
    changed = command(cell, "method.n_slices=3")
    assert means(mine())["SIR"] == [None, *rmse(changed)] and rmse(changed) != rmse(plain)
    assert "(a) with method.n_slices=3" in changed.out and "1 with overrides" in changed.out


def test_what_finished_before_an_interruption_counts(own, command, monkeypatch):
    def interrupt(run):
        if run.config["choices"]["method"] == "pca":
            raise KeyboardInterrupt

    monkeypatch.setattr("rgm_sdrl.experiments.runner.draw_run", interrupt)
    assert command(REPRODUCE).status == 130 and mine().state().startswith("2 of 4")


def test_a_cell_of_an_older_version_or_without_its_run_is_not_done(own, command, monkeypatch):
    command(REPRODUCE, "method=sir", "dataset.sigma=3")
    with monkeypatch.context() as patch:
        patch.setitem(METHOD_VERSIONS, "SIR", 99)
        assert mine().state() == "0 of 4 cells done" and "earlier version" in mine().write_report()
    shutil.rmtree("outputs/runs")
    assert mine().state() == "0 of 4 cells done" and mine().tables()[0].text()[2][2] == "missing"


def test_the_list_of_jobs_that_release_0_2_0_stored_is_still_shown(own, command):
    answer = command(REPRODUCE, "method=sir")
    jobs = [json.loads(file.read_text())["job"] for file in Path("outputs/mine/sweeps").glob("*/*/job.json")]
    shutil.rmtree("outputs/mine/sweeps")
    Path("outputs/mine/runs.json").write_text(json.dumps({"format": 1, "command": "make mine", "jobs": jobs}))
    assert means(mine())["SIR"] == rmse(answer)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("sweeps:", "sweeps: [", "not valid YAML"),
        ("sweeps:", "sweep:", "list of sweeps"),
        ("- overrides:", "- override:", "one line of `overrides`"),
        ("    metric: rmse\n", "", "has no metric"),
        ('"1.0", ', "", "2 published values"),
        ("title:", "figure: mine\ntitle:", "the figure of"),
    ],
)
def test_a_malformed_target_is_refused_before_anything_runs(own, command, old, new, words):
    own.write_text(OWN.replace(old, new))
    assert command(REPRODUCE).refused(words) and not Path("outputs").exists()


def requested(name, *overrides, budget="quick"):
    return Target(name, Path("unused")).requested(budget, overrides)


def test_an_override_reaches_only_the_cells_that_use_it():
    some = "dataset=mnist", "method.n_components=16"
    jobs = requested("sdrl-table3", *some, "method.step_size=0.5", "dcorae:method.lam=2")
    moved = {(job["method"], job["recipe"]) for job in jobs if "method.step_size" in job}
    assert len(jobs) == 7 * 3 and moved == {("sdrl", "printed"), ("sdrl", "authors")}
    assert {job["method"] for job in jobs if "method.lam" in job} == {"dcorae"}


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        (["method=sir", "method.n_slice=3"], r"uses method\.n_slice"),
        (["method=sir", "cn:seed=1"], "of method=cn"),
        (["dataset=model_b", "dataset.sigma=0.8"], "no cell of this target"),
        (["dataset=mnist"], "no cell of this target"),
    ],
)
def test_an_override_that_reaches_no_cell_is_refused(overrides, words):
    with pytest.raises(InputError, match=words):
        requested("sdrl-table1", *overrides)


def test_seeds_and_values_that_a_target_does_not_sweep_replace_its_own():
    assert len(requested("rgm-table1")) == 15
    jobs = requested("rgm-table1", "seed=7", "method.lam=1,5")
    assert [(job["method.lam"], job["seed"]) for job in jobs] == [("1", "7"), ("5", "7")]


def test_the_printed_loss_gets_a_long_run_on_images_only_when_it_is_asked_for():
    cell = "method=sdrl", "dataset=fashion_mnist", "method.n_components=16"
    budgets = {job["recipe"]: job["budget"] for job in requested("sdrl-table3", *cell, budget="paper")}
    assert budgets == {"authors": "paper", "direct": "paper", "printed": "quick"}
    assert requested("sdrl-table3", *cell, "recipe=printed", budget="paper")[0]["budget"] == "paper"


@given(st.sets(st.tuples(st.sampled_from("12"), st.sampled_from("123"), st.sampled_from([None, "1", "2"]))))
def test_merged_sweeps_hold_each_job_exactly_once(values):
    jobs = [{key: value for key, value in zip("abc", job) if value} for job in values]
    swept = [dict(zip(axes, job)) for axes in map(axes_of, as_sweeps(jobs)) for job in product(*axes.values())]
    assert sorted(sorted(job.items()) for job in swept) == sorted(sorted(job.items()) for job in jobs)


def test_a_plan_knows_what_is_done_and_how_many_steps_are_left_and_trains_nothing(command, no_figures, monkeypatch):
    target = "reproduce rgm-table1 seed=0 trainer.steps=300 trainer.device=cpu"
    command(target, "method.lam=1")
    log = _Loop._log

    def stop_at_step_100(loop, bar):
        log(loop, bar)
        if loop.history.step == 100:
            loop._save()
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(_Loop, "_log", stop_at_step_100)
        assert command(target, "method.lam=100").status == 130
    before = sorted(Path().rglob("*"))
    _, done, begun, to_do, summary = command(target, "--plan").out.splitlines()
    assert done.split()[0] == "done" and begun.split()[0] == "begun" and "(200 steps of" in begun
    assert "(300 steps of" in to_do and summary.startswith("1 of 3 runs are done. 2 more would take about")
    assert sorted(Path().rglob("*")) == before


def test_a_table_without_its_data_reports_missing_cells_and_its_plan_says_why(command):
    answer = command("reproduce sdrl-table2 budget=smoke method=ols")
    assert answer.status == 0 and "| SPCA | missing | missing | missing | missing |" in answer.out
    plan = command("reproduce sdrl-table2 method=ols --plan").out
    assert "blocked" in plan and "YearPredictionMSD" in plan and "1 could not be timed" in plan


def test_a_table_shows_mean_spread_published_and_failed_cells(command, no_figures):
    answer = command("reproduce rgm-table1 budget=smoke seed=0,1 method.lam=1,-1")
    assert answer.status == 1
    costs = [json.loads((folder / "result.json").read_text())["metrics"]["cost"] for folder in answer.folders]
    text = Path("outputs/rgm-table1/report.md").read_text()
    assert f"| cost | {statistics.mean(costs):.3f} ± {statistics.stdev(costs):.3f} (a) | missing | missing |" in text
    assert "| cost, published | 0.136 | 0.386 | 0.390 |" in text and "(a) shortened run: 20 of 10,000 steps" in text
    assert "2 seeds a cell; ± is the standard deviation over seeds" in text and "make rgm-table1 BUDGET=smoke" in text
    assert "0 of 3 cells done" in text  # each has five seeds
    assert pd.read_csv("outputs/rgm-table1/report.csv")["mean"][0] == pytest.approx(statistics.mean(costs))
    assert r"marginal\_x" in Path("outputs/rgm-table1/report.tex").read_text()

    assert command("reproduce rgm-figure7 budget=smoke").err.count("already finished") == 1  # shared with the table
    assert Path("outputs/rgm-figure7/rgm-figure7.pdf").read_bytes().startswith(b"%PDF")
    command("reproduce rgm-table1 budget=smoke seed=0 optimizer.lr='<b>'")
    assert "(a) | failed | failed |" in Path("outputs/rgm-table1/report.md").read_text()
    assert command("report").status == 0
    page = Path("outputs/report.html").read_text()
    assert page.count("Yours:<br><img") == 2 and "&lt;b&gt;" in page and "<b>" not in page
    # Figure 6 and the bounds share these runs, though neither was launched.
    assert page.count("Yours: not run") == len(options("published")) - 4
    assert f"<td>{statistics.mean(costs):.3f} ± " in page.split("<th>cost, yours</th>")[1].split("</tr>")[0]
    bounds = command("reproduce rgm-bounds budget=smoke seed=0 dataset=segment_circle")
    assert "| value | 0.171 | 0.061 | 0.135 |" in bounds.out


@pytest.mark.parametrize("name", ["sdrl-table2", "sdrl-table3", "sdrl-table4", "sdrl-figure2", "sdrl-images"])
def test_each_cell_of_a_table_is_filled_by_exactly_one_of_its_targets_cells(name):
    target = Target(name, RESULTS)
    with composing(None) as composer:  # which is slow, and so only for the cells that have no recorded config
        configs = [
            jobs[0].run.config if (jobs := target.jobs_of(cell)) else composer.resolved(spelt(cell.words))
            for cell in target.cells
        ]
    for table in target.declared.get("tables", []):
        for row, (place, column) in product(table["rows"], enumerate(table["columns"])):
            if tables.is_filled(row, place, column):
                where = tables.merged(table, column, row)["where"]
                assert sum(all(select(config, key) == where[key] for key in where) for config in configs) == 1, where


def test_every_experiment_belongs_to_a_target():
    declared = [yaml.safe_load(path.read_text()) for path in (CONF / "published").glob("*.yaml")]
    sweeps = [sweep for target in declared for sweep in target["sweeps"]]
    assert {sweep["experiment"] for sweep in sweeps if "experiment" in sweep} == set(options("experiment"))

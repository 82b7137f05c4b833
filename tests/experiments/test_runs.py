import inspect
import json
import os
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from hydra import compose, initialize_config_dir
from hydra.utils import get_object
from omegaconf import open_dict
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from rgm_sdrl import SDRL, RGMAligner, RGMSampler, cli, load
from rgm_sdrl.datasets.simulated import segment_circle
from rgm_sdrl.errors import UnusedOptionError, UnusedOptionWarning
from rgm_sdrl.experiments.building import build_estimator
from rgm_sdrl.experiments.caveats import known_failure
from rgm_sdrl.experiments.config import CONF, options, register_presets, resolve
from rgm_sdrl.experiments.identity import METHOD_VERSIONS, method_version, run_name
from rgm_sdrl.persistence.migrations import FORMAT
from rgm_sdrl.sdrl.recipes import RECIPES
from rgm_sdrl.sdrl.settings import Settings
from rgm_sdrl.training import SGD

SMOKE = "method=rgm dataset=segment_circle budget=smoke"


def composed(*overrides):
    register_presets()
    with initialize_config_dir(str(CONF), version_base="1.3"):
        config = compose("config", list(overrides), return_hydra_config=True)
    with open_dict(config):
        choices = dict(config.pop("hydra").runtime.choices)
    return resolve(config, choices, overrides)


@cache
def slots(method):
    return set(composed(f"method={method}", "dataset=pair")["choices"])


@pytest.mark.parametrize("method", options("method"))
def test_a_methods_file_lists_its_constructors_parameters(method):
    node = composed(f"method={method}")["method"]
    kind = get_object(node.pop("_target_"))
    kinds = [kind, RGMSampler] if kind is RGMAligner else [kind]
    assert set(node) == {name for kind in kinds for name in inspect.signature(kind).parameters}


@pytest.mark.slow
@pytest.mark.parametrize("preset", options("preset"))
def test_every_preset_composes_and_has_its_methods_slots(preset):
    method = max((name for name in options("method") if f"{preset}_".startswith(f"{name}_")), key=len)
    dataset = next((name for name in options("dataset") if preset == f"{method}_{name}"), "mnist")
    config = composed(f"method={method}", f"dataset={dataset}", f"preset={preset}", "budget=paper")
    assert set(config["choices"]) == slots(method)
    inspect.signature(get_object(config["dataset"].pop("_target_"))).bind(**config["dataset"])


def sdrl_settings(*overrides, images=True):
    return Settings.of(build_estimator(composed("method=sdrl", *overrides), False), images, classes=10)


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("dataset", ["table", "arrays"])
def test_a_run_on_a_users_data_has_pythons_settings(dataset, recipe):
    images = dataset == "arrays"
    expected = Settings.of(SDRL(recipe=recipe), images, classes=10)
    assert sdrl_settings(f"dataset={dataset}", f"recipe={recipe}", images=images) == expected


@pytest.mark.parametrize("recipe", ["stable", "direct"])
@pytest.mark.parametrize("dataset", ["mnist", "fashion_mnist"])
def test_our_recipes_on_the_image_sets_have_pythons_settings_and_the_baselines_train_alike(dataset, recipe):
    settings = sdrl_settings(f"dataset={dataset}", f"recipe={recipe}")
    assert settings == Settings.of(SDRL(16, recipe=recipe), images=True, classes=10)
    assert (
        build_estimator(composed("method=cn", f"dataset={dataset}", f"recipe={recipe}"), False).optimizer
        == settings.optimizer
    )


@pytest.mark.parametrize("name", ["mnist", "fashion_mnist", "transfer"])
def test_the_baselines_presets_repeat_sdrls_published_training(name):
    ours, theirs = (yaml.safe_load((CONF / f"preset/{method}_{name}.yaml").read_text()) for method in ("sdrl", "cn"))
    assert all(ours[key] == theirs[key] for key in ("method", "trainer", "budgets", "paper_network"))
    assert ours["settings"]["network"] == theirs["settings"]["network"]
    assert ours["recipes"]["authors"]["optimizer"] == theirs["recipes"]["authors"]["optimizer"]


@pytest.mark.slow
@pytest.mark.parametrize("choice", ["recipe=direct", "recipe=printed method.pull=direct"])
@pytest.mark.parametrize("dataset", ["model_a", "moons", "year_prediction", "cifar10"])
def test_a_presets_particle_flow_gives_way_to_the_direct_pull(dataset, choice):
    assert sdrl_settings(f"dataset={dataset}", *choice.split()).recipe.pull == "direct"


def test_an_option_that_the_user_sets_in_vain_is_refused_and_an_added_key_is_named():
    with pytest.raises(UnusedOptionError, match="step_size"):
        sdrl_settings("dataset=model_a", "recipe=direct", "method.step_size=2")
    with pytest.warns(UnusedOptionWarning, match="nothing reads"):
        composed("+owner=me")


def test_a_budget_leaves_rgms_objective_alone():
    methods = [composed("method=rgm", "dataset=mnist", f"budget={name}")["method"] for name in ("quick", "paper")]
    for method in methods:
        del method["trainer"]
    assert methods[0] == methods[1] and methods[0]["lam_cycle"] == 30


def test_a_value_on_the_command_line_changes_a_presets_component_and_an_option_replaces_it():
    settings = sdrl_settings("dataset=cifar10", "recipe=authors", "optimizer.lr=0.5", "network=mlp")
    assert settings.optimizer == SGD(0.5, 1e-4, "step", (0.5, 0.75), 0.1)
    assert settings.network.hidden == (64, 64)
    assert composed("method=rgm", "dataset=mnist", "dataset.n=null")["dataset"]["n"] is None


def test_the_sampler_has_a_version_of_its_own(monkeypatch):
    monkeypatch.setitem(METHOD_VERSIONS, "RGMSampler", 99)
    for two_clouds, version in ((False, 99), (True, METHOD_VERSIONS["RGMAligner"])):
        config = composed("method=rgm", "dataset=gaussian", "preset=rgm")
        build_estimator(config, two_clouds)
        assert method_version(config) == version


def test_moving_the_target_file_keeps_a_runs_name():
    here, there = (composed("method=sir", "dataset=table", f"dataset.target_file={name}") for name in "ab")
    assert run_name(here, "checksum") == run_name(there, "checksum") != run_name(there, "other data")


def test_the_convex_relaxation_takes_a_users_pair(command, no_figures):
    np.save("x.npy", np.random.default_rng(0).normal(size=(12, 2)))
    assert command("method=convex dataset=pair dataset.x=x.npy dataset.y=x.npy").result["status"] == "finished"


def test_the_command_line_wins_over_a_preset_and_its_budget():
    config = composed("method=rgm", "dataset=mnist", "network=mlp", "cost@cost_y=distance", "trainer.epochs=2")
    assert config["method"]["network"]["hidden"] == [64, 64] and config["method"]["cost_y"]["power"] == 1
    assert (config["trainer"]["steps"], config["trainer"]["epochs"]) == (None, 2)


def exact_transport(a, b):
    costs = cdist(a, b, "sqeuclidean")
    return costs[linear_sum_assignment(costs)].mean()


def energy(a, b):
    return 2 * cdist(a, b).mean() - cdist(a, a).mean() - cdist(b, b).mean()


def polynomial_mmd(a, b):
    return np.mean((a @ a.T + 1) ** 2 + (b @ b.T + 1) ** 2 - 2 * (a @ b.T + 1) ** 2)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "discrepancy", "tolerance"),
    [
        ("energy", energy, 1e-3),
        ("mmd_polynomial", polynomial_mmd, 1e-3),
        ("wasserstein", exact_transport, 1e-3),
        ("sinkhorn", exact_transport, 0.1),  # its annealing stops short of the exact value
    ],
)
def test_a_run_reports_the_discrepancy_that_was_chosen(name, discrepancy, tolerance, command, device, no_figures):
    answer = command(SMOKE, f"discrepancy={name}", f"trainer.device={device}")
    data = segment_circle()
    expected = discrepancy(load(answer.folder).transform(data.x), data.y)
    assert answer.result["metrics"]["marginal_y"] == pytest.approx(expected, rel=tolerance)
    assert answer.result["device"].startswith(device) and f"Running on {device}" in answer.err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("choice", "cost"),
    [
        ("cost=distance cost.standardize=false", cdist),
        ("cost=inner_product", lambda a, b: a @ b.T),
        ("cost=bilinear cost.matrix=[[2,0],[0,3]]", lambda a, b: a * [2, 3] @ b.T),
    ],
    ids=["distance", "inner_product", "bilinear"],
)
def test_a_run_reports_the_cost_that_was_chosen(choice, cost, command, device, no_figures):
    answer = command(f"{SMOKE} {choice} trainer.device={device}")
    data = segment_circle()
    model = load(answer.folder)
    differences = cost(data.x, model.inverse_transform(data.y)) - cost(model.transform(data.x), data.y)
    assert answer.result["metrics"]["cost"] == pytest.approx(np.mean(differences**2), rel=1e-3)


@pytest.mark.slow
def test_an_offline_mnist_run_is_complete_and_labelled(command):
    answer = command("method=rgm dataset=mnist budget=smoke optimizer.schedule=constant optimizer.lr=0.005")
    result = answer.result
    assert (
        "Using a sample of MNIST" in answer.err
        and "note: data sample" in answer.out
        and "note: shortened run" in answer.out
    )
    assert (result["status"], result["steps"], result["data"]["source"]) == ("finished", 20, "sample")
    assert result["format"] == FORMAT
    figures = {Path(line.removeprefix("figure: ")) for line in answer.out.splitlines() if line.startswith("figure: ")}
    assert {"samples", "embedding", "costs", "training"} <= {path.stem for path in figures if path.stat().st_size}
    assert pd.read_csv(answer.folder / "history.csv")["step"].iloc[-1] == 20
    assert yaml.safe_load((answer.folder / "config.yaml").read_text()) == result["config"]
    samples = load(answer.folder).sample(3)
    assert samples.shape == (3, 784) and 0 <= samples.min() < 5 < samples.max() <= 255


def test_a_finished_run_is_skipped_and_force_moves_it_aside(command, no_figures):
    first = command(SMOKE)
    content = (first.folder / "result.json").read_bytes()
    again = command("method=rgm dataset=segment_circle trainer.steps=20 trainer.device=cpu method.lam=1e2")
    assert again.out == first.out and (first.folder / "result.json").read_bytes() == content
    assert command(SMOKE, "seed=1").folder != first.folder
    assert command(SMOKE, "force=true").folder == first.folder
    assert [path.read_bytes() for path in Path("outputs/replaced").glob("*/result.json")] == [content]
    assert f"{first.folder.name}  finished  {SMOKE} force=true" in command("list").out


@pytest.mark.slow
@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("method.lam=abc", "lam must be a number"),
        ("method.lam=-1", "at least 0"),
        ("method.lamm=1", "method.lamm"),
        ("dataset=mnst", "choose one of"),
        ("budget=huge", "smoke, quick, paper"),
        ("trainer.steps=0", "trainer.steps"),
        ("trainer.device=cuda", "no such GPU"),
        ("optimizer.lr=fast", "optimizer.lr"),
        ("seed=x", "seed must be"),
        ("method=sdrl", "two clouds"),
        ("dataset.path=données(1).csv", "'dataset.path=\"données(1).csv\"'"),
        ("dataset.path=a,b.csv", "'dataset.path=\"a,b.csv\"'"),
        ("--fast", "no option --fast"),
        ("transfrom", "neither a command"),
    ],
)
def test_a_bad_setting_is_one_line_and_leaves_no_run(override, words, command, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert command(SMOKE, override).refused(words)
    assert not list(Path().glob("outputs/runs/*"))


def test_a_run_that_diverges_is_recorded_with_its_step(command):
    assert command("method=rgm dataset=gaussian optimizer=sgd optimizer.lr=100").refused("diverged at step")
    (result,) = (json.loads(path.read_text()) for path in Path().glob("outputs/runs/*/result.json"))
    assert result["status"] == "diverged" and f"step {result['steps']};" in result["error"]


def test_folds_are_preprocessed_on_their_own_training_rows(command, no_figures):
    from rgm_sdrl.datasets.simulated import regression

    answer = command("method=sdrl dataset=model_a budget=smoke")
    np.testing.assert_allclose(load(answer.folder).encoding_.centre, regression("a").splits()[0][0].mean(0), atol=1e-6)
    assert answer.result["metrics"]["rmse_sd"] > 0 and answer.result["settings"]["critic_lr"] == 1e-2


def test_help_fits_one_screen():
    lines = cli.HELP.splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 80


def test_no_two_presets_are_the_same_or_a_bare_pointer():
    contents = [yaml.safe_load(file.read_text()) for file in (CONF / "preset").rglob("*.yaml")]
    assert len(set(map(repr, contents))) == len(contents)
    assert not [content for content in contents if list(content) == ["defaults"] and len(content["defaults"]) == 1]


def test_explain_names_each_settings_origin(command):
    def explained(line):
        return dict(row.split(None, 1) for row in command(f"explain {line}").out.splitlines())

    origins = explained("method=rgm dataset=segment_circle method.lam=7 budget=paper")
    assert (
        origins["method.lam=7"] == "the command line" and origins["method.n_init=1"] == "preset/rgm_segment_circle.yaml"
    )
    assert (
        origins["trainer.steps=10000"] == "budget=paper"
        and origins["cost.bandwidth=1.0"] == "preset/rgm_segment_circle.yaml"
    )
    origins = explained("method=sdrl dataset=digits")
    assert origins["method.dependence=likelihood"] == "recipe=direct"
    assert origins["method.response=auto"] == "SDRL's default"
    assert command("explain method.lamm=1").refused("method.lamm")


@pytest.mark.slow
def test_a_new_version_of_a_method_runs_anew_and_marks_the_old_run(command, monkeypatch, no_figures):
    old, other = command("-m " + SMOKE), command("method=gw dataset=segment_circle").folder
    monkeypatch.setitem(METHOD_VERSIONS, "RGMAligner", 99)
    new = command(SMOKE)
    assert new.folder != old.folder and "earlier version" not in new.out and load(old.folder).n_steps_ == 20
    assert "note: made by an earlier version" in command("report", old.sweep).out
    assert command("method=gw dataset=segment_circle").folder == other


def test_a_command_leaves_the_process_as_it_was(command):
    before = list(sys.argv), os.environ.get("HYDRA_FULL_ERROR")
    assert command("-m method=gw dataset=segment_circle").status == 0
    assert (sys.argv, os.environ.get("HYDRA_FULL_ERROR")) == before


def test_the_published_recipes_keep_their_training_and_a_long_failing_cell_is_announced():
    paper, authors = (
        composed("method=sdrl", "dataset=fashion_mnist", "budget=paper", f"recipe={name}")
        for name in ("printed", "authors")
    )
    optimizer = yaml.safe_load((CONF / "optimizer/sgd_densenet.yaml").read_text()) | {"epsilon": None}
    assert (
        paper["method"]["optimizer"] == optimizer and paper["method"]["augment"] and paper["method"]["step_size"] == 1
    )
    assert "falls far behind" in known_failure(paper) and known_failure(authors) is None
    assert authors["method"]["optimizer"] == optimizer and authors["method"]["step_size"] == 0.1

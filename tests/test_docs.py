"""The code in the README and the docs runs, and does what the text says."""

import inspect
import re
import runpy
import shlex
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rgm_sdrl
from rgm_sdrl import load
from rgm_sdrl.errors import InputError

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
pytestmark = [
    pytest.mark.filterwarnings("ignore::rgm_sdrl.errors.AmbiguousAlignmentWarning"),
    pytest.mark.usefixtures("no_figures"),
]


def run_page(page, folder, monkeypatch):
    monkeypatch.chdir(folder)
    script = folder / "page.py"
    script.write_text("\n".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)))
    return runpy.run_path(str(script))


@pytest.mark.slow
def test_the_readmes_examples(tmp_path, monkeypatch):
    names = run_page("README.md", tmp_path, monkeypatch)
    assert names["in_y"].shape == (1000, 10) and np.mean(names["predicted"] == names["y"]) > 0.9
    assert names["features"].shape == (178, 2) and set(names["samples"]["grape"]) == {0, 1, 2}
    assert names["parameters"].mean(0) == pytest.approx([60, 0.49], rel=0.12)


@pytest.mark.slow
def test_the_alignment_guide(tmp_path, monkeypatch):
    names = run_page("docs/aligning.md", tmp_path, monkeypatch)
    assert (names["partners"] == range(len(names["partners"]))).mean() > 0.8


def run_commands(page, command):
    """Each line of its shell blocks, where RUN_DIR is the run of the first."""
    first, *others = re.findall(r"^rgm-sdrl (.*)", (ROOT / page).read_text(), re.MULTILINE)
    answer = command("", *shlex.split(first), "trainer.steps=30")
    assert all(command(line.replace("RUN_DIR", str(answer.folder))).status == 0 for line in others)
    return answer


@pytest.mark.slow
def test_the_sampling_guide(tmp_path, monkeypatch):
    names = run_page("docs/sampling.md", tmp_path, monkeypatch)
    real = names["table"].query("kind == 'house'")["area"].mean()
    assert names["samples"].dtypes.equals(names["table"].dtypes) and names["houses"]["area"].mean() == pytest.approx(
        real, rel=0.05
    )


@pytest.mark.slow
def test_the_guide_to_sharing(command, tmp_path, monkeypatch):
    visits = run_page("docs/sharing.md", tmp_path, monkeypatch)["visits"]
    answer = run_commands("docs/sharing.md", command)
    assert re.search("```text\n(.*?)```", (ROOT / "docs/sharing.md").read_text(), re.DOTALL)[1] in answer.out
    shareable = pd.read_csv("shareable.csv")
    assert list(shareable) == list(visits) and not shareable["name"].isin(visits["name"]).any()
    assert shareable["patient_id"].nunique() == 500


def test_the_guide_to_h5ad_files(command, tmp_path, monkeypatch):
    pytest.importorskip("anndata")
    names = run_page("docs/cell-labels.md", tmp_path, monkeypatch)
    run_commands("docs/cell-labels.md", command)
    for labels in (names["query"].obs["cell_type"], pd.read_csv("labels.csv")["label"]):
        assert np.mean(labels == names["truth"]["query"]) > 0.9


@pytest.mark.slow
def test_the_guide_to_a_vector_index(command, tmp_path, monkeypatch):
    names = run_page("docs/vector-index.md", tmp_path, monkeypatch)
    run_commands("docs/vector-index.md", command)
    assert np.mean(names["found"] == range(100)) > 0.8 and np.load("moved.npy").shape == (600, 96)


@pytest.mark.parametrize(
    "name", ["RGMAligner", "RGMSampler", "Posterior", "SDRL", "ConvexRGM", "SIR", "Trainer", "gromov_bounds"]
)
def test_a_docstring_lists_every_parameter_in_order(name):
    described = inspect.getdoc(getattr(rgm_sdrl, name)).split("Parameters:\n")[1].split("\n\n")[0]
    assert re.findall(r"^    (\w+)", described, re.MULTILINE) == list(
        inspect.signature(getattr(rgm_sdrl, name)).parameters
    )


@pytest.mark.slow
def test_the_reduction_guide(tmp_path, monkeypatch):
    names = run_page("docs/reducing.md", tmp_path, monkeypatch)
    assert names["accuracy"] > 0.93 and (names["reopened"].transform(names["X_test"]) == names["features"]).all()


@pytest.fixture
def guide(tmp_path, monkeypatch):
    """The extension guide's text, with its files written to an importable folder."""
    text = (ROOT / "docs/extending.md").read_text()
    for name, content in re.findall(r"`(\S+)`:\n\n```\w+\n(.*?)```", text, re.DOTALL):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    for module in ("mine", "lengths"):  # the last release's guide has modules of the same names
        monkeypatch.delitem(sys.modules, module, raising=False)
    return text


@pytest.mark.slow
def test_the_guides_term_changes_the_fit(guide, command):
    names = runpy.run_path("lengths.py", run_name="__main__")
    X, Y = names["X"], names["Y"]
    unweighted = rgm_sdrl.RGMAligner(terms=[names["KeepLength"](weight=0.0)], random_state=0).fit(X, Y)
    assert names["values"]["length_error"] < min(0.05, unweighted.evaluate(X, Y)["length_error"] / 2)
    term = re.search(r"`'(method.terms=.*)'`", guide)[1]
    assert "length_error" in command("method=rgm dataset=gaussian budget=smoke", term).result["metrics"]


@pytest.mark.slow
def test_the_guides_initializer_wins(guide, command):
    names = runpy.run_path("axes.py", run_name="__main__")
    assert "principal axes" in names["aligner"].origin_
    np.testing.assert_allclose(names["aligner"].transform(names["X"]), names["Y"], atol=1e-3)
    np.save("x.npy", names["X"])
    np.save("y.npy", names["Y"])
    init = re.search(r"`'(method.init=.*)'`", guide)[1]
    run = command("method=rgm dataset=pair dataset.x=x.npy dataset.y=y.npy", init)
    assert "principal axes" in load(run.folder).origin_


@pytest.mark.slow
def test_the_guides_commands_use_its_cost_network_discrepancy_and_method(guide, command):
    lines = re.findall(r"PYTHONPATH=. rgm-sdrl (.*)", guide)
    with_cost, with_network, sweep = (command("", *shlex.split(line)) for line in lines)
    sampler = load(with_cost.folder)
    assert sampler.model_.name == "networks"
    with pytest.raises(InputError, match="your own Cauchy"):
        sampler.evaluate(sampler.sample(9))

    sampler = load(with_network.folder, network=partial(runpy.run_path("gated.py")["gated"], hidden=16))
    with pytest.raises(InputError, match="your own Moments"):
        sampler.evaluate(sampler.sample(9))
    assert len(sweep.folders) == 2 and sweep.result["metrics"]["rmse"] < 1


@pytest.mark.slow
def test_the_guides_discrepancy_and_network_serve_sdrl(guide):
    x = np.random.default_rng(0).normal(size=(600, 4))
    parts = {"network": runpy.run_path("gated.py")["gated"], "discrepancy": runpy.run_path("moments.py")["Moments"]()}
    model = rgm_sdrl.SDRL(1, **parts, gaussianize=False, random_state=0).fit(x, x[:, 0] ** 2)
    features = model.transform(x)[:, 0]
    assert np.corrcoef(model.predict(x), x[:, 0] ** 2)[0, 1] > 0.9
    assert features.mean() == pytest.approx(0, abs=0.2) and features.std() == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.slow
def test_the_guide_to_shapes_and_graphs(command, tmp_path, monkeypatch):
    names = run_page("docs/shapes.md", tmp_path, monkeypatch)
    assert np.median(np.linalg.norm(names["positions"] - names["bent"], axis=1)) < 0.25
    truth = [f"user{node * 7 % 300}" for node in range(300)]
    run_commands("docs/shapes.md", command)
    assert np.mean(names["names"] == truth) > 0.95 and pd.read_csv("matches.csv")["match"].eq(truth).mean() > 0.95


@pytest.mark.slow
def test_the_guide_to_tissue_slices(tmp_path, monkeypatch):
    names = run_page("docs/slices.md", tmp_path, monkeypatch)
    kept = names["kept"]
    assert np.linalg.norm(names["in_y"][kept] - names["y"], axis=1).mean() < 0.5
    assert np.mean(names["overlaps"] == kept) > 0.9


@pytest.mark.slow
def test_the_guide_to_inference(command, tmp_path, monkeypatch):
    names = run_page("docs/inference.md", tmp_path, monkeypatch)
    low, high = names["samples"].quantile([0.005, 0.995]).to_numpy()
    assert (low < [0.7, 300]).all() and (high > [0.7, 300]).all() and names["checks"]["contraction"].min() > 0.6
    assert names["check"].p_value > 0.05 and names["of_four"][:, 1].mean() == pytest.approx(4 / 6, abs=0.05)
    np.testing.assert_allclose(names["checks"][["coverage_50", "coverage_90"]], [[0.5, 0.9]] * 3, atol=0.07)
    run_commands("docs/inference.md", command)
    assert pd.read_csv("posterior.csv")["rate"].between(0.1, 1.5).sum() == 10_000

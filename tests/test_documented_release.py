"""What release 0.2.0's manual shows still works. The fixture is that manual: never edit it to make a test pass."""

import inspect
import re
import runpy
import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from hydra import compose, initialize_config_dir
from hydra.utils import get_object, instantiate
from omegaconf import open_dict
from sklearn.datasets import load_wine

from rgm_sdrl import SDRL
from rgm_sdrl.experiments.building import build_estimator
from rgm_sdrl.experiments.config import CONF, options, register_presets, resolve
from rgm_sdrl.sdrl.settings import Settings

MANUAL = Path(__file__).parent / "fixtures" / "documented-0.2.0"
SHOWN = yaml.safe_load((MANUAL / "overrides.yaml").read_text())
# The changelog's upgrade step: method.model=flow takes the place of discrepancy=kl.
SHOWN["options"]["discrepancy"].remove("kl")
SHOWN["lines"] = [line.replace("discrepancy=kl", "method.model=flow") for line in SHOWN["lines"]]
pytestmark = [
    pytest.mark.filterwarnings("ignore::rgm_sdrl.errors.AmbiguousAlignmentWarning"),
    pytest.mark.usefixtures("no_figures"),
]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (MANUAL / f"{page}.md").read_text(), re.DOTALL)


def run_python(page):
    """The page's examples as one program, in the current folder. Returns its variables."""
    Path("page.py").write_text("\n".join(blocks(page, "python")))
    return runpy.run_path("page.py")


def as_arguments(line):
    """A line of a shell block as arguments of rgm-sdrl, at smoke size. A make target is what the Makefile runs."""
    program, *words = shlex.split(line.removeprefix("PYTHONPATH=. "), comments=True)
    if program == "make":
        target, *variables = words
        launcher = [word.replace("LAUNCHER", "hydra/launcher") for word in variables if word.startswith("LAUNCHER=")]
        words = {"run": ["method=rgm", "dataset=mnist"], "report": ["report"]}.get(target, ["reproduce", target])
        words += launcher
    trains = words[0] == "reproduce" or any(word.startswith("method=") for word in words)
    if not trains:
        return words
    return [word for word in words if not word.startswith("trainer.steps=")] + ["budget=smoke"]


def shell_lines(page):
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    # CI runs `make all` at smoke size itself, which takes minutes.
    return [line for line in lines if not line.startswith(("make test", "make all"))]


def run_shell(lines, command, run=None):
    """RUN_DIR and SWEEP_DIR stand for the latest run and sweep."""
    places = {"RUN_DIR": run}
    for line in lines:
        words = [places.get(word, word) for word in as_arguments(line)]
        answer = command("", *words)
        assert answer.status == 0, f"{line}: {answer.err}"
        if "-o" in words:
            assert Path(words[words.index("-o") + 1]).stat().st_size
        if "-m" in words:
            places["SWEEP_DIR"] = answer.sweep
        if answer.folders:
            places["RUN_DIR"] = answer.folders[0]


@pytest.fixture
def users_files(command):
    """The files that the commands name, in the folder where they run."""
    rng = np.random.default_rng(0)
    load_wine(as_frame=True).frame.rename(columns={"target": "quality"}).to_csv("wine.csv", index=False)
    species = rng.choice(["Adelie", "Gentoo"], 200)
    mass = rng.normal(4000, 300, 200) + 1000 * (species == "Gentoo")
    pd.DataFrame({"species": species, "mass": mass, "bill": rng.normal(40, 3, 200)}).to_csv("penguins.csv", index=False)
    for name in ("atac", "rna", "x", "y", "new"):
        pd.DataFrame(rng.gamma([1, 3, 9], size=(100, 3)), columns=list("abc")).to_csv(f"{name}.csv", index=False)


@pytest.mark.parametrize("group", SHOWN["options"])
def test_every_option_is_there_and_every_component_builds(group):
    assert set(SHOWN["options"][group]) <= set(options(group))
    if group in ("cost", "discrepancy", "network", "optimizer"):
        for name in set(SHOWN["options"][group]) - {"default", "same"}:
            node = yaml.safe_load((CONF / group / f"{name}.yaml").read_text())
            stated = {key: value for key, value in node.items() if value is not None}
            assert isinstance(instantiate(stated, _convert_="all"), get_object(node["_target_"]))


@pytest.mark.parametrize("dataset", SHOWN["dataset_keys"])
def test_every_key_of_a_data_set_reaches_its_loader(dataset):
    node = yaml.safe_load((CONF / "dataset" / f"{dataset}.yaml").read_text())
    assert set(SHOWN["dataset_keys"][dataset]) <= set(node)
    inspect.signature(get_object(node.pop("_target_"))).bind(**node)


@pytest.mark.slow
@pytest.mark.parametrize("line", SHOWN["lines"], ids=lambda line: line[:60])
def test_overrides_compose_and_build(line):
    words = line.split()
    register_presets()
    with initialize_config_dir(str(CONF), version_base="1.3"):
        composed = compose("config", words, return_hydra_config=True)
    with open_dict(composed):
        choices = dict(composed.pop("hydra").runtime.choices)
    config = resolve(composed, choices, words)
    model = build_estimator(config, two_clouds=choices["dataset"] in ("pair", "segment_circle"))
    for word in words:
        key, _, value = word.partition("=")
        if key.startswith("method.") and value != "null":
            assert getattr(model, key.removeprefix("method.")) == yaml.safe_load(value)
    if isinstance(model, SDRL):
        Settings.of(model, images=True, classes=True)  # which refuses an option that is invalid or unused
    assert isinstance(model, get_object(config["method"]["_target_"]))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("page", "holds"),
    [
        ("README", lambda names: np.mean(names["predicted"] == names["y"]) > 0.9 and len(names["samples"]) == 1000),
        ("aligning", lambda names: np.mean(names["partners"] == range(len(names["partners"]))) > 0.8),
        ("reducing", lambda names: names["accuracy"] > 0.93),
        ("sampling", lambda names: set(names["houses"]["kind"]) == {"house"}),
    ],
    ids=["README", "aligning", "reducing", "sampling"],
)
def test_a_pages_python_examples(page, holds, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert holds(run_python(page))


@pytest.mark.slow
@pytest.mark.usefixtures("users_files")
@pytest.mark.parametrize("page", ["README", "aligning", "configuration", "reducing", "sampling", "sweeps"])
def test_a_pages_commands(page, command):
    run_shell(shell_lines(page), command)


@pytest.mark.slow
@pytest.mark.usefixtures("users_files")
def test_the_commands_that_apply_a_run(command):
    transform, inverse, predict, match, sample = shell_lines("files")
    runs = {
        "method=rgm dataset=pair dataset.x=x.csv dataset.y=y.csv": [match],
        "method=rgm dataset=table dataset.path=x.csv": [transform, inverse, sample],
        "method=sdrl dataset=table dataset.path=x.csv dataset.target=c": [transform, predict],
    }
    for training, lines in runs.items():
        run_shell(lines, command, command(training, "budget=smoke").folder)


@pytest.mark.slow
def test_the_guide_to_a_vector_index(command):
    assert np.mean(run_python("vector-index")["found"] == range(100)) > 0.8
    run_shell(shell_lines("vector-index"), command)


@pytest.mark.slow
def test_the_guide_to_h5ad_files(command):
    pytest.importorskip("anndata")
    names = run_python("cell-labels")
    assert np.mean(names["query"].obs["cell_type"] == names["truth"]["query"]) > 0.9
    run_shell(shell_lines("cell-labels"), command)


@pytest.mark.slow
def test_the_extension_guide(command, tmp_path, monkeypatch):
    text = (MANUAL / "extending.md").read_text()
    for name, content in re.findall(r"`(\S+)`:\n\n```\w+\n(.*?)```", text, re.DOTALL):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content)
    monkeypatch.syspath_prepend(tmp_path)
    for module in ("mine", "lengths"):  # today's guide has modules of the same names
        monkeypatch.delitem(sys.modules, module, raising=False)
    run_shell(shell_lines("extending"), command)
    assert runpy.run_path("lengths.py", run_name="__main__")["values"]["length_error"] < 0.05
    term = re.search(r"`'(method.terms=.*)'`", text)[1]
    assert "length_error" in command("method=rgm dataset=gaussian budget=smoke", term).result["metrics"]
    for module in ("mine", "lengths"):
        sys.modules.pop(module, None)

"""The results that come with the package: whole, in step with the docs, and in support of the verdicts."""

import re
import shutil
from pathlib import Path

import pytest

from rgm_sdrl.errors import InputError
from rgm_sdrl.experiments.identity import METHOD_VERSIONS, method_version
from rgm_sdrl.experiments.reports import recorded as module
from rgm_sdrl.experiments.reports.claims import claims
from rgm_sdrl.experiments.reports.recorded import Recorded
from rgm_sdrl.experiments.store import Run
from scripts.update_results import PAGES, rewritten

NEVER_RUN = {"sdrl-table2"}


@pytest.fixture(scope="module")
def recorded():
    return Recorded()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_docs_show_the_recorded_results(page, recorded):
    """If this fails, run python -m scripts.update_results."""
    text = page.read_text(encoding="utf-8")
    assert "<!-- end -->" in text and rewritten(text, recorded) == text


def test_every_cell_of_the_papers_has_a_result_and_is_in_the_docs(recorded):
    page = PAGES[1].read_text(encoding="utf-8")
    for name, target in recorded.targets.items():
        if target.paper and name not in NEVER_RUN:
            assert len(target.done()) == len(target.cells), name
            assert f"<!-- {name} -->" in page, name
            statuses = {cell.status for table in recorded.tables(name) for _, row in table.rows for cell in row}
            assert statuses <= {"finished", "diverged", "blank"}, name


def test_each_run_names_its_commit_and_versions_and_no_path(recorded):
    for run in recorded.runs:
        assert re.fullmatch("[0-9a-f]{7,}", run.result["commit"]) and "torch" in run.result["versions"]
        assert not re.search(r'["=]/', (run.folder / "result.json").read_text(encoding="utf-8"))
        assert run.result["data"]["source"] in ("full", "simulated")


def test_a_run_of_an_edited_clone_is_not_recorded(recorded, tmp_path, monkeypatch):
    monkeypatch.setattr(module, "RESULTS", tmp_path / "results")
    run = Run(recorded.runs[0].folder)
    run.result["commit"] += "-dirty"
    with pytest.raises(InputError, match="clean commit"):
        module.record(run)


def test_each_claim_has_a_verdict_and_its_evidence(recorded):
    for claim in claims(recorded):
        assert claim.verdict in ("true", "partly true", "false", "untested") and "{" not in claim.evidence
        assert set(claim.targets) <= set(recorded.targets) and bool(claim.targets) == (claim.verdict != "untested")


def test_rgm_on_mnist_reaches_the_published_cost_and_keeps_the_digits_apart(recorded):
    cost, accuracy = (recorded.cell("rgm-bounds", 3, "median", column) for column in ("cost", "5-NN accuracy"))
    assert cost.runs == 3 and all(entry.run.result["steps"] == 79_000 for entry in cost.entries)
    assert cost.mean <= 0.36 and accuracy.mean >= 0.87


def test_the_report_sets_a_users_run_beside_the_recorded_one(recorded, command):
    (entry, *_) = recorded.cell("rgm-table1", 1, "cost", "λ = 1").entries
    folder = shutil.copytree(entry.run.folder, Path("outputs/runs") / entry.run.folder.name)
    module.write_result(folder, entry.run.result | {"metrics": entry.run.metrics | {"cost": 12.345}})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("rgm_sdrl.experiments.reports.targets.Target.draw", lambda _: None)
        assert command("report").status == 0
    page = " ".join(Path("outputs/report.html").read_text(encoding="utf-8").split())
    assert f"<th>cost</th> <td>{recorded.cell('rgm-table1', 1, 'cost', 'λ = 1').ours()}</td>" in page
    assert "<th>cost, yours</th> <td>12.345</td>" in page and ">missing<" not in page.split('id="posterior')[0]
    assert page.index("Verdict") < page.index('id="rgm-') < page.index('id="sdrl-table') < page.index('id="posterior')


def test_a_new_version_outdates_all_but_the_set_ups_that_it_left_alone(recorded, monkeypatch):
    run = next(run for run in recorded.runs if run.folder.name.startswith("sdrl-model_a"))
    default = run.config | {"method": run.config["method"] | {"recipe": "direct"}}
    assert method_version(run.config) == run.result["method_version"] < method_version(default)
    monkeypatch.setitem(METHOD_VERSIONS, "SDRL", 99)
    assert not Run(run.folder).is_current

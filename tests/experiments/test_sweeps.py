import json
import statistics
from pathlib import Path

import pandas as pd
import pytest

SWEEP = "-m method=rgm dataset=segment_circle trainer.steps=30 trainer.device=cpu"


def metrics(root):
    return {path.parent.name: json.loads(path.read_text())["metrics"] for path in Path(root).glob("runs/*/result.json")}


@pytest.mark.slow
def test_a_failing_job_stops_no_other_and_keeps_its_traceback(command, no_figures):
    answer = command(SWEEP, "method.lam=1,abc,100", "seed=0,1")
    assert answer.status == 1 and len(answer.folders) == 4 and "4 of 6 jobs finished" in answer.out
    failures = [line for line in answer.err.splitlines() if line.startswith("failed: ")]
    assert len(failures) == 2 and all("method.lam=abc" in line for line in failures)
    assert "in check_number" in (answer.sweep / "2" / "traceback.txt").read_text()

    report = command("report", answer.sweep)
    costs = [json.loads((folder / "result.json").read_text())["metrics"]["cost"] for folder in answer.folders[2:]]
    assert (
        f"{statistics.mean(costs):.4g} ± {statistics.stdev(costs):.2g}" in report.out
        and "| abc | 0 of 2 |" in report.out
    )
    assert len(pd.read_csv(answer.sweep / "report.csv")) == 6 and (answer.sweep / "report.png").stat().st_size


@pytest.mark.slow
def test_a_sweep_over_methods_and_data_sets_takes_their_keys(command, no_figures):
    answer = command("-m method=sir,save dataset=model_a,model_b method.n_slices=5 dataset.folds=2 dataset.n=100")
    assert answer.status == 0 and "4 of 4 jobs finished" in answer.out and len(set(answer.folders)) == 4


def test_a_job_that_exits_does_not_end_the_sweep(command):
    answer = command(
        "-m method=gw dataset=segment_circle ~dataset.n ~dataset.geometry dataset._target_=sys.exit seed=0,1"
    )
    assert answer.status == 1 and answer.err.count("failed: ") == 2


@pytest.mark.slow
def test_results_do_not_depend_on_the_launcher(command, spawn, no_figures):
    assert command(SWEEP, "method.lam=100").status == 0
    for launcher in ("joblib", "submitit_local"):
        process = spawn(SWEEP, "method.lam=-1,100", f"hydra/launcher={launcher}", f"output_root={launcher}")
        out, err = process.communicate()
        assert process.returncode == 1 and "1 of 2 jobs finished" in out and "failed: " in err
        assert metrics(launcher) == metrics("outputs")


def wandb_records(folder):
    from wandb.proto.wandb_internal_pb2 import Record

    content, position, pending = next(folder.glob("*.wandb")).read_bytes(), 7, b""
    while position + 7 <= len(content):  # LevelDB's log: blocks of 32 KiB, and records in parts
        if 32768 - position % 32768 < 7:
            position += 32768 - position % 32768
        length, kind = int.from_bytes(content[position + 4 : position + 6], "little"), content[position + 6]
        pending += content[position + 7 : position + 7 + length]
        position += 7 + length
        if kind in (1, 4):
            yield Record.FromString(pending)
            pending = b""


@pytest.fixture
def wandb_offline(monkeypatch, tmp_path):
    for name in ("WANDB_CACHE_DIR", "WANDB_CONFIG_DIR", "WANDB_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "wandb-home"))
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    wandb = pytest.importorskip("wandb")
    yield wandb
    wandb.teardown()


@pytest.mark.slow
def test_wandb_gets_one_run_a_job_grouped_by_sweep(command, wandb_offline):
    answer = command(SWEEP, "method.lam=1,100", "logger=wandb")
    wandb_offline.teardown()
    folders = sorted(Path("outputs/wandb").glob("offline-run-*"))
    assert len(folders) == 2
    for folder in folders:
        records = list(wandb_records(folder))
        run = next(record.run for record in records if record.HasField("run"))
        assert run.run_group == answer.sweep.name and "method" in {item.key for item in run.config.update}
        logged = [item.key or item.nested_key[0] for record in records for item in record.history.item]
        assert logged.count("train/lagrangian") == 30 and "figures/training" in logged
        summary = {item.key: item.value_json for record in records for item in record.summary.update}
        assert float(summary["cost"]) == metrics("outputs")[run.display_name]["cost"]


@pytest.mark.slow
def test_a_resumed_job_keeps_its_wandb_run(command, wandb_offline, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("rgm_sdrl.experiments.runner.draw_run", interrupt)
        assert command(SWEEP, "logger=wandb").status == 130
    identity = json.loads((command(SWEEP, "logger=wandb").folder / "wandb.json").read_text())["id"]
    wandb_offline.teardown()
    records = Path("outputs/wandb").glob("offline-run-*/*.wandb")
    assert [record.name for record in records] == [f"run-{identity}.wandb"] * 2


@pytest.mark.slow
@pytest.mark.parametrize("broken", ["wandb.init", "wandb.Run.log", "wandb.Image"])
def test_a_wandb_failure_loses_no_run(broken, command, wandb_offline, monkeypatch):
    monkeypatch.setattr(broken, lambda *_, **__: 1 / 0)
    answer = command(SWEEP, "logger=wandb")
    assert answer.result["status"] == "finished" and answer.err.count("wandb failed") == 1

"""Typos, outages, dead jobs and other machines' habits, each against a local stand-in."""

import http.server
import json
import os
import signal
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rgm_sdrl.drawing import canvas
from rgm_sdrl.training.loop import _Loop

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_figures")]
RUN = "method=rgm dataset=segment_circle trainer.steps=20 trainer.device=cpu"
QUICK = "method=gw dataset=segment_circle"


def test_a_forced_run_that_is_interrupted_goes_on(command, monkeypatch):
    first, original = command(RUN).result, _Loop._take_snapshot
    with monkeypatch.context() as patch:
        patch.setattr(
            _Loop,
            "_take_snapshot",
            lambda loop: signal.raise_signal(signal.SIGTERM) if loop.history.step == 7 else original(loop),
        )
        assert command(RUN, "force=true").status == 130
    resumed = command(RUN, "force=true")
    assert "Resuming from step 7" in resumed.err and resumed.result["metrics"] == first["metrics"]
    assert len(os.listdir("outputs/replaced")) == 1
    assert "Moved the earlier run" in command(RUN, "force=true").err


@pytest.mark.parametrize("words", ['output_root="~/res"', "-m output_root=~/res"])
def test_a_tilde_is_the_home_folder(words, command, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    assert command(f"{QUICK} {words}").folder.is_relative_to(tmp_path / "home" / "res") and not Path("~").exists()
    assert "1 run(s)" in command("list output_root=~/res").out


@pytest.mark.parametrize("file", ["model/weights.safetensors", "model/model.json", "figure_data.npz"])
def test_a_finished_run_that_is_damaged_says_so(file, command):
    os.truncate(command(RUN).folder / file, 50)
    assert command(RUN).refused("damaged", "force=true")


def test_an_interrupted_sweep_reports_the_jobs_that_never_started(command, monkeypatch):
    monkeypatch.setattr("rgm_sdrl.experiments.runner.draw_run", lambda _: signal.raise_signal(signal.SIGTERM))
    assert command(f"-m {QUICK} dataset.n=10,20 seed=range(2)").status == 130
    report = command("report", *Path("outputs/sweeps").iterdir()).out
    assert report.count("never started") == 3 and "| 10 | 0 of 2 |" in report and "| 20 | 0 of 2 |" in report


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("+sede=3", "did you mean seed"),
        ("+trainer.stepz=3", "no setting 'stepz'"),
        ("+dataset.foo=1", "no setting 'foo'"),
        ("+network.foo=1", "no setting 'foo'"),
        ("seed=99999999999", "below 4294967296"),
        ("++dataset.seed=99999999999", "below 4294967296"),
        ("network.hidden=[100000,100000]", "narrow network.hidden"),
        ("method.lam=${a}", "write ${ as"),
    ],
)
def test_a_mistyped_setting_is_refused_in_one_line(override, words, command):
    assert command(RUN, override).refused(words)


def test_an_added_key_and_a_column_named_like_an_interpolation_still_work(command):
    assert command(QUICK, "+rows=12", "dataset.n=${rows}").result["data"]["rows"] == [12, 12]
    with pytest.warns(UserWarning, match="nothing reads"):
        assert command(QUICK, "+note=first").status == 0
    pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)), columns=["p", "q", "${a}"]).to_csv("t.csv", index=False)
    assert "rmse" in command("method=pca dataset=table dataset.path=t.csv", r"dataset.target='\${a}'").result["metrics"]


def test_a_label_that_no_font_can_draw_is_named():
    with pytest.warns(UserWarning, match="show as boxes"):
        canvas.literal("\U00013000")  # an Egyptian hieroglyph


def test_a_dead_job_hides_no_other(spawn, tmp_path, monkeypatch):
    (tmp_path / "fatal.py").write_text(
        "import os\nfrom rgm_sdrl.datasets.simulated import segment_circle\n"
        "def load(n, **_):\n    return os.kill(os.getpid(), 9) if n == 10 else segment_circle(n)"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    out, err = spawn(
        f"-m {QUICK} dataset._target_=fatal.load dataset.n=10,20 hydra/launcher=submitit_local"
    ).communicate()
    assert "1 of 2 jobs finished" in out and err.count("lost: ") == 1 and "the launcher" not in err


def test_a_pipe_with_windows_code_page(spawn, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    process = spawn("reproduce rgm-table2 budget=smoke method.lam=1 method.solver=structured")
    process.stdout.reconfigure(encoding="cp1252")
    assert "\\u03bb = 1" in process.communicate()[0] and process.returncode == 0


class Outage(http.server.BaseHTTPRequestHandler):
    """Lets a wandb run start, and answers 503 to all that it sends afterwards."""

    def do_POST(self):
        request = self.rfile.read(int(self.headers["Content-Length"]))
        bucket = {"id": "1", "name": "run", "project": {"name": "p", "entity": {"name": "e"}}}
        answer = {"viewer": {"id": "1", "entity": "e"}, "upsertBucket": {"bucket": bucket, "inserted": True}}
        self.server.refused += (down := "graphql" not in self.path or b"RunFiles" in request)
        self.send_response(503 if down else 200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"data": answer}).encode())

    def log_message(self, *_):
        pass


def test_a_wandb_outage_holds_up_no_job(command, monkeypatch, tmp_path):
    import wandb

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Outage)
    server.refused = 0
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    settings = {"BASE_URL": f"http://127.0.0.1:{server.server_port}", "API_KEY": "0" * 40, "ERROR_REPORTING": "false"}
    for name, value in (settings | dict.fromkeys(("CACHE_DIR", "CONFIG_DIR", "DATA_DIR"), str(tmp_path))).items():
        monkeypatch.setenv(f"WANDB_{name}", value)
    monkeypatch.setattr("rgm_sdrl.experiments.tracking.FINISH_SECONDS", 2.0)
    try:
        answer = command(RUN, "logger=wandb")
    finally:
        wandb.teardown()
        server.shutdown()
        server.server_close()
    assert answer.result["status"] == "finished" and "wandb failed" in answer.err and server.refused

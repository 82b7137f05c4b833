import gc
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from rgm_sdrl import cli

ROOT = Path(__file__).parents[1]
DATA = os.environ.get("RGM_SDRL_DATA")

# The compiler would spend most of its time on probing the processor.
os.environ.setdefault("TORCHINDUCTOR_VEC_ISA_OK", "0")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--device", default="cpu", help="where the tests that take a device run: cpu, cuda or mps")


def pytest_collection_finish():
    gc.freeze()  # or each collection walks through all of torch and pandas


@pytest.fixture
def device(request):
    return request.config.getoption("--device")


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    """No test sees the user's data folder, and every download beyond loopback fails at once."""
    monkeypatch.setenv("RGM_SDRL_DATA", str(tmp_path / "data"))
    for name in ("http_proxy", "https_proxy"):
        monkeypatch.setenv(name, "http://127.0.0.1:9")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("urllib.request._opener", None)  # it remembers the proxies


@pytest.fixture
def real_data(offline, monkeypatch):
    if not DATA:
        pytest.skip("RGM_SDRL_DATA is not set")
    monkeypatch.setenv("RGM_SDRL_DATA", DATA)
    return Path(DATA)


@dataclass
class Answer:
    status: int
    out: str
    err: str

    @property
    def folders(self):
        return [Path(line.removeprefix("run: ")) for line in self.out.splitlines() if line.startswith("run: ")]

    @property
    def folder(self):
        assert self.status == 0, self.err
        return self.folders[0]

    @property
    def result(self):
        return json.loads((self.folder / "result.json").read_text())

    @property
    def sweep(self):
        return Path(self.out.split("rgm-sdrl report ")[1].strip())

    def refused(self, *words):
        """One line of error, naming `words`, and a non-zero exit."""
        assert self.status != 0
        assert "Traceback" not in self.err
        last = self.err.splitlines()[-1]
        assert last.startswith("error: ") and self.err.count("error: ") == 1
        assert all(word in last for word in words), last
        return True


@pytest.fixture
def command(capsys, monkeypatch, tmp_path):
    """The command line, in this process and in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more):
        capsys.readouterr()
        status = cli.run([*line.split(), *map(str, more)])
        return Answer(status, *capsys.readouterr())

    return run


@pytest.fixture
def spawn(tmp_path):
    """The command line, in a process of its own."""
    processes = []

    def start(line, *more):
        words = [sys.executable, str(ROOT / "run.py"), *line.split(), *map(str, more)]
        processes.append(
            subprocess.Popen(words, cwd=tmp_path, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        )
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.communicate()


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing takes most of a short run's time."""
    monkeypatch.setattr("rgm_sdrl.experiments.runner.draw_run", lambda _: None)

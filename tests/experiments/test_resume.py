import errno
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock

from rgm_sdrl import storage
from rgm_sdrl.training.loop import _Loop

pytestmark = pytest.mark.usefixtures("no_figures")
CPU = "trainer.device=cpu "
RUNS = {
    "rgm": CPU + "method=rgm dataset=mnist dataset.source=sample budget=smoke trainer.batch_size=16 trainer.steps=60",
    "aligner": CPU
    + "method=rgm dataset=gaussian preset=rgm dataset.n=100 method.n_init=2 trainer.steps=60 trainer.batch_size=16",
    "flow": CPU + "method=sdrl dataset=model_a dataset.n=500 recipe=printed trainer.steps=60",
    "rounds": CPU + "method=rgm dataset=table dataset.path=rows.csv trainer.steps=60 trainer.batch_size=16",
    "consensus": CPU
    + "method=rgm dataset=gaussian preset=rgm dataset.n=60 method.init=consensus method.n_init=2 "
    + "method.unbalanced=true method.preprocess=rows trainer.steps=60",
    "nested": CPU
    + "method=sdrl dataset=digits method.n_components=auto trainer.steps=60 trainer.batch_size=16 compare=false",
    "stopping": CPU + "method=sdrl dataset=digits trainer.steps=60 trainer.batch_size=16 compare=false",
    "images": CPU + "method=sdrl dataset=moons budget=smoke method.augment=true trainer.batch_size=8 trainer.steps=30",
}


def outcome(folder):
    files = [(folder / name).read_bytes() for name in ("model/weights.safetensors", "history.csv")]
    return *files, json.loads((folder / "result.json").read_text())["metrics"]


def status(root="outputs"):
    (file,) = Path(root).glob("runs/*/result.json")
    return json.loads(file.read_text())["status"]


@pytest.fixture
def interrupted(command, monkeypatch):
    """Runs a command that gets a signal in the middle of a step."""

    def run(line, step, number=signal.SIGINT):
        original = _Loop._take_snapshot

        def signalling(loop):
            original(loop)
            if loop.history.step == step:
                os.kill(os.getpid(), number)

        with monkeypatch.context() as patch:
            patch.setattr(_Loop, "_take_snapshot", signalling)
            assert command(line).status == 130
        assert status() == "interrupted"
        return max(Path("outputs").glob("runs/*/checkpoints/*.safetensors"), key=os.path.getmtime)

    # A shell starts its background jobs with SIGINT ignored.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield run
    signal.signal(signal.SIGINT, inherited)


@pytest.mark.parametrize("name", RUNS)
@pytest.mark.slow
def test_signals_checkpoint_and_the_run_ends_bit_for_bit(name, command, interrupted):
    Path("rows.csv").write_text("a,b\n" + "".join(f"{n % 17 + n / 9},{'uv'[n % 17 > 5]}\n" for n in range(99)))
    steps = (7, 19) if name == "images" else (11, 42)
    interrupted(RUNS[name], steps[0])
    interrupted(RUNS[name], steps[1], signal.SIGTERM)
    resumed = command(RUNS[name])
    assert f"Resuming from step {steps[1]} of" in resumed.err and not (resumed.folder / "checkpoints").exists()
    assert outcome(resumed.folder) == outcome(command(RUNS[name], "output_root=unbroken").folder)


# Dies at the worst moment: a new checkpoint is written, and is about to take the old one's place.
KILLED_WHILE_SAVING = """
import os, signal, sys
from rgm_sdrl import cli

saves_left, replace = int(sys.argv[1]), os.replace

def replace_or_die(source, target):
    global saves_left
    saves_left -= "checkpoints" in str(target)
    if saves_left == 0:
        os.kill(os.getpid(), signal.SIGKILL)
    replace(source, target)

os.replace = replace_or_die
cli.run(sys.argv[2:])
"""


@pytest.mark.slow
@pytest.mark.parametrize(("name", "fatal_saves"), [("aligner", [31]), ("flow", [2, 17])])
def test_sigkill_in_the_middle_of_saving(name, fatal_saves, command):
    line = RUNS[name]
    for save in fatal_saves:
        words = [sys.executable, "-c", KILLED_WHILE_SAVING, str(save), *line.split(), "checkpoint_seconds=0"]
        assert subprocess.run(words, capture_output=True).returncode == -signal.SIGKILL
        assert status() == "interrupted"
    resumed = command(line)
    assert "Resuming" in resumed.err
    assert outcome(resumed.folder) == outcome(command(line, "output_root=unbroken").folder)


@pytest.mark.parametrize(
    "harm", [lambda b: b[: len(b) // 2], lambda b: b[:-1] + bytes([b[-1] ^ 1])], ids=["cut", "flipped"]
)
@pytest.mark.slow
def test_a_damaged_checkpoint_is_set_aside(harm, command, interrupted):
    checkpoint = interrupted(RUNS["flow"], 30)
    checkpoint.write_bytes(harm(checkpoint.read_bytes()))
    resumed = command(RUNS["flow"])
    assert "is damaged" in resumed.err
    assert outcome(resumed.folder) == outcome(command(RUNS["flow"], "output_root=unbroken").folder)


def test_a_newer_checkpoint_is_refused_and_kept(command, interrupted):
    checkpoint = interrupted(RUNS["flow"], 10)
    checkpoint.write_bytes(checkpoint.read_bytes().replace(rb"\"format\": 1", rb"\"format\": 2"))
    assert command(RUNS["flow"]).refused("format 2", "upgrade") and checkpoint.exists()


@pytest.mark.slow
def test_a_full_disk_loses_no_checkpoint(command, interrupted, monkeypatch):
    checkpoint = interrupted(RUNS["flow"], 30)
    before, write = checkpoint.read_bytes(), Path.write_bytes

    def nearly_full(path, content):
        if path.suffix != ".safetensors":
            return write(path, content)
        write(path, content[:100])
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", nearly_full)
        answer = command(RUNS["flow"])
    assert answer.refused("No space left") and "Cannot write a checkpoint" in answer.err
    assert checkpoint.read_bytes() == before and not list(Path().rglob(".partial*"))
    assert outcome(command(RUNS["flow"]).folder) == outcome(command(RUNS["flow"], "output_root=unbroken").folder)


@pytest.mark.slow
def test_two_processes_cannot_write_one_run(command, interrupted, spawn):
    name = interrupted(RUNS["flow"], 10).parents[1].name
    with FileLock(f"outputs/locks/{name}.lock"):
        second = spawn(RUNS["flow"])
        assert "another process is writing" in second.communicate()[1] and second.returncode == 1


def test_a_damaged_or_newer_result_is_refused_and_never_overwritten(command):
    line = "method=gw dataset=segment_circle"
    result = command(line).folder / "result.json"
    storage.write_text(result, '{"format": 99}')
    assert command(line).refused("format 99")
    storage.write_text(result, '{"format": 1, "sta')
    assert command(line).refused("damaged", "force=true") and "unreadable" in command("list").out
    assert command(line, "force=true").result["status"] == "finished"

"""The function that Hydra calls for each job. A failure is recorded, so that it never ends a sweep."""

import os
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode

from rgm_sdrl import storage
from rgm_sdrl.errors import MissingDataError
from rgm_sdrl.experiments.config import resolve
from rgm_sdrl.experiments.gpus import SharedGPUs
from rgm_sdrl.experiments.messages import explain, is_expected, speak_plainly
from rgm_sdrl.experiments.store import Job
from rgm_sdrl.progress import showing


def _interrupt(*_: Any) -> None:
    raise KeyboardInterrupt


@contextmanager
def _sigterm_as_interrupt() -> Iterator[None]:
    """Unless a launcher has its own plans for the signal."""
    ours = threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    if ours:
        signal.signal(signal.SIGTERM, _interrupt)
    try:
        yield
    finally:
        if ours:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)


def execute(composed: Any, jobs: list[Job], gpus: SharedGPUs | None) -> None:
    """A run without -m adds its job to `jobs`, since Hydra hands back no return value."""
    hydra = HydraConfig.get()
    folder = Path(hydra.runtime.output_dir) if hydra.mode == RunMode.MULTIRUN else None
    job = Job(list(hydra.overrides.task))
    speak_plainly()
    if folder:
        print(f"job {hydra.job.num}: {' '.join(job.overrides)}", flush=True)
    else:
        jobs.append(job)
    try:
        job.config = resolve(composed, dict(hydra.runtime.choices), job.overrides)
        if folder:
            job.write(folder / "job.json")
        from rgm_sdrl.experiments.runner import run_job

        if gpus:
            gpus.select()
        with _sigterm_as_interrupt(), showing(job.config["trainer"]["progress"] is True):
            print(run_job(job, folder.parent.name if folder else None).summary(), flush=True)
        job.status = "finished"
    except BaseException as error:
        # submitit exits from its signal handler once it has requeued the job.
        if isinstance(error, KeyboardInterrupt) or (
            isinstance(error, SystemExit) and "SUBMITIT_EXECUTOR" in os.environ
        ):
            job.status = "interrupted"
            job.error = "the same command continues it"
            raise
        job.status = "missing" if isinstance(error, MissingDataError) else "failed"
        job.error = explain(error)
        if folder:
            print(f"error: {job.error}", file=sys.stderr)
            with suppress(OSError):
                storage.write_text(folder / "traceback.txt", traceback.format_exc())
                job.traceback = str(folder / "traceback.txt")
        elif not is_expected(error):
            traceback.print_exc()
    finally:
        if folder:
            with suppress(OSError):  # a full disk leaves the job as lost
                job.write(folder / "job.json")

"""One run: instantiate, fit, evaluate, write."""

import logging
import math
import shutil
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import torch
import yaml
from filelock import FileLock, Timeout

from rgm_sdrl import storage
from rgm_sdrl.datasets.records import Clouds, Labelled
from rgm_sdrl.errors import DamagedFileError, DivergedError, InputError
from rgm_sdrl.experiments import provenance
from rgm_sdrl.experiments.building import build_estimator, load_data
from rgm_sdrl.experiments.caveats import known_failure, set_up_caveats, substitutions
from rgm_sdrl.experiments.config import Config
from rgm_sdrl.experiments.destinations import training_files
from rgm_sdrl.experiments.figures.of_run import draw_run
from rgm_sdrl.experiments.identity import method_version, run_name
from rgm_sdrl.experiments.messages import explain
from rgm_sdrl.experiments.store import Job, Run, write_figure_data, write_result
from rgm_sdrl.experiments.tasks import task_for
from rgm_sdrl.experiments.tasks.base import Task
from rgm_sdrl.experiments.tracking import Tracker
from rgm_sdrl.persistence.models import read_files
from rgm_sdrl.persistence.registry import can_save
from rgm_sdrl.training.devices import model_of
from rgm_sdrl.training.supervision import Supervision, supervised

log = logging.getLogger(__name__)


@contextmanager
def _locked(root: Path, name: str, wait: bool) -> Iterator[None]:
    """In a sweep a job waits, since two of its jobs may be the same run."""
    (root / "locks").mkdir(parents=True, exist_ok=True)
    lock = FileLock(root / "locks" / f"{name}.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        if not wait:
            raise InputError(f"another process is writing {root / 'runs' / name}; wait for it, or stop it") from None
        log.info("Waiting for the process that is writing %s.", name)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _earlier_run(folder: Path, force: bool, sweep: str | None) -> Run | None:
    """What the folder holds, after `force` has moved it aside. A forced run that was cut off goes on."""
    try:
        run = Run(folder) if (folder / "result.json").exists() else None
    except DamagedFileError:
        if not force:
            raise
        run = None
    requeued = run and sweep and run.result["sweep"] == sweep
    cut_off = run and run.status == "interrupted" and run.config.get("force")
    if force and folder.exists() and not (requeued or cut_off):
        aside = folder.parents[1] / "replaced" / f"{folder.name}-{time.time_ns()}"
        aside.parent.mkdir(exist_ok=True)
        folder.rename(aside)
        log.info("Moved the earlier run to %s.", aside)
        return None
    return run


def _check_whole(run: Run) -> None:
    if (run.folder / "model").exists():
        read_files(run.folder / "model")
    try:
        run.history, (run.folder / "figure_data.npz").exists() and run.arrays
    except (OSError, ValueError) as error:
        raise storage.damaged(run.folder) from error


def _device(estimator: Any) -> torch.device:
    trainer = getattr(estimator, "trainer", None)
    return trainer.torch_device() if trainer else torch.device("cpu")


def _unfinished_result(
    job: Job, data: Clouds | Labelled, checksum: str, estimator: Any, sweep: str | None
) -> dict[str, Any]:
    device = _device(estimator)
    return {
        "status": "interrupted",  # what stands if the process is killed
        "metrics": {},
        "steps": 0,
        "fit_seconds": 0.0,
        "caveats": data.caveats,
        "remarks": [],
        "data": {
            "source": data.source,
            "rows": data.rows,
            "checksum": checksum,
            "id_columns": data.id_columns,
            "reading": data.reading,
            "files": training_files(job.config),
        },
        "device": device.type + model_of(device),
        "threads": torch.get_num_threads(),
        "method_version": method_version(job.config),
        "versions": provenance.versions(),
        "commit": provenance.commit(),
        "overrides": job.overrides,
        "sweep": sweep,
        "config": job.config,
    }


def _complete(task: Task, config: Config, folder: Path, result: dict[str, Any], tracker: Tracker) -> None:
    started = time.perf_counter()
    with supervised(Supervision(folder / "checkpoints", config["checkpoint_seconds"], tracker.log)) as supervision:
        model = task.fit()
    seconds = time.perf_counter() - started + supervision.resumed_seconds
    steps = getattr(model, "n_steps_", 0)
    if can_save(model):  # first, so that nothing below can cost it
        model.save(folder / "model")
    outcome = task.evaluate()
    result.update(
        metrics={name: float(value) if math.isfinite(value) else None for name, value in outcome.metrics.items()},
        steps=steps,
        fit_seconds=seconds,
        settings=getattr(model, "settings_", {}),
        caveats=result["caveats"] + set_up_caveats(config, steps, task.training_rows) + outcome.caveats,
        remarks=str(getattr(model, "choices_", "")).splitlines() + outcome.remarks,
    )
    storage.write_text(folder / "history.csv", model.history_.to_csv(index=False) if steps else "step\n")
    write_figure_data(folder, outcome.arrays)
    write_result(folder, result)
    draw_run(Run(folder))
    write_result(folder, result | {"status": "finished"})
    shutil.rmtree(folder / "checkpoints", ignore_errors=True)
    (folder / "traceback.txt").unlink(missing_ok=True)


def _record_failure(folder: Path, result: dict[str, Any], error: Exception, is_new: bool) -> None:
    if (
        isinstance(error, InputError)
        and is_new
        and not any((folder / part).exists() for part in ("checkpoints", "model"))
    ):
        shutil.rmtree(folder, ignore_errors=True)  # refused before training, so there is no run
        return
    with suppress(OSError):
        facts: dict[str, Any] = {"status": "failed", "error": explain(error)}
        if isinstance(error, DivergedError):  # which is a result of the set-up, and so carries its labels
            facts |= {"status": "diverged", "steps": error.step}
            facts["caveats"] = result["caveats"] + substitutions(result["config"])
        write_result(folder, result | facts)
        storage.write_text(folder / "traceback.txt", traceback.format_exc())


def run_job(job: Job, sweep: str | None) -> Run:
    config = job.config
    data = load_data(config)
    estimator = build_estimator(config, isinstance(data, Clouds))
    task = task_for(estimator, data, config)
    checksum = data.checksum()
    job.run = run_name(config, checksum)
    root = Path(str(config["output_root"]))
    folder = root / "runs" / job.run
    with _locked(root, job.run, wait=sweep is not None):
        earlier = _earlier_run(folder, config["force"], sweep)
        if earlier and earlier.status == "finished":
            _check_whole(earlier)
            log.info("This run has already finished; force=true runs it anew.")
            return earlier
        if earlier and earlier.status == "diverged":
            log.info("This run has already diverged; force=true runs it anew.")
            raise DivergedError(earlier.result["steps"])
        if warning := known_failure(config):
            log.warning(warning)
        device = _device(estimator)
        log.info("Running on %s%s.", device, model_of(device))
        result = _unfinished_result(job, data, checksum, estimator, sweep)
        write_result(folder, result)
        storage.write_text(folder / "config.yaml", yaml.safe_dump(config, sort_keys=False))
        tracker = Tracker(config, folder, sweep)
        run = None
        try:
            _complete(task, config, folder, result, tracker)
            run = Run(folder)
        except Exception as error:
            _record_failure(folder, result, error, is_new=earlier is None)
            raise
        finally:
            tracker.finish(run)
        return run

"""Mirrors a run to Weights & Biases. The run store is the record, so no failure here can harm a run."""

import logging
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from rgm_sdrl import storage
from rgm_sdrl.experiments.config import Config
from rgm_sdrl.experiments.messages import explain
from rgm_sdrl.experiments.store import Run

log = logging.getLogger(__name__)
#: The seconds for which wandb's server may hold up a job's end. Left alone, it can do so for ever.
FINISH_SECONDS = 60.0


class Tracker:
    def __init__(self, config: Config, folder: Path, sweep: str | None) -> None:
        self._run: Any = None
        if config["logger"]["name"] == "wandb":
            with self._guarded():
                self._start(config, folder, sweep)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            log.warning("wandb failed (%s); the run goes on without it.", explain(error))
            run, self._run = self._run, None
            with suppress(Exception):  # left open, it would take in the next job's logs
                run.finish(exit_code=1)

    def _start(self, config: Config, folder: Path, sweep: str | None) -> None:
        import wandb

        options = config["logger"]
        record = folder / "wandb.json"
        if not record.exists():  # kept, so that a resumed job continues its wandb run
            storage.write_json(record, {"id": uuid.uuid4().hex[:12], "group": options["group"] or sweep})
        identity = storage.read_json(record, "id", "group")
        self._run = wandb.init(
            project=options["project"],
            entity=options["entity"],
            mode=options["mode"],
            id=identity["id"],
            group=identity["group"],
            resume="allow",
            name=folder.name,
            dir=folder.parents[1],
            config=config,
            settings=wandb.Settings(
                console="off",
                quiet=True,
                login_timeout=30,
                finish_timeout=FINISH_SECONDS,
                finish_timeout_raises=True,
            ),
        )
        # wandb drops a step that goes backwards, as it does after a resume; a metric of our own may.
        self._run.define_metric("train/*", step_metric="train/step")

    def log(self, step: int, values: dict[str, float]) -> None:
        if self._run is not None:
            with self._guarded():
                self._run.log({"train/step": step} | {f"train/{name}": value for name, value in values.items()})

    def finish(self, run: Run | None) -> None:
        """`run` is None if it failed or was interrupted."""
        if self._run is None:
            return
        import wandb

        with self._guarded():
            if run is not None:
                self._run.log({f"figures/{path.stem}": wandb.Image(str(path)) for path in run.figures})
                self._run.summary.update(run.metrics | {"caveats": "; ".join(run.caveats)})
            self._run.finish(exit_code=int(run is None))

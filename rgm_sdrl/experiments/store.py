"""Reads the run store, and the records that a sweep leaves of its jobs."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rgm_sdrl import storage
from rgm_sdrl.errors import InputError
from rgm_sdrl.experiments.config import Config
from rgm_sdrl.experiments.identity import method_version
from rgm_sdrl.persistence.migrations import FORMAT, migrate_result

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd


class Run:
    """A folder of the store."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.result = storage.read_json(folder / "result.json", "status", "metrics", "config", "data", newest=FORMAT)
        migrate_result(self.result)
        self.status: str = self.result["status"]
        self.config: Config = self.result["config"]
        self.metrics: dict[str, Any] = self.result["metrics"]
        #: What must be said wherever the result shows.
        self.caveats: list[str] = self.result["caveats"]
        self.is_current: bool = self.result["method_version"] >= method_version(self.config)
        if not self.is_current:
            self.caveats = [*self.caveats, "made by an earlier version of this method"]

    @property
    def has_result(self) -> bool:
        return self.status in ("finished", "diverged")

    @cached_property
    def arrays(self) -> "dict[str, np.ndarray]":
        """What its figures are drawn from."""
        from rgm_sdrl.files.binary import load_arrays

        return load_arrays(self.folder / "figure_data.npz")

    @cached_property
    def history(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.read_csv(self.folder / "history.csv")

    @property
    def figures(self) -> list[Path]:
        return sorted((self.folder / "figures").glob("*.png"))

    def summary(self) -> str:
        width = max(map(len, self.metrics), default=0)
        lines = [f"run: {self.folder}"]
        lines += [
            f"  {name:<{width}}  {'undefined' if value is None else f'{value:.6g}'}"
            for name, value in self.metrics.items()
        ]
        lines += self.result["remarks"]
        lines += [f"note: {caveat}" for caveat in self.caveats]
        return "\n".join(lines + [f"figure: {path}" for path in self.figures])


def write_result(folder: Path, result: dict[str, Any]) -> None:
    storage.write_json(folder / "result.json", result, FORMAT)


def write_figure_data(folder: Path, arrays: "dict[str, np.ndarray]") -> None:
    from rgm_sdrl.files.writing import write_arrays

    with storage.replacing(folder / "figure_data.npz") as scratch:
        write_arrays(scratch, arrays)


def run_of(folder: Path) -> Run | None:
    """The run of that folder, or the one whose model it holds."""
    if folder.resolve().name == "model" and (folder.resolve().parent / "config.yaml").is_file():
        folder = folder.resolve().parent
    return Run(folder) if (folder / "result.json").is_file() else None


def stored_runs(root: Path) -> list[Run]:
    """Those with a result, oldest first. A damaged one is named by whatever needs it, and by `rgm-sdrl list`."""
    runs = []
    for file in sorted(root.glob("runs/*/result.json"), key=lambda file: file.stat().st_mtime):
        with suppress(InputError):
            runs.append(Run(file.parent))
    return [run for run in runs if run.has_result]


@dataclass
class Job:
    """One job of a sweep. A job that was killed keeps the status `lost`."""

    overrides: list[str]
    #: `finished`, `failed`, `missing` (its data), `interrupted` or `lost`.
    status: str = "lost"
    config: Config = field(default_factory=dict)
    #: The name of its run's folder, in the store of `config["output_root"]`.
    run: str | None = None
    error: str | None = None
    traceback: str | None = None

    def write(self, path: Path) -> None:
        storage.write_json(path, {"job": asdict(self)})

    def open_run(self, root: Path) -> Run | None:
        """Its run, if that has come to a result: it finished, or its loss diverged."""
        if self.run is None or not (root / "runs" / self.run / "result.json").is_file():
            return None
        run = Run(root / "runs" / self.run)
        return run if run.has_result else None


def read_jobs(sweep: Path) -> list[Job]:
    files = sorted(sweep.glob("*/job.json"), key=lambda file: (len(file.parent.name), file.parent.name))
    return [Job(**storage.read_json(file, "job")["job"]) for file in files]

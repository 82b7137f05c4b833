"""A target: the sweeps behind one table or figure, declared in `conf/published/`, and its report."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Any

import hydra
import yaml

from rgm_sdrl import storage
from rgm_sdrl.drawing import canvas
from rgm_sdrl.errors import check_choice
from rgm_sdrl.experiments.config import BUDGETS, CONF, options, register_presets
from rgm_sdrl.experiments.figures import of_papers
from rgm_sdrl.experiments.launch import describe_problems, hydra_errors, launch
from rgm_sdrl.experiments.presets import overridden_keys
from rgm_sdrl.experiments.reports import formats
from rgm_sdrl.experiments.reports.runs import Runs
from rgm_sdrl.experiments.reports.tables import Table, fill
from rgm_sdrl.experiments.store import Job


def target_names() -> list[str]:
    return options("published")


class Target:
    """`<root>/<name>/` holds the list of its jobs, and what is written from their runs."""

    def __init__(self, name: str, root: Path) -> None:
        check_choice("the target", name, target_names())
        self.name = name
        self.root = root
        self.folder = root / name
        self.declared = yaml.safe_load((CONF / "published" / f"{name}.yaml").read_text(encoding="utf-8"))
        self.title: str = self.declared["title"]
        self.command = f"make {name}"
        self.jobs: list[Job] = []
        if (self.folder / "runs.json").exists():
            listed = storage.read_json(self.folder / "runs.json", "command", "jobs")
            self.command = listed["command"]
            self.jobs = [Job(**job) for job in listed["jobs"]]

    def _check_replaceable(self) -> None:
        """A folder without a list of jobs is the user's."""
        if (self.folder / "runs.json").exists():
            return
        for name in ("report.md", "report.tex", "report.csv", f"{self.name}.png", f"{self.name}.pdf"):
            if (self.folder / name).exists():
                raise storage.not_ours(self.folder / name)

    def run(self, budget: str, overrides: list[str]) -> None:
        check_choice("budget", budget, BUDGETS)
        self._check_replaceable()
        self.jobs = []
        for sweep in self.declared["sweeps"]:
            self.jobs += launch(["-m", *sweep_overrides(sweep, budget, overrides)]).jobs
        # Where and how the jobs ran is no part of the result.
        deciding = [word for word in overrides if not word.startswith(("output_root=", "hydra/", "hydra.", "force="))]
        self.command = f"make {self.name} BUDGET={budget}"
        if deciding:
            self.command += f" ARGS={shlex.quote(shlex.join(deciding))}"
        storage.write_json(
            self.folder / "runs.json", {"command": self.command, "jobs": [asdict(job) for job in self.jobs]}
        )

    def tables(self) -> list[Table]:
        runs = Runs(self.jobs, self.root)
        return [fill(declared, runs) for declared in self.declared.get("tables", [])]

    def draw(self) -> Path | None:
        """The PNG of its figure, beside which lies a PDF."""
        if "figure" not in self.declared or not self.jobs:
            return None
        runs = Runs(self.jobs, self.root)
        with canvas.styled():
            figure = getattr(of_papers, self.declared["figure"])(runs)
            caveats = [
                caveat
                if all(caveat in other.caveats for other in runs.drawn)
                else f"{run.config['choices']['preset']}: {caveat}"
                for run in runs.drawn
                for caveat in run.caveats
                if " measured on " not in caveat  # that is about the metrics, which no figure shows
            ]
            canvas.save(figure, self.folder / self.name, caveats, (".png", ".pdf"))
        return self.folder / f"{self.name}.png"

    def write_report(self) -> str:
        """Returns what to print."""
        tables = self.tables()
        picture = self.draw()
        parts = [f"# {self.title}", f"`{self.command}`", *map(formats.markdown, tables)]
        if picture:
            parts.append(f"![{self.title}]({picture.name})")
        storage.write_text(self.folder / "report.md", "\n\n".join(parts) + "\n")
        if tables:
            storage.write_text(
                self.folder / "report.tex", "\n\n".join([f"% {self.command}", *map(formats.latex, tables)]) + "\n"
            )
            formats.write_csv(tables, self.folder / "report.csv")
        files = [f"wrote {path}" for path in sorted(self.folder.iterdir()) if path.name != "runs.json"]
        return "\n\n".join(
            filter(None, ["", *parts[: 2 + len(tables)], "\n".join(files), describe_problems(self.jobs)])
        )


def sweep_overrides(sweep: dict[str, Any], budget: str, overrides: list[str]) -> list[str]:
    """The command line of one of a target's sweeps. The user's overrides replace the sweep's own."""
    declared = sweep.get("overrides", "").split()
    if "experiment" in sweep:
        declared.insert(0, f"experiment={sweep['experiment']}")
    replaced = overridden_keys(overrides)
    kept = [word for word in declared if replaced.isdisjoint(overridden_keys([word]))]
    return [*kept, f"budget={_budget(sweep, budget, overrides)}", *overrides]


def _jobs_have_gpu(overrides: list[str]) -> bool:
    """A cluster's jobs have what they ask for, whatever this machine has."""
    import torch

    register_presets()
    with hydra_errors(), hydra.initialize_config_dir(str(CONF), version_base="1.3"):
        words = [
            word
            for word in overrides
            if word.lstrip("+").startswith(("hydra/launcher", "hydra.launcher", "trainer.device"))
        ]
        config = hydra.compose("config", words, return_hydra_config=True)
    launcher = config.hydra.launcher
    if config.trainer.device != "auto":
        return config.trainer.device != "cpu"
    if "Slurm" not in launcher._target_:
        return torch.cuda.is_available()
    return (
        bool(launcher.gpus_per_node or launcher.gpus_per_task)
        or "gpu" in f"{launcher.gres}{launcher.additional_parameters}"
    )


def _budget(sweep: dict[str, Any], budget: str, overrides: list[str]) -> str:
    budget = min(budget, sweep.get("most_budget", budget), key=BUDGETS.index)
    return "quick" if budget == "paper" and sweep.get("paper_needs_gpu") and not _jobs_have_gpu(overrides) else budget

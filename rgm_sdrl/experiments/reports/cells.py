"""A target's cells: its sweeps spelt out as single jobs, and what a user's overrides make of those."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from hydra.errors import ConfigCompositionException

from rgm_sdrl.errors import InputError, check_choice
from rgm_sdrl.experiments.composing import Composer, composing
from rgm_sdrl.experiments.config import BUDGETS
from rgm_sdrl.experiments.launch import axes_of, check_syntax, with_names_quoted
from rgm_sdrl.experiments.presets import is_unused_flow_key
from rgm_sdrl.experiments.store import Job, Run
from rgm_sdrl.experiments.variants import DATA_PLACES, deciding

#: Overrides with one value each, by key.
Words = dict[str, str]
#: `sdrl:method.lam=0.1` is for that method alone.
_FOR_ONE_METHOD = re.compile(r"(\w+):(.*)", re.DOTALL)
# Another method or data set would make another table.
_ALWAYS_PICKING = ("method", "dataset")
_IN_EVERY_CONFIG = ("hydra", "seed", "output_root", "force", "trainer.steps", "trainer.epochs", "trainer.device")


class NothingRequestedError(InputError):
    """The overrides pick no cell of a target, or one of them changes none."""


def spelt(words: Words) -> list[str]:
    return [f"{key}={value}" for key, value in words.items()]


@dataclass(frozen=True)
class Cell:
    """One set-up of a target. Its seeds are repeats."""

    words: Words
    seeds: Sequence[str]
    #: The largest budget that it runs at, unless the user's overrides include `lifted_by`.
    most_budget: str = BUDGETS[-1]
    lifted_by: str | None = None

    def budget(self, asked: str, overrides: Sequence[str]) -> str:
        return asked if self.lifted_by in overrides else min(asked, self.most_budget, key=BUDGETS.index)

    def as_job(self, run: Run) -> Job | None:
        """The run as a job of this cell, if it is one, whichever command made it."""
        choices = run.config["choices"]
        words = set(deciding(run.result["overrides"]))
        named = {f"{group}={choices[group]}" for group in _ALWAYS_PICKING}
        own = spelt(self.words)
        others = [word for word in words.difference(own, named) if not word.startswith("experiment=")]
        if not {*words, *named, f"preset={choices['preset']}"}.issuperset(own):
            return None
        if str(run.config["seed"]) not in (self.seeds or ["0"]):
            return None
        if not all(word.startswith(("seed=", "budget=", *DATA_PLACES)) for word in others):
            return None
        return Job([*own, *sorted(others)], run.status, run.config, run.folder.name)


def declared_cells(sweeps: Iterable[dict[str, Any]], own_folder: Path | None) -> list[Cell]:
    cells = []
    for sweep in sweeps:
        overrides = sweep.get("overrides", "").split()
        check_syntax(overrides, sweeping=True)
        if "experiment" in sweep:
            experiment = f"experiment={sweep['experiment']}"
            with composing(own_folder) as composer:
                swept = composer.compose([experiment]).hydra.sweeper.params or {}
            overrides = [experiment, *spelt(swept), *overrides]
        axes = axes_of(map(with_names_quoted, overrides))
        seeds = axes.pop("seed", [])
        most_budget = sweep.get("most_budget", BUDGETS[-1])
        check_choice("most_budget", most_budget, BUDGETS)
        for values in product(*axes.values()):
            cells.append(Cell(dict(zip(axes, values)), seeds, most_budget, sweep.get("lifted_by")))
    return cells


@dataclass(frozen=True)
class _Override:
    key: str
    values: list[str]
    #: The one method that it is for, if it names one.
    method: str | None

    @classmethod
    def parse(cls, word: str) -> "_Override":
        scoped = _FOR_ONE_METHOD.fullmatch(word)
        method, word = scoped.groups() if scoped else (None, word)
        check_syntax([word], sweeping=True)
        ((key, values),) = axes_of([with_names_quoted(word)]).items()
        return cls(key, values, method)


class _Request:
    """What a user's overrides ask of a target's cells.

    A method, a data set or a value that the target sweeps picks cells. Any other override changes those with its key.
    """

    def __init__(self, cells: Sequence[Cell], overrides: Sequence[str], composer: Composer) -> None:
        self.composer = composer
        self.overrides = [_Override.parse(word) for word in overrides]
        self.swept = {word for cell in cells for word in cell.words.items()}
        self.taken: set[int] = set()

    def axes(self, cell: Cell) -> dict[str, list[str]] | None:
        """The values of each key for this cell, or None if it is not asked for."""
        applying = {
            place: override
            for place, override in enumerate(self.overrides)
            if override.method is None or override.method == self._value(cell, "method")
        }
        # Keys that the cell names itself come first, since they rule it out without composing its config.
        asked = {}
        for place in sorted(applying, key=lambda place: applying[place].key not in cell.words):
            asked[place] = self._asked_values(cell, applying[place])
            if asked[place] == []:
                return None

        axes = {key: [value] for key, value in cell.words.items()}
        if cell.seeds:
            axes["seed"] = list(cell.seeds)
        # Then the options of groups, since they bring keys with them.
        for place in sorted(asked, key=lambda place: "." in applying[place].key):
            key = applying[place].key
            values = asked[place]
            if values is None:
                self.taken.add(place)
            elif self._has_key(axes | {key: values}, key):
                self.taken.add(place)
                axes[key] = values
        return axes

    def _value(self, cell: Cell, key: str) -> str:
        """A group's option, or the value at a key."""
        from omegaconf import OmegaConf

        if key in cell.words:
            return cell.words[key]
        composed = self.composer.compose(spelt(cell.words))
        return str(composed.hydra.runtime.choices.get(key) or OmegaConf.select(composed, key))

    def _asked_values(self, cell: Cell, override: _Override) -> list[str] | None:
        """Those of its values that are not other cells' own. None asks for the cell as it is."""
        key = override.key
        picking = [value for value in override.values if key in _ALWAYS_PICKING or (key, value) in self.swept]
        own = self._value(cell, key) if picking else None
        values = [value for value in override.values if value == own or value not in picking]
        return None if values == [own] else values

    def _has_key(self, axes: dict[str, list[str]], key: str) -> bool:
        if key.lstrip("+~").startswith(_IN_EVERY_CONFIG):
            return True
        try:
            composed = self.composer.compose(spelt({name: values[0] for name, values in axes.items()}))
        except ConfigCompositionException as error:
            if str(error).startswith(("Could not override", "Could not delete")):
                return False
            raise
        return not is_unused_flow_key(composed, key)

    def check_all_taken(self) -> None:
        for place, override in enumerate(self.overrides):
            if place not in self.taken:
                whose = f"of method={override.method} " if override.method else ""
                raise NothingRequestedError(
                    f"no cell {whose}that is asked for uses {override.key}; "
                    "--plan lists the cells, and rgm-sdrl explain shows a cell's keys"
                )


def requested_jobs(cells: Sequence[Cell], budget: str, overrides: Sequence[str], composer: Composer) -> list[Words]:
    """The jobs that the user's overrides ask for, each once."""
    check_choice("budget", budget, BUDGETS)
    request = _Request(cells, overrides, composer)
    jobs = {}
    for cell in cells:
        axes = request.axes(cell)
        if axes is not None:
            axes["budget"] = [cell.budget(budget, overrides)]
            for values in product(*axes.values()):
                job = dict(zip(axes, values))
                jobs[frozenset(job.items())] = job
    if not jobs:
        raise NothingRequestedError("no cell of this target has all those values; --plan without them lists the cells")
    request.check_all_taken()
    return list(jobs.values())


def as_sweeps(jobs: Sequence[Words]) -> list[list[str]]:
    """A few sweeps that hold exactly these jobs. A launcher runs the jobs of one sweep side by side."""
    sweeps = [dict(job) for job in jobs]
    for key in reversed(dict.fromkeys(key for job in jobs for key in job)):
        merged: dict[Any, Words] = {}
        for sweep in sweeps:
            rest = key in sweep, frozenset(word for word in sweep.items() if word[0] != key)
            if rest in merged:
                merged[rest][key] += f",{sweep[key]}"
            else:
                merged[rest] = sweep
        sweeps = list(merged.values())
    return [spelt(sweep) for sweep in sweeps]

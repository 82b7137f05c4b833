"""Finished simulations: in memory, and in a folder that several jobs may share."""

import io
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rgm_sdrl import storage
from rgm_sdrl.errors import InputError
from rgm_sdrl.files.binary import load_arrays
from rgm_sdrl.files.writing import write_arrays
from rgm_sdrl.inference.values import Values, concatenated

_FILES = "simulations-*.npz"


@dataclass(frozen=True, eq=False)
class Batch:
    theta: np.ndarray
    x: Values
    #: Its place among the batches of its job.
    number: int
    #: Of both theta and x. Files from release 0.3.0 have none.
    seed: int | None
    #: Whether its rows came from one call of the simulator.
    at_once: bool

    @classmethod
    def read(cls, file: Path) -> "Batch":
        arrays = load_arrays(file)
        x = Values(arrays["x"], arrays["names"].tolist() if "names" in arrays else None)
        if "seed" not in arrays:
            return cls(arrays["theta"], x, number=-1, seed=None, at_once=False)
        return cls(arrays["theta"], x, int(arrays["number"]), int(arrays["seed"]), bool(arrays["at_once"]))

    def content(self) -> bytes:
        facts = {"number": self.number, "seed": self.seed, "at_once": self.at_once}
        arrays = {"theta": self.theta, "x": self.x.array} | {name: np.array(fact) for name, fact in facts.items()}
        if self.x.names:
            arrays["names"] = np.array(list(map(str, self.x.names)))
        content = io.BytesIO()
        write_arrays(content, arrays)
        return content.getvalue()

    @property
    def identity(self) -> int | bytes:
        """Two jobs with the same seed run the same batches, which must count once."""
        return self.theta[0].tobytes() if self.seed is None else self.seed

    @property
    def has_all_failed(self) -> bool:
        return not np.isfinite(self.x.array).reshape(len(self.theta), -1).all(1).any()


def _set_aside(file: Path) -> None:
    with suppress(FileNotFoundError):  # another job was faster
        file.replace(file.with_name(f"unused-{file.name}"))


class Store:
    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        #: The function that ran the batches, if this process saw it do so.
        self.function: Callable[..., Any] | None = None
        #: Whether a fit to them has finished.
        self.is_used = False
        #: The later rounds of the call at hand, each with a store of its own.
        self.rounds: dict[str, Store] = {}
        self._batches: dict[int | bytes, Batch] = {}
        self._files: list[Path] = []
        if folder is not None and folder.is_file():
            raise InputError(f"{folder} is a file; give a folder for the simulations")
        for file in sorted(folder.glob(_FILES)) if folder else ():
            self._read(file)

    def _read(self, file: Path) -> None:
        try:
            batch = Batch.read(file)
        except (InputError, KeyError):
            warnings.warn(f"{file} cannot be read; it is set aside, and its simulations are run again", stacklevel=5)
            _set_aside(file)
        else:
            self._batches.setdefault(batch.identity, batch)
            self._files.append(file)

    @property
    def batches(self) -> list[Batch]:
        """In an order that does not depend on when each finished."""
        return sorted(self._batches.values(), key=lambda batch: batch.number)

    def __len__(self) -> int:
        return sum(len(batch.theta) for batch in self._batches.values())

    def has(self, seed: int) -> bool:
        return seed in self._batches

    def add(self, batch: Batch) -> None:
        if self.folder is not None:
            content = batch.content()
            # Named by its content, so that no job replaces the work of another.
            file = self.folder / _FILES.replace("*", f"{batch.number:06}-{storage.digest(content)[:16]}")
            storage.write_bytes(file, content)
            self._files.append(file)
        self._batches[batch.identity] = batch

    def later_rounds(self, observed: np.ndarray | None, count: int) -> list["Store"]:
        """Those from the second on that are focused on this observation. Any others are forgotten."""
        focus = "" if observed is None else storage.digest(observed.astype(np.float32).tobytes())[:16]
        names = [f"rounds-{focus}/{number}" for number in range(2, count + 2)]
        self.rounds = {name: self.rounds.get(name) or Store(self.folder and self.folder / name) for name in names}
        return list(self.rounds.values())

    def clear(self) -> None:
        """With the rounds that were steered by its simulations. Files are renamed, and never deleted."""
        of_rounds = list(self.folder.glob(f"rounds-*/*/{_FILES}")) if self.folder else []
        for file in self._files + of_rounds:
            _set_aside(file)
        self.rounds.clear()
        self._files.clear()
        self._batches.clear()

    def first(self, count: int) -> tuple[np.ndarray, Values]:
        batches = self.batches
        x = concatenated([batch.x for batch in batches])
        return np.concatenate([batch.theta for batch in batches])[:count], Values(x.array[:count], x.names)

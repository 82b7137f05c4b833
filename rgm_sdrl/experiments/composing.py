"""Composes configs without running them, as `explain` and a target's cells need."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import hydra
from omegaconf import open_dict

from rgm_sdrl.experiments.config import CONF, Config, register_presets, resolve
from rgm_sdrl.experiments.launch import hydra_errors


class Composer:
    """It lives inside `composing`."""

    def __init__(self, own_folder: Path | None) -> None:
        #: The override that lets Hydra find a user's own configs, if there are any.
        self.search_path = [f"hydra.searchpath=['file://{own_folder.resolve()}']"] if own_folder else []

    def compose(self, overrides: Sequence[str], with_hydra: bool = True) -> Any:
        """`with_hydra` keeps Hydra's own settings in it."""
        return hydra.compose("config", [*overrides, *self.search_path], return_hydra_config=with_hydra)

    def choices(self, overrides: Sequence[str]) -> dict[str, Any]:
        """The option of each group."""
        return dict(self.compose(overrides).hydra.runtime.choices)

    def resolved(self, overrides: Sequence[str]) -> Config:
        composed = self.compose(overrides)
        choices = dict(composed.hydra.runtime.choices)
        with open_dict(composed):
            del composed["hydra"]
        return resolve(composed, choices, overrides)


@contextmanager
def composing(own_folder: Path | None) -> Iterator[Composer]:
    register_presets(own_folder)
    with hydra_errors(), hydra.initialize_config_dir(str(CONF), version_base="1.3"):
        yield Composer(own_folder)

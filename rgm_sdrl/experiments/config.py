"""Finds the configs, and resolves one. Imports nothing heavy."""

import difflib
import os
import re
import warnings
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from rgm_sdrl.errors import InputError, UnusedOptionWarning, check_choice, check_count, check_flag, check_number
from rgm_sdrl.experiments.presets import fill_from_preset

Config = dict[str, Any]
BUDGETS = ("smoke", "quick", "paper")

_SEED_LIMIT = 2**32
_FEWEST_STATISTIC_ROWS = 100
# An added key that is at least this similar to a known one is taken for a typo.
_TYPO_SIMILARITY = 0.7

_PACKAGE = Path(__file__).resolve().parents[1]
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
#: The recorded results of the papers' runs, laid out as an output root.
RESULTS = CONF.with_name("results")


def options(group: str, folders: Sequence[Path] = (CONF,)) -> list[str]:
    names = {file.stem for folder in folders for file in (folder / group).glob("*.yaml")}
    if group == "preset":
        names.update(preset_aliases())
    return sorted(names)


@cache
def preset_aliases() -> dict[str, str]:
    import yaml

    listed = yaml.safe_load((CONF / "aliases.yaml").read_text(encoding="utf-8"))
    return {alias: preset for preset, aliases in listed.items() for alias in aliases}


def register_presets(own_folder: Path | None = None) -> None:
    """Send each alias to its preset, and each (method, dataset) that has no preset to its method's."""
    from hydra.core.config_store import ConfigStore

    folders = [CONF, own_folder] if own_folder else [CONF]
    presets = options("preset", folders)
    datasets = options("dataset", folders)
    store = ConfigStore.instance()
    store.repo.pop("preset", None)
    for alias, preset in preset_aliases().items():
        store.store(alias, {"defaults": [preset]}, group="preset", package="_global_")
    for method in options("method", folders):
        for dataset in datasets:
            if f"{method}_{dataset}" not in presets:
                node = {"defaults": [method]} if method in presets else {}
                store.store(f"{method}_{dataset}", node, group="preset", package="_global_")


def _check_added_keys(composed: Any, overrides: Sequence[str]) -> None:
    """`+key=value` adds any key, whether or not something reads it."""
    from omegaconf import OmegaConf

    added = {word.lstrip("+").partition("=")[0].partition(".")[0] for word in overrides if word.startswith("+")}
    known = {*OmegaConf.load(CONF / "config.yaml"), *(folder.name for folder in CONF.iterdir())}
    for key in added.intersection(composed) - known:
        if re.search(rf"\$\{{[^}}]*\b{re.escape(key)}\b", OmegaConf.to_yaml(composed)):
            continue  # an interpolation reads it
        similar = difflib.get_close_matches(key, list(map(str, known)), n=1, cutoff=_TYPO_SIMILARITY)
        if similar:
            raise InputError(f"nothing reads +{key}; did you mean {similar[0]}?")
        warnings.warn(f"nothing reads +{key}; it is only recorded", UnusedOptionWarning, stacklevel=2)


def resolve(composed: Any, choices: dict[str, Any], overrides: Sequence[str] = ()) -> Config:
    """A plain dict, with the preset's values filled in where the user gave none."""
    from omegaconf import OmegaConf

    check_choice("budget", composed.budget, BUDGETS)
    check_number("seed", check_count("seed", composed.seed, 0), below=_SEED_LIMIT)
    check_flag("force", composed.force)
    check_number("checkpoint_seconds", composed.checkpoint_seconds)
    _check_added_keys(composed, overrides)
    fill_from_preset(composed, choices, overrides)
    if composed.statistic_rows is not None:
        check_count("statistic_rows", composed.statistic_rows, _FEWEST_STATISTIC_ROWS)
    config: Any = OmegaConf.to_container(composed, resolve=True, throw_on_missing=True)
    if config["dataset"].get("seed") is not None:
        check_number("dataset.seed", check_count("dataset.seed", config["dataset"]["seed"], 0), below=_SEED_LIMIT)
    config["output_root"] = os.path.expanduser(str(config["output_root"]))
    config["choices"] = {group: option for group, option in choices.items() if not group.startswith("hydra/")}
    return config


def select(config: Config, key: str) -> Any:
    """The value at a dotted key. A group's name gives the option that was chosen."""
    if key in config.get("choices", {}):
        return config["choices"][key]
    value: Any = config
    for part in key.split("."):
        value = value.get(part) if isinstance(value, dict) else None
    return value

"""`rgm-sdrl explain`: every setting of a run, and where it came from."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from hydra.core.global_hydra import GlobalHydra
from hydra.types import RunMode
from omegaconf import OmegaConf

from rgm_sdrl.datasets import Clouds, Labelled
from rgm_sdrl.errors import InputError
from rgm_sdrl.experiments.building import build_estimator, load_data
from rgm_sdrl.experiments.composing import composing
from rgm_sdrl.experiments.config import Config, resolve
from rgm_sdrl.experiments.launch import check_syntax, with_names_quoted
from rgm_sdrl.experiments.presets import fill_from_preset, leaves, overridden_keys

_SETTING_WIDTH = 59
# These hold what a preset offers. The values that a run takes from them are shown under their own keys.
_PRESET_SECTIONS = ("settings.", "recipes.", "budgets.")
# The config keys of those entries of SDRL's `settings_` that are not under `method`.
_OPTIMIZER_KEYS = {
    "lr": "optimizer.lr",
    "schedule": "optimizer.schedule",
    "critic_lr": "critic_optimizer.lr",
    "weight_decay": "optimizer.weight_decay",
    "critic_weight_decay": "critic_optimizer.weight_decay",
}


def _files(words: list[str]) -> dict[str, str]:
    """The last file that sets each key. Hydra must be initialized."""
    loader = GlobalHydra.instance().config_loader()
    files: dict[str, str] = {}
    for default in loader.compute_defaults_list("config", words, RunMode.RUN).defaults:
        path = str(default.config_path)
        source = next(source for source in loader.get_sources() if source.is_config(path))
        content = OmegaConf.to_container(source.load_config(path).config)
        files |= {key: f"{path}.yaml" for key, _ in leaves(content, default.package or "")}
    return files


def _estimator_defaults(config: Config) -> dict[str, tuple[Any, str]]:
    """The value and origin of what the constructor or the recipe would choose, by config key."""
    data = None
    with suppress(InputError):  # without the data, the choices that depend on them stay open
        data = load_data(config)
    two_clouds = isinstance(data, Clouds) if data else "x" in config["dataset"]
    model = build_estimator(config, two_clouds)
    defaults = {f"method.{name}": (value, f"{type(model).__name__}'s default") for name, value in vars(model).items()}
    if isinstance(data, Labelled) and hasattr(model, "settings_for"):
        components = 1 if model.n_components == "auto" else model.n_components
        for name, value in model.settings_for(data.x, data.y).record(components).items():
            defaults[_OPTIMIZER_KEYS.get(name, f"method.{name}")] = (value, f"recipe={model.recipe}")
    return {key: default for key, default in defaults.items() if default[0] is not None}


def explain_settings(overrides: list[str], own_folder: Path | None = None) -> str:
    check_syntax(overrides, sweeping=False)
    words = [*map(with_names_quoted, overrides)]
    with composing(own_folder) as composer:
        choices = composer.choices(words)
        files = _files([*words, *composer.search_path])
        composed = composer.compose(words, with_hydra=False)
        filled = fill_from_preset(composed, choices, overrides)
        written = dict(leaves(OmegaConf.to_container(composed)))
        config = resolve(composed, choices, overrides)
    defaults = _estimator_defaults(config)
    values = dict(leaves(config))
    typed = overridden_keys(overrides) - choices.keys()

    lines = []
    for key, as_written in written.items():
        if key not in values or key.startswith(_PRESET_SECTIONS):
            continue
        value = values[key]
        origin = files.get(key, "")
        if value is None and key in defaults:
            value, origin = defaults[key]
        elif key in typed or key.rpartition(".")[0] in typed:
            origin = "the command line"
        elif key in filled and filled[key].startswith("budgets."):
            origin = f"budget={config['budget']}"
        elif key in filled:
            origin = files.get(filled[key], "the command line")
        elif value is None and origin.endswith("/preset.yaml"):
            continue  # a key of some other kind of component
        elif "${" in str(as_written):
            origin = f"{origin}, as {as_written}"
        setting = f"{key}={value if isinstance(value, str) else json.dumps(value)}"
        lines.append(f"{setting:<{_SETTING_WIDTH}} {origin}")
    return "\n".join(lines)

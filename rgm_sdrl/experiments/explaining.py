"""`rgm-sdrl explain`: every setting of a run, and where it came from."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.types import RunMode
from omegaconf import OmegaConf

from rgm_sdrl.datasets import Clouds, Labelled
from rgm_sdrl.errors import InputError
from rgm_sdrl.experiments.building import build_estimator, load_data
from rgm_sdrl.experiments.config import CONF, register_presets, resolve
from rgm_sdrl.experiments.launch import check_syntax, hydra_errors, with_names_quoted


def _leaves(node: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    if not isinstance(node, dict):
        yield key, node
        return
    for name, item in node.items():
        yield from _leaves(item, f"{key}.{name}".lstrip("."))


def explain_settings(overrides: list[str], own_folder: Path | None = None) -> str:
    check_syntax(overrides, sweeping=False)
    register_presets(own_folder)
    words = [*map(with_names_quoted, overrides)] + (
        [f"hydra.searchpath=['file://{own_folder.resolve()}']"] if own_folder else []
    )
    with hydra_errors(), hydra.initialize_config_dir(str(CONF), version_base="1.3"):
        choices = hydra.compose("config", words, return_hydra_config=True).hydra.runtime.choices
        composed, loader = hydra.compose("config", words), GlobalHydra.instance().config_loader()
        origins: dict[str, str] = {}
        for default in loader.compute_defaults_list("config", words, RunMode.RUN).defaults:  # later ones win
            source = next(source for source in loader.get_sources() if source.is_config(str(default.config_path)))
            content = OmegaConf.to_container(source.load_config(str(default.config_path)).config)
            origins |= {key: f"{default.config_path}.yaml" for key, _ in _leaves(content, default.package or "")}
        written, config = dict(_leaves(OmegaConf.to_container(composed))), resolve(composed, dict(choices), overrides)
    values = dict(_leaves(config))
    lines = {key: (values[key], origins.get(key, "")) for key in written if key in values and "budgets." not in key}
    for key, value in written.items():
        if key in lines and value != lines[key][0]:
            lines[key] = lines[key][0], f"{origins.get(key)}, as {value}" if value else f"budget={config['budget']}"
    typed = {word.lstrip("+").partition("=")[0] for word in overrides} - choices.keys()
    lines |= {key: (lines[key][0], "the command line") for key in lines if {key, key.rpartition(".")[0]} & typed}

    data = None
    with suppress(InputError):  # without the data, the choices that depend on them stay open
        data = load_data(config)
    model = build_estimator(config, isinstance(data, Clouds) if data else "x" in config["dataset"])
    left = {f"method.{name}": (value, f"{type(model).__name__}'s default") for name, value in vars(model).items()}
    if isinstance(data, Labelled) and hasattr(model, "settings_for"):
        recipe = model.settings_for(data.x, data.y).record(1 if model.n_components == "auto" else model.n_components)
        keys = {"lr": "optimizer.lr", "schedule": "optimizer.schedule", "critic_lr": "critic_optimizer.lr"}
        left |= {keys.get(name, f"method.{name}"): (value, f"recipe={model.recipe}") for name, value in recipe.items()}
    lines |= {key: left[key] for key in left if key in lines and lines[key][0] is None and left[key][0] is not None}
    spelt = {key: value if isinstance(value, str) else json.dumps(value) for key, (value, _) in lines.items()}
    return "\n".join(f"{f'{key}={spelt[key]}':<59} {origin}" for key, (_, origin) in lines.items())

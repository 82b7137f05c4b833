"""What release aa1ce52 offered to programs. Names may be added, and never taken away or reordered."""

import inspect
import json
from pathlib import Path

import pytest
from hydra import compose, initialize_config_dir
from hydra.utils import get_object
from omegaconf import OmegaConf

from rgm_sdrl import cli
from rgm_sdrl.experiments.config import CONF, options, register_presets

# In a signature, * marks a keyword-only parameter, and = one that has a default.
RELEASE = json.loads((Path(__file__).parent / "fixtures" / "release-aa1ce52.json").read_text())


def composed(name, *overrides):
    register_presets()
    with initialize_config_dir(str(CONF), version_base="1.3"):
        return OmegaConf.to_container(compose(name, list(overrides)))


def lacking(node, keys):
    def holds(node, first, *rest):
        return first in node and (not rest or holds(node[first], *rest))

    return [key for key in keys.split() if not holds(node, *key.split("."))]


def test_every_released_call_still_binds():
    for name, released in RELEASE["signatures"].items():
        path, _, method = name.partition(":")
        function = getattr(get_object(path), method) if method else get_object(path)
        if inspect.isclass(function) and issubclass(function, Exception) and not released:
            continue
        signature, words = inspect.signature(function), released.split()
        positional = [word.strip("=") for word in words if not word.startswith("*")]
        assert list(signature.parameters)[: len(positional)] == positional, name
        signature.bind(*positional, **{word.strip("*="): None for word in words if word.count("*") == 1})
        signature.bind(**{word.strip("*"): None for word in words if "=" not in word and "**" not in word})
        takes_any = any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values())
        assert takes_any or "**" not in released, name


def test_every_released_target_is_found():
    assert all(callable(get_object(target)) for target in RELEASE["targets"])


def test_every_released_option_has_its_keys():
    assert not lacking(composed("config", "method=ols"), RELEASE["keys"])
    for option, keys in RELEASE["options"].items():
        node = OmegaConf.to_container(OmegaConf.load(CONF / f"{option}.yaml"))
        assert not lacking(composed(option)[option.split("/")[0]] if "defaults" in node else node, keys), option


@pytest.mark.parametrize("line", RELEASE["presets"])
def test_every_released_preset_has_its_keys(line):
    assert not lacking(composed("config", *line.split()), RELEASE["presets"][line])


def test_every_released_sweep_target_and_command_is_there():
    for group, names in RELEASE["names"].items():
        assert set(names.split()) <= set(options(group))
    assert set(RELEASE["commands"].split()) <= set(cli._COMMANDS)

"""Fills a run's config from its preset's `settings`, `recipes` and `budgets`. conf/README.md gives the rule."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from rgm_sdrl.errors import check_choice
from rgm_sdrl.sdrl.recipes import RECIPES, named_recipe

#: Each key that holds a component, and the name under which Hydra records the option chosen for it.
_COMPONENT_GROUPS = {
    "cost": "cost",
    "cost_y": "cost@cost_y",
    "discrepancy": "discrepancy",
    "network": "network",
    "network_back": "network@network_back",
    "critic": "network@critic",
    "optimizer": "optimizer",
    "critic_optimizer": "optimizer@critic_optimizer",
}
_BUDGET_KEYS = {"steps": "trainer.steps", "epochs": "trainer.epochs", "n": "dataset.n", "n_test": "dataset.n_test"}
_PARTICLE_FLOW_KEYS = (
    *("critic.", "critic_optimizer.", "network@critic", "optimizer@critic_optimizer"),
    *("method.step_size", "method.step_milestones", "method.max_move", "method.particle_steps"),
)


def leaves(node: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """Each value of a nested dict, with its dotted key."""
    if not isinstance(node, dict):
        yield key, node
        return
    for name, item in node.items():
        yield from leaves(item, f"{key}.{name}".lstrip("."))


def overridden_keys(overrides: Sequence[str]) -> set[str]:
    return {word.lstrip("+~").partition("=")[0] for word in overrides}


def _recipe(composed: Any) -> str:
    return composed.method.get("recipe") or composed.recipe


def is_unused_flow_key(composed: Any, key: str) -> bool:
    """Whether it is a key of SDRL's particle flow, where the pull is the direct one."""
    if not key.startswith(_PARTICLE_FLOW_KEYS):
        return False
    pull = composed.method.get("pull") or named_recipe(_recipe(composed), images=False, classes=False).pull
    return pull == "direct"


def _offered(composed: Any) -> dict[str, tuple[Any, str]]:
    """The preset's values for this recipe and budget, each with the key at which the preset writes it."""
    from omegaconf import OmegaConf

    recipe = _recipe(composed)
    check_choice("recipe", recipe, RECIPES)
    offered = {}
    budget = f"budgets.{composed.budget}"
    for section in ("settings", f"recipes.{recipe}", budget, f"{budget}.recipes.{recipe}"):
        values = OmegaConf.to_container(OmegaConf.select(composed, section, default=OmegaConf.create()))
        for key, value in leaves(values):
            if not is_unused_flow_key(composed, key):
                offered[_BUDGET_KEYS.get(key, key)] = (value, f"{section}.{key}")
    return offered


def _is_open(key: str, written: Mapping[str, Any], choices: Mapping[str, Any], overridden: Collection[str]) -> bool:
    """Whether the preset may fill a key: nobody else has set it, nor chosen another component."""
    if key in overridden:
        return False
    node = key.partition(".")[0]
    if node in _COMPONENT_GROUPS:
        return choices.get(_COMPONENT_GROUPS[node]) == "preset" and (
            written.get(key) is None or key.endswith("._target_")
        )
    if key in ("trainer.steps", "trainer.epochs"):
        return written["trainer.steps"] is None and written["trainer.epochs"] is None
    return key in written and written[key] is None


def fill_from_preset(composed: Any, choices: Mapping[str, Any], overrides: Sequence[str]) -> dict[str, str]:
    """Changes `composed` in place. Returns each key that was filled, and the preset's key that filled it."""
    from omegaconf import OmegaConf

    written = dict(leaves(OmegaConf.to_container(composed)))
    # A null length asks for the budget's, even on the command line.
    overridden = overridden_keys(overrides) - {"trainer.steps", "trainer.epochs"}
    filled = {}
    for key, (value, source) in _offered(composed).items():
        if value is not None and _is_open(key, written, choices, overridden):
            OmegaConf.update(composed, key, value, force_add=True)
            filled[key] = source
    return filled

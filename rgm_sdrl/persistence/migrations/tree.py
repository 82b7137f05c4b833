"""What the steps of a migration are written with."""

from collections.abc import Callable
from typing import Any

Node = dict[str, Any]
#: The model's tensors by key. A step may add some.
Tensors = dict[str, Any]
#: Changes one object in place, after all objects inside it have been changed.
Change = Callable[[Node, Tensors], None]
#: For each format, the change to each class on the way to the next.
Steps = dict[int, dict[str, Change]]


def new_object(kind: str, **parameters: Any) -> Node:
    return {"class": kind, "parameters": parameters, "fitted": {}}


def new_array(tensor: Any, tensors: Tensors) -> Node:
    key = f"migrated{len(tensors)}"
    tensors[key] = tensor
    return {"array": {"tensor": key}}


def renamed(kind: str) -> Change:
    return lambda node, _: node.update({"class": kind})


def apply(changes: dict[str, Change], node: Any, tensors: Tensors) -> None:
    if isinstance(node, list | dict):
        for child in node.values() if isinstance(node, dict) else node:
            apply(changes, child, tensors)
    if isinstance(node, dict) and isinstance(node.get("class"), str) and node["class"] in changes:
        changes[node["class"]](node, tensors)


def without_widths(node: Node, _: Tensors) -> None:
    """From format 3 on, these follow from an estimator's encoding."""
    for name in ("n_features_in_", "feature_names_in_"):
        node["fitted"].pop(name, None)

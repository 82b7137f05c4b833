"""The one chain of migrations, JSON to JSON: the only code that knows the older formats of models and results.

To change what is stored, raise `FORMAT`, and add a step from the last format to the new one.
A step sees the tree alone, never today's classes, so it stays right however they change. It imports nothing heavy.
"""

from collections.abc import Callable

from rgm_sdrl.persistence.migrations import aligner, columns, posterior, sampler, sdrl
from rgm_sdrl.persistence.migrations.tree import Node, Tensors, apply

#: Of models and results.
FORMAT = 7


def migrate_model(model: Node, tensors: Tensors, version: int) -> None:
    """Bring a model's tree to today's format, in place."""
    families = columns, aligner, sampler, sdrl, posterior
    for step in range(version, FORMAT):
        changes = {kind: change for family in families for kind, change in family.STEPS.get(step, {}).items()}
        apply(changes, model, tensors)


def _result_to_3(result: Node) -> None:
    """Format 1 gained keys from release to release. From format 3 on, a result has them all."""
    result.setdefault("method_version", 1)
    result.setdefault("caveats", [])
    result.setdefault("overrides", [])
    result.setdefault("sweep", None)
    for key in ("id_columns", "reading", "files"):
        result["data"].setdefault(key, [])


def _result_to_5(result: Node) -> None:
    result["remarks"] = []


def _result_to_6(result: Node) -> None:
    result["commit"] = None


#: The other formats changed models only.
_RESULT_STEPS: dict[int, Callable[[Node], None]] = {2: _result_to_3, 4: _result_to_5, 5: _result_to_6}


def migrate_result(result: Node) -> None:
    """Bring the content of a `result.json` to today's format, in place."""
    for step in range(result["format"], FORMAT):
        if step in _RESULT_STEPS:
            _RESULT_STEPS[step](result)
    result["format"] = FORMAT

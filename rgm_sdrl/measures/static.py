"""Whether a part of a training step may be compiled, or captured as a CUDA graph.

Both record the step's tensor operations once, and replay them. A mask, an `.item()` or a branch on a tensor's value
then crashes, or is frozen at its first outcome.
"""

from dataclasses import fields, is_dataclass
from typing import Any


def is_static(part: Any) -> bool:
    """Whether its own class says `static = True`, as do those of the costs and discrepancies in its fields.

    The promise is not inherited, since a subclass brings code of its own.
    """
    if "static" not in vars(type(part)) or not part.static:
        return False
    members = [getattr(part, field.name) for field in fields(part)] if is_dataclass(part) else []
    return all(is_static(member) for member in members if hasattr(member, "static"))

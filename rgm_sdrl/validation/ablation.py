"""Optional candidates and heuristics have names, so that `make ablate` can leave each out and see what it earns."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field


@dataclass
class Ablation:
    left_out: frozenset[str]
    #: The optional steps that a fit came to. Leaving out any other cannot change it.
    reached: set[str] = field(default_factory=set)


_current: ContextVar[Ablation | None] = ContextVar("ablation", default=None)


def in_use(step: str) -> bool:
    """Whether an optional step runs, as it always does outside `without`. Ask where it would otherwise apply."""
    ablation = _current.get()
    if ablation is None:
        return True
    ablation.reached.add(step)
    return step not in ablation.left_out


@contextmanager
def without(*steps: str) -> Iterator[Ablation]:
    """Leaves these steps out of the fits within.

    Examples:
        >>> with without("widening") as ablation:
        ...     in_use("widening"), in_use("ridge")
        (False, True)
        >>> sorted(ablation.reached)
        ['ridge', 'widening']
    """
    ablation = Ablation(frozenset(steps))
    token = _current.set(ablation)
    try:
        yield ablation
    finally:
        _current.reset(token)

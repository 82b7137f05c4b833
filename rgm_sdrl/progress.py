"""Progress bars, for whichever stage turns out to take long."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_shown = ContextVar("progress", default=False)
#: The seconds before a bar appears.
DELAY = 1.0


@contextmanager
def showing(wanted: bool) -> Iterator[None]:
    token = _shown.set(wanted or _shown.get())
    try:
        yield
    finally:
        _shown.reset(token)


def tracked(items: Iterable[Any] | None, label: str, **options: Any) -> Any:
    """A bar over `items`, on a terminal or in a notebook."""
    from tqdm.auto import tqdm

    return tqdm(items, label, leave=False, delay=DELAY, disable=None if _shown.get() else True, **options)

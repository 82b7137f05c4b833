"""How the program talks: progress notes and warnings as single lines on standard error."""

import io
import logging
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rgm_sdrl.errors import DivergedError, InputError

#: Errors that a user can fix, and that are shown without a traceback.
EXPECTED = (InputError, DivergedError, OSError, MemoryError)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print("warning: " * (record.levelno >= logging.WARNING) + record.getMessage(), file=sys.stderr)


def _one_line_warning(message: Any, *_: Any, **__: Any) -> str:
    return f"warning: {message}\n"


def _lacks_memory(error: BaseException) -> bool:
    """torch says so in a RuntimeError."""
    return isinstance(error, MemoryError) or bool(re.search("can't allocate memory|out of memory", str(error)))


def is_expected(error: BaseException) -> bool:
    return isinstance(error, EXPECTED) or _lacks_memory(error)


def speak_plainly() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a pipe on Windows has a code page without Greek letters
            stream.reconfigure(errors="backslashreplace")
    log = logging.getLogger("rgm_sdrl")
    log.handlers, log.propagate = [_Handler()], False
    log.setLevel(logging.INFO)
    warnings.formatwarning = _one_line_warning


@contextmanager
def optional(work: str) -> Iterator[None]:
    """For a comparison or a figure, whose failure must not cost the run."""
    try:
        yield
    except Exception as error:
        logging.getLogger(__name__).warning("%s failed (%s); the run goes on without it.", work, explain(error))


def explain(error: BaseException) -> str:
    text = " ".join(str(error).split())
    if isinstance(error, OSError) and error.strerror:
        return (
            error.strerror
            + (f": {error.filename}" if error.filename else "")
            + "; fix that and run the same command again"
        )
    if _lacks_memory(error):
        return f"out of memory ({text[:150] or 'no details'}); use fewer rows or columns, or a smaller network"
    return text if isinstance(error, EXPECTED) else f"{type(error).__name__}: {text}"

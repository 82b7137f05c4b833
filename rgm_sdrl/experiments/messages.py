"""How the program talks: progress notes and warnings as single lines on standard error."""

import logging
import sys
import warnings
from typing import Any

from rgm_sdrl.errors import DivergedError, InputError

#: Errors that a user can fix, and that are shown without a traceback.
EXPECTED = (InputError, DivergedError, OSError, MemoryError)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print("warning: " * (record.levelno >= logging.WARNING) + record.getMessage(), file=sys.stderr)


def _one_line_warning(message: Any, *_: Any, **__: Any) -> str:
    return f"warning: {message}\n"


def speak_plainly() -> None:
    log = logging.getLogger("rgm_sdrl")
    log.handlers, log.propagate = [_Handler()], False
    log.setLevel(logging.INFO)
    warnings.formatwarning = _one_line_warning


def explain(error: BaseException) -> str:
    text = " ".join(str(error).split())
    if isinstance(error, OSError) and error.strerror:
        return (
            error.strerror
            + (f": {error.filename}" if error.filename else "")
            + "; fix that and run the same command again"
        )
    return text if isinstance(error, EXPECTED) else f"{type(error).__name__}: {text}"

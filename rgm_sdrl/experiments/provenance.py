"""Which code made a result."""

import platform
import subprocess
from functools import cache
from importlib import metadata
from pathlib import Path

from rgm_sdrl import __version__

_CHECKOUT = Path(__file__).resolve().parents[2]


def versions() -> dict[str, str]:
    libraries = {name: metadata.version(name) for name in ("torch", "numpy", "scikit-learn", "hydra-core")}
    return {"rgm-sdrl": __version__, "python": platform.python_version(), **libraries}


@cache
def commit() -> str | None:
    """That of the clone which the package runs from, with "-dirty" if it has been edited. A wheel has none."""
    if not (_CHECKOUT / ".git").exists():
        return None
    words = ["git", "-C", str(_CHECKOUT), "describe", "--always", "--dirty", "--exclude=*"]
    try:
        return subprocess.run(words, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None

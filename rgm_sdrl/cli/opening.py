"""Opens the model that a command applies."""

from pathlib import Path
from typing import Any

from rgm_sdrl.errors import InputError
from rgm_sdrl.persistence.models import load


def open_model(folder: Path, action: str) -> Any:
    model = load(folder)
    if not hasattr(model, action):
        raise InputError(f"{folder} holds a {type(model).__name__}, which has no {action.replace('_', '-')}")
    return model

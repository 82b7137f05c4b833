"""A saved model: `model.json` and `weights.safetensors`. No pickle, and no import that a file can choose.

No file system replaces two files at once. So new weights first wait under a name made of the model's checksum, where
`load` finds them too. Replacing `model.json` is then the one step from the old model to the new.
"""

import json
import re
import shutil
from os import PathLike
from pathlib import Path
from typing import Any

import safetensors.torch
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from rgm_sdrl import storage
from rgm_sdrl.errors import InputError
from rgm_sdrl.persistence.format import Reader, Writer
from rgm_sdrl.persistence.migrations import FORMAT, migrate_model
from rgm_sdrl.persistence.registry import can_save

# What a file browser leaves in a folder.
_BROWSER_FILES = {".DS_Store", "Thumbs.db", "desktop.ini"}
_OPENING = re.compile(rb'\{\s*"format": \d+,\s*"sha256": "([0-9a-f]*)')
# What a save leaves behind if it is killed: waiting weights, and scratch files.
_LEFTOVER = re.compile(r"weights-[0-9a-f]{64}\.safetensors|\.partial-[0-9a-f]{8}\.(json|safetensors)")


def _checksum(model: Any, weights: bytes) -> str:
    return storage.digest(json.dumps(model).encode(), weights)


def _described_checksum(folder: Path) -> str | None:
    """None if the folder holds no model of ours. It reads only the start, so that a damaged one can be replaced too."""
    description = folder / "model.json"
    if not description.is_file():
        return None
    with description.open("rb") as file:
        opening = _OPENING.match(file.read(200))
    return opening[1].decode() if opening else None


def _waiting_weights(folder: Path, checksum: str | None) -> Path:
    return folder / f"weights-{checksum}.safetensors"


def _weights_file(folder: Path) -> Path:
    """The one that goes with the folder's description."""
    waiting = _waiting_weights(folder, _described_checksum(folder))
    return waiting if waiting.is_file() else folder / "weights.safetensors"


def _tidy(folder: Path) -> None:
    """Give the described model's weights their usual name, and delete what no model needs."""
    weights = _weights_file(folder)
    if weights.is_file():
        weights.replace(folder / "weights.safetensors")
    for file in folder.iterdir():
        if _LEFTOVER.fullmatch(file.name):
            file.unlink()


def _write_files(folder: Path, model: Any, weights: bytes) -> None:
    checksum = _checksum(model, weights)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with storage.replacing(_waiting_weights(folder, checksum), like=_weights_file(folder)) as scratch:
            scratch.write_bytes(weights)
        storage.write_json(folder / "model.json", {"sha256": checksum, "model": model}, FORMAT)
    finally:
        _tidy(folder)


def _is_vacant(folder: Path) -> bool:
    return folder.is_dir() and all(
        file.name in _BROWSER_FILES or _LEFTOVER.fullmatch(file.name) for file in folder.iterdir()
    )


def save(estimator: BaseEstimator, path: str | PathLike[str]) -> None:
    check_is_fitted(estimator)
    folder = Path(path).expanduser().resolve()
    if folder.exists() and not _is_vacant(folder) and _described_checksum(folder) is None:
        raise InputError(f"{path} exists and is not a saved model of rgm-sdrl; choose another folder")
    if not can_save(estimator):
        raise InputError(f"only rgm-sdrl's own estimators can be saved, not a {type(estimator).__name__}")
    writer = Writer()
    model = writer.write(estimator)
    weights = safetensors.torch.save(writer.tensors)
    if folder.exists():  # it keeps its permissions, and may be the working folder
        _write_files(folder, model, weights)
        return
    fresh = storage.scratch_beside(folder)
    try:
        _write_files(fresh, model, weights)
        fresh.rename(folder)
    finally:
        shutil.rmtree(fresh, ignore_errors=True)


def read_files(folder: Path) -> tuple[dict[str, Any], bytes]:
    """A model's description and its weights, checked against each other."""
    description = folder / "model.json"
    weights_file = _weights_file(folder)
    if not (description.is_file() and weights_file.is_file()):
        raise storage.damaged(folder)
    content = storage.read_json(description, "model", "sha256", newest=FORMAT)
    weights = weights_file.read_bytes()
    if _checksum(content["model"], weights) != content["sha256"]:
        raise storage.damaged(folder)
    return content, weights


def load(path: str | PathLike[str], *, network: Any = None, network_back: Any = None, **own: Any) -> Any:
    """Open a saved model, or the model of a run folder, on the CPU.

    A file holds no code, so pass again any factory of your own that the model was trained with.
    """
    folder = Path(path).expanduser()
    if (folder / "model" / "model.json").is_file():
        folder = folder / "model"
    if not (folder / "model.json").is_file():
        raise InputError(f"{path} holds no saved model; give a finished run's folder, or one written by save()")
    content, weights = read_files(folder)
    tensors = safetensors.torch.load(weights)
    reader = Reader(tensors, {"network": network, "network_back": network_back, **own})
    try:
        migrate_model(content["model"], tensors, content["format"])
        model = reader.read(content["model"])
    except (KeyError, TypeError) as error:
        raise InputError(f"{path} has parts that this version does not know; upgrade rgm-sdrl") from error
    for name in own.keys() - model.get_params(deep=False).keys():
        raise InputError(f"load got {name}=, but a {type(model).__name__} has no such parameter; check its spelling")
    return model

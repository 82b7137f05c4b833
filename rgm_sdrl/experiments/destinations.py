"""The files that a command's output must not replace: its inputs, a run's own, and those that a run was trained on."""

import hashlib
import json
from pathlib import Path
from typing import Any

from rgm_sdrl.errors import InputError
from rgm_sdrl.experiments.config import Config
from rgm_sdrl.experiments.store import run_of
from rgm_sdrl.files.writing import check_destination

_FILE_KEYS = ("path", "target_file", "x", "y", "features_x", "features_y")
#: The file that marks a run's folder and a model's, and keys that tell it from another program's.
_MARKERS = {"result.json": {"format", "status", "config"}, "model.json": {"format", "sha256", "model"}}


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _named_files(config: Config) -> list[Path]:
    named = (config.get("dataset", {}).get(key) for key in _FILE_KEYS)
    paths = (Path(name).expanduser() for name in named if isinstance(name, str))
    return [path for path in paths if path.is_file()]


def training_files(config: Config) -> list[dict[str, Any]]:
    """What a run records, to know its files from any working folder, and after they have been moved."""
    return [
        {"path": str(path.resolve()), "bytes": path.stat().st_size, "sha256": _sha256(path)}
        for path in _named_files(config)
    ]


def _is_training_file(path: Path, folder: Path) -> bool:
    run = run_of(folder)
    if run is None:
        return False
    recorded = run.result["data"]["files"]
    places = [*_named_files(run.config), *(Path(file["path"]) for file in recorded)]
    if any(place.exists() and path.samefile(place) for place in places):
        return True
    return any(file["bytes"] == path.stat().st_size and file["sha256"] == _sha256(path) for file in recorded)


def _is_ours(folder: Path) -> bool:
    for name, keys in _MARKERS.items():
        try:
            content = json.loads((folder / name).read_bytes())
        except (OSError, ValueError):
            continue
        if isinstance(content, dict) and keys <= content.keys():
            return True
    return False


def check_output(output: Path, folder: Path, *inputs: Path) -> None:
    """`folder` is the run or the model that the command applies."""
    check_destination(output)
    if not output.exists():
        return
    if any(source.exists() and output.samefile(source) for source in inputs):
        cause = "is the input"
    elif _is_training_file(output, folder):
        cause = "is a file that this run was trained on"
    elif _is_ours(output.resolve().parent):
        cause = "is a file in the folder of a run or a model"
    else:
        return
    raise InputError(f"{output} {cause}; choose another name for the output")

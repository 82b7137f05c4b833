"""A checkpoint: one safetensors file, with its facts and a checksum in the header."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from rgm_sdrl import storage


def _checksum(tensors: dict[str, Tensor], facts: dict[str, Any]) -> str:
    contents = (tensors[key].reshape(-1).view(torch.uint8).numpy().data for key in sorted(tensors))
    return storage.digest(json.dumps([facts, sorted(tensors)]).encode(), *contents)


def write_checkpoint(path: Path, tensors: dict[str, Tensor], facts: dict[str, Any]) -> None:
    tensors = {key: tensor.cpu().clone(memory_format=torch.contiguous_format) for key, tensor in tensors.items()}
    header = {"format": storage.FORMAT, "facts": facts, "sha256": _checksum(tensors, facts)}
    storage.write_bytes(path, save(tensors, {"rgm_sdrl": json.dumps(header)}))


def read_checkpoint(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    try:
        with safe_open(path, "pt") as file:
            header = json.loads(file.metadata()["rgm_sdrl"])
            tensors = {key: file.get_tensor(key).clone() for key in file.keys()}  # noqa: SIM118
    except (SafetensorError, ValueError, KeyError, TypeError) as error:
        raise storage.damaged(path) from error
    storage.check_format(header, path, ("facts", "sha256"))
    if _checksum(tensors, header["facts"]) != header["sha256"]:
        raise storage.damaged(path)
    return tensors, header["facts"]

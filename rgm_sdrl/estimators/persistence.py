"""A saved model: `model.json` and `weights.safetensors`. No pickle, and no import that a file can choose."""

import dataclasses
import json
import shutil
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import safetensors.torch
import torch
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from rgm_sdrl import storage
from rgm_sdrl.errors import InputError
from rgm_sdrl.estimators.migrations import migrated
from rgm_sdrl.networks import MLP, as_network
from rgm_sdrl.networks.base import Network
from rgm_sdrl.training.trainer import Trainer

MODEL_FORMAT = 2
# The only classes that a file can name. These names are part of the format; their modules are not.
_MODULE_CLASSES = {
    "baselines.linear": "PCA SparsePCA OLS",
    "baselines.neural": "CrossEntropyNetwork DCorAE",
    "baselines.sliced": "SIR SAVE",
    "columns.codecs": "Number Empty Whole LongWhole Boolean Date Text",
    "columns.intervals": "Intervals",
    "columns.preprocessing": "Preprocessing",
    "columns.ramps": "Ramps",
    "columns.schema": "Schema",
    "columns.encoding": "Encoding",
    "columns.response": "Response",
    "measures.costs": "RBF Distance InnerProduct Polynomial Bilinear",
    "measures.discrepancies": "MMD Energy KL",
    "measures.transport": "Sinkhorn Wasserstein",
    "networks.densenet": "DenseNet ImageDecoder",
    "networks.flow": "Flow",
    "networks.mlp": "MLP",
    "networks.pretrained": "Pretrained",
    "rgm.aligner": "RGMAligner",
    "rgm.convex": "ConvexRGM",
    "rgm.gromov": "GromovWasserstein GromovBounds",
    "rgm.objective": "Objective",
    "rgm.terms": "RoundTrip",
    "rgm.sampler": "RGMSampler",
    "sdrl.estimator": "SDRL",
    "sdrl.predictor": "Predictor",
    "sdrl.gaussianizer": "Gaussianizer",
    "training.optimizers": "Adam AdamW SGD",
    "training.trainer": "Trainer",
}
_MODULES = {name: f"rgm_sdrl.{module}" for module, names in _MODULE_CLASSES.items() for name in names.split()}
# With what a file browser leaves behind.
_FILES = {"model.json", "weights.safetensors", ".DS_Store", "Thumbs.db", "desktop.ini"}
_NETWORK_PARAMETERS = {"forward_": "network", "backward_": "network_back", "network_": "network"}


@dataclasses.dataclass(frozen=True)
class NotSaved:
    """Stands for a user's own object, whose code a saved model does not hold."""

    description: str

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name in ("description", "get_params"):
            raise AttributeError(name)
        raise InputError(f"this needs your own {self.description}, which a saved model does not hold; fit again")


def can_save(value: Any) -> bool:
    return _MODULES.get(type(value).__name__) == type(value).__module__


class _Writer:
    def __init__(self) -> None:
        self.tensors: dict[str, torch.Tensor] = {}

    def write_all(self, values: dict[str, Any]) -> dict[str, Any]:
        return {name: self.write(value) for name, value in values.items()}

    def write(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, list):
            return [self.write(item) for item in value]
        if isinstance(value, tuple):
            return {"tuple": self.write(list(value))}
        if isinstance(value, dict):
            return {"dict": [[self.write(key), self.write(item)] for key, item in value.items()]}
        if isinstance(value, torch.Tensor):
            key = str(len(self.tensors))
            self.tensors[key] = value.detach().cpu().clone(memory_format=torch.contiguous_format)
            return {"tensor": key}
        if isinstance(value, np.ndarray):
            if value.dtype.kind in "OUS":
                return {"objects": self.write(value.tolist())}
            return {"array": self.write(torch.from_numpy(value.copy()))}
        if isinstance(value, pd.DataFrame):
            return {"frame": self.write({name: column.to_numpy() for name, column in value.items()})}
        if isinstance(value, Network):
            parts = {"spec": value.spec, "shapes": (value.in_shape, value.out_shape), "state": dict(value.state_dict())}
            return {"network": self.write_all(parts)}
        if isinstance(value, np.random.RandomState):
            return None
        if can_save(value):
            return self._write_object(value)
        own = value.description if isinstance(value, NotSaved) else getattr(value, "__name__", type(value).__name__)
        return {"own": own}

    def _write_object(self, value: Any) -> dict[str, Any]:
        if isinstance(value, Trainer):  # the model must open on a machine without this device
            value = dataclasses.replace(value, device="auto")
        if isinstance(value, BaseEstimator):
            parameters = value.get_params(deep=False)
            fitted = {key: item for key, item in vars(value).items() if key.endswith("_") and key != "snapshots_"}
        else:
            parameters, fitted = {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.init}, {}
        return {
            "class": type(value).__name__,
            "parameters": self.write_all(parameters),
            "fitted": self.write_all(fitted),
        }


class _Reader:
    def __init__(self, tensors: dict[str, torch.Tensor], own: dict[str, Any], version: int) -> None:
        self.tensors, self.own, self.version = tensors, own, version

    def read(self, node: Any, attribute: str = "") -> Any:
        match node:
            case list():
                return [self.read(item) for item in node]
            case {"tuple": items}:
                return tuple(self.read(items))
            case {"dict": items}:
                return dict(self.read(items))
            case {"tensor": key}:
                return self.tensors[key]
            case {"array": tensor}:
                return self.read(tensor).numpy()
            case {"objects": items}:
                return np.array(self.read(items), dtype=object)
            case {"frame": columns}:
                return pd.DataFrame(self.read(columns))
            case {"own": description}:
                return self.own.get(attribute) or NotSaved(description)
            case {"network": parts}:
                return self._read_network(parts, _NETWORK_PARAMETERS.get(attribute, "network"))
            case {"class": name, "parameters": parameters, "fitted": fitted}:
                kind = getattr(import_module(_MODULES[name]), name)
                arguments = {key: self.read(item, key) for key, item in parameters.items()}
                value = kind(**(migrated(name, arguments) if self.version == 1 else arguments))
                vars(value).update({key: self.read(item, key) for key, item in fitted.items() if key.endswith("_")})
                return value
            case dict():
                raise KeyError(node)
        return node

    def _read_network(self, parts: dict[str, Any], parameter: str) -> Network:
        spec = self.read(parts["spec"])
        if not isinstance(spec, NotSaved):
            network = spec.skeleton(*self.read(parts["shapes"]))
            network.load_state_dict(self.read(parts["state"]))
            return network.eval()
        factory = self.own.get(parameter) or self.own.get("network")
        if factory is None:
            raise InputError(f"this model uses your own network; open it with load(path, {parameter}=your_factory)")
        network = as_network(parameter, factory, MLP()).skeleton(*self.read(parts["shapes"]))
        try:
            network.load_state_dict(self.read(parts["state"]))
        except RuntimeError as error:
            raise InputError(f"{parameter} does not fit the saved weights; pass the one used in training") from error
        return network.eval()


def _checksum(model: Any, weights: bytes) -> str:
    return storage.digest(json.dumps(model).encode(), weights)


def save(estimator: BaseEstimator, path: str | PathLike[str]) -> None:
    check_is_fitted(estimator)
    folder = Path(path).expanduser().resolve()
    if folder.exists() and not (folder.is_dir() and {f.name for f in folder.iterdir()} <= _FILES):
        raise InputError(f"{path} exists and is not a saved model; choose another folder")
    if not can_save(estimator):
        raise InputError(f"only rgm-sdrl's own estimators can be saved, not a {type(estimator).__name__}")
    writer = _Writer()
    model = writer.write(estimator)
    weights = safetensors.torch.save(writer.tensors)
    fresh, old = storage.scratch_beside(folder), storage.scratch_beside(folder)
    try:
        storage.write_bytes(fresh / "weights.safetensors", weights)
        storage.write_json(fresh / "model.json", {"sha256": _checksum(model, weights), "model": model}, MODEL_FORMAT)
        if folder.exists():
            folder.rename(old)
        fresh.rename(folder)
        shutil.rmtree(old, ignore_errors=True)
    finally:
        shutil.rmtree(fresh, ignore_errors=True)


def read_files(folder: Path) -> tuple[dict[str, Any], bytes]:
    """A model's description and its weights, checked against each other."""
    description, weights = folder / "model.json", folder / "weights.safetensors"
    if not (description.is_file() and weights.is_file()):
        raise storage.damaged(folder)
    content, stored = storage.read_json(description, "model", "sha256", newest=MODEL_FORMAT), weights.read_bytes()
    if _checksum(content["model"], stored) != content["sha256"]:
        raise storage.damaged(folder)
    return content, stored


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
    reader = _Reader(
        safetensors.torch.load(weights), {"network": network, "network_back": network_back, **own}, content["format"]
    )
    try:
        return reader.read(content["model"])
    except (KeyError, TypeError) as error:
        raise InputError(f"{path} has parts that this version does not know; upgrade rgm-sdrl") from error

"""Today's format of a model: a JSON tree, and the tensors that it names. It knows nothing of older formats.

An object is `{"class", "parameters", "fitted"}`: its constructor's arguments, and an estimator's `saved_attributes`.
Tuples, dicts, arrays, frames and networks each have a wrapper of one key. A user's own code is `{"own": its name}`.
"""

import dataclasses
from typing import Any

import numpy as np
import pandas as pd
import torch

from rgm_sdrl.errors import InputError
from rgm_sdrl.networks import MLP, as_network
from rgm_sdrl.networks.base import Network
from rgm_sdrl.persistence.registry import can_save, class_named
from rgm_sdrl.training.trainer import Trainer

# Any other network of the user's comes from the parameter `network`.
_BACKWARD_ATTRIBUTE = "backward_"


@dataclasses.dataclass(frozen=True)
class NotSaved:
    """Stands for a user's own object, whose code a saved model does not hold."""

    description: str

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name in ("description", "get_params"):
            raise AttributeError(name)
        raise InputError(f"this needs your own {self.description}, which a saved model does not hold; fit again")


def stored_parameters(kind: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(kind) if field.init]


def stored_attributes(kind: Any) -> tuple[str, ...]:
    return getattr(kind, "saved_attributes", ())


class Writer:
    def __init__(self) -> None:
        self.tensors: dict[str, torch.Tensor] = {}

    def write(self, value: Any) -> Any:
        match value:
            case np.generic():
                return value.item()
            case None | bool() | int() | float() | str():
                return value
            case list():
                return [self.write(item) for item in value]
            case tuple():
                return {"tuple": self.write(list(value))}
            case dict() if not can_save(value):
                return {"dict": [[self.write(key), self.write(item)] for key, item in value.items()]}
            case torch.Tensor():
                key = str(len(self.tensors))
                self.tensors[key] = value.detach().cpu().clone(memory_format=torch.contiguous_format)
                return {"tensor": key}
            case np.ndarray() if value.dtype.kind in "OUS":
                return {"objects": self.write(value.tolist())}
            case np.ndarray() if value.dtype.kind in "mM":
                return {"times": [str(value.dtype), value.view(np.int64).tolist()]}
            case np.ndarray():
                return {"array": self.write(torch.from_numpy(value.copy()))}
            case pd.DataFrame():
                return {"frame": self.write({name: column.to_numpy() for name, column in value.items()})}
            case Network():
                shapes = value.in_shape, value.out_shape
                return {"network": self._write_each(spec=value.spec, shapes=shapes, state=dict(value.state_dict()))}
            case np.random.RandomState():
                return None
            case NotSaved():
                return {"own": value.description}
        if can_save(value):
            return self._write_object(value)
        return {"own": getattr(value, "__name__", type(value).__name__)}

    def _write_each(self, /, **values: Any) -> dict[str, Any]:
        return {name: self.write(value) for name, value in values.items()}

    def _write_object(self, value: Any) -> dict[str, Any]:
        if isinstance(value, Trainer):  # the model must open on a machine without this device
            value = dataclasses.replace(value, device="auto")
        parameters = {name: getattr(value, name) for name in stored_parameters(value)}
        # An attribute may apply to some data only, as importances do to tables.
        fitted = {name: getattr(value, name) for name in stored_attributes(value) if hasattr(value, name)}
        return {
            "class": type(value).__name__,
            "parameters": self._write_each(**parameters),
            "fitted": self._write_each(**fitted),
        }


class Reader:
    """`own` holds the user's own objects, under the names of the parameters that they were given as."""

    def __init__(self, tensors: dict[str, torch.Tensor], own: dict[str, Any]) -> None:
        self.tensors = tensors
        self.own = own

    def read(self, node: Any, name: str = "") -> Any:
        """`name` is that of the parameter or attribute which holds the node."""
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
            case {"times": [dtype, ticks]}:
                return np.array(ticks, np.int64).view(dtype)
            case {"frame": columns}:
                return pd.DataFrame(self.read(columns))
            case {"own": description}:
                return self.own.get(name) or NotSaved(description)
            case {"network": parts}:
                return self._read_network(parts, "network_back" if name == _BACKWARD_ATTRIBUTE else "network")
            case {"class": kind, "parameters": parameters, "fitted": fitted}:
                return self._read_object(class_named(kind), parameters, fitted)
            case dict():
                raise KeyError(node)
        return node

    def _read_object(self, kind: Any, parameters: dict[str, Any], fitted: dict[str, Any]) -> Any:
        value = kind(**{name: self.read(node, name) for name, node in parameters.items()})
        for name, node in fitted.items():
            if name not in stored_attributes(kind):
                raise KeyError(name)
            setattr(value, name, self.read(node, name))
        return value

    def _read_network(self, parts: dict[str, Any], parameter: str) -> Network:
        spec = self.read(parts["spec"])
        if isinstance(spec, NotSaved):
            own = self.own.get(parameter) or self.own.get("network")
            if own is None:
                raise InputError(f"this model uses your own network; open it with load(path, {parameter}=your_factory)")
            spec = as_network(parameter, own, MLP())
        network = spec.skeleton(*self.read(parts["shapes"]))
        try:
            network.load_state_dict(self.read(parts["state"]))
        except RuntimeError as error:
            raise InputError(f"{parameter} does not fit the saved weights; pass the one used in training") from error
        return network.eval()

"""From a resolved config to the data and the estimator."""

import inspect
from typing import Any

from hydra.errors import InstantiationException
from hydra.utils import instantiate

from rgm_sdrl import RGMAligner, RGMSampler
from rgm_sdrl.datasets.records import Clouds, Labelled
from rgm_sdrl.errors import InputError
from rgm_sdrl.experiments.config import Config
from rgm_sdrl.training.trainer import as_trainer


def _without_nulls(node: Any) -> Any:
    """A null argument, or the option `default` or `same`, leaves the choice to the constructor."""
    if not isinstance(node, dict):
        return node
    return {key: _without_nulls(item) for key, item in node.items() if item not in (None, {})}


def _instantiate(node: Any, **arguments: Any) -> Any:
    """Hydra's `instantiate`, with its errors unwrapped."""
    try:
        return instantiate(_without_nulls(node), _convert_="all", **arguments)
    except InstantiationException as error:
        if isinstance(error.__cause__, ImportError):
            raise InputError(f"{str(error.__cause__).splitlines()[0]} Install it, or add it to PYTHONPATH") from error
        raise error.__cause__ or error from None


def load_data(config: Config) -> Clouds | Labelled:
    no_ids = {"id": None} if config["dataset"].get("id", "") is None else {}  # the one null that is a choice
    data = _instantiate(config["dataset"], **no_ids)
    if not isinstance(data, Clouds | Labelled):
        raise InputError(f"a data set's loader must return Clouds or Labelled, not {type(data).__name__}")
    return data


def build_estimator(config: Config, two_clouds: bool) -> Any:
    """`method=rgm` is an aligner for two clouds, and a sampler for one."""
    as_trainer(_instantiate(config["trainer"]))
    node = _without_nulls(config["method"])
    if node["_target_"] != "rgm_sdrl.RGMAligner":
        return _instantiate(node)
    kind, other = (RGMAligner, "sampler") if two_clouds else (RGMSampler, "aligner")
    if foreign := node.keys() - inspect.signature(kind).parameters.keys() - {"_target_"}:
        raise InputError(f"method.{min(foreign)} is the {other}'s, but this data set calls for {kind.__name__}")
    return _instantiate(node, _target_=kind)

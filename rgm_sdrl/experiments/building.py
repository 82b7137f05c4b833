"""From a resolved config to the data and the estimator."""

import inspect
import re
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
    node = _without_nulls(node)
    # The config is resolved already, and Hydra would do so again to a column named ${a}.
    literal = {key: item for key, item in node.items() if "${" in str(item) and not isinstance(item, dict)}
    try:
        rest = {key: item for key, item in node.items() if key not in literal}
        return instantiate(rest, _convert_="all", _partial_=True, **arguments)(**literal)
    except Exception as error:
        cause = error.__cause__ or error if isinstance(error, InstantiationException) else error
        if isinstance(cause, ImportError):
            raise InputError(f"{str(cause).splitlines()[0]} Install it, or add it to PYTHONPATH") from error
        if isinstance(cause, TypeError) and (key := re.search(r"unexpected keyword argument ('\w+')", str(cause))):
            raise InputError(f"there is no setting {key[1]}; rgm-sdrl explain shows those that exist") from error
        raise cause from cause.__cause__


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

"""From a resolved config to the data and the estimator."""

import inspect
import re
from typing import Any

from hydra.errors import InstantiationException
from hydra.utils import instantiate

from rgm_sdrl import RGMAligner, RGMSampler
from rgm_sdrl.datasets.records import Clouds, Labelled
from rgm_sdrl.errors import InputError, UnusedOptionError
from rgm_sdrl.experiments.config import Config
from rgm_sdrl.training.trainer import as_trainer


def _without_nulls(node: Any) -> Any:
    """A null argument, or the option `default` or `same`, leaves the choice to the constructor."""
    if not isinstance(node, dict):
        return node
    items = {key: _without_nulls(item) for key, item in node.items()}
    return {key: item for key, item in items.items() if item not in (None, {})}


def _instantiate(node: Any, **arguments: Any) -> Any:
    """Hydra's `instantiate`, with its errors unwrapped."""
    node = _without_nulls(node)
    # The config is resolved already, and Hydra would do so again to a column named ${a}.
    literal = {key: item for key, item in node.items() if "${" in str(item) and not isinstance(item, dict)}
    try:
        rest = {key: item for key, item in node.items() if key not in literal}
        return instantiate(rest, _convert_="all", _partial_=True, **arguments)(**literal)
    except Exception as error:
        cause: BaseException = error
        if isinstance(error, InstantiationException) and error.__cause__:
            cause = error.__cause__
        if isinstance(cause, ImportError):
            raise InputError(f"{str(cause).splitlines()[0]} Install it, or add it to PYTHONPATH") from error
        key = re.search(r"unexpected keyword argument ('\w+')", str(cause))
        if isinstance(cause, TypeError) and key:
            raise InputError(f"there is no setting {key[1]}; rgm-sdrl explain shows those that exist") from error
        raise cause from cause.__cause__


def load_data(config: Config) -> Clouds | Labelled:
    node = config["dataset"]
    switched_off = {key: None for key in ("id", "group") if node.get(key, "") is None}  # these nulls are choices
    data = _instantiate(node, **switched_off)
    if not isinstance(data, Clouds | Labelled):
        raise InputError(f"a data set's loader must return Clouds or Labelled, not {type(data).__name__}")
    return data


def build_estimator(config: Config, two_clouds: bool) -> Any:
    """`method=rgm` is an aligner for two clouds, and a sampler for one.

    The class is written into `config`, since a run's name and its method's version go by it.
    """
    as_trainer(_instantiate(config["trainer"]))
    method = config["method"]
    if method["_target_"] == "rgm_sdrl.RGMAligner":
        kind = RGMAligner if two_clouds else RGMSampler
        unused = _without_nulls(method).keys() - inspect.signature(kind).parameters.keys() - {"_target_"}
        if unused:
            owner = "sampler" if two_clouds else "aligner"
            raise UnusedOptionError(
                f"method.{min(unused)} is the {owner}'s, but this data set calls for {kind.__name__}"
            )
        method["_target_"] = f"rgm_sdrl.{kind.__name__}"
    return _instantiate(method)

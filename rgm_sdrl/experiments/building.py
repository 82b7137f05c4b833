"""From a resolved config to the data and the estimator."""

from typing import Any

from hydra.errors import InstantiationException
from hydra.utils import instantiate

from rgm_sdrl.datasets.records import Clouds, Data, Labelled
from rgm_sdrl.errors import InputError
from rgm_sdrl.experiments.config import Config
from rgm_sdrl.training.trainer import as_trainer


def _without_nulls(node: Any) -> Any:
    """A null argument, or the option `default` or `same`, leaves the choice to the constructor."""
    if not isinstance(node, dict):
        return node
    return {key: _without_nulls(item) for key, item in node.items() if item not in (None, {})}


def _instantiate(node: Any) -> Any:
    """Hydra's `instantiate`, with its errors unwrapped."""
    try:
        return instantiate(_without_nulls(node), _convert_="all")
    except InstantiationException as error:
        if isinstance(error.__cause__, ImportError):
            raise InputError(f"{str(error.__cause__).splitlines()[0]} Install it, or add it to PYTHONPATH") from error
        raise error.__cause__ or error from None


def load_data(config: Config) -> Clouds | Labelled:
    data = _instantiate(config["dataset"])
    if not isinstance(data, Clouds | Labelled):
        raise InputError(f"a data set's loader must return Clouds or Labelled, not {type(data).__name__}")
    return data


def build_estimator(config: Config, data: Data) -> Any:
    node = dict(config["method"])
    if node["_target_"] == "rgm_sdrl.RGMAligner":
        if isinstance(data, Labelled):
            node["_target_"] = "rgm_sdrl.RGMSampler"
        elif node.pop("n_components") is not None:
            raise InputError("method.n_components is the sampler's; between two clouds the maps take their widths")
    as_trainer(_instantiate(config["trainer"]))
    return _instantiate(node)

"""Which runs are the same run: the version of a config's method, and the name of its folder. Imports nothing heavy."""

import json
from typing import Any

from rgm_sdrl import storage
from rgm_sdrl.experiments.config import Config, select

#: Raise a method's number when a default or a fix changes its results. One that is not listed is at 1.
METHOD_VERSIONS = {
    "RGMAligner": 8,
    "RGMSampler": 7,
    "ConvexRGM": 3,
    "GromovWasserstein": 3,
    "SDRL": 6,
    "Posterior": 5,
    "CrossEntropyNetwork": 4,
    "DCorAE": 4,
    "SIR": 3,
    "SAVE": 3,
    "PCA": 3,
    "SparsePCA": 3,
    "OLS": 3,
}
#: Raise a loader's number when a change touches every method on its data alone. It is added to the method's.
LOADER_REVISIONS = {"rgm_sdrl.datasets.user.table": 4, "rgm_sdrl.datasets.user.arrays": 3}
_IMAGE_SETS = ("mnist", "fashion_mnist", "cifar10", "circles", "moons", "gaussians3d")
_RGM_ON_SIMULATED_CLOUDS: list[dict[str, tuple[Any, ...]]] = [
    {"preset": ("rgm_gaussian", "rgm_segment_circle"), "method.init": ("random",)}
]
#: The set-ups whose results a version left as they were, so that the papers' runs stay current.
#: A config is one of them if each of the keys has one of the values.
_UNMOVED_BY: dict[tuple[str, int], list[dict[str, tuple[Any, ...]]]] = {
    ("SDRL", 6): [
        {"dataset": _IMAGE_SETS, "method.n_components": (2, 16, 32, 64)},
        {
            "dataset": ("model_a", "model_b"),
            "method.recipe": ("printed", "stable", "authors"),
            "method.n_components": (1, 2),
        },
    ],
    ("RGMAligner", 7): _RGM_ON_SIMULATED_CLOUDS,
    ("RGMAligner", 8): _RGM_ON_SIMULATED_CLOUDS,
    ("RGMSampler", 7): [{"preset": ("rgm_mnist", "rgm_mnist_published", "rgm_mnist_sinkhorn")}],
}
_IN_HASH = ("method", "dataset", "compare", "report_target", "statistic_rows")
# Where the data lie and what runs them decide nothing. The data's checksum stands in for the paths.
_NOT_IN_HASH = {"dataset": ("path", "x", "y", "target_file", "source"), "trainer": ("device", "compile", "progress")}
_HASH_DIGITS = 12


def _is_unmoved(config: Config, method: str, version: int) -> bool:
    set_ups = _UNMOVED_BY.get((method, version), [])
    return any(all(select(config, key) in values for key, values in set_up.items()) for set_up in set_ups)


def method_version(config: Config) -> int:
    """It goes by the estimator's class, which several options of `method` may share."""
    method = str(select(config, "method._target_")).rpartition(".")[2]
    version = METHOD_VERSIONS.get(method, 1)
    while _is_unmoved(config, method, version):
        version -= 1
    return version + LOADER_REVISIONS.get(select(config, "dataset._target_"), 0)


def _canonical(value: Any, name: str = "") -> Any:
    """One spelling for configs that mean the same: no nulls, and 100 for 1e2."""
    if isinstance(value, dict):
        skipped = set(_NOT_IN_HASH.get(name, ()))
        if value.get("steps"):  # which wins over epochs
            skipped.add("epochs")
        items = {key: _canonical(item, key) for key, item in value.items() if key not in skipped}
        return {key: item for key, item in items.items() if item not in (None, {})}
    if isinstance(value, list):
        return [_canonical(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def run_name(config: Config, data_checksum: str) -> str:
    """`<method>-<dataset>-<hash>`. The method's node holds its components, trainer and seed."""
    deciding = _canonical({key: config.get(key) for key in _IN_HASH})
    digest = storage.digest(json.dumps([method_version(config), deciding, data_checksum], sort_keys=True).encode())
    return f"{config['choices']['method']}-{config['choices']['dataset']}-{digest[:_HASH_DIGITS]}".replace("/", "_")

"""The one chain of migrations, JSON to JSON: the only code that knows the older formats of models and results.

To change what is stored, raise `FORMAT`, and add a step to each chain from the last format to the new one.
A step sees the tree alone, never today's classes, so it stays right however they change. It imports nothing heavy.
"""

from collections.abc import Callable
from typing import Any

#: Of models and results.
FORMAT = 6

Node = dict[str, Any]
#: The model's tensors by key. A step may add some.
Tensors = dict[str, Any]
#: Changes one object in place, after all objects inside it have been changed.
Change = Callable[[Node, Tensors], None]


def _object(kind: str, **parameters: Any) -> Node:
    return {"class": kind, "parameters": parameters, "fitted": {}}


def _array(tensor: Any, tensors: Tensors) -> Node:
    key = f"migrated{len(tensors)}"
    tensors[key] = tensor
    return {"array": {"tensor": key}}


def _renamed(kind: str) -> Change:
    return lambda node, _: node.update({"class": kind})


def _apply(changes: dict[str, Change], node: Any, tensors: Tensors) -> None:
    if isinstance(node, list | dict):
        for child in node.values() if isinstance(node, dict) else node:
            _apply(changes, child, tensors)
    if isinstance(node, dict) and isinstance(node.get("class"), str) and node["class"] in changes:
        changes[node["class"]](node, tensors)


# From format 1 to 2: columns got codecs, the aligner preprocessing and a diagnosis, and SDRL a predictor.


def _encoding_to_2(node: Node, _: Tensors) -> None:
    parameters = node["parameters"]
    categories = parameters.pop("categories")
    codecs = [_object("Number") if levels is None else _object("Text", levels=levels) for levels in categories]
    schema = _object("Schema", width=parameters.pop("width"), names=parameters.pop("names"), codecs=codecs or None)
    # None of these models has learnt what to do with a missing value.
    parameters.update(schema=schema, gaps=None, bounds=None, ramps=None, complete=True)


def _response_to_2(node: Node, _: Tensors) -> None:
    node["parameters"].update(bounds=None, dates=False)


def _aligner_to_2(node: Node, _: Tensors) -> None:
    node["fitted"].update(origin_="trained")


def _sampler_to_2(node: Node, _: Tensors) -> None:
    node["fitted"].update(intervals_=None)


def _sdrl_to_2(node: Node, _: Tensors) -> None:
    node["fitted"].update(predictor_=None)


# From format 2 to 3: estimators state what they save, and the sampler holds one model in place of an aligner.


def _encoding_to_3(node: Node, tensors: Tensors) -> None:
    parameters = node["parameters"]
    parameters["missing"] = parameters.pop("gaps")
    parameters["bins"] = parameters.pop("ramps")
    bounds = parameters.pop("bounds")
    if bounds is not None:  # it clipped at its bounds, so these are its fences too
        capped = tensors[bounds["array"]["tensor"]].isfinite().any(0)
        parameters["caps"] = _object("Caps", fences=bounds, bounds=bounds, capped=_array(capped, tensors))


def _response_to_3(node: Node, tensors: Tensors) -> None:
    parameters = node["parameters"]
    bounds = parameters.pop("bounds")
    if bounds is not None:  # with its knees at its bounds, nothing is left to compress
        ends = tensors[bounds["array"]["tensor"]]
        ranges = _array(ends.new_ones(ends.shape[1]), tensors)
        parameters["tails"] = _object("Tails", bounds=bounds, knees=bounds, ranges=ranges)
    if parameters.pop("dates"):
        parameters["time_codec"] = _object("Date", dtype="datetime64[s]", step=1)


def _preprocessing_to_3(node: Node, _: Tensors) -> None:
    parameters = node["parameters"]
    if parameters["genes"] is None:
        node.update(_object("UnitRows", encoding=parameters["encoding"]))
    else:
        node["class"] = "CountComponents"


def _flow_to_3(node: Node, _: Tensors) -> None:
    """With levels it described a network, and without them only the sizes that the user asked for."""
    parameters = node["parameters"]
    del parameters["sampling"]
    if parameters["levels"] in ({"tuple": []}, []):
        del parameters["levels"]
    else:
        node["class"] = "FlowArchitecture"


def _estimator_to_3(node: Node, _: Tensors) -> None:
    """These now follow from the encoding."""
    for name in ("n_features_in_", "feature_names_in_"):
        node["fitted"].pop(name, None)


def _aligner_to_3(node: Node, tensors: Tensors) -> None:
    _estimator_to_3(node, tensors)
    fitted = node["fitted"]
    fitted["views_"] = [view or _object("View") for view in fitted.pop("preprocessing_", [None, None])]
    fitted.setdefault("findings_", None)


def _listed(value: Any) -> list[Any]:
    """The items of a stored option that takes none, one or several."""
    if isinstance(value, dict):
        return value.get("tuple") or value.get("objects") or []
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _flow_model(node: Node, tensors: Tensors) -> Node:
    fitted = node["fitted"]
    aligner = fitted["aligner_"]["fitted"]
    network = aligner["backward_"]  # its forward twin holds the same weights
    order = tensors[dict(network["network"]["state"]["dict"])["order"]["tensor"]].tolist()
    conditions = {str(name) for name in _listed(node["parameters"]["condition_on"])}
    objective = aligner["objective_"]["parameters"]
    return _object(
        "FlowModel",
        flow=_object("TableFlow", columns=fitted["intervals_"], network=network),
        conditions=order[: len(conditions)],
        costs={"tuple": [objective["cost_x"], objective["cost_y"]]},
        weights=objective["weights"],
    )


def _sampler_to_3(node: Node, tensors: Tensors) -> None:
    fitted = node["fitted"]
    if fitted["intervals_"] is None:
        model = _object("NetworkModel", aligner=fitted["aligner_"], gaussian_seed=fitted["gaussian_seed_"])
        node["parameters"]["model"] = "networks"
    else:
        model = _flow_model(node, tensors)
        node["parameters"]["model"] = "flow"
    model["parameters"].update(encoding=fitted["encoding_"], n_components=fitted["n_components_"])
    node["fitted"] = {"model_": model, "history_": fitted["history_"], "n_steps_": fitted["n_steps_"]}


# From format 3 to 4: SDRL got `particle_steps`, and its predictor a calibration.


def _sdrl_to_4(node: Node, _: Tensors) -> None:
    node["parameters"]["particle_steps"] = 1


def _predictor_to_4(node: Node, _: Tensors) -> None:
    node["parameters"]["by_chance"] = None


# From format 4 to 5: tables got protection, rules and parts, a column states whether it is learnt as
# levels, and the aligner keeps its rivals. `protect` takes its default, since it acts only on a new fit.


def _quantiles_to_5(node: Node, tensors: Tensors) -> None:
    parameters = node["parameters"]
    counts = tensors[parameters["counts"]["array"]["tensor"]]
    is_few = len(counts) <= max(min(128, int(counts.sum()) // 150), 3)
    parameters["levels"] = min(len(counts), 255) if parameters["text"] or is_few else 0


def _flow_model_to_5(node: Node, tensors: Tensors) -> None:
    parameters = node["parameters"]
    del parameters["conditions"]  # they are the flow's first columns
    columns = [column["parameters"] for column in parameters["flow"]["parameters"]["columns"]]
    values = [tensors[column["values"]["array"]["tensor"]] for column in columns]
    ranges = values[0].new_zeros(2, len(values))
    for place, own in enumerate(values):
        present = own[~own.isnan()].tolist()
        ranges[:, place] = ranges.new_tensor([min(present, default=0), max(present, default=0)])
    parameters.update(ranges=_array(ranges, tensors), parts=_object("Parts"), rules=[])


def _aligner_to_5(node: Node, _: Tensors) -> None:
    node["parameters"].setdefault("preprocess", "none")  # which was the default
    fitted = node["fitted"]
    fitted.update(rivals_=[], node_partners_=None)
    if fitted["findings_"] is not None:
        fitted["findings_"]["dict"].append(["trust", 1.0])


def _network_model_to_5(node: Node, _: Tensors) -> None:
    node["parameters"]["ranges"] = None


_OTHER_ESTIMATORS = ("SDRL", "CrossEntropyNetwork", "DCorAE", "SIR", "SAVE", "PCA", "SparsePCA", "OLS", "ConvexRGM")
#: For each format, the change to each class on the way to the next.
_MODEL_STEPS: dict[int, dict[str, Change]] = {
    1: {
        "Encoding": _encoding_to_2,
        "Response": _response_to_2,
        "RGMAligner": _aligner_to_2,
        "RGMSampler": _sampler_to_2,
        "SDRL": _sdrl_to_2,
    },
    2: {
        "Encoding": _encoding_to_3,
        "Response": _response_to_3,
        "Ramps": _renamed("PiecewiseLinear"),
        "Intervals": _renamed("QuantileTransform"),
        "Preprocessing": _preprocessing_to_3,
        "Flow": _flow_to_3,
        "RGMAligner": _aligner_to_3,
        "RGMSampler": _sampler_to_3,
        **dict.fromkeys(_OTHER_ESTIMATORS, _estimator_to_3),
    },
    3: {"SDRL": _sdrl_to_4, "Predictor": _predictor_to_4},
    4: {
        "RGMAligner": _aligner_to_5,
        "QuantileTransform": _quantiles_to_5,
        "FlowModel": _flow_model_to_5,
        "NetworkModel": _network_model_to_5,
    },
    5: {},
}


def migrate_model(model: Node, tensors: Tensors, version: int) -> None:
    """Bring a model's tree to today's format, in place."""
    for step in range(version, FORMAT):
        _apply(_MODEL_STEPS[step], model, tensors)


def _result_to_3(result: Node) -> None:
    """Format 1 gained keys from release to release. From format 3 on, a result has them all."""
    result.setdefault("method_version", 1)
    result.setdefault("caveats", [])
    result.setdefault("overrides", [])
    result.setdefault("sweep", None)
    for key in ("id_columns", "reading", "files"):
        result["data"].setdefault(key, [])


def _result_to_5(result: Node) -> None:
    result["remarks"] = []


def _unchanged(_: Node) -> None:
    """Formats 2 and 4 changed models only."""


def _result_to_6(result: Node) -> None:
    result["commit"] = None


_RESULT_STEPS: dict[int, Callable[[Node], None]] = {
    1: _unchanged,
    2: _result_to_3,
    3: _unchanged,
    4: _result_to_5,
    5: _result_to_6,
}


def migrate_result(result: Node) -> None:
    """Bring the content of a `result.json` to today's format, in place."""
    for step in range(result["format"], FORMAT):
        _RESULT_STEPS[step](result)
    result["format"] = FORMAT

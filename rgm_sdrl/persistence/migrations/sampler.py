"""The steps for the sampler and its flow. `protect` takes its default, since it acts only on a new fit."""

from typing import Any

from rgm_sdrl.persistence.migrations.tree import Node, Steps, Tensors, new_array, new_object


def _sampler_to_2(node: Node, _: Tensors) -> None:
    node["fitted"].update(intervals_=None)


def _flow_to_3(node: Node, _: Tensors) -> None:
    """With levels it described a network, and without them only the sizes that the user asked for."""
    parameters = node["parameters"]
    del parameters["sampling"]
    if parameters["levels"] in ({"tuple": []}, []):
        del parameters["levels"]
    else:
        node["class"] = "FlowArchitecture"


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
    return new_object(
        "FlowModel",
        flow=new_object("TableFlow", columns=fitted["intervals_"], network=network),
        conditions=order[: len(conditions)],
        costs={"tuple": [objective["cost_x"], objective["cost_y"]]},
        weights=objective["weights"],
    )


def _sampler_to_3(node: Node, tensors: Tensors) -> None:
    fitted = node["fitted"]
    if fitted["intervals_"] is None:
        model = new_object("NetworkModel", aligner=fitted["aligner_"], gaussian_seed=fitted["gaussian_seed_"])
        node["parameters"]["model"] = "networks"
    else:
        model = _flow_model(node, tensors)
        node["parameters"]["model"] = "flow"
    model["parameters"].update(encoding=fitted["encoding_"], n_components=fitted["n_components_"])
    node["fitted"] = {"model_": model, "history_": fitted["history_"], "n_steps_": fitted["n_steps_"]}


def _flow_model_to_5(node: Node, tensors: Tensors) -> None:
    parameters = node["parameters"]
    del parameters["conditions"]  # they are the flow's first columns
    columns = [column["parameters"] for column in parameters["flow"]["parameters"]["columns"]]
    values = [tensors[column["values"]["array"]["tensor"]] for column in columns]
    ranges = values[0].new_zeros(2, len(values))
    for place, own in enumerate(values):
        present = own[~own.isnan()].tolist()
        ranges[:, place] = ranges.new_tensor([min(present, default=0), max(present, default=0)])
    parameters.update(ranges=new_array(ranges, tensors), parts=new_object("Parts"), rules=[])


def _network_model_to_5(node: Node, _: Tensors) -> None:
    node["parameters"]["ranges"] = None


def _sampler_to_7(node: Node, _: Tensors) -> None:
    parameters = node["parameters"]
    discrepancy = parameters.get("discrepancy")
    if discrepancy == "kl" or (isinstance(discrepancy, dict) and discrepancy.get("class") == "KL"):
        parameters.update(discrepancy=None, model="flow")
    model = "flow" if node["fitted"]["model_"]["class"] == "FlowModel" else "networks"
    node["fitted"]["choices_"] = new_object("Choices", made={"dict": [["model", new_object("Choice", winner=model)]]})


STEPS: Steps = {
    1: {"RGMSampler": _sampler_to_2},
    2: {"Flow": _flow_to_3, "RGMSampler": _sampler_to_3},
    4: {"FlowModel": _flow_model_to_5, "NetworkModel": _network_model_to_5},
    6: {"RGMSampler": _sampler_to_7},
}

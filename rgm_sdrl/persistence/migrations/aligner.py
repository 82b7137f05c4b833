"""The steps for the aligner and its views."""

from rgm_sdrl.persistence.migrations.tree import Node, Steps, Tensors, new_object, without_widths


def _aligner_to_2(node: Node, _: Tensors) -> None:
    node["fitted"].update(origin_="trained")


def _preprocessing_to_3(node: Node, _: Tensors) -> None:
    parameters = node["parameters"]
    if parameters["genes"] is None:
        node.update(new_object("UnitRows", encoding=parameters["encoding"]))
    else:
        node["class"] = "CountComponents"


def _aligner_to_3(node: Node, tensors: Tensors) -> None:
    without_widths(node, tensors)
    fitted = node["fitted"]
    fitted["views_"] = [view or new_object("View") for view in fitted.pop("preprocessing_", [None, None])]
    fitted.setdefault("findings_", None)


def _aligner_to_5(node: Node, _: Tensors) -> None:
    node["parameters"].setdefault("preprocess", "none")  # which was the default
    fitted = node["fitted"]
    fitted.update(rivals_=[], node_partners_=None)
    if fitted["findings_"] is not None:
        fitted["findings_"]["dict"].append(["trust", 1.0])


def _aligner_to_7(node: Node, _: Tensors) -> None:
    """Older fits recorded which maps they kept, and no margins."""
    fitted = node["fitted"]
    start = new_object("Choice", winner=fitted["origin_"], basis="", losses={"dict": []}, standard_error=None)
    fitted["choices_"] = new_object("Choices", made={"dict": [["start", start]]})


STEPS: Steps = {
    1: {"RGMAligner": _aligner_to_2},
    2: {"Preprocessing": _preprocessing_to_3, "RGMAligner": _aligner_to_3, "ConvexRGM": without_widths},
    4: {"RGMAligner": _aligner_to_5},
    6: {"RGMAligner": _aligner_to_7},
}

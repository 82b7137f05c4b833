"""The steps for the posterior."""

from rgm_sdrl.persistence.migrations.tree import Node, Steps, Tensors, new_object


def _posterior_to_7(node: Node, _: Tensors) -> None:
    """Only the winners were kept, and no fit was focused on one observation."""
    made = [[question, new_object("Choice", winner=winner)] for question, winner in node["fitted"]["choices_"]["dict"]]
    node["fitted"]["choices_"] = new_object("Choices", made={"dict": made})
    node["fitted"]["observed_"] = None


def _parameter_scale_to_7(node: Node, _: Tensors) -> None:
    node["parameters"] |= {"squeezes": False, "means": 0}


STEPS: Steps = {6: {"Posterior": _posterior_to_7, "ParameterScale": _parameter_scale_to_7}}

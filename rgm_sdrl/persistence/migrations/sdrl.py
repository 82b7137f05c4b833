"""The steps for SDRL and its baselines."""

from rgm_sdrl.persistence.migrations.tree import Node, Steps, Tensors, new_object, without_widths

_REDUCERS = ("SDRL", "CrossEntropyNetwork", "DCorAE", "SIR", "SAVE", "PCA", "SparsePCA", "OLS")


def _sdrl_to_2(node: Node, _: Tensors) -> None:
    node["fitted"].update(predictor_=None)


def _sdrl_to_4(node: Node, _: Tensors) -> None:
    node["parameters"]["particle_steps"] = 1


def _predictor_to_4(node: Node, _: Tensors) -> None:
    node["parameters"]["by_chance"] = None


def _sdrl_to_7(node: Node, _: Tensors) -> None:
    """Only the winner was kept."""
    features = new_object("Choice", winner="linear" if node["fitted"]["linear_"] else "network")
    node["fitted"]["choices_"] = new_object("Choices", made={"dict": [["features", features]]})


def _predictor_to_7(node: Node, _: Tensors) -> None:
    node["parameters"]["distribution"] = None


STEPS: Steps = {
    1: {"SDRL": _sdrl_to_2},
    2: dict.fromkeys(_REDUCERS, without_widths),
    3: {"SDRL": _sdrl_to_4, "Predictor": _predictor_to_4},
    6: {"SDRL": _sdrl_to_7, "Predictor": _predictor_to_7},
}

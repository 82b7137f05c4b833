"""SDRL's choices, and the four named sets of them."""

from dataclasses import dataclass, replace
from typing import Any

from rgm_sdrl.errors import InputError, check_choice, check_flag, check_number
from rgm_sdrl.measures.dependence import DEPENDENCES
from rgm_sdrl.sdrl.pulls import REFERENCES, VELOCITY_WEIGHTS

RECIPES = ("printed", "stable", "authors", "direct")


@dataclass(frozen=True)
class Recipe:
    """The defaults are the algorithm as the paper prints it."""

    dependence: str = "dcov"
    reference: str = "gaussian"
    pull: str = "kl"
    lam: float = 1.0
    standardize: bool = False
    schedule: str = "constant"
    lr: float = 1e-3
    critic_lr: float = 1e-3
    validation_fraction: float = 0.0
    regularize: bool = False

    def overridden(self, estimator: Any) -> "Recipe":
        """With the options that `estimator` sets itself."""
        names = ("dependence", "reference", "pull", "lam", "standardize", "validation_fraction", "regularize")
        recipe = replace(self, **{name: value for name in names if (value := getattr(estimator, name)) is not None})
        check_choice("dependence", recipe.dependence, DEPENDENCES)
        check_choice("reference", recipe.reference, REFERENCES)
        check_choice("pull", recipe.pull, [*VELOCITY_WEIGHTS, "direct"])
        check_number("lam", recipe.lam)
        check_flag("regularize", recipe.regularize)
        check_flag("standardize", recipe.standardize)
        check_number("validation_fraction", recipe.validation_fraction, below=1)
        return recipe


def named_recipe(name: str, components: int, images: bool, classes: bool) -> Recipe:
    check_choice("recipe", name, RECIPES)
    if name == "printed":
        return Recipe()
    if name == "authors":
        return Recipe("rv", "sphere" if classes else "uniform", lam=1 / components)
    if name == "stable" and images:
        return Recipe("dcor", lam=1 / components, standardize=True, schedule="cosine")
    if name == "stable":
        return Recipe(standardize=True, schedule="cosine", critic_lr=1e-2)
    direct = Recipe("dcor", pull="direct", standardize=True, schedule="cosine")
    # Distance correlation draws each class to a point, so classes need the stronger pull.
    return (
        direct
        if images
        else replace(direct, lam=2.0 if classes else 1.0, lr=5e-3, validation_fraction=0.15, regularize=True)
    )


def step_sizes(value: Any, milestones: tuple[float, ...]) -> tuple[float, ...]:
    """One particle step size, or one for each stage between the milestones."""
    sizes = value if isinstance(value, list | tuple) else [value]
    if len(sizes) not in (1, len(milestones) + 1):
        raise InputError(f"step_size must be one number, or {len(milestones) + 1} to go with step_milestones")
    return tuple(check_number("step_size", size, positive=True) for size in sizes)

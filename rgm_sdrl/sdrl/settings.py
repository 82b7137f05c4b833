"""SDRL's options: filled in from a recipe, and checked, once."""

import warnings
from dataclasses import asdict, dataclass, replace
from typing import Any

from rgm_sdrl.errors import InputError, UnusedOptionWarning, check_choice, check_flag, check_number
from rgm_sdrl.estimators.neural import feature_network
from rgm_sdrl.measures import Discrepancy, Energy
from rgm_sdrl.measures.dependence import DEPENDENCES
from rgm_sdrl.measures.names import as_discrepancy
from rgm_sdrl.networks import MLP, NetworkSpec, as_network
from rgm_sdrl.sdrl.pulls import REFERENCES, VELOCITY_WEIGHTS
from rgm_sdrl.training.optimizers import Adam, OptimizerSpec, as_optimizer, check_milestones

_CRITIC = MLP((64, 128, 64), "leaky_relu")
RECIPES = ("printed", "stable", "authors", "direct")
_FROM_RECIPE = (
    "dependence",
    "reference",
    "pull",
    "lam",
    "standardize",
    "validation_fraction",
    "regularize",
    "gaussianize",
)


@dataclass(frozen=True)
class Recipe:
    """The defaults are the algorithm as the paper prints it."""

    dependence: str = "dcov"
    reference: str = "gaussian"
    pull: str = "kl"
    #: None is one over the number of features.
    lam: float | None = 1.0
    standardize: bool = False
    schedule: str = "constant"
    lr: float = 1e-3
    critic_lr: float = 1e-3
    validation_fraction: float = 0.0
    regularize: bool = False
    gaussianize: bool = False

    def __post_init__(self) -> None:
        check_choice("dependence", self.dependence, DEPENDENCES)
        check_choice("reference", self.reference, REFERENCES)
        check_choice("pull", self.pull, [*VELOCITY_WEIGHTS, "direct"])
        check_number("lam", 1 if self.lam is None else self.lam)
        check_flag("regularize", self.regularize)
        check_flag("gaussianize", self.gaussianize)
        check_flag("standardize", self.standardize)
        check_number("validation_fraction", self.validation_fraction, below=1)

    def lam_for(self, components: int) -> float:
        return 1 / components if self.lam is None else self.lam


def named_recipe(name: str, images: bool, classes: bool) -> Recipe:
    check_choice("recipe", name, RECIPES)
    if name == "printed":
        return Recipe()
    if name == "authors":
        return Recipe("rv", "sphere" if classes else "uniform", lam=None)
    if name == "stable" and images:
        return Recipe("dcor", lam=None, standardize=True, schedule="cosine")
    if name == "stable":
        return Recipe(standardize=True, schedule="cosine", critic_lr=1e-2)
    direct = Recipe("dcor", pull="direct", standardize=True, schedule="one_cycle", lr=1e-2, gaussianize=True)
    if images:
        return replace(direct, dependence="bounded", lam=0.03) if classes else replace(direct, lam=0.3)
    # Distance correlation draws each class to a point, so classes need the stronger pull.
    return replace(direct, lam=1.0 if classes else 0.5, validation_fraction=0.15, regularize=True)


@dataclass(frozen=True)
class Settings:
    recipe: Recipe
    classes: bool
    network: NetworkSpec
    optimizer: OptimizerSpec
    classifier_weight: float
    augment: bool
    #: The direct pull's.
    discrepancy: Discrepancy
    #: The rest are the particle flow's.
    critic: NetworkSpec
    critic_optimizer: OptimizerSpec
    step_size: tuple[float, ...]
    step_milestones: tuple[float, ...]
    max_move: float | None

    @classmethod
    def of(cls, model: Any, images: bool, classes: bool) -> "Settings":
        given = {name: value for name in _FROM_RECIPE if (value := getattr(model, name)) is not None}
        recipe, network = (
            replace(named_recipe(model.recipe, images, classes), **given),
            feature_network(model.network, images),
        )
        if recipe.regularize and (images or not isinstance(network, MLP) or not recipe.validation_fraction):
            recipe = replace(recipe, regularize=False)
            if model.regularize:
                _unused("regularize", "it needs an MLP on rows, and validation_fraction above 0")
        if recipe.gaussianize and recipe.reference != "gaussian":
            recipe = replace(recipe, gaussianize=False)
            if model.gaussianize:
                _unused("gaussianize", f"reference={recipe.reference}")
        milestones = check_milestones("step_milestones", model.step_milestones)
        sizes = model.step_size if isinstance(model.step_size, list | tuple) else [model.step_size]
        if len(sizes) not in (1, len(milestones) + 1):
            raise InputError(f"step_size must be one number, or {len(milestones) + 1} to go with step_milestones")
        settings = cls(
            recipe,
            classes,
            network,
            as_optimizer("optimizer", model.optimizer, recipe.lr, recipe.schedule),
            check_number("classifier_weight", model.classifier_weight),
            model.augment,
            as_discrepancy(model.discrepancy),
            as_network("critic", model.critic, _CRITIC),
            as_optimizer("critic_optimizer", model.critic_optimizer, recipe.critic_lr, "constant"),
            tuple(check_number("step_size", size, positive=True) for size in sizes),
            milestones,
            None if model.max_move is None else check_number("max_move", model.max_move, positive=True),
        )
        flow_options = {
            "critic": settings.critic != _CRITIC,
            "critic_optimizer": model.critic_optimizer not in ("adam", Adam()),
            "step_size": settings.step_size != (1.0,),
            "step_milestones": milestones,
            "max_move": settings.max_move,
        }
        if recipe.pull == "direct" and any(flow_options.values()):
            _unused(", ".join(filter(flow_options.get, flow_options)), "pull=direct moves no particles; try pull=kl")
        if recipe.pull != "direct" and settings.discrepancy != Energy():
            _unused("discrepancy", f"pull={recipe.pull} follows a critic; try pull=direct")
        return settings

    def record(self, components: int) -> dict[str, Any]:
        """What `settings_` shows."""
        outcome = {"lam": self.recipe.lam_for(components), "lr": self.optimizer.lr, "schedule": self.optimizer.schedule}
        return asdict(self.recipe) | outcome | {"critic_lr": self.critic_optimizer.lr}


def _unused(names: str, reason: str) -> None:
    warnings.warn(f"SDRL ignores {names}, since {reason}", UnusedOptionWarning, stacklevel=2)

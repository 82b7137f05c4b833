"""SDRL's options: filled in from a recipe, and checked, once."""

from dataclasses import asdict, dataclass, replace
from numbers import Integral
from typing import Any

from rgm_sdrl.errors import InputError, UnusedOptionError, check_choice, check_count, check_flag, check_number
from rgm_sdrl.estimators.neural import feature_network
from rgm_sdrl.measures import Discrepancy, Energy
from rgm_sdrl.measures.dependence import DEPENDENCES
from rgm_sdrl.measures.names import as_discrepancy
from rgm_sdrl.networks import MLP, NetworkSpec, as_network
from rgm_sdrl.sdrl.pulls import REFERENCES, VELOCITY_WEIGHTS, Moves
from rgm_sdrl.sdrl.recipes import Recipe, named_recipe
from rgm_sdrl.training.optimizers import Adam, OptimizerSpec, as_optimizer, check_milestones

_CRITIC = MLP((64, 128, 64), "leaky_relu")
_FOLD_NETWORK = MLP((64, 64), "silu")
_PLAIN_ADAM = ("adam", Adam())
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
class Settings:
    """Everything that a fit needs to know, with no blank left."""

    recipe: Recipe
    classes: bool
    network: NetworkSpec
    optimizer: OptimizerSpec
    classifier_weight: float
    augment: bool
    #: Only the direct pull uses this. None leaves the choice to the dependence.
    discrepancy: Discrepancy | None
    #: Only the particle flow uses the rest.
    critic: NetworkSpec
    critic_optimizer: OptimizerSpec
    moves: Moves

    @classmethod
    def of(cls, model: Any, images: bool, classes: int) -> "Settings":
        """The settings of an SDRL on images or rows, for a response of so many classes, or with 0 of numbers."""
        network = feature_network(model.network, images)
        recipe = _recipe_with_options(model, images, classes, _may_cross_fit(model, network, images))
        if recipe.dependence == "likelihood" and model.network is None:
            network = _FOLD_NETWORK
        recipe = replace(
            recipe,
            regularize=recipe.regularize and recipe.dependence == "likelihood",
            gaussianize=recipe.gaussianize and recipe.reference == "gaussian",
        )
        settings = cls(
            recipe=recipe,
            classes=classes > 0,
            network=network,
            optimizer=_optimizer(model.optimizer, recipe),
            classifier_weight=check_number("classifier_weight", model.classifier_weight),
            augment=model.augment,
            discrepancy=None if model.discrepancy is None else as_discrepancy(model.discrepancy),
            critic=as_network("critic", model.critic, _CRITIC),
            critic_optimizer=_critic_optimizer(model.critic_optimizer, recipe),
            moves=_moves(model, recipe),
        )
        _refuse_unused_options(model, settings)
        return settings

    def record(self, components: int) -> dict[str, Any]:
        """What `settings_` shows."""
        sizes = self.moves.sizes
        return asdict(self.recipe) | {
            "lam": self.recipe.lam_for(components),
            "lr": self.optimizer.lr,
            "schedule": self.optimizer.schedule,
            "weight_decay": self.optimizer.weight_decay,
            "critic_lr": self.critic_optimizer.lr,
            "critic_weight_decay": self.critic_optimizer.weight_decay,
            "step_size": sizes[0] if len(sizes) == 1 else list(sizes),
            "step_milestones": list(self.moves.milestones),
            "max_move": self.moves.longest,
            "particle_steps": self.moves.count,
        }


def _may_cross_fit(model: Any, network: NetworkSpec, images: bool) -> bool:
    """Whether the options admit the dependence "likelihood"."""
    is_ruled_out = images or not isinstance(network, MLP) or model.validation_fraction == 0 or model.classifier_weight
    return model.dependence in (None, "likelihood") and not is_ruled_out


def _recipe_with_options(model: Any, images: bool, classes: int, may_cross_fit: bool) -> Recipe:
    """The named recipe, but for the options that are set."""
    given = {name: getattr(model, name) for name in _FROM_RECIPE if getattr(model, name) is not None}
    spans_classes = isinstance(model.n_components, Integral) and int(model.n_components) >= classes - 1
    recipe = replace(named_recipe(model.recipe, images, classes > 0, spans_classes, may_cross_fit), **given)
    check_choice("dependence", recipe.dependence, [*DEPENDENCES, "likelihood"])
    check_choice("reference", recipe.reference, REFERENCES)
    check_choice("pull", recipe.pull, [*VELOCITY_WEIGHTS, "direct"])
    if recipe.lam is not None:
        check_number("lam", recipe.lam)
    check_flag("regularize", recipe.regularize)
    check_flag("gaussianize", recipe.gaussianize)
    check_flag("standardize", recipe.standardize)
    check_number("validation_fraction", recipe.validation_fraction, below=1)
    if recipe.dependence == "likelihood" and not (may_cross_fit and recipe.validation_fraction):
        raise InputError(
            "dependence='likelihood' needs an MLP on rows, validation_fraction above 0, and no classifier_weight; "
            "change those, or leave dependence out"
        )
    return recipe


def _optimizer(given: Any, recipe: Recipe) -> OptimizerSpec:
    if given in _PLAIN_ADAM:
        given = Adam(weight_decay=recipe.weight_decay)
    return as_optimizer("optimizer", given, recipe.lr, recipe.schedule)


def _critic_optimizer(given: Any, recipe: Recipe) -> OptimizerSpec:
    if given in _PLAIN_ADAM:
        given = Adam(weight_decay=recipe.critic_weight_decay)
    return as_optimizer("critic_optimizer", given, recipe.critic_lr, "constant")


def _moves(model: Any, recipe: Recipe) -> Moves:
    milestones = check_milestones("step_milestones", model.step_milestones)
    if model.step_size is None:
        sizes = recipe.step_size
        milestones = milestones or recipe.step_milestones
    else:
        sizes = _step_sizes(model.step_size, milestones)
    count = check_count("particle_steps", model.particle_steps)
    return Moves(sizes, milestones, _max_move(model.max_move, recipe), count)


def _step_sizes(given: Any, milestones: tuple[float, ...]) -> tuple[float, ...]:
    sizes = given if isinstance(given, list | tuple) else [given]
    if len(sizes) not in (1, len(milestones) + 1):
        raise InputError(f"step_size must be one number, or {len(milestones) + 1} to go with step_milestones")
    return tuple(check_number("step_size", size, positive=True) for size in sizes)


def _max_move(given: Any, recipe: Recipe) -> float | None:
    if given is None:
        return recipe.max_move
    return None if given is False else check_number("max_move", given, positive=True)


def _refuse_unused_options(model: Any, settings: Settings) -> None:
    """Only what the user set is refused. A recipe's own choice gives way."""
    recipe = settings.recipe
    if model.regularize and not recipe.regularize:
        raise _unused("regularize", f"it goes with dependence=likelihood, not {recipe.dependence}", "leave it out")
    if model.gaussianize and not recipe.gaussianize:
        raise _unused("gaussianize", f"reference={recipe.reference}", "leave it out, or set reference=gaussian")
    if recipe.pull != "direct":
        if settings.discrepancy not in (None, Energy()):
            raise _unused("discrepancy", f"pull={recipe.pull} follows a critic", "leave it out, or set pull=direct")
        return
    is_set = {
        "critic": settings.critic != _CRITIC,
        "critic_optimizer": model.critic_optimizer not in _PLAIN_ADAM,
        "step_size": settings.moves.sizes != recipe.step_size,
        "step_milestones": bool(model.step_milestones),
        "max_move": bool(model.max_move),
        "particle_steps": model.particle_steps != 1,
    }
    names = [name for name in is_set if is_set[name]]
    if names:
        raise _unused(", ".join(names), "pull=direct moves no particles", "leave that out, or set pull=kl")


def _unused(names: str, reason: str, fix: str) -> UnusedOptionError:
    return UnusedOptionError(f"SDRL does not use {names}, since {reason}; {fix}")

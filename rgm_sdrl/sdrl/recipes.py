"""The one definition of SDRL's recipes, for Python and the command line alike. Imports nothing heavy."""

from dataclasses import dataclass, replace

from rgm_sdrl.errors import check_choice

RECIPES = ("printed", "stable", "authors", "direct")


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
    weight_decay: float = 0.0
    #: One size for each stage, and the fractions of the run at which the stages change.
    step_size: tuple[float, ...] = (1.0,)
    step_milestones: tuple[float, ...] = ()
    max_move: float | None = None
    critic_weight_decay: float = 0.0
    #: A factor on the critic's loss. Under Adam it matters only against the weight decay.
    critic_loss_scale: float = 1.0

    def lam_for(self, components: int) -> float:
        return 1 / components if self.lam is None else self.lam


_STABLE_ON_ROWS = Recipe(standardize=True, schedule="cosine", critic_lr=1e-2)
# On images the critic's gradient grows until the pull swamps the dependence, unless the moves are small and capped.
_STABLE_ON_IMAGES = Recipe(
    dependence="dcor",
    lam=0.015,
    standardize=True,
    schedule="one_cycle",
    lr=1e-2,
    gaussianize=True,
    step_size=(0.1,),
    max_move=0.5,
    critic_weight_decay=1e-4,
)
# The authors' code (github.com/Liao-Xu/DDR, at 7defaa8). It averages the pull over the features, so lam is 1 / d.
_AUTHORS = Recipe(dependence="biased_rv", lam=None, weight_decay=1e-4, critic_weight_decay=1e-4, critic_loss_scale=0.5)
_DIRECT = Recipe(dependence="dcor", pull="direct", standardize=True, schedule="one_cycle", lr=1e-2, gaussianize=True)
_LIKELIHOOD = replace(
    _DIRECT, dependence="likelihood", lam=0.1, lr=0.025, schedule="constant", validation_fraction=0.2, regularize=True
)


def _authors(images: bool, classes: bool) -> Recipe:
    """Each kind of data takes the step sizes of the authors' script for it: MNIST, toy classes, or toy regression."""
    recipe = replace(_AUTHORS, reference="sphere" if classes else "uniform")
    if images:
        return replace(recipe, step_size=(0.1,))
    if classes:
        return replace(recipe, step_size=(2.0, 1.5, 1.0), step_milestones=(49 / 500, 149 / 500))
    return replace(recipe, step_size=(3.0, 2.0, 1.0), step_milestones=(149 / 300, 224 / 300))


def named_recipe(
    name: str, images: bool, classes: bool, spans_classes: bool = False, may_cross_fit: bool = True
) -> Recipe:
    """A recipe's choices, for images or rows, and for a response of classes or numbers.

    The features span the classes if there is one for each class but the last. Other options may rule out cross-fitting.
    """
    check_choice("recipe", name, RECIPES)
    if name == "printed":
        return Recipe()
    if name == "authors":
        return _authors(images, classes)
    if name == "stable":
        return _STABLE_ON_IMAGES if images else _STABLE_ON_ROWS
    if images and classes:
        # With fewer features, no linear regression could tell all classes apart.
        return replace(_DIRECT, dependence="r2" if spans_classes else "bounded", lam=0.03)
    if images:
        return replace(_DIRECT, lam=0.3)
    if may_cross_fit:
        return _LIKELIHOOD
    # Distance correlation draws each class to a point, so classes need the stronger pull.
    return replace(_DIRECT, lam=1.0 if classes else 0.5, validation_fraction=0.15)

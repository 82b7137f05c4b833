"""A few Gaussian features of x that keep what x says about y."""

import warnings
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.utils import ClassifierTags, RegressorTags
from sklearn.utils.metaestimators import available_if

from rgm_sdrl.columns.arrays import Data, holds_images
from rgm_sdrl.columns.kinds import as_labels
from rgm_sdrl.columns.privacy.policy import ProtectLike
from rgm_sdrl.columns.response import count_classes, filled, holds_classes, labelled_rows, response_numbers
from rgm_sdrl.columns.row_names import in_order_of
from rgm_sdrl.columns.scaling import Scaling
from rgm_sdrl.errors import InputError, LinearFeaturesWarning, UnusedOptionError, check_choice, check_number
from rgm_sdrl.estimators.base import apply_network
from rgm_sdrl.estimators.fold import Fold
from rgm_sdrl.estimators.neural import NeuralReducer, alike, scaled_for
from rgm_sdrl.measures.names import DiscrepancyLike
from rgm_sdrl.networks import NetworkLike
from rgm_sdrl.rows import Inputs
from rgm_sdrl.sdrl.counts import is_a_count
from rgm_sdrl.sdrl.fitting import train_features
from rgm_sdrl.sdrl.gaussianizer import Gaussianizer
from rgm_sdrl.sdrl.importances import importances
from rgm_sdrl.sdrl.linear_fallback import linear_network
from rgm_sdrl.sdrl.ordering import are_many_labels, is_a_score
from rgm_sdrl.sdrl.readout import Readout
from rgm_sdrl.sdrl.selection import Choice, candidate_counts, choose_features, is_wide, smallest_sufficient
from rgm_sdrl.sdrl.settings import Settings
from rgm_sdrl.training.context import fits
from rgm_sdrl.training.optimizers import OptimizerLike
from rgm_sdrl.training.seeds import RandomState, Seeds
from rgm_sdrl.training.trainer import Trainer

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _may_have_classes(model: "SDRL") -> bool:
    """Once it is fitted to numbers, `classes_` raises the error that names the cause and the fix."""
    return len(model.classes_) > 0 if hasattr(model, "response_") else model.response != "numbers"


@dataclass(repr=False, eq=False)
class SDRL(NeuralReducer):
    """Learns a few Gaussian features R(x) that keep what x says about y.

    It minimizes (4) of the SDRL paper (a later version is arXiv:2006.05865):

        -dependence(R(x), y) + lam * pull(R(x) -> N(0, I))

    Parameters:
        n_components: The number of features, or "auto" to choose it on held-out rows.
        recipe: "direct" (ours), "stable", "printed" or "authors". It fills every option that is left as None.
        lam: The weight of the pull.
        dependence: "dcov", "dcor", "rv", "biased_rv", "bounded" or "r2".
        reference: What the features are pulled to: "gaussian", "sphere" or "uniform".
        pull: A particle flow ("kl", "js" or "chi2"), or "direct", which minimizes `discrepancy`.
        discrepancy: The distance to the reference that `pull="direct"` minimizes.
        step_size: How far the particle flow moves its particles: one number, or one for each stage.
        step_milestones: The fractions of the run at which those stages change.
        max_move: A cap on each particle's move, or False for no cap.
        particle_steps: The paper's T1: how often the critic and the particles step for each batch.
        classifier_weight: The weight of a linear classifier's cross-entropy (SDRL+CN).
        regularize: Whether held-out rows choose among regularized MLPs and a linear map.
        network: R: a spec, a name, or your own `factory(inputs, outputs)`. None is an MLP, or DenseNet-20 for images.
        critic: The network whose gradient the particle flow follows.
        optimizer: The optimizer of R: "adam", "adamw", "sgd" or a spec.
        critic_optimizer: The optimizer of the critic.
        response: "classes", "numbers" or "auto".
        standardize: Whether x and y are scaled.
        augment: Whether images are cropped and flipped.
        validation_fraction: The share of the rows that is held out to stop early.
        trainer: The length, batch size and device.
        random_state: The seed.
        gaussianize: Whether an invertible last step brings the features nearer to the Gaussian.
        class_weight: "balanced", or a weight for each class.
        protect: Whether names, e-mail addresses and other identifiers are left out, so that the model stores none.
            A dict says of some columns that they are identifiers (True) or public (False).

    Attributes:
        n_components_ (int): The number of features.
        settings_ (dict): The options as the recipe filled them in.
        linear_ (bool): Whether a linear map was kept in place of the network.
        feature_importances_ (ndarray): Each column's share in the prediction.
        best_step_ (int): The step whose weights were kept.
        history_ (DataFrame): The terms, step by step.
        columns_ (DataFrame): How each column was read.

    Examples:
        >>> X = np.random.default_rng(0).normal(size=(200, 5))
        >>> SDRL(n_components=1, trainer=Trainer(steps=20), random_state=0).fit_transform(X, X[:, 0] ** 2).shape
        (200, 1)
    """

    n_components: int | str = 2
    _: KW_ONLY
    recipe: str = "direct"
    lam: float | None = None
    dependence: str | None = None
    reference: str | None = None
    pull: str | None = None
    discrepancy: DiscrepancyLike = "energy"
    step_size: float | Sequence[float] | None = None
    step_milestones: Sequence[float] = ()
    max_move: float | None = None
    particle_steps: int = 1
    classifier_weight: float = 0.0
    regularize: bool | None = None
    network: NetworkLike = None
    critic: NetworkLike = None
    optimizer: OptimizerLike = "adam"
    critic_optimizer: OptimizerLike = "adam"
    response: str = "auto"
    standardize: bool | None = None
    augment: bool = False
    validation_fraction: float | None = None
    trainer: Trainer | None = None
    random_state: RandomState = None
    gaussianize: bool | None = None
    class_weight: str | dict[Any, float] | None = None
    protect: ProtectLike = True

    saved_attributes = (
        *NeuralReducer.saved_attributes,
        *("gaussianizer_", "predictor_", "feature_importances_", "settings_", "best_step_", "linear_"),
    )

    def _response_kind(self, X: Data, y: Data) -> str:
        if not holds_classes(y, self.response):
            return "classes" if self.response == "auto" and are_many_labels(X, y) else "numbers"
        needs_classes = self.classifier_weight or self.class_weight
        if self.response != "auto" or self.recipe != "direct" or needs_classes or holds_images(X):
            return "classes"
        return "numbers" if is_a_score(X, y) or is_a_count(X, y) else "classes"

    def settings_for(self, X: Data, y: Data) -> Settings:
        """The options, checked and with the recipe's choices for such data filled in."""
        classes = count_classes(y) if self._response_kind(X, y) == "classes" else 0
        return Settings.of(self, holds_images(X), classes)

    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """X holds images, or rows (sparse, or with text, dates and missing values); y holds classes or numbers."""
        self._fit_each([self], [(X, y)], sample_weight)
        return self

    @fits
    def _fit_each(self, models: Sequence[Self], data: Sequence[tuple[Data, Data]], weights: Data = None) -> None:
        settings = self.settings_for(*data[0])
        folds = [self._encode(X, y, weights, settings) for X, y in data]
        if self.n_components == "auto":
            for model, fold in zip(models, folds):
                (choice,) = self._train_and_choose([fold], self._sufficient_count(fold, settings), settings)
                model._finish_fit(choice, fold, settings)
            return
        groups = [folds] if alike(folds) else [[fold] for fold in folds]
        count = folds[0].check_components(self.n_components)
        choices = (choice for group in groups for choice in self._train_and_choose(group, count, settings))
        for model, fold, choice in zip(models, folds, choices):
            model._finish_fit(choice, fold, settings)

    def _encode(self, X: Data, y: Data, weights: Data, settings: Settings) -> Fold:
        scaling: Scaling = "none"
        if settings.recipe.standardize:
            scaling = "tempered" if settings.recipe.regularize else "columns"
        fold = Fold.of(
            X, y, "classes" if settings.classes else "numbers", scaling, weights=weights, protect=self.protect
        )
        return scaled_for(settings.network, self._apply_class_weight(fold))

    def _sufficient_count(self, fold: Fold, settings: Settings) -> int:
        """From one short fit of nested features, in which each leading few must do on their own."""
        seeds = Seeds(Seeds(self.random_state)["auto"])
        counts = candidate_counts(fold)
        split = fold.split(settings.recipe.validation_fraction, seeds["split"])
        if split is None:
            raise InputError("n_components='auto' needs held-out rows: 8 or more rows, and validation_fraction above 0")
        training, held_out = split
        (nested,) = train_features([training], [held_out], counts[-1], settings, self.trainer, seeds, nested=counts)
        return smallest_sufficient(nested, training, held_out, settings.recipe.regularize, counts)

    def _train_and_choose(self, folds: Sequence[Fold], components: int, settings: Settings) -> list[Choice]:
        """Train a network on each fold. Where rows can be held out, they choose between it and a linear map."""
        seeds = Seeds(self.random_state)
        recipe = settings.recipe
        attempts = [fold.split(recipe.validation_fraction, seeds["split"]) for fold in folds]
        splits = [split for split in attempts if split is not None]
        if len(splits) < len(folds):
            settings = replace(settings, recipe=replace(recipe, regularize=False))
            return list(map(Choice, train_features(folds, [], components, settings, self.trainer, seeds)))
        training, held_out = zip(*splits)
        networks = train_features(training, held_out, components, settings, self.trainer, seeds)
        return [choose_features(trained, *split, recipe.regularize) for trained, split in zip(networks, splits)]

    def _finish_fit(self, choice: Choice, fold: Fold, settings: Settings) -> None:
        """Keep the chosen features, and fit the Gaussianizer and the predictor to them."""
        trained = choice.trained
        regularized = settings.recipe.regularize and choice.errors is not None
        self.settings_ = settings.record(trained.network.out_shape[0]) | {"regularize": regularized}
        self.best_step_ = trained.step
        self.linear_ = False
        self.gaussianizer_: Gaussianizer | None = None
        self._keep_network(fold, trained)
        if choice.linear:
            self.network_ = linear_network(fold, self.n_components_)
            self.linear_ = True
            message = "on held-out rows the network did no better than a linear map, so the features come from that"
            warnings.warn(message, LinearFeaturesWarning, stacklevel=5)
        wide = is_wide(fold if choice.split is None else choice.split[0])
        readout = Readout(self._apply_network, gaussianize=settings.recipe.gaussianize, linear=choice.linear, wide=wide)
        confidence = None
        if settings.classes and choice.split is not None:
            training, held_out = choice.split
            unaware = readout
            if choice.linear:  # the map that is kept has seen the held-out rows
                unaware = replace(readout, network=partial(apply_network, linear_network(training, self.n_components_)))
            confidence = unaware.confidence(training, held_out)
        self.gaussianizer_, self.predictor_ = readout.fit(fold, confidence)
        if fold.x.ndim == 2:
            self.feature_importances_ = importances(fold, self.network_, lambda x: self.predictor_(self._features(x)))

    def _apply_class_weight(self, fold: Fold) -> Fold:
        if self.class_weight is None:
            return fold
        classes = fold.response.classes
        if classes is None:
            raise UnusedOptionError("class_weight needs classes, but y holds numbers; set response='classes'")
        codes = fold.outcomes
        weights = np.ones(len(fold.x)) if fold.weights is None else fold.weights
        if isinstance(self.class_weight, dict):
            given = dict(zip(as_labels(list(self.class_weight)), self.class_weight.values()))
            labels = as_labels(list(classes))
            unknown = given.keys() - set(labels)
            if unknown:
                raise InputError(f"class_weight names {min(unknown)!r}, which is no class of y")
            factors = np.array([check_number("a class_weight", given.get(label, 1), positive=True) for label in labels])
        else:
            check_choice("class_weight, unless a dict,", self.class_weight, ["balanced"])
            factors = 1 / np.bincount(codes, weights)
        return replace(fold, weights=weights * factors[codes] / (weights @ factors[codes]))

    def _features(self, x: Inputs) -> np.ndarray:
        features = self._apply_network(x)
        return features if self.gaussianizer_ is None else self.gaussianizer_(features)

    def _expected(self, X: Data) -> np.ndarray:
        features = np.asarray(self.transform(X))
        if self.predictor_ is None:
            raise InputError("this model was saved before SDRL could predict; fit it again")
        return self.predictor_(features)

    @property
    def classes_(self) -> np.ndarray:
        if self.response_.classes is None:
            raise AttributeError("y holds numbers, so there are no classes; set response='classes' if they are labels")
        return self.response_.classes

    def predict(self, X: Data) -> Any:
        """The likeliest class or the expected y, in y's own units and type, from the features alone."""
        expected = self._expected(X)
        return self.response_.decode(expected)

    @available_if(_may_have_classes)
    def predict_proba(self, X: Data) -> np.ndarray:
        """A column for each of `classes_`."""
        return self._expected(X)

    def plot(self, X: Data, y: Data = None) -> "Figure":
        """The features of these rows, coloured by y, and their quantiles against the Gaussian's."""
        from rgm_sdrl.drawing.views import features_figure

        features = np.asarray(self.transform(X))
        if y is None:
            return features_figure(features)
        y = in_order_of(X, y, "y")
        rows = labelled_rows(y, len(features))
        colours = response_numbers(y)[:, 0] if self.response_.classes is None else filled(y).astype(str)
        return features_figure(features if rows is None else features[rows], colours)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # scikit-learn asks before it sees y, and stratifies folds only for a classifier whose y has discrete values.
        numbers = self.response_.classes is None if hasattr(self, "response_") else self.response == "numbers"
        tags.estimator_type = "regressor" if numbers else "classifier"
        tags.classifier_tags = ClassifierTags()  # read wherever there is a predict_proba
        tags.regressor_tags = RegressorTags() if numbers else None
        return tags
